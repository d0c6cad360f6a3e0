//! Proving a level's C by trial, and taking back the cuts that fail.

use std::collections::BTreeSet;

use ferry_model::case::Outcome;
use ferry_model::{Error, LevelId, Result, text};
use ferry_syntax::c::Kind;

use crate::file::file_name;
use crate::program::{Node, NodeId};
use crate::render::{Changes, Rendered, UnusedFiles};
use crate::{Ladder, stub};

/// After about this many trials of one level, a search takes back every cut that it is unsure of.
const PATIENCE: u32 = 30;

/// What came of building some [`Changes`] and running the level's cases.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Trial {
    /// It built, and every case passed.
    Passed,
    /// It did not build; this is the build's output.
    BuildFailed(String),
    /// These cases failed, each with what the program did.
    CasesFailed(Vec<(String, Outcome)>),
}

/// A level's C, which built and passed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reduction {
    /// How it differs from the original. Empty at the top level.
    pub changes: Changes,
    /// The non-blank lines of its `.c` and `.h` files, generated ones left out.
    pub c_lines: usize,
    /// The cuts that its trials took back, as `path:line`.
    pub backed_off: Vec<String>,
}

impl Ladder {
    /// Cuts a level's C. `trial` builds it and runs all cases up to the level; the original is
    /// known to pass, and is not tried. A cut that is taken back stays so in the levels above.
    ///
    /// # Errors
    /// If the plan has no such level, `trial` fails, or the level fails whatever is taken back.
    pub fn reduce(
        &mut self,
        level: LevelId,
        mut trial: impl FnMut(&Changes) -> Result<Trial>,
    ) -> Result<Reduction> {
        let position = self.plan().position(level)?;
        let mut backed_off = Vec::new();
        if self.uncut_from.is_some_and(|lowest| lowest < position) {
            let c_lines = self.program.lines();
            return Ok(Reduction { changes: Changes::new(), c_lines, backed_off });
        }
        let mut trials = 0;
        loop {
            let rendered = self.attempt(position, &[]);
            let failure =
                if rendered.changes.is_empty() { Trial::Passed } else { trial(&rendered.changes)? };
            if failure == Trial::Passed {
                let Rendered { changes, c_lines, .. } = rendered;
                return Ok(Reduction { changes, c_lines, backed_off });
            }
            if matches!(failure, Trial::BuildFailed(_))
                && rendered.changes.values().any(Option::is_none)
            {
                self.unused_files = UnusedFiles::Empty;
                continue;
            }
            trials += 1;
            let is_patient = trials <= PATIENCE;
            let mut culprits = self.suspects(&rendered, &failure);
            if culprits.is_empty() || !is_patient {
                let mut cuts: Vec<NodeId> = rendered.cuts.iter().map(|(node, _)| *node).collect();
                // What is cut with no stub goes last, to be all that a search gives up on.
                cuts.sort_by_key(|&node| self.program.nodes[node].is_data);
                let sound = self.sound_prefix(position, &cuts, &mut trial)?;
                if sound == 0 && trial(&self.attempt(position, &cuts).changes)? != Trial::Passed {
                    return self.uncut(level, trial);
                }
                trials += cuts.len().max(1).ilog2() + 1;
                let end = if is_patient { sound + 1 } else { cuts.len() };
                culprits = cuts.iter().copied().take(end).skip(sound).collect();
                if culprits.is_empty() {
                    return self.uncut(level, trial);
                }
            }
            for node in culprits {
                let (path, piece) = (&self.program.file(node).path, self.program.piece(node));
                backed_off.push(format!("{path}:{}", piece.lines.start()));
                // A keyword or a member may be found by its place, so its neighbours come back too.
                let Node { is_data, parent, .. } = self.program.nodes[node];
                let whole =
                    parent.filter(|_| is_data && matches!(piece.kind, Kind::Entry | Kind::Member));
                let nodes = self.program.subtree(whole.unwrap_or(node));
                self.restored.extend(nodes.map(|node| (position, node)));
            }
        }
    }

    /// The last resort: the original, with even the branches that the build seemed not to compile.
    fn uncut(
        &mut self,
        level: LevelId,
        mut trial: impl FnMut(&Changes) -> Result<Trial>,
    ) -> Result<Reduction> {
        let changes = Changes::new();
        let detail = match trial(&changes)? {
            Trial::Passed => {
                self.uncut_from = Some(self.plan().position(level)?);
                let backed_off =
                    self.program.files.iter().map(|file| format!("{}:1", file.path)).collect();
                return Ok(Reduction { changes, c_lines: self.program.lines(), backed_off });
            }
            Trial::BuildFailed(output) => text::tail(&output, 20),
            Trial::CasesFailed(cases) => text::list(cases.iter().map(|(name, _)| name), 5),
        };
        let error = Error::usage(format!("{level} fails even with nothing cut:\n{detail}"));
        Err(error
            .hint("the build or these cases do not repeat; fix or exclude them, then record again"))
    }

