//! A project with its C recorded: what every command that builds or runs a program starts from.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use ferry_model::config::Config;
use ferry_model::event::{Event, Record};
use ferry_model::{Error, Files, Result};
use ferry_oracle::tree::SEEDS;
use ferry_oracle::{Recording, Runner};
use ferry_sandbox::Sandbox;
use ferry_store::folder;

use crate::cases::folders;
use crate::cases::index::Index;
use crate::programs::{Cargo, ExtraBuilds, Oracle};
use crate::project::Project;
use crate::project::events::EventSink;
use crate::project::layout::Turn;
use crate::project::observe::Observer;

/// A project, its settings at one moment, and the recording that goes with them.
pub struct Session<'a> {
    /// The project.
    pub project: &'a Project,
    /// Its settings.
    pub config: Config,
    /// What the C did with each case.
    pub recording: Recording,
    /// Whether opening the session made the recording.
    pub just_recorded: bool,
    pub(crate) events: Arc<EventSink<'a>>,
    pub(crate) sandbox: Sandbox,
    pub(crate) cargo: Cargo,
    /// The plan as it was last applied to this recording.
    pub(crate) index: Mutex<Option<Arc<Index>>>,
    runner: Runner,
    extra_builds: ExtraBuilds,
}

impl<'a> Session<'a> {
    /// Builds the C and runs every case, unless the recording is up to date or a run is using it.
    pub fn open(project: &'a Project, observer: &'a dyn Observer) -> Result<Self> {
        Self::with(EventSink::new(project, observer, None)?)
    }

    /// The C as it was last recorded, for a reader that must change nothing.
    pub(crate) fn as_recorded(project: &'a Project, observer: &'a dyn Observer) -> Result<Self> {
        let config = project.config()?;
        let sandbox = Sandbox::detect(&config.sandbox)?;
        let Some(recording) = Recording::load(&project.paths.recording())? else {
            return Err(Error::refused("the C has no recording").hint("run `ferry record`"));
        };
        Ok(Self::new(EventSink::new(project, observer, None)?, config, sandbox, recording))
    }

    /// Opens the session for a caller that already tells of its events.
    pub(crate) fn with(events: Arc<EventSink<'a>>) -> Result<Self> {
        let project = events.project;
        if project.journal.needs_upgrade()? {
            let error = Error::refused("a run of an earlier Ferry is going on in this project");
            return Err(error.hint("`ferry stop` ends it, and `ferry run` goes on from there"));
        }
        let config = project.config()?;
        let sandbox = Sandbox::detect(&config.sandbox)?;
        let one_recorder = project.paths.wait_for(Turn::Record)?;
        restore_seeds(project, &config)?;
        let started = Instant::now();
        let saved = saved_recording(&events, &config)?;
        let just_recorded = saved.is_none();
        let recording = match saved {
            Some(recording) => recording,
            None => record(&events, &config, &sandbox)?,
        };
        let summary = &recording.summary;
        let known = project.state()?.record.clone();
        if known.is_none_or(|known| known.fingerprint != summary.fingerprint) {
            let record = Record {
                fingerprint: summary.fingerprint.clone(),
                cases: summary.cases,
                flaky: summary.set_aside.len(),
                weak: summary.weak.len(),
                coverage: summary.percent(),
                seconds: started.elapsed().as_secs_f64(),
            };
            events.append(Event::Recorded { record })?;
        }
        drop(one_recorder);

        let session = Self { just_recorded, ..Self::new(events, config, sandbox, recording) };
        if just_recorded {
            session.warnings().iter().for_each(|warning| session.events.warning(warning));
        }
        folders::reconcile(&session.events, session.oracle())?;
        Ok(session)
    }

    /// A session with a recording that the caller has made, such as a trial of a driver.
    pub(crate) fn new(
        events: Arc<EventSink<'a>>,
        config: Config,
        sandbox: Sandbox,
        recording: Recording,
    ) -> Self {
        Self {
            project: events.project,
            cargo: Cargo::new(&events.project.paths, &sandbox, &config.program.name),
            runner: Runner::new(&sandbox, &recording),
            extra_builds: ExtraBuilds::default(),
            index: Mutex::default(),
            just_recorded: false,
            config,
            recording,
            events,
            sandbox,
        }
    }

    /// What a person should know about the recording.
    pub fn warnings(&self) -> Vec<Error> {
        const SHOWN: usize = 10;
        let warnings = self.recording.summary.warnings().into_iter().map(|warning| {
            let mut lines = vec![warning.message];
            lines.extend(warning.details.iter().take(SHOWN).cloned());
            if warning.details.len() > SHOWN {
                let more = warning.details.len() - SHOWN;
                lines.push(format!("and {more} more (`ferry record --json`)"));
            }
            Error::usage(lines.join("\n  ")).hint(warning.hint)
        });
        warnings.collect()
    }

    pub(crate) fn oracle(&self) -> Oracle<'_> {
        Oracle {
            program: &self.config.program,
            recording: &self.recording,
            sandbox: &self.sandbox,
            runner: &self.runner,
            extra_builds: &self.extra_builds,
            observer: &*self.events,
        }
    }
}

/// Records the C as `config` describes it, in place of any earlier recording.
pub(crate) fn record(
    events: &EventSink<'_>,
    config: &Config,
    sandbox: &Sandbox,
) -> Result<Recording> {
    let paths = &events.project.paths;
    ferry_oracle::record(&paths.root, config, sandbox, &paths.recording(), &mut |at| {
        events.part_of_step(at.step, at.done, at.total);
    })
}

/// The recording on disk, unless the C has to be recorded again.
fn saved_recording(events: &EventSink<'_>, config: &Config) -> Result<Option<Recording>> {
    let project = events.project;
    let saved = match Recording::load(&project.paths.recording()) {
        Ok(Some(saved)) => saved,
        Ok(None) => {
            tracing::info!("recording the C, since there is no recording");
            return Ok(None);
        }
        Err(error) => {
            tracing::warn!("recording the C again: {error}");
            return Ok(None);
        }
    };
    let is_in_use = || events.run_lock.is_none() && project.is_running();
    if saved.lacks_effects() && !is_in_use() {
        tracing::info!("recording the C again, since an earlier release observed less of it");
        return Ok(None);
    }
    let Some(change) = saved.dependencies().first_change(&project.paths.root, config)? else {
        tracing::debug!("the recording is up to date");
        return Ok(Some(saved));
    };
    if is_in_use() {
        let warning = Error::usage(format!("this goes by the C as it was recorded, but {change}"));
        events.warning(&warning.hint("the run records it again once its task has ended"));
        return Ok(Some(saved));
    }
    tracing::info!("recording the C again, since {change}");
    Ok(None)
}

/// Writes the adversary's cases again if their folder is gone while `ferry.toml` still names it.
fn restore_seeds(project: &Project, config: &Config) -> Result<()> {
    let mut globs = config.tests.iter().flat_map(|table| table.files.as_slice());
    if let Some(seeds) = &project.state()?.seeds
        && globs.any(|glob| glob.starts_with(SEEDS))
        && !project.paths.seeds().exists()
    {
        folder::update(&project.paths.seeds(), &Files::new(), &project.repo.read(seeds)?)?;
    }
    Ok(())
}
