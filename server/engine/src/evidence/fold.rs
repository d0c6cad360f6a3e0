//! The hunks that need no reading.

use std::fmt;

use ferry_model::Files;
use ferry_model::hunk::Hunk;
use ferry_syntax::rust::{Item, ItemKind, Survey};
use serde::{Deserialize, Serialize};

use crate::project::embedded;

/// Why a hunk needs no reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fold {
    /// It makes a file what the kit has.
    Kit,
    /// It is in `Cargo.lock`.
    Lock,
    /// It adds a long constant that holds only data.
    Table,
    /// It changes only the layout.
    Reformatting,
}

impl fmt::Display for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kit => "an unchanged file of the kit",
            Self::Lock => "a lock file",
            Self::Table => "a table of data",
            Self::Reformatting => "only reformatting",
        })
    }
}

/// Why `hunk` needs no reading. `old` and `new` are its file before and after, if that is Rust.
pub(super) fn fold(
    hunk: &Hunk,
    result: &Files,
    old: Option<&Survey>,
    new: Option<&Survey>,
) -> Option<Fold> {
    if hunk.path == "Cargo.lock" {
        return Some(Fold::Lock);
    }
    if embedded::is_in_kit(&hunk.path, result.get(&hunk.path)?) {
        return Some(Fold::Kit);
    }
    let new = new?;
    let tokens = new.tokens_on(&hunk.new);
    if old.is_some_and(|old| old.tokens_on(&hunk.old) == tokens) {
        return Some(Fold::Reformatting);
    }
    let table = item_in(hunk, &new.items).filter(|item| item.kind == ItemKind::Table)?;
    (hunk.old.is_empty() && new.tokens_on(&table.lines) == tokens).then_some(Fold::Table)
}

/// The first innermost item that the hunk touches, and if possible not an import.
pub(super) fn item_in<'a>(hunk: &Hunk, items: &'a [Item]) -> Option<&'a Item> {
    let end = hunk.new.end.max(hunk.new.start + 1);
    let touched = items.iter().filter(|it| it.lines.start < end && hunk.new.start < it.lines.end);
    let item = touched.min_by_key(|item| item.kind == ItemKind::Import)?;
    let member = item_in(hunk, &item.members).filter(|_| item.kind != ItemKind::Test);
    member.or(Some(item))
}
