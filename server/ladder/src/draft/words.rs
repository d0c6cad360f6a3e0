//! The words in the names of cases and functions.

/// What a case's name shares with its closest kin: its driver, or else its folder.
pub(super) fn family(case: &str) -> &str {
    case.rsplit_once('#').or(case.rsplit_once('/')).map_or("", |(family, _)| family)
}

/// The words of a name, in lower case: `wrenNewList2` has `wren`, `new` and `list`.
pub(super) fn split(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (vec![String::new()], ' ');
    for letter in name.chars() {
        if !letter.is_alphabetic() || (letter.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| word.chars().count() > 1);
    words
}
