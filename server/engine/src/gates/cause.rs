//! The causes that waivers cover: reading one from an agent's words, and finding it in today's C.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ferry_model::Files;
use ferry_model::coverage::{Coverage, SourceFile};
use ferry_model::escalation::Place;
use ferry_model::text::clip;
use similar::DiffOp;

/// The most characters in a feature's name.
const MAX_NAME: usize = 80;
/// The most characters in a condition.
const MAX_CONDITION: usize = 300;

/// Whether `words` has `name` whole, and not as a part of a longer name.
pub(crate) fn mentions(words: &str, name: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-#@".contains(letter);
    words.match_indices(name).any(|(at, _)| {
        let after = &words[at + name.len()..];
        // A full stop or a slash may end a name, or lead on to more of it.
        let after = after.strip_prefix(['.', '/']).unwrap_or(after);
        !words[..at].ends_with(is_in_name) && !after.starts_with(is_in_name)
    })
}

/// What `claim` calls a feature: the words before its first colon, or else its first sentence.
pub(crate) fn feature_name(claim: &str) -> String {
    let line = claim.trim().lines().next().unwrap_or_default();
    let end = [": ", ". "].into_iter().filter_map(|sign| line.find(sign)).min();
    clip(line[..end.unwrap_or(line.len())].trim_end_matches([':', '.']), MAX_NAME)
}

/// The C functions that `claim` names. A plain word such as `load` counts only if it is set off as
/// code, by backticks or a parenthesis.
pub(crate) fn named_functions(claim: &str, sources: &[SourceFile]) -> BTreeSet<String> {
    let is_named = |name: &&String| {
        let as_code = claim.contains(&format!("`{name}`")) || claim.contains(&format!("{name}("));
        let is_plain_word = name.chars().all(char::is_lowercase);
        mentions(claim, name) && (as_code || !is_plain_word)
    };
    let names = sources.iter().flat_map(|source| &source.functions).map(|it| &it.name);
    names.filter(is_named).cloned().collect()
}

/// Every line of the functions with these names.
pub(crate) fn lines_of_functions<'n>(
    names: impl IntoIterator<Item = &'n String>,
    sources: &[SourceFile],
) -> Coverage {
    let names: BTreeSet<&String> = names.into_iter().collect();
    let mut lines = Coverage::default();
    for source in sources {
        for function in source.functions.iter().filter(|it| names.contains(&it.name)) {
            let own = lines.0.entry(source.path.clone()).or_default();
            own.extend(function.first_line..=function.last_line);
        }
    }
    lines
}

/// The names of the functions that hold any of `lines`.
pub(crate) fn functions_holding(lines: &Coverage, sources: &[SourceFile]) -> Vec<String> {
    let mut names = Vec::new();
    for source in sources {
        let holding = source.functions.iter().filter(|it| lines.enters(&source.path, it));
        names.extend(holding.map(|function| function.name.clone()));
    }
    names
}

/// The places in the `whole` C that the first `FILE:LINE` in `claim` can mean, the likeliest first.
/// An agent reads both that C and the level's, whose lines have other numbers.
pub(crate) fn named_places(claim: &str, whole: &Files, level: &Files) -> Vec<Place> {
    let words = claim.split(|letter: char| letter.is_whitespace() || "`'\"()[],".contains(letter));
    let Some((spelling, file, line)) = words.filter_map(|word| as_line(word, whole)).next() else {
        return Vec::new();
    };
    let in_level = level.get(file).and_then(|cut| line_before_cuts(&whole[file], cut, line));
    let lines =
        if spelling.contains("c-full/") { [Some(line), None] } else { [in_level, Some(line)] };
    let when = condition(claim);
    let place = |line: u32| {
        let text = whole[file].lines().nth(line.checked_sub(1)? as usize)?;
        let text = text.trim().to_str_lossy().into_owned();
        Some(Place { file: file.clone(), line, text, when: when.clone() })
    };
    let mut places: Vec<Place> = lines.into_iter().flatten().filter_map(place).collect();
    places.dedup();
    places
}

/// Where `place` is in today's C: at the nearest line that still has its text. If none has, the
/// line was rewritten, and the waiver covers nothing.
pub(crate) fn present_line(place: &Place, c: &Files) -> Option<u32> {
    let lines = c.get(&place.file)?.lines().zip(1_u32..);
    let same = lines.filter(|(text, _)| text.trim().to_str_lossy() == place.text);
    same.map(|(_, line)| line).min_by_key(|line| line.abs_diff(place.line))
}

/// `source` with a trap that springs if `condition` holds at the start of `line`.
pub(crate) fn with_trap(source: &[u8], line: u32, condition: &str) -> Vec<u8> {
    let before = source.lines_with_terminator().take(line as usize - 1);
    let (before, rest) = source.split_at(before.map(<[u8]>::len).sum());
    // The line may be the whole body of an `if` or a loop, and then has to stay one statement.
    let is_body = before.trim_end().ends_with(b")") || before.trim_end().ends_with(b"else");
    let trap = format!("if ({condition}) __builtin_trap();{} ", if is_body { " else" } else { "" });
    [before, trap.as_bytes(), rest].concat()
}

