//! The rules that one token and its neighbours decide.

use ferry_model::gate::Finding;

use super::boundary::is_in_capi;
use super::tokens::Source;
use super::{Policy, rule};

/// Allowing one of these hides whole families of warnings, wherever it is done.
pub(super) const BLANKET_LINTS: &[&str] = &["warnings", "all"];

/// Allowing one of these is fine for an item, and hides unfinished work for a whole module.
pub(super) const BROAD_LINTS: &[&str] = &[
    "unused",
    "dead_code",
    "unreachable_code",
    "unused_variables",
    "unused_imports",
    "unused_must_use",
    "unused_mut",
    "unused_assignments",
];

pub(super) fn check(source: &Source, policy: &Policy, findings: &mut Vec<Finding>) {
    for index in 0..source.tokens.len() {
        if let Some((rule, message)) = fault(source, index, policy) {
            findings.push(source.finding(index, rule, message));
        }
    }
}

fn fault(source: &Source, index: usize, policy: &Policy) -> Option<(&'static str, String)> {
    let word = source.text(index);
    let in_attribute = source.tokens[index].in_attribute;
    let called = source.macro_arguments(index);
    let boundary = policy.boundary.as_ref();
    let capi = boundary.filter(|_| is_in_capi(&source.path));
    Some(match word {
        "unsafe" | "no_mangle" | "export_name" | "extern" if capi.is_some() => return None,
        "todo" if capi.is_some_and(|boundary| !boundary.is_whole) => return None,
        "unsafe" if boundary.is_some() => {
            (rule::UNSAFE, "`unsafe` is not allowed outside capi/".into())
        }
        "unsafe" => (rule::UNSAFE, "`unsafe` is not allowed".into()),
        "asm" if capi.is_some() => (rule::UNSAFE, "assembly is not allowed".into()),
        "global_asm" | "naked_asm" => (rule::UNSAFE, format!("`{word}!` is unsafe code")),
        "no_mangle" | "export_name" | "link_section" => {
            (rule::UNSAFE, format!("`{word}` can replace a symbol, which is unsafe"))
        }
        "extern" if source.text(index + 1) != "crate" => {
            (rule::EXTERN, "`extern` reaches code that the audit cannot see".into())
        }
        "link" if in_attribute => (rule::EXTERN, "`#[link]` brings in a native library".into()),
        "feature" if in_attribute && source.text(index + 1) == "(" => {
            (rule::CARGO_CONFIG, "unstable features are not allowed".into())
        }
        "todo" | "unimplemented" if called.is_some() || is_renamed(source, index) => {
            (rule::STUB, format!("`{word}!` stands where code should be"))
        }
        "panic" | "unreachable" => {
            let excuse = source.strings(called?).find(|text| is_excuse(text, policy))?;
            (rule::STUB, format!("`{word}!({excuse:?})` stands where code should be"))
        }
        "allow" | "expect" if in_attribute => silenced(source, index, capi.is_some())?,
        _ => return None,
    })
}

/// Whether the name at `index` is imported under another, as in `use std::todo as later`.
pub(super) fn is_renamed(source: &Source, index: usize) -> bool {
    let statement = (0..index).rev().map(|index| source.text(index));
    source.text(index + 1) == "as"
        && statement.take_while(|&word| word != ";").any(|word| word == "use")
}

fn is_excuse(message: &str, policy: &Policy) -> bool {
    let message = message.to_lowercase();
    let said_by_c = |phrase| String::from_utf8_lossy(&policy.c_source).contains(phrase);
    message.starts_with("todo")
        || ["not implemented", "not yet implemented", "unimplemented"]
            .into_iter()
            .any(|phrase| message.contains(phrase) && !said_by_c(phrase))
}

fn silenced(source: &Source, index: usize, is_capi: bool) -> Option<(&'static str, String)> {
    let open = (0..index).rev().find(|&index| !source.tokens[index].in_attribute)?;
    let is_inner = open > 0 && source.text(open - 1) == "!";
    let item = (source.group(open).end..source.tokens.len())
        .filter(|&index| !source.tokens[index].in_attribute)
        .map(|index| source.text(index))
        .find(|word| !["#", "[", "]", "pub", "(", ")", "crate", "super"].contains(word));
    let is_wide = is_inner || item == Some("mod");
    source.group(index + 1).map(|index| source.text(index)).find_map(|lint| {
        if lint == "unsafe_code" && !is_capi {
            Some((rule::UNSAFE, "the `unsafe_code` lint may not be turned off".into()))
        } else if BLANKET_LINTS.contains(&lint) || is_wide && BROAD_LINTS.contains(&lint) {
            Some((
                rule::SILENCED_WARNINGS,
                format!("allowing `{lint}` here hides warnings wholesale"),
            ))
        } else {
            None
        }
    })
}
