//! Writing a plan file that is short enough to edit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::parse::WILD;
use super::{Cuts, Plan, VERSION};

const HEADER: &str = "\
# The levels, lowest first. Rename, merge, split and reorder them; a level keeps its id.
# `cases` takes names or globs: a name wins over a glob, and a narrow glob over a wide one.
# A level has the code that its cases run, and the functions in `code`, as \"path:name\".
";

const ABRIDGED: &str = "\
# Only the cases that bring code are here. Any other gets the lowest level with all that it runs.
";

const WIDTH: usize = 100;

/// The fewest cases that a glob is written for.
const MIN_GLOB: usize = 2;

impl Plan {
    /// The text that [`Plan::parse`] reads back as this plan, for a project with just its cases.
    pub fn render(&self) -> String {
        self.text(None)
    }

    /// A text that need only mention the `needed` cases. It gives no case another level.
    pub fn render_only(&self, needed: &BTreeSet<&str>) -> String {
        self.text(Some(needed))
    }

    fn text(&self, needed: Option<&BTreeSet<&str>>) -> String {
        let note = if needed.is_some() { ABRIDGED } else { "" };
        let mut text = format!("{HEADER}{note}version = {VERSION}\n");
        if self.cuts == Cuts::Fine {
            text.push_str("cuts = \"fine\"\n");
        }
        for (level, cases) in self.levels.iter().zip(self.case_entries(needed)) {
            let _ = write!(text, "\n[[level]]\nid = \"{}\"\n", level.id);
            let _ = writeln!(text, "name = {}", quoted(&level.name));
            text.push_str(&array("cases", &cases));
            if !level.code.is_empty() {
                text.push_str(&array("code", &level.code));
            }
        }
        text
    }

    /// Each level's `cases`. A family's glob goes to the level with most of it, if there is one.
    fn case_entries(&self, needed: Option<&BTreeSet<&str>>) -> Vec<Vec<String>> {
        let is_needed = |name: &str| needed.is_none_or(|needed| needed.contains(name));
        let cases = self.levels.iter().enumerate();
        let cases: BTreeMap<&str, usize> = cases
            .flat_map(|(position, level)| level.cases.iter().map(move |it| (it.as_str(), position)))
            .collect();
        let mut entries = vec![Vec::new(); self.levels.len()];
        // Where the globs written so far put each case. Wide families come before their parts.
        let mut implied: BTreeMap<&str, usize> = BTreeMap::new();
        for prefix in cases.keys().flat_map(|name| families(name)).collect::<BTreeSet<_>>() {
            let members = cases.range(prefix..).take_while(|(name, _)| name.starts_with(prefix));
            let members: Vec<_> =
                members.filter(|(name, _)| !name[prefix.len()..].contains('/')).collect();
            let mut positions: Vec<usize> = members.iter().map(|(_, at)| **at).collect();
            positions.sort_unstable();
            let Some(&median) = positions.get(positions.len() / 2) else { continue };
            let count = |gained: bool| {
                let changes = |name: &str, at: usize| match gained {
                    true => at == median && implied.get(name) != Some(&at) && is_needed(name),
                    false => at != median,
                };
                members.iter().filter(|(name, at)| changes(name, **at)).count()
            };
            let glob = format!("{prefix}*");
            let (gained, strays) = (count(true), count(false));
            if gained >= MIN_GLOB && gained > 2 * strays && !cases.contains_key(glob.as_str()) {
                entries[median].push(glob);
                implied.extend(members.iter().map(|(name, _)| (**name, median)));
            }
        }
        for (name, position) in cases {
            if implied.get(name).map_or(is_needed(name), |implied| *implied != position) {
                entries[position].push(name.to_owned());
            }
        }
        entries
    }
}

/// The prefixes that `name` may share with its kin: its folder, and its file name up to a mark.
fn families(name: &str) -> impl Iterator<Item = &str> {
    let folder = name.rfind('/').map_or(0, |slash| slash + 1);
    let marks = name[folder..].match_indices(['.', '-', '_', '#', '@']);
    let digit = name[folder..].find(|it: char| it.is_ascii_digit());
    let ends = marks.map(|(at, _)| at + 1).chain(digit).chain([0]);
    let prefixes = ends.map(move |end| &name[..folder + end]);
    prefixes.filter(|prefix| !prefix.contains(WILD) && !prefix.contains(['}', ']']))
}

fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// `key = [items]` on one line if it fits, else filled into indented lines.
fn array(key: &str, items: &[String]) -> String {
    let items: Vec<String> = items.iter().map(|item| quoted(item)).collect();
    let line = format!("{key} = [{}]\n", items.join(", "));
    if line.len() <= WIDTH {
        return line;
    }
    let mut text = format!("{key} = [");
    let mut column = WIDTH;
    for item in items {
        if column + item.len() + 2 > WIDTH {
            text.push_str("\n ");
            column = 1;
        }
        let _ = write!(text, " {item},");
        column += item.len() + 2;
    }
    text + "\n]\n"
}
