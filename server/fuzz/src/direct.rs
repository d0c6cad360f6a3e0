//! Cases that are one call of a program, and so need no shell.

use bstr::ByteSlice;
use ferry_model::case::{Bytes, Case};

use crate::part::{Names, resolve};
use crate::shell::{Command, Script};

const SHELLS: [&[u8]; 3] = [b"sh", b"bash", b"dash"];

/// The words of the only command that a case runs, if a shell would do no more than start it. The
/// command may stand alone in a script that the case carries.
pub fn sole_command(case: &Case) -> Option<Vec<Vec<u8>>> {
    let words = sole_words(case.command.as_bytes())?;
    match script_of(case, &words) {
        Some(path) => sole_words(&case.files.get(&path)?.0),
        None => Some(words),
    }
}

impl Names {
    /// For a case whose script runs several commands, a case for each call of the program by itself.
    /// Those run several times faster, and whatever the call does to files is observed anyway.
    pub(crate) fn isolate_calls(&self, case: &Case) -> Vec<Case> {
        let path = sole_words(case.command.as_bytes()).and_then(|words| script_of(case, &words));
        let Some((path, Bytes(text))) = path.and_then(|path| case.files.get_key_value(&path))
        else {
            return Vec::new();
        };
        if sole_words(text).is_some() {
            return Vec::new();
        }
        let mut isolated = Vec::new();
        for Command { words, .. } in Script::parse(text).commands {
            let call = &text[words[0].span.start..words[words.len() - 1].span.end];
            if self.matches(&text[words[0].span.clone()]) && sole_words(call).is_some() {
                let mut case = case.clone();
                case.files.insert(path.clone(), Bytes([call, b"\n"].concat()));
                isolated.push(case);
            }
        }
        isolated
    }
}

/// The path of the script, if `words` only have a shell run one.
fn script_of(case: &Case, words: &[Vec<u8>]) -> Option<String> {
    let [shell, script] = words else { return None };
    if SHELLS.contains(&shell.as_slice()) { resolve(&case.cwd, script) } else { None }
}

fn sole_words(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let [Command { words, .. }] = <[Command; 1]>::try_from(Script::parse(text).commands).ok()?;
    // The parser passes over assignments, redirections and keywords, and they lie in the gaps.
    let is_idle = |line: &[u8]| matches!(line.trim_ascii().first(), None | Some(b'#'));
    let mut end = 0;
    for word in &words {
        if !text[end..word.span.start].lines().all(is_idle) {
            return None;
        }
        end = word.span.end;
    }
    if !text[end..].lines().all(is_idle) {
        return None;
    }
    words.into_iter().map(|word| word.value.filter(|value| !value.contains(&0))).collect()
}
