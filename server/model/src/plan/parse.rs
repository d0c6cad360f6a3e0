//! Reading a plan file, and matching its entries against the project.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde::Deserialize;
use toml::Spanned;

use super::{Cuts, FILE, MAX_LEVELS, Parsed, Plan, PlannedLevel, VERSION};
use crate::text::{line_at, nearest};
use crate::{Error, LevelId, Result, config};

/// The characters that make an entry a glob.
pub(super) const WILD: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A hint compares an entry with every name, so only this many warnings get one.
const HINTED_WARNINGS: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    version: Spanned<i64>,
    #[serde(default)]
    cuts: Cuts,
    #[serde(default)]
    level: Vec<Spanned<WrittenLevel>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLevel {
    id: Spanned<LevelId>,
    name: Spanned<String>,
    #[serde(default)]
    cases: Vec<Spanned<String>>,
    #[serde(default)]
    code: Vec<Spanned<String>>,
}

impl Plan {
    /// Reads a plan for a project with these `cases` and this `code` (functions, as `path:name`).
    ///
    /// An entry is a name or a glob. Where several match, a name wins over a glob, a glob over one
    /// that matches more, and then the lower level.
    ///
    /// # Errors
    /// If the text is not a plan, or gives one id or one name to two levels.
    pub fn parse(text: &str, cases: &[String], code: &[String]) -> Result<Parsed> {
        let written: Written = config::parse::toml(FILE, text)?;
        let mut reader = Reader { text, levels: &written.level, warnings: Vec::new() };
        reader.check(&written.version)?;
        let cases = reader.assign("case", cases, |level| &level.cases)?;
        let code = reader.assign("function", code, |level| &level.code)?;

        let levels = written.level.iter().zip(cases).zip(code).map(|((level, cases), code)| {
            let WrittenLevel { id, name, .. } = level.get_ref();
            PlannedLevel { id: *id.get_ref(), name: name.get_ref().trim().to_owned(), cases, code }
        });
        let lines = written.level.iter().map(|level| line_at(text, level.span().start)).collect();
        let plan = Plan { cuts: written.cuts, levels: levels.collect() };
        Ok(Parsed { plan, warnings: reader.warnings, lines })
    }
}

struct Reader<'a> {
    text: &'a str,
    levels: &'a [Spanned<WrittenLevel>],
    warnings: Vec<Error>,
}

impl Reader<'_> {
    fn fault<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Error {
        Error::usage(message).at(FILE, line_at(self.text, value.span().start))
    }

    fn check(&self, version: &Spanned<i64>) -> Result<()> {
        if *version.get_ref() != VERSION {
            let error = self.fault(version, format!("unknown version {}", version.get_ref()));
            return Err(error.hint(format!("this Ferry reads version {VERSION}")));
        }
        if self.levels.is_empty() {
            let error = self.fault(version, "the plan has no level");
            return Err(error.hint("add a [[level]], or delete the file to get a new draft"));
        }
        if let Some(extra) = self.levels.get(MAX_LEVELS) {
            let error = self.fault(extra, format!("the plan has more than {MAX_LEVELS} levels"));
            return Err(error.hint("merge some of them"));
        }
        let mut seen = BTreeMap::new();
        for WrittenLevel { id, name, .. } in self.levels.iter().map(Spanned::get_ref) {
            if let Some(first) = seen.insert(id.get_ref(), id.span().start) {
                let (taken, line) = (id.get_ref(), line_at(self.text, first));
                let error = self.fault(id, format!("{taken} is already the level on line {line}"));
                return Err(error.hint("a new level takes an unused id, which may be like FL2.5"));
            }
            if name.get_ref().trim().is_empty() || name.get_ref().contains(char::is_control) {
                let error = self.fault(name, format!("{} needs a one-line name", id.get_ref()));
                return Err(error.hint("name the feature that it adds"));
            }
        }
        Ok(())
    }

    /// Deals out the `known` names to the levels whose `entries` match them.
    fn assign(
        &mut self,
        noun: &str,
        known: &[String],
        entries: impl Fn(&WrittenLevel) -> &[Spanned<String>],
    ) -> Result<Vec<Vec<String>>> {
        let mut known: Vec<&str> = known.iter().map(String::as_str).collect();
        known.sort_unstable();
        known.dedup();

        // For each name, its best claim: how much else the entry matches, and the entry's level.
        let mut claims: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for (position, level) in self.levels.iter().enumerate() {
            for entry in entries(level.get_ref()) {
                let (breadth, names) = match known.binary_search(&entry.get_ref().as_str()) {
                    Ok(index) => (0, vec![known[index]]),
                    Err(_) => self.glob(entry, &known).map(|names| (names.len(), names))?,
                };
                if names.is_empty() {
                    self.warn_of(entry, noun, &known);
                }
                for name in names {
                    let claim = claims.entry(name).or_insert((breadth, position));
                    if breadth == 0 && claim.0 == 0 && claim.1 != position {
                        let first = self.levels[claim.1].get_ref().id.get_ref();
                        let error = self.fault(entry, format!("`{name}` is already in {first}"));
                        return Err(error.hint(format!("a {noun} is in one level; remove one")));
                    }
                    *claim = (breadth, position).min(*claim);
                }
            }
        }
        let mut assigned = vec![Vec::new(); self.levels.len()];
        for (name, (_, position)) in claims {
            assigned[position].push(name.to_owned());
        }
        Ok(assigned)
    }

    /// The names among `sorted` that `entry` matches as a glob.
    fn glob<'k>(&self, entry: &Spanned<String>, sorted: &[&'k str]) -> Result<Vec<&'k str>> {
        let pattern = entry.get_ref();
        let Some(wild) = pattern.find(WILD) else { return Ok(Vec::new()) };
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|cause| {
            self.fault(entry, format!("`{pattern}` is not a glob: {}", cause.kind()))
                .hint("put a backslash before a character that stands for itself")
        })?;
        let (matcher, prefix) = (glob.compile_matcher(), &pattern[..wild]);
        let candidates = sorted[sorted.partition_point(|name| *name < prefix)..].iter().copied();
        let candidates = candidates.take_while(|name| name.starts_with(prefix));
        Ok(candidates.filter(|name| matcher.is_match(name)).collect())
    }

    fn warn_of(&mut self, entry: &Spanned<String>, noun: &str, known: &[&str]) {
        let warning = self.fault(entry, format!("`{}` matches no {noun}", entry.get_ref()));
        let candidates = if self.warnings.len() < HINTED_WARNINGS { known } else { &[] };
        self.warnings.push(match nearest(entry.get_ref(), candidates.iter().copied()) {
            Some(name) => warning.hint(format!("remove it, or did you mean `{name}`?")),
            None => warning.hint("remove it"),
        });
    }
}
