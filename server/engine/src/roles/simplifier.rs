//! The simplifier: an agent that removes a feature outright where the cuts only stubbed it.
//!
//! It works from the top down. Each level starts from its cut, with what was done to the level
//! above merged in; then come rounds of check and fix, and one of cleanup. A level whose C stays
//! unsound keeps its cut.

use std::path::Path;
use std::time::Instant;

use ferry_agents::{Request, Response};
use ferry_model::event::{Event, Reduction, Simplified};
use ferry_model::state::{Level, State};
use ferry_model::task::{Stage, Task};
use ferry_model::text::{clip, list};
use ferry_model::{Digest, Files, LevelId, Result, hunk};
use ferry_store::{folder, merge};
use serde_json::json;

use super::materials;
use super::simplified::{self, Simplification};
use crate::cases::Found;
use crate::checks::{self, Candidate, Checked};
use crate::session::Session;
use crate::tasks::workdir::Workdir;
use crate::tasks::{Ask, Brief, Examined, Interrupt, Prompt, Role, Rounds, TaskLoop};

const MAX_DIFF: usize = 40_000;

/// Has `agents` simplify each level below the top that has only been cut, and has no Rust yet.
pub(crate) fn run(
    session: &Session<'_>,
    tasks: &TaskLoop<'_>,
    agents: &[String],
) -> Result<(), Interrupt> {
    for position in (1..session.project.state()?.levels.len()).rev() {
        let state = session.events.state()?;
        let level = &state.levels[position - 1];
        let above = &state.levels[position];
        if let Some(cut) = &level.reduction
            && cut.simplified.is_none()
            && state.work(state.head(level.id)).is_err()
        {
            let (files, feature) = starting_point(session, cut, above)?;
            let simplifier =
                Simplifier { session, level, cut, above, feature: &feature, cleans_up: false };
            let started = Instant::now();
            let sound = simplifier.simplify(tasks, agents, &files)?;
            simplifier.journal(sound, started)?;
        }
    }
    Ok(())
}

/// What `ferry check` says of a simplifier's folder.
pub(crate) fn check(session: &Session<'_>, level: LevelId, dir: &Path) -> Result<Checked> {
    let state = session.project.state()?;
    let examined = simplified::examine(session, &state, level, &folder::read(dir)?)?;
    Ok(Checked::of_findings(examined.findings, examined.passed))
}

#[derive(Clone, Copy)]
struct Simplifier<'a> {
    session: &'a Session<'a>,
    level: &'a Level,
    cut: &'a Reduction,
    above: &'a Level,
    /// The feature that is to go, as a diff.
    feature: &'a str,
    cleans_up: bool,
}

impl Role for Simplifier<'_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let Self { level, above, .. } = self;
        let values = json!({
            "level": { "id": level.id, "name": level.name, "cases": level.cases },
            "above": { "id": above.id, "name": above.name },
            "build": self.session.config.program.build,
            "diff": (brief.round == 0).then_some(self.feature),
            "findings": brief.findings,
            "cleanup": self.cleans_up,
        });
        Ok(Prompt { template: "simplify.md".to_owned(), values })
    }

    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out(self.session, state, task, workdir)
    }

    fn check(&self, task: &Task, dir: &Path, request: Request) -> Result<Response> {
        if let Request::Check { .. } = request {
            return Ok(check(self.session, task.level, dir)?.into_response());
        }
        checks::serve(self.session, &Candidate { dir: dir.to_owned(), level: None }, request)
    }
}

impl Simplifier<'_> {
    /// The last of the agents' answers that is sound, if any is.
    fn simplify(
        &self,
        tasks: &TaskLoop<'_>,
        agents: &[String],
        files: &Files,
    ) -> Result<Option<Simplification>, Interrupt> {
        let level = self.level.id;
        let stage = Stage::Simplify;
        let state = self.session.project.state()?;
        let examine = |files: &Files| {
            let examined = simplified::examine(self.session, &state, level, files)?;
            Ok(if examined.findings.is_empty() { Ok(examined) } else { Err(examined.findings) })
        };
        let key = |round| Digest::of_value(&(stage, &self.cut.key, round));
        let work = Rounds { key: &key, level, stage, agents, files };
        let Examined { outcome, files, rounds, agent } = tasks.until_sound(self, &work, examine)?;
        let sound = match outcome {
            Ok(sound) => sound,
            Err(findings) => {
                let findings = list(&findings, 2);
                let what =
                    format!("the simplifier's C stays unsound, so the cut stands: {findings}");
                tasks.log(level, what)?;
                return Ok(None);
            }
        };
        let cleanup = Ask {
            key: &key(rounds),
            level,
            stage,
            agents: &agents[agent..],
            files: &files,
            findings: &[],
            round: rounds,
        };
        let cleaned = tasks.ask(&Self { cleans_up: true, ..*self }, cleanup)?;
        Ok(Some(examine(&cleaned.files)?.unwrap_or(sound)))
    }

    /// Makes the simpler C the level's, or else notes that its cut stands.
    fn journal(&self, sound: Option<Simplification>, started: Instant) -> Result<()> {
        let Session { project, events, .. } = self.session;
        let level = self.level.id;
        let mut reduction = self.cut.clone();
        let mut dropped = Vec::new();
        if let Some(sound) = sound {
            let mut found = Found::default();
            for (mut case, _) in sound.rewritten {
                found.add(&mut case, Some(level), None);
            }
            found.save(events, self.session.oracle())?;
            reduction.c_lines = simplified::size(&sound.c);
            reduction.c = project.repo.write(&sound.c)?;
            dropped = sound.dropped;
            let message = format!("Remove {}", self.above.name);
            project.repo.commit(&format!("c/{level}"), "", &reduction.c, &message)?;
        }
        reduction.seconds += started.elapsed().as_secs_f64();
        reduction.simplified = Some(Simplified { cut: self.cut.c.clone(), dropped });
        events.append(Event::Reduced { level, reduction }).map(drop)
    }
}

/// The project as the agent first finds it, and the feature that is to go, as a diff.
fn starting_point(
    session: &Session<'_>,
    cut: &Reduction,
    above: &Level,
) -> Result<(Files, String)> {
    let Session { project, recording, .. } = session;
    let repo = &project.repo;
    let own = repo.read(&cut.c)?;
    let upper = above.reduction.as_ref().unwrap_or(cut);
    let upper_cut = repo.read(upper.simplified.as_ref().map_or(&upper.c, |it| &it.cut))?;
    let mut files = folder::read(&recording.source())?;
    for source in &recording.summary.sources {
        files.remove(&source.path);
    }
    // Conflict markers stay: only the agent can tell how both removals go together.
    files.extend(merge(&upper_cut, &own, &repo.read(&upper.c)?)?.files);
    for dropped in session.oracle().cases(upper.simplified.iter().flat_map(|it| &it.dropped)) {
        files.remove(&dropped.case.file);
    }
    Ok((files, clip(&hunk::unified(&upper_cut, &own), MAX_DIFF)))
}
