//! A migration at one moment, with everything placed in the file where an editor shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use ferry_model::escalation::{Escalation, Subject};
use ferry_model::gate::Finding;
use ferry_model::hunk::Hunk;
use ferry_model::review::Comment;
use ferry_model::state::{Level, State};
use ferry_model::{Digest, Error, LevelId, LevelState, Result};

use super::Remark;
use super::{
    CaseState, CaseStatus, Cause, Change, Crate, LineMap, Memory, Place, Program, Source, Text,
};
use crate::evidence::{self, Assessment};
use crate::levels::trees::{Language, trees};
use crate::project::Project;
use crate::review::{Review, Reviewed, Selection, SinceReview, Thread, since};
use crate::status::{LevelStatus, Status};

/// A migration at one moment. Reading it takes no lock and no journal.
#[derive(Debug)]
pub struct Snapshot {
    /// Of two snapshots that one process has made, the later has the higher revision.
    pub revision: u64,
    /// What the journal says.
    pub state: Arc<State>,
    /// The same, as every client shows it.
    pub status: Status,
    /// The C.
    pub program: Arc<Program>,
    /// What `rust/` holds.
    pub rust: Crate,
    /// The Rust of the levels that can still change, lowest first.
    pub crates: Vec<LevelCrate>,
    /// Every case.
    pub cases: Vec<CaseStatus>,
    /// The open escalations, once for each piece of code that they are about.
    pub escalated: Vec<(Escalation, Spot)>,
    /// The suspects that were last asked for.
    pub cause: Option<Arc<Cause>>,
}

/// A level's Rust, and what is said about it.
#[derive(Debug)]
pub struct LevelCrate {
    /// The level.
    pub level: LevelId,
    /// Its proposal, or without one what it has so far.
    pub change: Arc<Change>,
    /// The proposal's hash, while there is one to decide.
    pub proposal: Option<Digest>,
    /// What people and the reviewer have said.
    pub comments: Vec<(Comment, Option<Spot>)>,
    /// The same, with who spoke and to what end.
    pub remarks: Vec<Remark>,
    /// The person's questions among those.
    pub threads: Vec<Thread>,
    /// What has changed in its proposal since the person last reviewed it, if anything has.
    pub since: Option<SinceReview>,
    /// The crate that those changes start from.
    pub(super) last_read: Option<Arc<Crate>>,
    /// What the audit and the compiler object to.
    pub findings: Vec<(Finding, Spot)>,
    pub(super) measurement: Option<Arc<Assessment>>,
    /// Nobody has tried to measure it with the cases that it has now.
    pub awaits_evidence: bool,
    pub(super) evidence_key: Digest,
    /// The level is in `rust/`, and has no later version.
    pub(super) landed: bool,
    /// The trees that the spots refer to, so that the next snapshot finds them read.
    pub(super) origins: Vec<Arc<Crate>>,
}

/// A line of a file, as the file was at some time.
#[derive(Debug, Clone)]
pub struct Spot {
    /// The file.
    pub place: Place,
    /// Its text then.
    pub origin: Arc<Source>,
    /// The line in that text, counted from 0.
    pub line: usize,
}

impl LevelCrate {
    pub(super) fn load(
        state: &State,
        level: &Level,
        project: &Project,
        memory: &mut Memory,
    ) -> Result<Self> {
        let repo = &project.repo;
        let library = &mut memory.library;
        let (id, work) = (level.id, state.work(level.id)?);
        let change = library.change(repo, trees(state, Language::Rust, id)?, &work.hunks)?;
        let latest = library.tree(repo, &work.tree)?;
        let since = since::of(repo, state, id)?;
        let last_read = since.as_ref().map(|it| library.tree(repo, &it.before)).transpose()?;
        let evidence_key = evidence::key(state, id, &change.hunks)?;
        let mut this = Self {
            level: id,
            measurement: None,
            awaits_evidence: true,
            evidence_key,
            change,
            proposal: state.proposal(id, None).ok().map(|proposal| proposal.hash()),
            comments: Vec::new(),
            remarks: Vec::new(),
            threads: Vec::new(),
            since,
            last_read,
            findings: Vec::new(),
            landed: work.landed.as_ref() == Some(&work.tree) && work.proposal.is_none(),
            origins: Vec::new(),
        };
        this.load_conversation(state, project, memory)?;
        if let Some(latest) = memory.measurements.get(&id) {
            this.take_evidence(latest);
        }
        this.place_findings(level.verdict().map_or(&[], |verdict| &verdict.findings), &latest);
        Ok(this)
    }

    /// Where a person sees the level's `file`.
    pub fn place(&self, file: &str) -> Place {
        match self.landed {
            true => Place::Rust(file.to_owned()),
            false => Place::Result(self.level, file.to_owned()),
        }
    }

    /// Where a person reads `hunk`, and from which line. Only the base has a file that is removed.
    pub fn place_of(&self, hunk: &Hunk) -> (Place, usize) {
        if self.change.result.contains_key(&hunk.path) {
            (self.place(&hunk.path), hunk.new.start)
        } else {
            (Place::Base(self.level, hunk.path.clone()), 0)
        }
    }

