//! The record of a review: what was decided hunk by hunk and what in bulk, read from the journal.

use std::collections::BTreeSet;

use ferry_model::LevelId;
use ferry_model::Result;
use ferry_model::event::Event;
use ferry_model::review::{Author, Closing, Manner};
use ferry_model::state::State;
use serde::Serialize;

use super::Reviewed;
use crate::project::Project;

/// How one level was reviewed. Each hunk of its proposals that landed, and of the one that is open,
/// counts once among the amounts before `dropped`. What was undone or rolled back counts nowhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LevelRecord {
    /// The level.
    pub level: LevelId,
    /// Decided by naming that hunk alone.
    pub one_by_one: Amount,
    /// Decided in a list of several.
    pub by_list: Amount,
    /// Decided with all that was pending in its file.
    pub by_file: Amount,
    /// Decided with all that was pending in the level.
    pub rest_of_level: Amount,
    /// Accepted with review turned off.
    pub unreviewed: Amount,
    /// Decided by a person, under a release that did not journal how.
    pub not_recorded: Amount,
    /// Undecided, or with the translator.
    pub pending: Amount,
    /// Of the hunks that are decided, those that are known to be dropped.
    pub dropped: Amount,
    /// How many times a hunk was sent back.
    pub sent_back: usize,
    /// How many times the person asked for a change, on hunks, on a line or on the whole level.
    pub comments: usize,
    /// How many questions the person asked.
    pub questions: usize,
}

/// Some hunks, and their size.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    /// How many.
    pub hunks: usize,
    /// The lines that they add and remove.
    pub lines: usize,
}

/// The record of each level that has been proposed, lowest first.
pub(crate) fn of(project: &Project) -> Result<Vec<LevelRecord>> {
    let now = project.state()?;
    let standing: BTreeSet<u64> = now.decisions.iter().map(|decision| decision.seq).collect();
    let mut records = Records { project, levels: Vec::new() };
    // A landing forgets how its hunks were decided, so that is read from the state just before it.
    let mut state = State::default();
    for entry in project.journal.entries(0)?.into_iter().filter(|entry| entry.seq <= now.seq) {
        if standing.contains(&entry.seq) {
            records.note(&state, &entry.event)?;
        }
        state.apply(entry.event);
    }
    for level in now.reviewable().filter(|level| now.proposal(level.id, None).is_ok()) {
        records.note_open_proposal(&now, level.id)?;
    }
    let mut levels = records.levels;
    levels.sort_by_key(|record| now.position(record.level).unwrap_or(usize::MAX));
    Ok(levels)
}

struct Records<'a> {
    project: &'a Project,
    levels: Vec<LevelRecord>,
}

impl Records<'_> {
    /// Takes in a decision that was made in `state`.
    fn note(&mut self, state: &State, event: &Event) -> Result<()> {
        match event {
            Event::Accepted { level, by, closing, .. } => {
                self.note_landing(state, *level, *by, closing.as_ref())?;
            }
            Event::Rejected { level, hunks, .. } if *level != LevelId::REFINE => {
                let record = self.level(*level);
                record.sent_back += hunks.len();
                record.comments += 1;
            }
            Event::HunksReopened { level, hunks, comments, .. } => {
                let work = state.work(*level)?;
                let withdrawn = hunks.iter().filter(|hunk| work.sent_back.contains(*hunk)).count();
                // One comment on several hunks stands while any of them has it.
                let is_gone = |text: &&String| {
                    work.comments.iter().all(|it| it.text != **text || comments.contains(it))
                };
                let texts: BTreeSet<_> =
                    comments.iter().map(|it| &it.text).filter(is_gone).collect();
                let record = self.level(*level);
                record.sent_back = record.sent_back.saturating_sub(withdrawn);
                record.comments = record.comments.saturating_sub(texts.len());
            }
            Event::Asked { level, .. } => self.level(*level).questions += 1,
            Event::RolledBack { level, .. } => {
                let first = state.position(*level);
                self.levels.retain(|record| state.position(record.level) < first);
            }
            _ => {}
        }
        Ok(())
    }

    fn note_landing(
        &mut self,
        state: &State,
        level: LevelId,
        by: Author,
        closing: Option<&Closing>,
    ) -> Result<()> {
        let review = super::of(&self.project.repo, state, level, None)?;
        let manners = &state.work(level)?.manners;
        let record = self.level(level);
        for reviewed in &review.hunks {
            let id = &reviewed.hunk.id;
            let (manner, kept) = match closing.filter(|closing| closing.hunks.contains(id)) {
                Some(closing) => (Some(closing.manner), Some(closing.kept)),
                None if reviewed.kept.is_none() && by == Author::Ferry => {
                    (Some(Manner::Unreviewed), Some(true))
                }
                None => (manners.get(id).copied(), reviewed.kept),
            };
            record.add_decided(reviewed, manner, kept);
        }
        Ok(())
    }

    fn note_open_proposal(&mut self, state: &State, level: LevelId) -> Result<()> {
        let review = super::of(&self.project.repo, state, level, None)?;
        let manners = &state.work(level)?.manners;
        let record = self.level(level);
        for reviewed in &review.hunks {
            if reviewed.kept.is_none() || reviewed.sent_back {
                record.pending.add(reviewed);
            } else {
                record.add_decided(
                    reviewed,
                    manners.get(&reviewed.hunk.id).copied(),
                    reviewed.kept,
                );
            }
        }
        Ok(())
    }

    fn level(&mut self, level: LevelId) -> &mut LevelRecord {
        let known = self.levels.iter().position(|record| record.level == level);
        let index = known.unwrap_or_else(|| {
            self.levels.push(LevelRecord::new(level));
            self.levels.len() - 1
        });
        &mut self.levels[index]
    }
}

impl LevelRecord {
    fn new(level: LevelId) -> Self {
        let none = Amount::default();
        Self {
            level,
            one_by_one: none,
            by_list: none,
            by_file: none,
            rest_of_level: none,
            unreviewed: none,
            not_recorded: none,
            pending: none,
            dropped: none,
            sent_back: 0,
            comments: 0,
            questions: 0,
        }
    }

    fn add_decided(&mut self, reviewed: &Reviewed, manner: Option<Manner>, kept: Option<bool>) {
        let amount = match manner {
            Some(Manner::Hunk) => &mut self.one_by_one,
            Some(Manner::List) => &mut self.by_list,
            Some(Manner::File) => &mut self.by_file,
            Some(Manner::Rest) => &mut self.rest_of_level,
            Some(Manner::Unreviewed) => &mut self.unreviewed,
            None => &mut self.not_recorded,
        };
        amount.add(reviewed);
        if kept == Some(false) {
            self.dropped.add(reviewed);
        }
    }
}

impl Amount {
    fn add(&mut self, reviewed: &Reviewed) {
        self.hunks += 1;
        self.lines += reviewed.hunk.old.len() + reviewed.hunk.new.len();
    }
}
