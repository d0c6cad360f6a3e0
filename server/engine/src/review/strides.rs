//! What naming a level inside a stride means. The stride has one proposal, which is its head's, and
//! the level stands for the hunks that its cases are the first to run.

use std::collections::BTreeSet;

use ferry_model::review::Manner;
use ferry_model::state::State;
use ferry_model::{Error, Files, LevelId, Result};

use super::{Decided, Selection};
use crate::evidence::{self, Assessment};
use crate::hunks::Cut;
use crate::levels::trees::{self, Language};
use crate::project::Project;

impl Selection {
    /// The same hunks, named by the level that has the proposal.
    pub fn at_head(&self, state: &State) -> Self {
        Self { level: state.head(self.level), ..self.clone() }
    }

    /// Whether it stands for a part of a stride's proposal, and names no hunk.
    fn is_inner_level(&self, state: &State) -> bool {
        self.hunks.is_empty() && state.head(self.level) != self.level
    }
}

/// `FL2`, or `the stride FL2 to FL5` for any level of that.
pub(crate) fn title(state: &State, level: LevelId) -> String {
    let name = state.stride_name(level);
    if state.stride(level).len() > 1 { format!("the stride {name}") } else { name }
}

/// What accepting `selection` keeps, in terms of its stride's proposal. A level inside the stride
/// stands for the pending hunks up to that level. `None` if only higher levels have any.
pub(crate) fn to_accept(project: &Project, selection: &Selection) -> Result<Option<Selection>> {
    let state = project.state()?;
    let whole = selection.at_head(&state);
    if !selection.is_inner_level(&state) {
        return Ok(Some(whole));
    }
    let review = super::of(&project.repo, &state, whole.level, whole.proposal.as_ref())?;
    let pending: Vec<_> = review.hunks.iter().filter(|it| it.kept.is_none()).collect();
    if pending.is_empty() {
        return Ok(Some(whole));
    }
    let assessment = grouped(project, &state, selection.level)?;
    let is_reached = |id: &&String| {
        let level = assessment.hunks.get(*id).and_then(|assessed| assessed.level);
        level.is_some_and(|level| state.position(level) <= state.position(selection.level))
    };
    let hunks: Vec<String> =
        pending.iter().map(|it| &it.hunk.id).filter(is_reached).cloned().collect();
    let proposal = Some(review.proposal.clone());
    Ok((!hunks.is_empty()).then_some(Selection { level: whole.level, proposal, hunks }))
}

/// Keeps the selected hunks, or those that [`to_accept`] finds.
pub(crate) fn accept(project: &Project, selection: &Selection) -> Result<Decided> {
    if let Some(kept) = to_accept(project, selection)? {
        let manner = selection.hunks.is_empty().then_some(Manner::Rest);
        return super::decide_as(project, &kept, true, manner);
    }
    let state = project.state()?;
    let review = super::of(&project.repo, &state, state.head(selection.level), None)?;
    Ok(Decided::Noted { pending: review.hunks.iter().filter(|it| it.kept.is_none()).count() })
}

/// Words about `selection`, as they go to the translator of its stride.
pub(crate) fn addressed(
    state: &State,
    selection: &Selection,
    words: &str,
) -> Result<(Selection, String)> {
    let mut words = words.trim().to_owned();
    if selection.is_inner_level(state) && !words.is_empty() {
        let level = state.level(selection.level)?;
        words = format!("About {} ({}): {words}", level.id, level.name);
    }
    Ok((selection.at_head(state), words))
}

/// The ids of the hunks of `level`, if it is inside a stride.
pub(crate) fn hunks_of(
    project: &Project,
    state: &State,
    level: LevelId,
) -> Result<Option<BTreeSet<String>>> {
    if state.head(level) == level {
        return Ok(None);
    }
    let hunks = grouped(project, state, level)?.hunks.into_iter();
    Ok(Some(hunks.filter(|(_, it)| it.level == Some(level)).map(|(id, _)| id).collect()))
}

/// The level's files before and after what it adds. For Rust inside a stride, that is the stride's
/// crate without and with the level's hunks, so that lines are numbered as in the proposal.
pub(crate) fn sides(
    project: &Project,
    language: Language,
    level: LevelId,
) -> Result<(Files, Files)> {
    let state = project.state()?;
    let (base, result) = trees::sides(&project.repo, &state, language, level)?;
    if language == Language::Rust
        && let Some(own) = hunks_of(project, &state, level)?
    {
        let cut = Cut::new(&base, &result, &state.work(state.head(level))?.hunks);
        let without = cut.apply(&base, &result, |hunk| !own.contains(&hunk.id));
        return Ok((without, result));
    }
    Ok((base, result))
}

/// What has to be added to the news that the Rust of `first` and above is discarded, given the
/// state `before` that.
pub fn remainder(before: &State, first: LevelId) -> String {
    match before.below(first).filter(|below| before.head(below.id) == before.head(first)) {
        Some(kept) => format!(
            "; that cuts {}, so in the next run the translator trims its Rust to {} and proposes \
             that again",
            title(before, first),
            kept.id
        ),
        None => String::new(),
    }
}

/// The assessment of the stride that holds `level`, which is measured if it has not been.
fn grouped(project: &Project, state: &State, level: LevelId) -> Result<Assessment> {
    let assessment = evidence::assess(project, state, level, Some(&()))?;
    if assessment.measured.is_some() {
        return Ok(assessment);
    }
    let stride = title(state, level);
    let head = state.head(level);
    let error = Error::refused(format!(
        "the hunks of {level} cannot be told from the rest of {stride}, since its cases could not \
         be run"
    ));
    Err(error.hint(format!("name {head} for the whole stride; `ferry check` shows what is wrong")))
}
