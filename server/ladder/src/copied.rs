//! The `#if` branches that the compiler never sees in place, because a tool of the build copies
//! them into a generated source. Every level needs them as they are.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::survey::{Source, Survey};

/// Shorter statements, such as `return NULL;`, are in any C.
const TELLING_LENGTH: usize = 13;

/// The lines that open such branches, such as `#ifdef mkinit`.
pub(crate) struct Copied<'a>(HashSet<&'a [u8]>);

impl<'a> Copied<'a> {
    /// Branches that open alike count together, since one may be too short to tell by itself.
    pub(crate) fn new(survey: &'a Survey) -> Self {
        let generated = survey.sources.iter().filter(|source| source.facts.generated);
        let generated: HashSet<&[u8]> = generated.flat_map(lines).collect();
        let mut statements: HashMap<&[u8], HashSet<&[u8]>> = HashMap::new();
        for (_, branch) in survey.sources.iter().flat_map(branches) {
            let is_telling = |line: &&[u8]| line.len() >= TELLING_LENGTH && line.ends_with(b";");
            statements.entry(branch[0]).or_default().extend(branch.into_iter().filter(is_telling));
        }
        statements.retain(|_, own| {
            let found = own.intersection(&generated).count();
            found >= 2 && found * 4 >= own.len() * 3
        });
        Self(statements.into_keys().collect())
    }

    /// Those among the uncompiled branches of `source`.
    pub(crate) fn of(&self, source: &Source) -> Vec<RangeInclusive<u32>> {
        let copied = branches(source).filter(|(_, lines)| self.0.contains(lines[0]));
        copied.map(|(range, _)| range.clone()).collect()
    }
}

fn lines(source: &Source) -> impl Iterator<Item = &[u8]> {
    source.text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)
}

/// Each uncompiled branch with its lines, of which there is at least one.
fn branches(source: &Source) -> impl Iterator<Item = (&RangeInclusive<u32>, Vec<&[u8]>)> {
    let all: Vec<&[u8]> = lines(source).collect();
    source.uncompiled.iter().filter_map(move |range| {
        let own = all.get((*range.start() as usize).checked_sub(1)?..*range.end() as usize)?;
        (!own.is_empty()).then(|| (range, own.to_vec()))
    })
}
