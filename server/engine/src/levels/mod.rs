//! Planning the levels, and giving each its own C.

pub(crate) mod closed;
pub(crate) mod drift;
mod reduce;
mod reopening;
mod shrunk;
pub(crate) mod stack;
pub(crate) mod trees;
mod waivers;
mod words;

use std::fs;
use std::sync::{Arc, PoisonError};

use ferry_ladder::{Ladder, PackedCoverage, Source, Survey, Trace};
use ferry_model::case::Case;
use ferry_model::coverage::Coverage;
use ferry_model::event::{Event, Rung};
use ferry_model::plan::{self, Cuts, Plan};
use ferry_model::state::State;
use ferry_model::{Context, Error, LevelId, Result};
use ferry_oracle::c::Rebuilder;
use ferry_oracle::{Origin, RecordedCase};
use ferry_store::folder;

pub(crate) use self::reduce::{journal_basis, reduce};
use self::shrunk::Shrunk;
use self::words::Speller;
use crate::cases::Found;
use crate::cases::index::{FileIndex, Index};
use crate::programs::Oracle;
use crate::project::layout::RunLock;
use crate::project::observe::Observer;
use crate::session::Session;

/// The plan, applied to the recorded program.
pub(crate) struct Planned {
    survey: Survey,
    ladder: Ladder,
    /// The shrunk cases that the plan names, each with its level.
    shrunk: Vec<(LevelId, Shrunk)>,
    rungs: Vec<Rung>,
    warnings: Vec<Error>,
    index: Arc<Index>,
}

/// Applies the plan file, after drafting one if there is none, and journals the levels.
pub(crate) fn plan(session: &Session<'_>, _: &RunLock) -> Result<Planned> {
    let Session { project, events, .. } = session;
    events.step("planning the levels");
    let mut survey = survey(session.oracle())?;
    let written = project.read_text(plan::FILE)?;
    let drafted = written.is_none();
    let text = match written {
        Some(text) => text,
        None => {
            tracing::info!("drafting a plan, since there is no {}", plan::FILE);
            let draft = shrunk::draft(session, &mut survey)?;
            folder::write(&project.paths.plan(), draft.as_bytes())?;
            draft
        }
    };
    let planned = apply(session, survey, &text)?;
    planned.warnings.iter().for_each(|warning| events.warning(warning));
    let state = events.state()?;
    let before = Index::load(project);
    if let Some(warning) = reopening::by_new_cases(session, &state, before.as_ref(), &planned)? {
        events.warning(&warning);
    }
    planned.index.save(project)?;

    let known = state.levels.iter().map(|level| (level.id, &level.name, level.cases));
    if drafted || !known.eq(planned.rungs.iter().map(|rung| (rung.id, &rung.name, rung.cases))) {
        if !state.levels.iter().map(|it| it.id).eq(planned.rungs.iter().map(|it| it.id)) {
            stack::straighten(events)?;
        }
        events.append(Event::Planned { levels: planned.rungs.clone(), drafted })?;
    }
    let mut found = Found::default();
    for (level, shrunk) in &planned.shrunk {
        found.add(&mut shrunk.case.clone(), Some(*level), None);
    }
    found.save(events, session.oracle())?;
    Ok(planned)
}

/// Saves the index of a closed ladder, for this session and for editors.
pub(crate) fn keep_index(session: &Session<'_>, index: Index) -> Result<Arc<Index>> {
    index.save(session.project)?;
    let index = Arc::new(index);
    *session.index.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&index));
    Ok(index)
}

/// The level of each case and each line, for the levels of `state`.
pub(crate) fn index(session: &Session<'_>, state: &State) -> Result<Arc<Index>> {
    let fits = |index: &Arc<Index>| {
        index.levels.iter().map(|(id, _)| *id).eq(state.levels.iter().map(|level| level.id))
    };
    let remembered = session.index.lock().unwrap_or_else(PoisonError::into_inner).clone();
    if let Some(index) = remembered.or_else(|| Index::load(session.project).map(Arc::new))
        && fits(&index)
    {
        return Ok(index);
    }
    if state.is_closed() {
        return keep_index(session, closed::index(session, state, &survey(session.oracle())?)?);
    }
    tracing::info!("applying the plan again, since no saved index has the journal's levels");
    let not_applied =
        || Error::refused("the plan has not been applied").hint("run `ferry run --until plan`");
    let text = session.project.read_text(plan::FILE)?.ok_or_else(not_applied)?;
    let index = apply(session, survey(session.oracle())?, &text)?.index;
    if fits(&index) { Ok(index) } else { Err(not_applied()) }
}

/// The given cases of `level` and of the levels below it, waived ones too.
pub(crate) fn cases_up_to<'a>(
    session: &'a Session<'_>,
    state: &State,
    level: LevelId,
) -> Result<Vec<&'a RecordedCase>> {
    // The saved index of a closed ladder may be from before a case was added.
    if state.is_closed() && state.is_top(level) {
        return Ok(session.recording.cases.iter().collect());
    }
    let reduction = state.level(level)?.reduction.as_ref();
    let simplified = reduction.and_then(|reduction| reduction.simplified.as_ref());
    let is_dropped = |case: &String| simplified.is_some_and(|it| it.dropped.contains(case));
    let index = index(session, state)?;
    Ok(session.oracle().cases(index.cases_up_to(level).filter(|case| !is_dropped(case))))
}

