//! Following the C after the port is complete. Each change of its code becomes an update.

pub(crate) mod behind;
mod comparing;
pub(crate) mod past;
mod singly;
mod split;

use ferry_model::event::{Event, Reduction};
use ferry_model::review::{Author, Comment};
use ferry_model::state::{Level, State};
use ferry_model::text::clip;
use ferry_model::{Digest, Files, LevelId, Result, hunk};
use ferry_syntax::c;

use crate::cases::index::Index;
use crate::levels::{self, drift, trees};
use crate::project::baseline::Sharing;
use crate::project::layout::RunLock;
use crate::project::observe::Observer;
use crate::project::{Project, basis};
use crate::session::Session;

/// Makes the levels follow from the project as it is: by the plan, or else by updates.
pub(crate) fn bring_up_to_date(session: &Session<'_>, lock: &RunLock) -> Result<()> {
    if is_followed(session)? {
        return follow(session, lock);
    }
    levels::reduce(session, lock, levels::plan(session, lock)?)
}

/// Whether the ladder is closed, or the C has changed under a complete port and so closes it.
pub(crate) fn is_followed(session: &Session<'_>) -> Result<bool> {
    let state = session.project.state()?;
    let Some(ported) = state.ported() else { return Ok(false) };
    if state.is_closed() {
        return Ok(true);
    }
    let old = session.project.repo.read(&trees::c_of(ported)?)?;
    Ok(whole_c(session, &old)? != old)
}

/// Makes an update of what the Rust lacks, or several of a large change. No level is reduced.
pub(crate) fn follow(session: &Session<'_>, _: &RunLock) -> Result<()> {
    let Session { project, events, .. } = session;
    let state = events.state()?;
    let Some(ported) = state.ported() else { return Ok(()) };
    events.step("comparing the C with what was ported");
    let mut old = project.repo.read(&trees::c_of(ported)?)?;
    let new = whole_c(session, &old)?;
    overlook_local_files(project, &mut old, &new);

    let survey = levels::survey(session.oracle())?;
    let parts = split::into_updates(session, &state, &survey, (&old, &new))?;
    let (updates, sources): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let mut live: Vec<_> = updates.iter().map(|update| update.rung.id).zip(sources).collect();
    if live.is_empty() {
        live.push((ported.id, new.clone()));
    }
    for (level, c) in &live {
        if let Some(comment) = news_for(project, state.level(*level).ok(), c)? {
            events.append(Event::Commented { level: *level, comments: vec![comment] })?;
        }
    }

    let cases = survey.cases.len();
    let mut followed = (*state).clone();
    followed.apply(Event::Followed { updates: updates.clone(), cases, reductions: Vec::new() });
    let index = levels::closed::index(session, &followed, &survey)?;
    let mut reductions = Vec::new();
    let old_lines = lines_of(&old);
    for (level, c) in &live {
        // The ladder counts only what it can cut, so an update goes by the difference.
        let c_lines = (state.c_lines(ported) + lines_of(c)).saturating_sub(old_lines);
        reductions.push((*level, reduction(session, &followed, &index, *level, c, c_lines)?));
    }
    let is_known = |(id, new): &(_, Reduction)| {
        state.level(*id).is_ok_and(|level| level.reduction.as_ref() == Some(new))
    };
    let known = state.pending_updates().iter().map(|level| state.update(level.id));
    if !state.is_closed() || !known.eq(updates.iter().map(Some)) || !reductions.iter().all(is_known)
    {
        events.append(Event::Followed { updates, cases, reductions })?;
    }
    levels::keep_index(session, index)?;
    comparing::old_with_new(session, (&old, &new))?;
    levels::journal_basis(session)
}

/// The recorded C, with the grammars that the C which was `ported` has too.
fn whole_c(session: &Session<'_>, ported: &Files) -> Result<Files> {
    let mut c = session.oracle().written_c()?;
    let grammars = session.oracle().grammars()?.into_iter().map(|it| (it.facts.path, it.text));
    c.extend(grammars.filter(|(path, _)| ported.contains_key(path)));
    Ok(c)
}

/// A file that git ignores, such as a `config.h`, is in one clone and not in another. Its coming or
/// going is no change of the C, so `old` is made to agree with `new` about it.
fn overlook_local_files(project: &Project, old: &mut Files, new: &Files) {
    let sharing = Sharing::of(project);
    old.retain(|path, _| new.contains_key(path) || !sharing.ignores(path));
    for (path, text) in new {
        if !old.contains_key(path) && sharing.ignores(path) {
            old.insert(path.clone(), text.clone());
        }
    }
}

/// What to tell the translator of an update that it has begun, whose C is now `new`.
fn news_for(project: &Project, level: Option<&Level>, new: &Files) -> Result<Option<Comment>> {
    let is_begun = |level: &&Level| level.work.is_some() && !level.is_in_rust();
    let Some(earlier) = level.filter(is_begun).and_then(|it| it.reduction.as_ref()) else {
        return Ok(None);
    };
    let old = project.repo.read(&earlier.c)?;
    let changes = c::changes(&old, new);
    if changes.is_empty() {
        return Ok(None);
    }
    let diff = hunk::unified(&c::taken_back(&old, new, &changes), new);
    Ok(Some(Comment::new(Author::Ferry, drift::comment(&clip(&diff, drift::MAX_DIFF)))))
}

/// The C and the spec of a level of a closed ladder.
fn reduction(
    session: &Session<'_>,
    state: &State,
    index: &Index,
    level: LevelId,
    c: &Files,
    c_lines: usize,
) -> Result<Reduction> {
    let tree = session.project.repo.write(c)?;
    let mut parts = vec![Digest::of(&tree.0), Digest::of_value(&session.config.program)];
    let cases = session.oracle().cases(index.cases_up_to(level));
    parts.extend(cases.iter().map(|case| case.digest.clone()));
    let key = Digest::of_all(parts);
    let fuzzed = state.kept.iter().filter(|(_, kept)| kept.level.is_none()).map(|(name, _)| name);
    let spec = basis::spec(&key, &session.config, fuzzed);
    Ok(Reduction { c: tree, c_lines, key, spec, seconds: 0.0, simplified: None })
}

fn lines_of(c: &Files) -> usize {
    c.iter().map(|(path, text)| ferry_ladder::c_lines(path, text)).sum()
}
