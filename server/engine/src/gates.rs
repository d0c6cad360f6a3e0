//! The gates, cheapest first. They alone make verdicts.

use std::collections::HashMap;
use std::fs;
use std::ops::ControlFlow;
use std::time::Instant;

use ferry_model::escalation::Choice;
use ferry_model::gate::{Finding, Gate, Verdict};
use ferry_model::state::State;
use ferry_model::{Digest, Error, Files, LevelId, Result};
use ferry_oracle::rust::{self, Build, Crate};
use ferry_oracle::{Binary, RecordedCase};
use ferry_store::{Lock, folder};
use ferry_syntax::rust::{Policy, advice, audit, unlisted_crates};

use crate::Lab;
use crate::index::Index;

/// How many findings a verdict keeps in the journal.
const MAX_FINDINGS: usize = 40;
/// After this many cases hit a limit, the rest are not run: a port that hangs would take hours.
const MAX_STOPPED: usize = 6;

/// What a crate is held to.
pub(crate) struct Standard<'a> {
    /// The level whose C it ports; `None` for the whole program.
    pub level: Option<LevelId>,
    /// The cases that it must pass.
    pub cases: Vec<&'a RecordedCase>,
    /// The cases that it would have to pass, but for a person's waiver.
    pub waived: Vec<String>,
    /// What it may use.
    pub policy: rust::Policy,
}

impl Standard<'_> {
    /// The same for a crate that is being refined: it may be unsafe, and use what c2rust's output does.
    pub(crate) fn for_refinement(mut self) -> Self {
        self.policy.allow_unsafe = true;
        self.policy.crates.extend(ferry_syntax::rust::transpiler_crates());
        self
    }
}

/// A crate on its way through the gates.
pub(crate) struct Inspection {
    pub verdict: Verdict,
    /// The program, if it built.
    pub binary: Option<Binary>,
    /// A timeout, memory or disk had a hand in the verdict, so it is not cached.
    pub transient: bool,
}

impl Inspection {
    /// Notes what a gate found. The first gate to find anything is the one that stops the crate.
    pub(crate) fn conclude(&mut self, gate: Gate, started: Instant, findings: Vec<Finding>) {
        self.verdict.seconds.insert(gate, started.elapsed().as_secs_f64());
        if !findings.is_empty() && self.verdict.stopped_at.is_none() {
            (self.verdict.stopped_at, self.verdict.faults) = (Some(gate), findings.len());
        }
        self.verdict.findings.extend(findings);
    }
}

