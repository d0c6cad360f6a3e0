//! Building and running the two programs. Nothing here reads or writes the journal.

mod builds;
mod cargo;
mod cut;
mod disturbed;
mod guides;
mod memory;

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use ferry_fuzz::Names;
use ferry_ladder::Source;
use ferry_model::case::{Case, Outcome};
use ferry_model::config::Program;
use ferry_model::coverage::Coverage;
use ferry_model::text::nearest;
use ferry_model::{Context, Error, Files, Result};
use ferry_oracle::c::{self, Flavor, Variant};
use ferry_oracle::rust::Products;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, Origin, RecordedCase, Recording, Runner};
use ferry_sandbox::Sandbox;

pub(crate) use self::builds::{ExtraBuilds, Pair};
pub(crate) use self::cargo::Cargo;
pub(crate) use self::memory::Places;
use crate::project::observe::Observer;

/// The recorded C, and all that it takes to build it again and to run cases beside it.
#[derive(Clone, Copy)]
pub(crate) struct Oracle<'a> {
    pub program: &'a Program,
    pub recording: &'a Recording,
    pub sandbox: &'a Sandbox,
    pub runner: &'a Runner,
    pub extra_builds: &'a ExtraBuilds,
    pub observer: &'a dyn Observer,
}

impl<'a> Oracle<'a> {
    /// What a program does with a case.
    pub(crate) fn outcome(&self, program: &Artifacts, case: &Case) -> Result<Outcome> {
        Ok(self.runner.run(program, case)?.outcome)
    }

    /// What the C does with a case.
    pub(crate) fn outcome_of_c(&self, case: &Case) -> Result<Outcome> {
        self.outcome(&self.recording.artifacts()?, case)
    }

    /// Builds the recorded C with `changes` made to it. The inner error is the C's own.
    pub(crate) fn build_c(
        &self,
        changes: &Overlay,
        flavor: Flavor,
    ) -> Result<Result<Artifacts, c::Failure>> {
        let variant =
            Variant { program: self.program, overlay: changes, flavor, script: str::to_owned };
        match self.extra_builds.rebuilder.build(self.sandbox, self.recording, variant)? {
            Ok(build) => Ok(Ok(build.binary)),
            Err(failure) => self.despite_cuts(changes, flavor, failure),
        }
    }

    /// The recorded case of this name.
    pub(crate) fn case(&self, name: &str) -> Result<&'a RecordedCase> {
        self.recording.case(name).ok_or_else(|| {
            let mut set_aside = self.recording.summary.set_aside.iter();
            if let Some(remark) = set_aside.find(|remark| remark.case == name) {
                return Error::usage(format!("the case `{name}` is set aside: {}", remark.reason))
                    .hint("`ferry record` says how to make it count");
            }
            let names = self.recording.cases.iter().map(|recorded| recorded.case.name.as_str());
            let hint = format!("did you mean `{}`?", nearest(name, names).unwrap_or_default());
            Error::usage(format!("there is no case `{name}`")).hint(hint)
        })
    }

    /// The recorded cases among `names`.
    pub(crate) fn cases<'n>(
        &self,
        names: impl Iterator<Item = &'n String>,
    ) -> Vec<&'a RecordedCase> {
        let all: HashMap<_, _> =
            self.recording.cases.iter().map(|it| (&it.case.name, it)).collect();
        names.filter_map(|name| all.get(name).copied()).collect()
    }

    /// The lines by which a case finds its level. A whole suite runs a little of everything, so it
    /// has none, and waits for the top level.
    pub(crate) fn lines_for_ladder(&self, recorded: &RecordedCase) -> Result<Coverage> {
        if recorded.origin == Origin::Suite && self.recording.summary.calls > 0 {
            return Ok(Coverage::default());
        }
        self.recording.coverage(recorded)
    }

    /// The names of the given cases that run any of `lines`.
    pub(crate) fn given_cases_running(&self, lines: &Coverage) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for recorded in &self.recording.cases {
            if lines.overlaps(&self.recording.coverage(recorded)?) {
                names.push(recorded.case.name.clone());
            }
        }
        Ok(names)
    }

    /// The names by which a case can call the program.
    pub(crate) fn program_names(&self) -> Names {
        let on_path = self.program.on_path();
        let own = on_path.iter().flat_map(|program| [&program.name, program.binary.as_str()]);
        let clients = self.recording.summary.library.iter().flat_map(|library| &library.clients);
        Names::new(own.chain(clients.map(|client| client.path.as_str())))
    }

    /// What a port has to yield, unless that is one program.
    pub(crate) fn products(&self) -> Result<Option<Products>> {
        let library = self.recording.package()?.map(Arc::new);
        let is_one_program = library.is_none() && self.program.more.is_empty();
        Ok((!is_one_program).then(|| Products { programs: self.program.ported(), library }))
    }

    /// The sources and headers that people wrote.
    pub(crate) fn written_c(&self) -> Result<Files> {
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        let read = |path: &String| {
            let text = fs::read(self.recording.source().join(path));
            Ok((path.clone(), text.cannot(format_args!("read {path}"))?))
        };
        written.map(|source| read(&source.path)).collect()
    }

    /// The makefiles and their like, without which an earlier version of the C may not build.
    pub(crate) fn build_scripts(&self) -> Files {
        let read = |path: &str| {
            Some((path.to_owned(), fs::read(self.recording.source().join(path)).ok()?))
        };
        self.recording.dependencies().build_scripts().filter_map(read).collect()
    }

    /// The yacc grammars that cases run by way of `#line`.
    pub(crate) fn grammars(&self) -> Result<Vec<Source>> {
        let summary = &self.recording.summary;
        let is_compiled = |path: &str| summary.sources.iter().any(|source| source.path == path);
        let mut grammars = Vec::new();
        for path in summary.coverage.0.keys().filter(|it| it.ends_with(".y") && !is_compiled(it)) {
            let file = self.recording.source().join(path);
            if file.is_file() {
                let text = fs::read(file).cannot(format_args!("read {path}"))?;
                grammars.push(Source::grammar(path.clone(), text));
            }
        }
        Ok(grammars)
    }

    /// The changes that turn the recorded project into one with the sources `c`.
    pub(crate) fn overlay(&self, c: Files) -> Overlay {
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        let gone = written.map(|source| (source.path.clone(), None));
        gone.chain(c.into_iter().map(|(path, bytes)| (path, Some(bytes)))).collect()
    }

    /// The lines that the compiler made code for, in the C that people wrote.
    pub(crate) fn executable_lines(&self) -> Coverage {
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        Coverage(written.map(|source| (source.path.clone(), source.executable.clone())).collect())
    }

    /// Those of them that no given case runs.
    pub(crate) fn unreached_lines(&self) -> Coverage {
        self.executable_lines().without(&self.recording.summary.coverage)
    }
}
