//! Changing a plan file in place, with the person's comments and layout kept.

use toml_edit::{Array, DocumentMut, Item, RawString, Table, Value};

use super::{FILE, Plan};
use crate::{Error, LevelId, Result};

/// `text`, with the function `code` (as `path:name`) listed in `level` and in no other.
///
/// # Errors
/// If `text` is not a plan, or has no such level.
pub fn move_code(text: &str, code: &str, level: LevelId) -> Result<String> {
    let target = Plan::parse(text, &[], &[])?.plan.position(level)?;
    edit_levels(text, |position, table| {
        if position == target {
            add(table, code);
        } else if let Some(entries) = table.get_mut("code").and_then(Item::as_array_mut) {
            remove(entries, code);
        }
    })
}

/// A new name for a level, which applies only while the level still has the old one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renaming {
    /// The level.
    pub level: LevelId,
    /// The name that it is known to have had.
    pub old: String,
    /// The name that it is to get.
    pub new: String,
}

/// `text`, with those of the `renamings` made that still apply.
///
/// # Errors
/// If `text` is not a plan.
pub fn rename(text: &str, renamings: &[Renaming]) -> Result<String> {
    let levels = Plan::parse(text, &[], &[])?.plan.levels;
    edit_levels(text, |position, table| {
        let level = &levels[position];
        let renaming = renamings.iter().find(|it| it.level == level.id && it.old == level.name);
        if let Some(renaming) = renaming
            && let Some(name) = table.get_mut("name").and_then(Item::as_value_mut)
        {
            let decor = name.decor().clone();
            *name = renaming.new.as_str().into();
            *name.decor_mut() = decor;
        }
    })
}

/// `text`, after `edit` has had each level's position and table.
fn edit_levels(text: &str, mut edit: impl FnMut(usize, &mut Table)) -> Result<String> {
    let unfit = || {
        Error::usage(format!("cannot edit the levels of {FILE}"))
            .hint("write each level as a [[level]] table")
    };
    let mut document: DocumentMut = text.parse().map_err(|_| unfit())?;
    let levels = document["level"].as_array_of_tables_mut().ok_or_else(unfit)?;
    for (position, table) in levels.iter_mut().enumerate() {
        edit(position, table);
    }
    let edited = document.to_string();
    let crlf = text.contains("\r\n");
    Ok(if crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn add(level: &mut Table, code: &str) {
    let entries = level.entry("code").or_insert_with(|| toml_edit::value(Array::new()));
    if let Some(entries) = entries.as_array_mut()
        && !entries.iter().any(|entry| entry.as_str() == Some(code))
    {
        entries.push(code);
    }
}

fn remove(entries: &mut Array, code: &str) {
    let raw = |text: Option<&RawString>| text.and_then(RawString::as_str).unwrap_or("").to_owned();
    let is_code = |entry: &Value| entry.as_str() == Some(code);
    loop {
        let Some(index) = entries.iter().position(is_code) else { return };
        // The comment after one entry is stored before the next, so hand it on.
        let removed = entries.remove(index);
        let before = raw(removed.decor().prefix()) + &raw(removed.decor().suffix());
        let join = |after: String| match before.rfind('\n') {
            Some(end) if after.trim_start_matches(' ').starts_with(['\r', '\n', '#']) => {
                before[..end].to_owned() + &after
            }
            Some(_) => before.clone(),
            None if after.contains('\n') => after,
            None => before.clone(),
        };
        if let Some(next) = entries.get_mut(index) {
            let prefix = join(raw(next.decor().prefix()));
            next.decor_mut().set_prefix(prefix);
        } else if before.contains('#') {
            let trailing = join(raw(Some(entries.trailing())));
            entries.set_trailing(trailing);
        }
    }
}