/// A word such as `../c/src/a.c:12:3` as its path, the file that it means, and its line.
fn as_line<'w, 'c>(word: &'w str, c: &'c Files) -> Option<(&'w str, &'c String, u32)> {
    let (spelling, rest) = word.split_once(':')?;
    let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next()?;
    let is_end_of = |short: &str, long: &str| format!("/{long}").ends_with(&format!("/{short}"));
    let spelt_out = c.keys().filter(|file| is_end_of(file, spelling)).max_by_key(|file| file.len());
    let file = spelt_out.or_else(|| c.keys().find(|file| is_end_of(spelling, file)))?;
    Some((spelling, file, digits.parse().ok()?))
}

/// The C expression in ``when `CONDITION` ``.
fn condition(claim: &str) -> Option<String> {
    let (condition, _) = claim.split_once("when `")?.1.split_once('`')?;
    let fits = condition.len() <= MAX_CONDITION && !condition.contains('\n');
    fits.then(|| condition.to_owned())
}

/// The number in `whole` of the line that has the number `line` in `cut`.
fn line_before_cuts(whole: &[u8], cut: &[u8], line: u32) -> Option<u32> {
    let whole: Vec<&[u8]> = whole.lines().map(<[u8]>::trim_ascii).collect();
    let cut: Vec<&[u8]> = cut.lines().map(<[u8]>::trim_ascii).collect();
    let wanted = line.checked_sub(1)? as usize;
    ferry_model::diff::readable(&whole, &cut).into_iter().find_map(|operation| {
        let DiffOp::Equal { old_index, new_index, len } = operation else { return None };
        let offset = wanted.checked_sub(new_index).filter(|offset| *offset < len)?;
        u32::try_from(old_index + offset + 1).ok()
    })
}

#[cfg(test)]
mod tests {
    use ferry_model::coverage::Function;

    use super::*;

    fn c(text: &str) -> Files {
        Files::from([("src/a.c".to_owned(), text.into())])
    }

    #[track_caller]
    fn check_places(claim: &str, expected: &[&str]) {
        let places =
            named_places(claim, &c("one();\ntwo();\nthree();\n"), &c("one();\nthree();\n"));
        assert_eq!(places.iter().map(Place::to_string).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_line_is_looked_for_in_the_levels_c_and_then_in_the_whole() {
        check_places("see ../c/src/a.c:2.", &["src/a.c:3", "src/a.c:2"]);
        check_places("(`a.c:1:7`)", &["src/a.c:1"]);
        check_places("c-full/src/a.c:2 when `n < 0` overruns", &["src/a.c:2 when `n < 0`"]);
        check_places("extra.c:1, a.c:0 and a.c:99", &[]);
        check_places("no line: 12", &[]);
    }

    #[test]
    fn a_name_is_not_found_inside_a_longer_one() {
        assert!(mentions("It fails t/a@1.", "t/a@1") && mentions("`../c/t/a`", "t/a"));
        assert!(!mentions("t/a@12", "t/a@1") && !mentions("t/a.txt", "t/a"));
    }

    #[test]
    fn a_feature_has_a_name_and_the_functions_that_are_written_as_code() {
        let function = |name: &str| Function { name: name.into(), first_line: 1, last_line: 1 };
        let functions = ["load", "call", "open_lib", "lib"].map(function).into();
        let executable = BTreeSet::new();
        let sources = [SourceFile { path: "a.c".into(), generated: false, functions, executable }];
        let claim = "Plugins: open_lib has to load code, which `call` runs.";
        assert_eq!(feature_name(claim), "Plugins");
        assert_eq!(Vec::from_iter(named_functions(claim, &sources)), ["call", "open_lib"]);
        assert_eq!(feature_name("It needs dlopen. So: no."), "It needs dlopen");
    }

    #[test]
    fn a_place_follows_its_line_and_lapses_with_it() {
        let place = Place { file: "src/a.c".into(), line: 1, text: "two();".into(), when: None };
        assert_eq!(present_line(&place, &c("one();\n  two();\r\ntwo();\n")), Some(2));
        assert_eq!(present_line(&place, &c("one();\ntwo(0);\n")), None);
    }

    #[test]
    fn a_trap_leaves_the_statements_as_they_were() {
        let trapped =
            |source: &str| with_trap(source.as_bytes(), 2, "x").to_str_lossy().into_owned();
        assert_eq!(trapped("a();\nint b;\n"), "a();\nif (x) __builtin_trap(); int b;\n");
        assert_eq!(trapped("if (a)\nb();\n"), "if (a)\nif (x) __builtin_trap(); else b();\n");
    }
}