    /// Makes `findings`, which are about `origin`, the level's. Those of cases show on the cases.
    pub(super) fn place_findings(&mut self, findings: &[Finding], origin: &Crate) {
        let placed = findings.iter().filter(|it| it.case.is_none()).filter_map(|finding| {
            let line = finding.line.unwrap_or(1);
            let own = finding.file.as_ref().and_then(|file| self.spot(origin, file, line));
            Some((finding.clone(), own.or_else(|| self.spot(origin, "Cargo.toml", 1))?))
        });
        self.findings = placed.collect();
    }

    pub(super) fn spot(&self, origin: &Crate, file: &str, line: u32) -> Option<Spot> {
        let (origin, line) = (Arc::clone(origin.get(file)?), (line as usize).saturating_sub(1));
        Some(Spot { place: self.place(file), origin, line })
    }
}

impl Snapshot {
    /// Where a level stands.
    pub fn level(&self, id: LevelId) -> Option<&LevelStatus> {
        self.status.levels.iter().chain(&self.status.refinement).find(|level| level.id == id)
    }

    /// The lowest level that the agents have still to translate, once they have begun.
    pub fn in_hand(&self) -> Option<LevelId> {
        let next = self.status.levels.iter().find(|level| level.state < LevelState::InReview);
        next.map(|level| self.state.head(level.id)).filter(|_| !self.crates.is_empty())
    }

    /// A level's Rust, if it can still change.
    pub fn crate_of(&self, level: LevelId) -> Option<&LevelCrate> {
        self.crates.iter().find(|it| it.level == level)
    }

    /// The levels that have a proposal, in the order in which they land.
    pub fn proposals(&self) -> impl Iterator<Item = &LevelCrate> {
        self.crates.iter().filter(|it| it.proposal.is_some())
    }

    /// A level's proposal, or why it has none.
    pub fn proposal(&self, level: LevelId) -> Result<&LevelCrate> {
        self.state.proposal(level, None)?;
        self.crate_of(level).ok_or_else(|| Error::refused(format!("{level} has no proposal")))
    }

