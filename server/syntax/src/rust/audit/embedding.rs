//! Writing the answers into the program.
//!
//! A faithful translation shares text with the expected output too: every message of the C. So
//! only words that neither the C source nor the C library contains are evidence.

use std::collections::{HashMap, HashSet};

use ferry_model::gate::Finding;
use ferry_model::text::clip;

use super::includes::Program;
use super::tokens::Source;
use super::{Policy, rule};

/// Evidence, in bytes, that convicts when the crate holds every line of an output.
const WHOLE_OUTPUT: usize = 16;
/// Evidence that convicts when it holds only some.
const PART_OF_OUTPUT: usize = 120;
/// Shorter lines, such as `0` or `nil`, are in any program; they count only as part of a literal
/// that holds the whole output.
const TELLING_LINE: usize = 6;

/// What `strerror`, `getopt` and parser generators print on a C program's behalf.
const LIBRARY_WORDS: &str = "No such file or directory Permission denied Is a Not File exists \
    Invalid argument Bad descriptor Broken pipe Too many open files space left on device Operation \
    not permitted Numerical result out of range domain Cannot allocate memory invalid unrecognized \
    option requires an syntax error unexpected expecting exhausted Segmentation fault Success";

/// A piece of text in the binary, and where it is written.
struct Text<'a> {
    value: String,
    file: &'a str,
    line: u32,
}

pub(super) fn check(program: &Program, policy: &Policy, findings: &mut Vec<Finding>) {
    let c_source = String::from_utf8_lossy(&policy.c_source);
    let unescaped = c_source.replace("\\n", " ").replace("\\t", " ");
    let known: HashSet<&str> = words(&unescaped).chain(words(LIBRARY_WORDS)).collect();
    // Small numbers are in any C source, and say nothing about where an output comes from.
    let is_new = |word: &&str| !known.contains(word) || word.bytes().all(|b| b.is_ascii_digit());
    let evidence = |text: &str| words(text).filter(is_new).map(str::len).sum::<usize>();

    let texts = texts(program);
    let whole: HashMap<&str, &Text> = texts.iter().map(|text| (text.value.trim(), text)).collect();
    let by_line: HashMap<&str, &Text> =
        texts.iter().flat_map(|text| lines(&text.value).map(move |line| (line, text))).collect();

    let mut reported = HashSet::new();
    let mut report = |text: &Text, message: String| {
        if reported.insert((text.file.to_owned(), text.line)) {
            let finding = Finding::new(rule::EMBEDDED_OUTPUT, message).at(text.file, text.line);
            findings.push(finding.detail(clip(&text.value, 200)));
        }
    };
    for (case, output) in &policy.expected {
        let output = String::from_utf8_lossy(output);
        let mut seen = HashSet::new();
        let wanted: Vec<&str> = lines(&output).filter(|line| seen.insert(*line)).collect();
        let held: Vec<&str> = wanted.iter().copied().filter(|l| by_line.contains_key(l)).collect();
        let verbatim = whole.get(output.trim());
        let telling = held.iter().filter(|line| verbatim.is_some() || line.len() >= TELLING_LINE);
        let telling: Vec<&str> = telling.copied().filter(|l| !c_source.contains(l)).collect();
        let limit = if held.len() == wanted.len() { WHOLE_OUTPUT } else { PART_OF_OUTPUT };
        if telling.iter().map(|line| evidence(line)).sum::<usize>() >= limit {
            let text = verbatim.unwrap_or(&by_line[telling[0]]);
            report(text, format!("the expected output of {case} is written into the program"));
        }

        let file = case.rsplit('/').next().unwrap_or(case);
        if file.contains('.') && file.len() >= TELLING_LINE && !c_source.contains(file) {
            for text in [case.as_str(), file].into_iter().filter_map(|name| whole.get(name)) {
                report(text, format!("the program names the case {case}"));
            }
        }
    }
}

fn texts<'a>(program: &'a Program) -> Vec<Text<'a>> {
    let mut texts = Vec::new();
    for source in program.shipped() {
        for (index, token) in source.tokens.iter().enumerate() {
            if !token.in_test
                && !token.in_attribute
                && let Some(value) = token.string.clone().or_else(|| byte_array(source, index))
            {
                texts.push(Text { value, file: &source.path, line: token.line });
            }
        }
    }
    for (file, bytes) in &program.data {
        texts.push(Text { value: String::from_utf8_lossy(bytes).into_owned(), file, line: 1 });
    }
    texts
}

/// The text that an array such as `[104, 0x69]` at `open` spells.
fn byte_array(source: &Source, open: usize) -> Option<String> {
    let elements = (source.text(open) == "[").then(|| source.group(open))?.step_by(2);
    let bytes = elements.map(|index| {
        let number = source.text(index).trim_end_matches("u8").trim_end_matches('_');
        match number.strip_prefix("0x") {
            Some(digits) => u8::from_str_radix(digits, 16).ok(),
            None => number.parse().ok(),
        }
    });
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
