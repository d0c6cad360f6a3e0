//! What a piece of code mentions, in a form that is the same for C and for Rust.

use std::collections::BTreeSet;

/// The names and constants in a piece of code.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Vocabulary {
    /// Its identifiers.
    pub names: BTreeSet<String>,
    /// Its whole numbers, and the widths in its format strings.
    pub numbers: BTreeSet<u64>,
    /// The words in its strings, without placeholders.
    pub words: BTreeSet<String>,
    /// Its character literals.
    pub characters: BTreeSet<char>,
    /// The characters of its strings. One language often has in a string what the other has as
    /// characters.
    pub in_strings: BTreeSet<char>,
    /// The constants that it compares something with, each after its operator: `(">=", "MAX")`.
    pub bounds: BTreeSet<(String, String)>,
}

impl Vocabulary {
    /// Adds all that `other` mentions.
    pub fn merge(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.numbers.extend(&other.numbers);
        self.words.extend(other.words.iter().cloned());
        self.characters.extend(&other.characters);
        self.in_strings.extend(&other.in_strings);
        self.bounds.extend(other.bounds.iter().cloned());
    }

    /// Notes a bound, if `token` is a constant and the code `before` it ends in a comparison.
    pub(crate) fn add_bound(&mut self, before: &[u8], token: &str) {
        if token.contains(char::is_lowercase) || !token.starts_with(char::is_alphanumeric) {
            return;
        }
        let before = before.trim_ascii_end();
        let ends_with = |operator: &&str| before.ends_with(operator.as_bytes());
        let is_other = ["<<=", ">>="].iter().any(ends_with);
        // The space tells a comparison from a shift, an arrow or a type's arguments.
        let operator = ["<=", ">=", " <", " >"].into_iter().find(ends_with);
        if let Some(operator) = operator.filter(|_| !is_other) {
            self.bounds.insert((operator.trim().to_owned(), token.to_owned()));
        }
    }

    /// Adds a number, character or string as either language spells it.
    pub(crate) fn add_literal(&mut self, literal: &str) {
        let Some(start) = literal.find(['"', '\'']) else {
            self.numbers.extend(whole_number(literal));
            return;
        };
        let quoted = literal[start..].trim_end_matches('#');
        let inside = unescape(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default());
        if quoted.starts_with('\'') {
            self.characters.extend(inside.chars());
            return;
        }
        self.in_strings.extend(inside.chars());
        let (text, placeholders) = split_placeholders(&inside);
        let words = text.split(|it: char| !it.is_alphabetic()).filter(|word| word.len() > 1);
        self.words.extend(words.map(str::to_owned));
        let widths = placeholders.split(|it: char| !it.is_ascii_digit());
        self.numbers.extend(widths.filter_map(|width| width.parse::<u64>().ok()));
    }
}

/// The words of an identifier in lower case: `wren`, `new` and `list` for `wrenNewList`.
pub fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if !letter.is_alphanumeric() || letter.is_uppercase() && follows_lower_case {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
        follows_lower_case = letter.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The value of a literal such as `0x1Fu`, `1_000` or `2.0`, or the whole part of a fraction.
fn whole_number(literal: &str) -> Option<u64> {
    let literal = literal.replace('_', "").to_lowercase();
    let (digits, radix) = match literal.as_bytes() {
        [b'0', b'x', ..] => (&literal[2..], 16),
        [b'0', b'o', ..] => (&literal[2..], 8),
        [b'0', b'b', ..] => (&literal[2..], 2),
        [b'0', b'0'..=b'7', ..] => (&literal[1..], 8),
        _ => (literal.as_str(), 10),
    };
    u64::from_str_radix(digits.split(|it: char| !it.is_digit(radix)).next()?, radix).ok()
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain += before;
        let coded = |digits: &str, radix, most| {
            let length = digits.chars().take(most).take_while(|it| it.is_digit(radix)).count();
            let value = u8::from_str_radix(&digits[..length], radix).unwrap_or_default();
            (char::from(value), length)
        };
        let (letter, length) = match escape.chars().next() {
            None => return plain,
            Some('0'..='7') => coded(escape, 8, 3),
            Some('x') => {
                let (letter, length) = coded(&escape[1..], 16, 2);
                (letter, length + 1)
            }
            Some(letter) => {
                let control = "abtnvfr".find(letter).map(|index| char::from(7 + index as u8));
                (control.unwrap_or(letter), letter.len_utf8())
            }
        };
        plain.push(letter);
        rest = &escape[length..];
    }
    plain + rest
}

/// A format string's own text, and its placeholders, such as `%.40s` and `{name:.40}`.
fn split_placeholders(format: &str) -> (String, String) {
    let (mut text, mut placeholders) = (String::new(), String::new());
    let mut rest = format;
    while let Some(start) = rest.find(['%', '{']) {
        let is_conversion = |it: char| it.is_alphabetic() && !"hlzjtL".contains(it) || it == '%';
        let body = &rest[start + 1..];
        let is_of_c = rest[start..].starts_with('%');
        let end = if is_of_c { body.find(is_conversion) } else { body.find('}') };
        let placeholder = &body[..end.unwrap_or(0)];
        // What stands before a colon is the name or number of an argument.
        let options = if is_of_c { Some(placeholder) } else { placeholder.split(':').nth(1) };
        text.extend([&rest[..start], " "]);
        placeholders.extend([options.unwrap_or_default(), " "]);
        let mut after = body[placeholder.len()..].chars();
        if end.is_some() {
            after.next();
        }
        rest = after.as_str();
    }
    (text + rest, placeholders)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constants(literals: &[&str]) -> (Vec<u64>, Vec<String>) {
        let mut vocabulary = Vocabulary::default();
        literals.iter().for_each(|literal| vocabulary.add_literal(literal));
        vocabulary.numbers.extend(vocabulary.characters.into_iter().map(u64::from));
        (vocabulary.numbers.into_iter().collect(), vocabulary.words.into_iter().collect())
    }

    #[test]
    fn both_languages_give_the_same_constants() {
        let c = constants(&["0x1Fu", "0755", "1000L", r"'\n'", r"'\033'", r#""no %.40s here\n""#]);
        let rust = ["31_u8", "0o755", "1_000", r"b'\n'", r"'\x1b'", r#""no {name:.40} here""#];
        assert_eq!(c, constants(&rust));
        assert_eq!(c, (vec![10, 27, 31, 40, 493, 1000], vec!["here".into(), "no".into()]));
    }

    #[test]
    fn a_name_splits_into_words_in_any_style() {
        for name in ["wrenNewList", "wren_new_list", "Wren::new_list", "WREN_NEW_LIST"] {
            assert_eq!(words_of(name), ["wren", "new", "list"]);
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn every_word_comes_from_the_literal(literal in "[\"'%{}:#é0x7b ]{0,12}") {
            for word in constants(&[&literal]).1 {
                assert!(literal.contains(&word));
            }
        }
    }
}
