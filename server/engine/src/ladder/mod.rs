//! Planning the levels, and giving each its own C.

mod drift;
mod planner;
mod reduce;
mod shrunk;
mod simplified;
mod simplifier;
mod words;

use std::fs;

use ferry_ladder::{Ladder, Source, Survey, Trace};
use ferry_model::event::{Event, Rung};
use ferry_model::plan::{self, Cuts, Plan};
use ferry_model::{Context, LevelId, Result};
use ferry_oracle::{Origin, RecordedCase};
use ferry_store::folder;

use self::shrunk::Shrunk;
use self::words::Speller;
use crate::Lab;
use crate::index::{FileIndex, Index};

/// The plan, applied to the recorded program.
pub(crate) struct Planned {
    survey: Survey,
    ladder: Ladder,
    /// The shrunk cases that the plan names, each with its level.
    shrunk: Vec<(LevelId, Shrunk)>,
    pub(crate) index: Index,
}

impl Lab<'_> {
    /// Reads the plan file, after drafting one if there is none.
    pub(crate) fn plan(&self) -> Result<Planned> {
        self.reporter.progress("planning the levels", 0, 0);
        let mut survey = self.survey()?;
        let text = match self.project.read_text(plan::FILE)? {
            Some(text) => text,
            None => {
                let draft = self.draft(&survey)?.render();
                folder::write(&self.project.paths.root.join(plan::FILE), draft.as_bytes())?;
                draft
            }
        };
        let (shrunk, recorded) = (self.shrunk_in(&text, plan::MAX_LEVELS)?, survey.cases.len());
        let traces: Vec<Trace> = shrunk.iter().map(|it| self.trace(it, &survey)).collect();
        survey.cases.extend(traces);
        let parsed = Plan::parse(&text, &survey.case_names(), &survey.code_names())?;
        if parsed.plan.cuts == Cuts::Coarse {
            survey.sources.truncate(self.recording.summary.sources.len());
        }
        let ladder = Ladder::new(&survey, &parsed.plan);
        for warning in parsed.warnings.iter().chain(ladder.warnings()) {
            self.reporter.observer.warning(warning);
        }
        survey.cases.truncate(recorded);
        let mut index = index(&survey, &ladder);

        let rung = |level: &plan::PlannedLevel| Rung {
            id: level.id,
            name: level.name.clone(),
            cases: index.cases_up_to(level.id).count(),
        };
        let levels: Vec<Rung> = ladder.plan().levels.iter().map(rung).collect();
        let shrunk: Vec<_> = shrunk
            .into_iter()
            .filter_map(|it| Some((index.level_of(&it.case.name)?, it)))
            .collect();
        // The index is of recorded cases; a shrunk one is kept beside them.
        for (level, Shrunk { case, expected, .. }) in &shrunk {
            index.levels.iter_mut().for_each(|(_, cases)| cases.retain(|name| *name != case.name));
            self.keep_case(&mut case.clone(), expected, Some(*level), None)?;
        }
        index.save(self.project)?;

        let state = self.reporter.state()?;
        let known = state.levels.iter().map(|level| (level.id, &level.name, level.cases));
        if !known.eq(levels.iter().map(|rung| (rung.id, &rung.name, rung.cases))) {
            self.reporter.append(Event::Planned { levels })?;
        }
        Ok(Planned { survey, ladder, shrunk, index })
    }

    fn survey(&self) -> Result<Survey> {
        let recording = &self.recording;
        let sources = recording.summary.sources.iter().map(|facts| {
            let root = if facts.generated { recording.stage() } else { recording.source() };
            let text =
                fs::read(root.join(&facts.path)).cannot(format_args!("read {}", facts.path))?;
            let uncompiled = recording.summary.uncompiled.iter().filter(|it| it.file == facts.path);
            let uncompiled = uncompiled.map(|it| it.first_line..=it.last_line).collect();
            Ok(Source { facts: facts.clone(), text, uncompiled })
        });
        let sources: Vec<Source> = sources.chain(self.grammars()).collect::<Result<_>>()?;
        let mut speller = Speller::new(&sources, recording.stage());
        let trace = |recorded: &RecordedCase| {
            Ok(Trace {
                name: recorded.case.name.clone(),
                coverage: recording.coverage(recorded)?,
                succeeds: recorded.exit.success(),
                prints: recorded.printed > 0,
                driver: recorded.origin == Origin::Driver,
                words: speller.words(&recorded.case, &recorded.inputs),
            })
        };
        let cases = recording.cases.iter().map(trace).collect::<Result<_>>()?;
        Ok(Survey { sources, cases })
    }

    /// The yacc grammars that cases run by way of `#line`.
    pub(crate) fn grammars(&self) -> impl Iterator<Item = Result<Source>> {
        let (summary, root) = (&self.recording.summary, self.recording.source());
        let is_compiled = |path: &str| summary.sources.iter().any(|source| source.path == path);
        let paths =
            summary.coverage.0.keys().filter(move |it| it.ends_with(".y") && !is_compiled(it));
        let files = paths.map(move |path| (path, root.join(path))).filter(|(_, it)| it.is_file());
        files.map(|(path, file)| {
            Ok(Source::grammar(path.clone(), fs::read(file).cannot(format_args!("read {path}"))?))
        })
    }
}

fn index(survey: &Survey, ladder: &Ladder) -> Index {
    let files = survey.sources.iter().filter(|source| !source.facts.generated).map(|source| {
        let path = &source.facts.path;
        let names = source.facts.functions.iter().map(|function| &function.name);
        let functions =
            names.filter_map(|name| Some((name.clone(), ladder.function_level(path, name)?)));
        let visitors = survey.cases.iter().filter(|case| case.coverage.0.contains_key(path));
        let visitors: Vec<&Trace> = visitors.collect();
        let runs = source.facts.functions.iter().map(|function| {
            let cases = visitors.iter().filter(|case| case.coverage.enters(path, function));
            (function.name.clone(), cases.map(|case| &case.name).collect())
        });
        let (functions, lines) = (functions.collect(), ladder.line_levels(path));
        (path.clone(), FileIndex { functions, lines, runs: runs.collect() })
    });
    let levels = ladder.plan().levels.iter().map(|level| (level.id, level.cases.clone()));
    Index { levels: levels.collect(), files: files.collect() }
}