/// The shrunk cases of `level` and of the levels below it.
pub(crate) fn shrunk_up_to(
    session: &Session<'_>,
    state: &State,
    level: LevelId,
) -> Result<Vec<Case>> {
    let plan = session.project.read_text(plan::FILE)?.unwrap_or_default();
    let levels = state.position(level).map_or(0, |top| top + 1);
    Ok(shrunk::named_in(session, &plan, levels)?.into_iter().map(|shrunk| shrunk.case).collect())
}

/// The recording as the ladder takes it: the sources, and the lines that each case runs.
pub(crate) fn survey(oracle: Oracle<'_>) -> Result<Survey> {
    let recording = oracle.recording;
    let mut sources = Vec::new();
    for facts in &recording.summary.sources {
        let root = if facts.generated { recording.stage() } else { recording.source() };
        let text = fs::read(root.join(&facts.path)).cannot(format_args!("read {}", facts.path))?;
        let uncompiled = recording.summary.uncompiled.iter().filter(|it| it.file == facts.path);
        let uncompiled = uncompiled.map(|it| it.first_line..=it.last_line).collect();
        sources.push(Source { facts: facts.clone(), text, uncompiled });
    }
    sources.extend(oracle.grammars()?);
    let mut speller = Speller::new(&sources, recording.stage());
    let trace = |recorded: &RecordedCase| {
        Ok(Trace {
            name: recorded.case.name.clone(),
            coverage: Coverage::default(),
            packed: PackedCoverage::from(&oracle.lines_for_ladder(recorded)?),
            succeeds: recorded.exit.success(),
            prints: recorded.printed > 0,
            driver: recorded.origin == Origin::Driver,
            words: speller.words(&recorded.case, &recorded.inputs),
        })
    };
    let cases = recording.cases.iter().map(trace).collect::<Result<_>>()?;
    let mut survey = Survey { sources, cases, ..Survey::default() };
    if let Some(library) = &recording.summary.library {
        survey.whole = library.headers.iter().map(|header| header.path.clone()).collect();
        survey.used_outside = library.interface.exports.iter().map(|it| it.name.clone()).collect();
        // Every level's build compiles the test programs too.
        let compiles = library.clients.iter().flat_map(|client| &client.compiles);
        for file in compiles.map(|compile| &compile.file) {
            let text =
                fs::read(recording.stage().join(file)).cannot(format_args!("read {file}"))?;
            survey.used_outside.extend(ferry_ladder::words(&text).map(str::to_owned));
        }
    }
    Ok(survey)
}

/// Works out what the plan in `text` means for the recorded program. It journals nothing.
fn apply(session: &Session<'_>, mut survey: Survey, text: &str) -> Result<Planned> {
    let summary = &session.recording.summary;
    let shrunk = shrunk::named_in(session, text, plan::MAX_LEVELS)?;
    let recorded = survey.cases.len();
    let traces: Vec<Trace> = shrunk.iter().map(|it| it.trace(session.oracle(), &survey)).collect();
    survey.cases.extend(traces);
    let mut names = survey.case_names();
    let parsed = Plan::parse(text, &names, &survey.code_names())?;
    names.extend(summary.set_aside.iter().map(|remark| remark.case.clone()));
    let as_written = Plan::parse(text, &names, &survey.code_names())?.plan;

    if parsed.plan.cuts == Cuts::Coarse {
        survey.sources.truncate(summary.sources.len());
    }
    let mut ladder = Ladder::new(&survey, &parsed.plan);
    if Rebuilder::skips_configure(&session.recording, &session.config.program) {
        ladder.keep_unused_files();
    }
    let warnings = [&parsed.warnings[..], ladder.warnings()].concat();
    survey.cases.truncate(recorded);
    let mut index = index_of(&survey, &ladder);
    for (usable, written) in parsed.plan.levels.iter().zip(&as_written.levels) {
        if usable.cases.is_empty() && !written.cases.is_empty() {
            index.all_set_aside.insert(usable.id);
        }
    }

    let rung = |level: &plan::PlannedLevel| Rung {
        id: level.id,
        name: level.name.clone(),
        cases: index.cases_up_to(level.id).count(),
    };
    let rungs = ladder.plan().levels.iter().map(rung).collect();
    let with_level = |shrunk: Shrunk| Some((index.level_of(&shrunk.case.name)?, shrunk));
    let shrunk: Vec<_> = shrunk.into_iter().filter_map(with_level).collect();
    // The index lists recorded cases. A shrunk one is kept like a generated case.
    for (_, cases) in &mut index.levels {
        cases.retain(|name| shrunk.iter().all(|(_, shrunk)| shrunk.case.name != *name));
    }
    let index = Arc::new(index);
    *session.index.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&index));
    Ok(Planned { survey, ladder, shrunk, rungs, warnings, index })
}

fn index_of(survey: &Survey, ladder: &Ladder) -> Index {
    let mut index = Index::default();
    for source in survey.sources.iter().filter(|source| !source.facts.generated) {
        let path = &source.facts.path;
        let visitors = survey.cases.iter().filter_map(|it| Some((&it.name, it.packed.of(path)?)));
        let visitors: Vec<_> = visitors.collect();
        let mut file = FileIndex { lines: ladder.line_levels(path), ..FileIndex::default() };
        for function in &source.facts.functions {
            let name = &function.name;
            file.functions.extend(ladder.function_level(path, name).map(|it| (name.clone(), it)));
            let cases = visitors.iter().filter(|(_, lines)| lines.enters(function));
            file.runs.insert(name.clone(), cases.map(|(case, _)| *case).collect());
        }
        index.files.insert(path.clone(), file);
    }
    index.levels = ladder.plan().levels.iter().map(|it| (it.id, it.cases.clone())).collect();
    index
}
