//! Where the text of a Rust function departs from that of its C, without saying so.

use std::collections::BTreeSet;

use ferry_syntax::Vocabulary;

use super::functions::{Function, Side};

/// The comparisons with a constant that `function` makes, and that its `originals` make one earlier
/// or later. `> N` and `<= N` divide at the same place, and so do `>= N` and `< N`.
pub(super) fn shifted_bounds(function: &Function, originals: &[&Function]) -> Vec<String> {
    let divides_above = |operator: &str| matches!(operator, ">" | "<=");
    let mut shifted = Vec::new();
    for (operator, constant) in &function.vocabulary.bounds {
        let of_c = originals.iter().flat_map(|original| &original.vocabulary.bounds);
        let of_c: Vec<_> = of_c.filter(|(_, other)| other == constant).map(|it| &it.0).collect();
        if let Some(first) = of_c.first()
            && of_c.iter().all(|other| divides_above(other) != divides_above(operator))
        {
            shifted.push(format!("{operator} {constant} where its C has {first} {constant}"));
        }
    }
    shifted
}

/// The constants of `functions` that their `counterparts`, on the other `side`, do not have. A port
/// moves messages and punctuation about, so those count only if that side has them nowhere.
pub(super) fn lacking(
    functions: &[&Function],
    counterparts: &[&Function],
    side: &Side,
) -> BTreeSet<String> {
    let mut near = Vocabulary { numbers: side.shared.numbers.clone(), ..Vocabulary::default() };
    for function in counterparts {
        near.merge(&function.vocabulary);
        function.callees.iter().for_each(|callee| near.merge(&side.functions[*callee].vocabulary));
    }
    // Small numbers are everywhere, and these letters end the ranges that stand for C's `isalpha`.
    let is_near = |code: u64| {
        let says_nothing = code <= 4 || b"09azAZ".map(u64::from).contains(&code);
        let is_character =
            near.characters.iter().chain(&near.in_strings).any(|it| u64::from(*it) == code);
        says_nothing || is_character || near.numbers.contains(&code)
    };
    let far = &side.everything;
    let is_far = |it: &char| {
        it.is_ascii_punctuation() && (far.characters.contains(it) || far.in_strings.contains(it))
    };
    let mut lacking = BTreeSet::new();
    for own in functions.iter().map(|it| &it.vocabulary) {
        lacking.extend(own.numbers.iter().filter(|it| !is_near(**it)).map(u64::to_string));
        let characters = own.characters.iter().filter(|it| !is_near((**it).into()) && !is_far(it));
        lacking.extend(characters.map(|character| format!("{character:?}")));
        lacking.extend(own.words.difference(&far.words).map(|word| format!("\"{word}\"")));
    }
    lacking
}