    /// The level as it stands, without the cuts in `undone`.
    fn attempt(&self, position: usize, undone: &[NodeId]) -> Rendered {
        let undone = undone.iter().flat_map(|&node| self.program.subtree(node));
        let mut extra = self.restored.clone();
        extra.extend(undone.map(|node| (position, node)));
        self.render(&self.grow(&extra), position, self.unused_files)
    }

    /// How many of the first `cuts` can be made, given that making all of them fails.
    fn sound_prefix(
        &self,
        position: usize,
        cuts: &[NodeId],
        trial: &mut impl FnMut(&Changes) -> Result<Trial>,
    ) -> Result<usize> {
        let (mut passes, mut fails) = (0, cuts.len());
        while passes + 1 < fails {
            let middle = passes.midpoint(fails);
            match trial(&self.attempt(position, &cuts[middle..]).changes)? {
                Trial::Passed => passes = middle,
                _ => fails = middle,
            }
        }
        Ok(passes)
    }

    /// The missing nodes that a failure points at.
    fn suspects(&self, rendered: &Rendered, failure: &Trial) -> BTreeSet<NodeId> {
        match failure {
            Trial::Passed => BTreeSet::new(),
            Trial::BuildFailed(output) => {
                let is_error = |line: &&str| line.contains("error") || line.contains("undefined");
                let errors: Vec<&str> = output.lines().filter(is_error).collect();
                let names =
                    errors.iter().flat_map(|line| line.split(['‘', '’', '\'', '`']).skip(1));
                let named = self.named(rendered, &names.collect());
                let at = |line: &&str| self.cuts_at(rendered, line);
                if named.is_empty() { errors.iter().take(1).flat_map(at).collect() } else { named }
            }
            Trial::CasesFailed(cases) => {
                let stops = cases.iter().flat_map(|(_, outcome)| stub::stops(outcome));
                let places: BTreeSet<String> = stops.map(|stop| stop.place).collect();
                let stubs = places.iter().flat_map(|place| self.cuts_at(rendered, place));
                let stubs = stubs.filter(|&node| self.program.piece(node).kind.runs());
                let quoted = cases.iter().flat_map(|(_, outcome)| self.quoted(rendered, outcome));
                stubs.chain(quoted).collect()
            }
        }
    }

    /// The missing nodes that declare one of `names`.
    fn named(&self, rendered: &Rendered, names: &BTreeSet<&str>) -> BTreeSet<NodeId> {
        let within = |&(cut, _): &(NodeId, usize)| match self.program.piece(cut).kind {
            Kind::File | Kind::Conditional => self.program.subtree(cut),
            _ => cut..cut + 1,
        };
        let is_named = |&node: &NodeId| {
            self.program
                .piece(node)
                .declares
                .iter()
                .any(|it| names.contains(it.trim_start_matches('.')))
        };
        rendered.cuts.iter().flat_map(within).filter(is_named).collect()
    }

    /// The cuts on the line that `message` starts by naming, as `file:line`.
    fn cuts_at(&self, rendered: &Rendered, message: &str) -> Vec<NodeId> {
        let mut parts = message.split(':');
        let file = parts.next().map(file_name);
        let line = parts.next().and_then(|line| line.parse().ok());
        let is_there = |(node, at): &&(NodeId, usize)| {
            Some(*at) == line && Some(file_name(&self.program.file(*node).path)) == file
        };
        rendered.cuts.iter().filter(is_there).map(|(node, _)| *node).collect()
    }

    /// The missing entries whose names a failing program quotes in its complaint.
    fn quoted(&self, rendered: &Rendered, outcome: &Outcome) -> Vec<NodeId> {
        let complaint = String::from_utf8_lossy(&outcome.stderr);
        let words: BTreeSet<&str> =
            complaint.split(|it: char| it.is_whitespace() || "'`\"‘’:".contains(it)).collect();
        let is_quoted =
            |&node: &NodeId| self.program.key(node).is_some_and(|key| words.contains(key));
        rendered.cuts.iter().map(|(node, _)| *node).filter(is_quoted).collect()
    }
}