impl Lab<'_> {
    /// The verdict on a level's present tree.
    pub(crate) fn judge(&self, state: &State, id: LevelId) -> Result<Verdict> {
        let (level, tree) = (state.level(id)?, &state.work(id)?.tree);
        let standard = self.standard(state, Some(id).filter(|id| *id != LevelId::REFINE))?;
        let standard = if id == LevelId::REFINE { standard.for_refinement() } else { standard };
        let whole = &self.recording.summary.fingerprint;
        let spec = level.reduction.as_ref().map_or(whole, |reduction| &reduction.spec);
        let versions = (env!("CARGO_PKG_VERSION"), &self.toolchain()?.version);
        let generated = self.generated_key(state, standard.level)?;
        let settings = (&standard.waived, &standard.policy.crates, generated, self.gate_settings());
        let key = |subject: &str| Digest::of_value(&(subject, spec, &settings, versions));
        let journal = &self.project.journal;
        if let Some(cached) = journal.cached::<Verdict>(&key(&tree.0))? {
            return Ok(Verdict { seconds: Default::default(), ..cached });
        }

        let blank = Verdict::new(tree.clone(), spec.clone());
        let mut inspection = self.inspect(&self.project.repo.read(tree)?, &standard, blank)?;
        // The later gates see only the program, which an edit to a comment may leave as it was.
        let program = inspection.binary.as_ref().filter(|_| inspection.verdict.pass().is_some());
        let program = program.map(|binary| key(binary.digest().as_str()));
        if let Some(cached) = program.as_ref().map(|key| journal.cached(key)).transpose()?.flatten()
        {
            return Ok(Verdict {
                tree: tree.clone(),
                seconds: inspection.verdict.seconds,
                ..cached
            });
        }
        inspection.verdict.unverified = state.below(id).is_some_and(|below| {
            let c =
                |level: &ferry_model::state::Level| level.reduction.as_ref().map(|r| r.c.clone());
            below.cases == level.cases && c(below) != c(level)
        });
        self.run_generated(state, &standard, &mut inspection)?;
        self.measure_speed(&standard, &mut inspection)?;
        let Inspection { mut verdict, transient, .. } = inspection;
        verdict.findings.truncate(MAX_FINDINGS);
        if !transient {
            program
                .iter()
                .chain([&key(&tree.0)])
                .try_for_each(|key| journal.cache(key, &verdict))?;
        }
        Ok(verdict)
    }

    /// What the Rust of `level`, or of the whole program, is held to.
    pub(crate) fn standard(&self, state: &State, level: Option<LevelId>) -> Result<Standard<'_>> {
        let cases = match level {
            None => self.recording.cases.iter().collect(),
            Some(level) => {
                let reduction = state.level(level)?.reduction.iter();
                let dropped: Vec<_> =
                    reduction.flat_map(|it| &it.simplified).flat_map(|it| &it.dropped).collect();
                let index = Index::load(self.project).ok_or_else(|| {
                    Error::refused("the plan has not been applied")
                        .hint("run `ferry run --until plan`")
                })?;
                self.cases(index.cases_up_to(level).filter(|case| !dropped.contains(case)))
            }
        };
        let waivers = state.waived_cases();
        let (waived, cases): (Vec<_>, _) =
            cases.into_iter().partition(|recorded| waivers.contains(recorded.case.name.as_str()));
        let waived = waived.into_iter().map(|recorded| recorded.case.name.clone()).collect();
        let crates = self.config.rust.crates.iter().chain(state.crates(Choice::Accept)).cloned();
        let policy = rust::Policy { allow_unsafe: false, crates: crates.collect() };
        Ok(Standard { level, cases, waived, policy })
    }

    /// Audit, build and cases. It goes as far as it can, since whoever fixes one finding wants to
    /// know of the others too.
    pub(crate) fn inspect(
        &self,
        files: &Files,
        standard: &Standard<'_>,
        verdict: Verdict,
    ) -> Result<Inspection> {
        let mut inspection = Inspection { verdict, binary: None, transient: false };
        let subject = standard.level.map_or("the crate".to_owned(), |level| level.to_string());

        let started = Instant::now();
        if !standard.policy.allow_unsafe {
            let policy = self.audit_policy(standard)?;
            inspection.verdict.unlisted_crates = unlisted_crates(files, &policy);
            inspection.conclude(Gate::Audit, started, audit(files, &policy));
        }

        let started = Instant::now();
        self.reporter.progress(format!("building {subject}"), 0, 0);
        let Build { binary, mut findings, transient } = self.build(files, &standard.policy)?;
        // A crate that is being refined came with its warnings.
        findings.retain(|finding| !(standard.policy.allow_unsafe && finding.rule == "warning"));
        (inspection.binary, inspection.transient) = (binary.clone(), transient);
        inspection.conclude(Gate::Build, started, findings);

        if let Some(binary) = binary {
            self.run_cases(&binary, standard, &subject, &mut inspection)?;
        }
        Ok(inspection)
    }

    pub(crate) fn build(&self, files: &Files, policy: &rust::Policy) -> Result<Build> {
        self.in_workshop(files, policy, |krate| {
            rust::build(&self.sandbox, self.toolchain()?, krate)
        })
    }

    /// What a reviewer should look at, though no gate objects: long functions and clippy's findings.
    pub(crate) fn advice(&self, files: &Files, policy: &rust::Policy) -> Result<Vec<Finding>> {
        let clippy = |krate: Crate<'_>| rust::clippy(&self.sandbox, self.toolchain()?, krate);
        Ok([advice(files), self.in_workshop(files, policy, clippy)?].concat())
    }

    /// Names the settings that the gates go by.
    pub(crate) fn gate_settings(&self) -> Digest {
        let config = &self.config;
        Digest::of_value(&(&config.rust, &config.fuzz, &config.speed, self.fuzzed_digest()))
    }

    /// The recorded cases with these names.
    pub(crate) fn cases<'n>(&self, names: impl Iterator<Item = &'n String>) -> Vec<&RecordedCase> {
        let all: HashMap<_, _> =
            self.recording.cases.iter().map(|it| (&it.case.name, it)).collect();
        names.filter_map(|name| all.get(name).copied()).collect()
    }

    fn run_cases(
        &self,
        binary: &Binary,
        standard: &Standard<'_>,
        subject: &str,
        inspection: &mut Inspection,
    ) -> Result<()> {
        let (started, total) = (Instant::now(), standard.cases.len());
        let (mut done, mut stopped) = (0, 0);
        let failures =
            self.runner.check(&self.recording, binary, &standard.cases, |_, mismatch| {
                done += 1;
                stopped += usize::from(mismatch.is_some_and(|mismatch| mismatch.transient));
                self.reporter.progress(format!("running the cases on {subject}"), done, total);
                if stopped < MAX_STOPPED {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
        inspection.transient |= stopped > 0;
        inspection.verdict.passed = done.saturating_sub(failures.len());
        inspection.verdict.failing = failures.iter().map(|(it, _)| it.case.name.clone()).collect();
        let findings = failures.iter().map(|(it, mismatch)| mismatch.finding(&it.case.name));
        inspection.conclude(Gate::Cases, started, findings.collect());
        if inspection.verdict.stopped_at == Some(Gate::Cases) {
            inspection.verdict.faults = total - inspection.verdict.passed;
        }
        Ok(())
    }

    fn audit_policy(&self, standard: &Standard<'_>) -> Result<Policy> {
        let recording = &self.recording;
        let mut expected = Vec::new();
        for recorded in &standard.cases {
            let outcome = recording.expected(recorded)?;
            expected.extend(
                [outcome.stdout, outcome.stderr].map(|it| (recorded.case.name.clone(), it)),
            );
        }
        let sources = recording.summary.sources.iter();
        Ok(Policy {
            program: self.config.program.name.clone(),
            binary: self.config.program.binary.as_str().to_owned(),
            allowed_crates: standard.policy.crates.clone(),
            expected,
            c_source: sources
                .flat_map(|it| fs::read(recording.stage().join(&it.path)))
                .flatten()
                .collect(),
        })
    }

    /// Every build happens in one folder, so that cargo's cache serves them all.
    pub(crate) fn in_workshop<T>(
        &self,
        files: &Files,
        policy: &rust::Policy,
        work: impl FnOnce(Crate<'_>) -> Result<T>,
    ) -> Result<T> {
        let paths = &self.project.paths;
        let _alone = Lock::wait(&paths.state("build.lock"))?;
        let (dir, target) = (paths.state("build/crate"), paths.state("build/target"));
        folder::replace(&dir, files)?;
        work(Crate { dir: &dir, target: &target, name: &self.config.program.name, policy })
    }
}
