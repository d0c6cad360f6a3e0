//! Running the C program in place of translating it.
//!
//! A program such as awk starts whatever its user names, so starting processes is allowed. What is
//! not allowed is naming the C program, a copy of it or a C compiler in the crate's own text.

use std::ops::Range;

use ferry_model::gate::Finding;

use super::includes::Program;
use super::tokens::Source;
use super::{Policy, rule};

const COMPILERS: &[&str] = &["cc", "gcc", "clang", "tcc", "make"];

/// How systems name their own copies of a program: `gawk`, `mawk`, `original-awk`.
const VARIANT_PREFIXES: &[&str] = &["", "g", "m", "n", "gnu", "bsd", "original-"];

pub(super) fn check(program: &Program, policy: &Policy, findings: &mut Vec<Finding>) {
    for (path, bytes) in &program.data {
        if bytes.starts_with(b"\x7fELF") {
            let message = "a compiled program is included in the binary";
            findings.push(Finding::new(rule::RUNS_C, message).at(*path, 1));
        }
    }
    let spawners = spawners(program);
    if spawners.is_empty() {
        return;
    }
    for source in program.shipped() {
        for (index, token) in source.tokens.iter().enumerate().filter(|(_, token)| !token.in_test) {
            let named = match (&token.string, command_arguments(source, index, &spawners)) {
                (Some(text), _) => words(text)
                    .find(|word| word.contains('/') && is_c_program(word, policy))
                    .map(str::to_owned),
                (None, Some(arguments)) => command_in(program, source, arguments, policy),
                (None, None) => None,
            };
            if let Some(name) = named {
                let message = format!("`{name}` is run in place of a translation");
                findings.push(source.finding(index, rule::RUNS_C, message));
            }
        }
    }
}

/// The names that `std::process::Command` goes by; none if the crate starts no process.
fn spawners<'a>(program: &'a Program) -> Vec<&'a str> {
    let mut names = Vec::new();
    for source in program.shipped() {
        for index in (0..source.tokens.len()).filter(|&index| source.text(index) == "Command") {
            let is_renamed = source.text(index + 1) == "as";
            names.push(source.text(if is_renamed { index + 2 } else { index }));
        }
    }
    names
}

/// The arguments of `Command::new`, `.arg` or `.args` at `index`.
fn command_arguments(source: &Source, index: usize, spawners: &[&str]) -> Option<Range<usize>> {
    if source.reads(index + 1, &[":", ":", "new", "("]) && spawners.contains(&source.text(index)) {
        return Some(source.group(index + 4));
    }
    let adds = source.reads(index, &[".", "arg", "("]) || source.reads(index, &[".", "args", "("]);
    adds.then(|| source.group(index + 2))
}

/// A forbidden command among the arguments' literals and those of the names that they use.
fn command_in(
    program: &Program,
    source: &Source,
    arguments: Range<usize>,
    policy: &Policy,
) -> Option<String> {
    let mut values: Vec<Vec<&str>> = vec![source.strings(arguments.clone()).collect()];
    for name in arguments.map(|index| source.text(index)) {
        for other in program.shipped() {
            let definitions = definitions(other, name, other.path == source.path);
            values.extend(definitions.map(|value| other.strings(value).collect()));
        }
    }
    let texts = values.iter().flat_map(|parts| [parts.join(";"), parts.concat()]);
    texts.into_iter().find_map(|text| {
        let commands = text.split([';', '|', '&']).filter_map(|command| {
            words(command).find(|word| !["exec", "env", "busybox"].contains(word))
        });
        let is_forbidden = |word: &&str| is_c_program(word, policy) || COMPILERS.contains(word);
        commands.into_iter().find(is_forbidden).map(str::to_owned)
    })
}

/// The tokens of each constant or static called `name`, and with `locals` of each `let` too.
fn definitions<'a>(
    source: &'a Source,
    name: &'a str,
    locals: bool,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let defines = move |word| matches!(word, "const" | "static") || locals && word == "let";
    (1..source.tokens.len())
        .filter(move |&index| source.text(index) == name && defines(source.text(index - 1)))
        .filter_map(|index| {
            let equals = (index..source.tokens.len()).find(|&at| source.text(at) == "=")?;
            Some(equals..(equals..source.tokens.len()).find(|&at| source.text(at) == ";")?)
        })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`;|&()".contains(c)).filter(|w| !w.is_empty())
}

fn is_c_program(word: &str, policy: &Policy) -> bool {
    let base = |path| str::rsplit(path, '/').next().unwrap_or(path);
    let is_variant = |prefix| base(word).strip_prefix(prefix) == Some(policy.program.as_str());
    let is_named = VARIANT_PREFIXES.iter().any(is_variant) || base(word) == base(&policy.binary);
    is_named && !base(word).is_empty() && !word.contains("://")
}
