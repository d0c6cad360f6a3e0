//! Which lines survive the preprocessor, and which `#if` branches do not.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use bstr::ByteSlice;
use ferry_model::coverage::Coverage;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

/// An `#if` branch that the build never compiles, and so will not be in the Rust.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    /// From the project's root.
    pub file: String,
    /// The line of the directive that opens it.
    pub first_line: u32,
    /// The line before the directive that closes it.
    pub last_line: u32,
    /// Such as `#ifdef _WIN32`, or `#else of #if HAVE_MMAP`.
    pub directive: String,
}

/// The project's files that the output of `cc -E -dD -dI` read, and their lines that left text in it.
pub(super) fn lines_kept(output: &[u8], locate: impl Fn(&str) -> Option<String>) -> Coverage {
    let mut kept = Coverage::default();
    each_line(output, locate, |file, number, text| {
        let lines = kept.0.entry(file.to_owned()).or_default();
        if !text.is_empty() {
            lines.insert(number);
        }
    });
    kept
}

/// Gives `visit` each file of the project that the output of `cc -E` read, with no text, and then the
/// number and the text of each line that it left there.
pub(super) fn each_line(
    output: &[u8],
    locate: impl Fn(&str) -> Option<String>,
    mut visit: impl FnMut(&str, u32, &[u8]),
) {
    let mut read = BTreeSet::new();
    let mut located = HashMap::new();
    let (mut file, mut number) = (None, 0);
    for line in output.lines() {
        if let Some((at, name, entered)) = line_marker(line) {
            let first = located.is_empty();
            file = located.entry(name).or_insert_with(|| locate(&unescape(name))).clone();
            // A name that only `#line` brings up, such as a grammar's, is not compiled.
            if let Some(file) = file.as_ref().filter(|_| entered || first) {
                read.insert(file.clone());
                visit(file, at, b"");
            }
            number = at;
            continue;
        }
        if let Some(file) = file.as_ref().filter(|file| read.contains(*file))
            && !line.trim_ascii().is_empty()
        {
            visit(file, number, line);
        }
        number += 1;
    }
}

/// `# 12 "file.h" 1`, where the flag 1 says that the file is being entered.
fn line_marker(line: &[u8]) -> Option<(u32, &[u8], bool)> {
    let (number, rest) = line.strip_prefix(b"# ")?.split_once_str(" \"")?;
    let (name, flags) = rest.rsplit_once_str("\"")?;
    Some((number.to_str().ok()?.parse().ok()?, name, flags.starts_with(b" 1")))
}

fn unescape(name: &[u8]) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\\([0-3][0-7]{2}|.)").expect("the pattern is valid"));
    let byte = |escape: &Captures<'_>| match escape[1] {
        [a, b, c] => [(a - b'0') << 6 | (b - b'0') << 3 | (c - b'0')],
        _ => [escape[1][0]],
    };
    ESCAPE.replace_all(name, byte).to_str_lossy().into_owned()
}

/// The outermost branches of a file that hold code, none of whose lines is in `kept`.
pub(super) fn uncompiled(file: &str, text: &[u8], kept: &BTreeSet<u32>) -> Vec<Branch> {
    struct Open {
        line: u32,
        directive: String,
        condition: String,
    }
    let (mut open, mut found) = (Vec::<Open>::new(), Vec::<Branch>::new());
    let (mut last_code, mut continued) = (0, false);
    for (number, line) in (1..).zip(without_comments(text).lines()) {
        let line = line.trim_ascii();
        if std::mem::replace(&mut continued, line.ends_with(b"\\")) || line.is_empty() {
            continue;
        }
        let directive = line.strip_prefix(b"#").map(<[u8]>::trim_ascii).unwrap_or_default();
        let keyword =
            directive.split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default();
        let spelled = || format!("#{}", directive.to_str_lossy().trim_end_matches(['\\', ' ']));
        match keyword {
            b"if" | b"ifdef" | b"ifndef" => {
                open.push(Open { line: number, directive: spelled(), condition: spelled() });
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => {
                let Some(Open { line, directive, condition }) = open.pop() else { continue };
                if last_code > line && kept.range(line..number).next().is_none() {
                    found.retain(|inner| inner.first_line < line);
                    let (file, last_line) = (file.to_owned(), number - 1);
                    found.push(Branch { file, first_line: line, last_line, directive });
                }
                let directive = match keyword {
                    b"endif" => continue,
                    b"else" => format!("#else of {condition}"),
                    _ => spelled(),
                };
                open.push(Open { line: number, directive, condition });
            }
            // The compiler then reports other numbers than the file's own, so nothing is known.
            b"line" => return Vec::new(),
            b"error" | b"warning" | b"pragma" | b"undef" => {}
            _ => last_code = number,
        }
    }
    found
}

/// The text with its lines in place, but no comments and no byte order mark.
fn without_comments(text: &[u8]) -> Vec<u8> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s-u)/\*.*?\*/|//[^\n]*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'"#)
            .expect("the pattern is valid")
    });
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let (mut bare, mut end) = (Vec::new(), 0);
    for comment in TOKEN.find_iter(text).filter(|token| token.as_bytes().starts_with(b"/")) {
        bare.extend_from_slice(&text[end..comment.start()]);
        bare.extend(comment.as_bytes().iter().filter(|&&byte| byte == b'\n'));
        end = comment.end();
    }
    bare.extend_from_slice(&text[end..]);
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_renumbers_its_lines_has_no_branch_that_is_known_to_be_left_out() {
        let branch = "#ifdef A\nint a;\n#endif\n";
        let count = |text: &str| uncompiled("a.c", text.as_bytes(), &BTreeSet::new()).len();
        assert_eq!([count(branch), count(&format!("#line 9 \"a.y\"\n{branch}"))], [1, 0]);
    }
}
