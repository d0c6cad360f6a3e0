//! A project with its C recorded: everything that it takes to build and run programs.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ferry_model::config::Config;
use ferry_model::event::{Event, Record};
use ferry_model::{Error, Result};
use ferry_oracle::rust::Toolchain;
use ferry_oracle::{Recording, Runner, Summary, tree};
use ferry_sandbox::Sandbox;
use ferry_store::Lock;

use crate::fuzz::Builds;
use crate::observe::Reporter;
use crate::{Observer, Project};

/// A project, its settings at one moment, and the recording that goes with them.
pub struct Lab<'a> {
    /// The project.
    pub project: &'a Project,
    /// Its settings.
    pub config: Config,
    /// What the C did with each case.
    pub recording: Recording,
    /// Whether opening the lab made the recording.
    pub just_recorded: bool,
    pub(crate) sandbox: Sandbox,
    pub(crate) runner: Runner,
    pub(crate) builds: Builds,
    pub(crate) reporter: Arc<Reporter<'a>>,
    toolchain: OnceLock<Result<Toolchain>>,
}

impl<'a> Lab<'a> {
    /// Records the C, unless the recording is up to date or a run is using it.
    pub fn open(project: &'a Project, observer: &'a dyn Observer) -> Result<Self> {
        Self::with(project, Reporter::new(project, observer, false)?)
    }

    pub(crate) fn with(project: &'a Project, reporter: Arc<Reporter<'a>>) -> Result<Self> {
        let (config, paths) = (project.config()?, &project.paths);
        let sandbox = Sandbox::detect(&config.sandbox)?;
        let _one_recorder = Lock::wait(&paths.state("record.lock"))?;
        let started = Instant::now();
        let fingerprint = tree::fingerprint(&paths.root, &config)?;
        let in_use = !reporter.orchestrates && project.is_running();
        let usable = |old: &Recording| in_use || old.summary.fingerprint == fingerprint;
        // A recording can always be made again, so one that cannot be read is as good as none.
        let old = Recording::load(&paths.recording()).ok().flatten().filter(usable);
        let just_recorded = old.is_none();
        let recording = match old {
            Some(old) => old,
            None => ferry_oracle::record(
                &paths.root,
                &config,
                &sandbox,
                &paths.recording(),
                &mut |at| {
                    reporter.progress(at.step, at.done, at.total);
                },
            )?,
        };
        let summary = &recording.summary;
        let known = project.state()?.record.as_ref().map(|record| record.fingerprint.clone());
        if known.as_ref() != Some(&summary.fingerprint) {
            reporter.append(Event::Recorded { record: figures(summary, started) })?;
        }
        let (runner, toolchain) = (Runner::new(&sandbox, &recording), OnceLock::new());
        let lab = Self {
            project,
            config,
            recording,
            just_recorded,
            sandbox,
            runner,
            builds: Builds::default(),
            reporter,
            toolchain,
        };
        if just_recorded {
            lab.warnings().iter().for_each(|warning| lab.reporter.observer.warning(warning));
        }
        Ok(lab)
    }

    /// What a person should know about the recording.
    pub fn warnings(&self) -> Vec<Error> {
        const SHOWN: usize = 10;
        let warnings = self.recording.summary.warnings().into_iter().map(|warning| {
            let mut lines = vec![warning.message];
            lines.extend(warning.details.iter().take(SHOWN).cloned());
            if warning.details.len() > SHOWN {
                lines.push(format!(
                    "and {} more (`ferry record --json`)",
                    warning.details.len() - SHOWN
                ));
            }
            Error::usage(lines.join("\n  ")).hint(warning.hint)
        });
        warnings.collect()
    }

    pub(crate) fn toolchain(&self) -> Result<&Toolchain> {
        self.toolchain.get_or_init(Toolchain::find).as_ref().map_err(Clone::clone)
    }
}

fn figures(summary: &Summary, started: Instant) -> Record {
    Record {
        fingerprint: summary.fingerprint.clone(),
        cases: summary.cases,
        flaky: summary.set_aside.len(),
        weak: summary.weak.len(),
        coverage: summary.percent(),
        seconds: started.elapsed().as_secs_f64(),
    }
}