    /// A proposal's hunks, each with whether it is kept; `None` while it is pending.
    pub fn hunks<'a>(
        &'a self,
        proposal: &'a LevelCrate,
    ) -> impl Iterator<Item = (&'a Hunk, Option<bool>)> {
        let decided = self.state.work(proposal.level).ok().map(|work| &work.hunks);
        let kept = move |hunk: &Hunk| decided?.get(&hunk.id).copied();
        proposal.change.hunks.iter().map(move |hunk| (hunk, kept(hunk)))
    }

    /// Whether a hunk of `level` is with the translator, as opposed to pending, kept or dropped.
    pub fn is_sent_back(&self, level: LevelId, hunk: &Hunk) -> bool {
        self.state.work(level).is_ok_and(|work| work.sent_back.contains(&hunk.id))
    }

    /// The pending hunks that accepting `selection` would keep, in order of path and line.
    pub fn pending_in(&self, selection: &Selection) -> Result<Vec<&Hunk>> {
        let level = selection.level;
        let proposal = self.proposal(level)?;
        let reviewed = |(hunk, kept): (&Hunk, Option<bool>)| Reviewed {
            hunk: hunk.clone(),
            kept,
            sent_back: self.is_sent_back(level, hunk),
        };
        let review = Review {
            proposal: self.state.proposal(level, None)?.hash(),
            hunks: self.hunks(proposal).map(reviewed).collect(),
        };
        let named = review.select(&selection.hunks, true)?;
        let is_named = |hunk: &&Hunk| {
            selection.hunks.is_empty() || named.iter().any(|it| it.hunk.id == hunk.id)
        };
        let pending = self.hunks(proposal).filter(|(_, kept)| kept.is_none());
        Ok(pending.map(|(hunk, _)| hunk).filter(is_named).collect())
    }

    /// How many of each level's own cases fail on what `rust/` holds. The verdict belongs to the
    /// highest level there, but the fault lies with the level whose cases fail.
    pub fn failing_by_level(&self) -> BTreeMap<LevelId, usize> {
        let mut failing = BTreeMap::new();
        let verdict = self.state.live().first().and_then(Level::verdict);
        let Some(verdict) = verdict.filter(|it| self.state.landed.as_ref() == Some(&it.tree))
        else {
            return failing;
        };
        let cases = self.cases.iter().filter(|case| verdict.failing.contains(&case.name));
        for level in cases.filter_map(|case| case.level) {
            *failing.entry(level).or_default() += 1;
        }
        failing
    }

    /// How many of each level's cases, which include those of the levels below, are waived.
    pub fn waived_by_level(&self) -> BTreeMap<LevelId, usize> {
        let is_waived = |case: &&CaseStatus| case.state == CaseState::Waived && !case.generated;
        let waived: Vec<_> = self.cases.iter().filter(is_waived).collect();
        let mut by_level = BTreeMap::new();
        let mut so_far = 0;
        for level in &self.state.levels {
            so_far += waived.iter().filter(|case| case.level == Some(level.id)).count();
            if so_far > 0 {
                by_level.insert(level.id, so_far);
            }
        }
        by_level
    }

    /// The proposal whose hunks show at `place`. In `rust/`, that is the one that lands next.
    pub fn proposal_at(&self, place: &Place) -> Option<&LevelCrate> {
        match place {
            Place::Rust(_) => self.proposals().next(),
            Place::Base(level, _) | Place::Result(level, _) => {
                self.proposals().find(|it| it.level == *level)
            }
            _ => None,
        }
    }

    /// The hunks that show at `place`, each with its lines in `text`, which is that file's now.
    pub fn hunks_in(&self, place: &Place, text: &Text) -> Vec<(&Hunk, Option<bool>, Range<usize>)> {
        let place_all = || {
            let (proposal, file) = (self.proposal_at(place)?, place.in_crate()?);
            let is_result = matches!(place, Place::Result(..));
            let side = if is_result { &proposal.change.result } else { &proposal.change.base };
            let map = LineMap::between(&side.get(file)?.text, text);
            let lines =
                |hunk: &Hunk| map.lines(if is_result { &hunk.new } else { &hunk.old }.clone());
            let own = self.hunks(proposal).filter(|(hunk, _)| hunk.path == file);
            Some(own.map(|(hunk, kept)| (hunk, kept, lines(hunk))).collect())
        };
        place_all().unwrap_or_default()
    }

    pub(super) fn place_escalations(&self) -> Vec<(Escalation, Spot)> {
        let open = self.state.open_escalations();
        open.flat_map(|it| self.spots_of(it).into_iter().map(|spot| (it.clone(), spot))).collect()
    }

    /// The code that an escalation is about: in the C, and in the Rust where a gate points there.
    fn spots_of(&self, escalation: &Escalation) -> Vec<Spot> {
        if matches!(escalation.subject, Subject::Key | Subject::Budget { .. }) {
            return Vec::new();
        }
        let findings = self.crate_of(escalation.level).into_iter().flat_map(|it| &it.findings);
        let rust = findings.map(|(_, spot)| spot.clone()).take(1);
        self.c_spot_of(escalation).into_iter().chain(rust).collect()
    }

    /// The files that have something to show even while they are closed.
    pub fn marked(&self) -> BTreeSet<Place> {
        let mut places = BTreeSet::from([Place::Config, Place::Plan]);
        for it in &self.crates {
            places.extend(it.findings.iter().map(|(_, spot)| spot.place.clone()));
            places.extend(
                it.comments.iter().filter_map(|(_, spot)| Some(spot.as_ref()?.place.clone())),
            );
        }
        for it in self.proposals() {
            places.insert(Place::Diff(Language::Rust, it.level));
            for hunk in &it.change.hunks {
                places.extend([it.place_of(hunk).0, Place::Rust(hunk.path.clone())]);
            }
        }
        places.extend(self.state.open_escalations().map(|it| Place::Escalation(it.id)));
        places.extend(self.escalated.iter().map(|(_, spot)| spot.place.clone()));
        for behind in &self.status.behind {
            places.insert(Place::of(&behind.difference.file));
            places.extend(behind.rust.iter().map(|rust| Place::Rust(rust.file.clone())));
        }
        let failing = self.cases.iter().filter(|case| case.state == CaseState::Failing);
        // Every level starts with all its cases failing, and that asks nothing of a person.
        let is_in_hand = self.status.running && self.state.open_escalations().next().is_none();
        let failing = failing.filter(|case| case.checked || !is_in_hand);
        places.extend(failing.map(|case| Place::of(&case.file)));
        places
    }

    /// Of the level's own functions the one that the escalation names first, or else the first.
    fn c_spot_of(&self, escalation: &Escalation) -> Option<Spot> {
        let program = &self.program;
        let words = escalation.happened.split(|it: char| !it.is_alphanumeric() && it != '_');
        let words: Vec<&str> = words.collect();
        let mention = |name: &str| words.iter().position(|word| *word == name);
        let is_asked = |level: LevelId| self.state.head(level) == escalation.level;
        let is_own = |file, name| program.level_of(file, name).is_some_and(is_asked);
        let own = program.all_functions().filter(|(file, it)| is_own(file, &it.name));
        let function = own.min_by_key(|(_, it)| mention(&it.name).unwrap_or(usize::MAX));
        let (file, line) = match function {
            Some((file, function)) => (file, (function.first_line as usize).saturating_sub(1)),
            None => program.index.files.keys().find_map(|file| {
                let own = program.stretches(file).find(|(_, level)| is_asked(*level));
                Some((file.as_str(), own?.0.start))
            })?,
        };
        Some(Spot { place: Place::of(file), origin: program.source(file)?, line })
    }
}
