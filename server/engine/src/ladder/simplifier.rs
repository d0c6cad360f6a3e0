//! The simplifier: an agent that removes a feature outright where the cuts only stubbed it.
//!
//! It works from the top down. Each level starts from its cut, with what was done to the level
//! above merged in; then come rounds of check and fix, and one of cleanup. A level on which the
//! agent fails keeps its cut.

use std::time::Instant;

use ferry_model::event::{Event, Reduction, Simplified};
use ferry_model::state::{Level, State};
use ferry_model::task::Stage;
use ferry_model::text::{clip, list};
use ferry_model::{Digest, Files, Result, hunk};
use ferry_store::{folder, merge};
use serde_json::json;

use super::simplified::Examined;
use crate::Lab;
use crate::errand::{Errand, OrEnding};

const MAX_DIFF: usize = 40_000;

impl Lab<'_> {
    /// Has `agent` simplify each level below the top that has only been cut, and has no Rust yet.
    pub(crate) fn consult_simplifier(&self, agent: &str) -> Result<OrEnding<()>> {
        for position in (1..self.project.state()?.levels.len()).rev() {
            let state = self.reporter.state()?;
            let (level, above) = (&state.levels[position - 1], &state.levels[position]);
            let cut = level
                .reduction
                .as_ref()
                .filter(|it| it.simplified.is_none() && level.work.is_none());
            if let Some(cut) = cut
                && let Err(ending) = self.simplify(&state, level, cut, above, agent)?
            {
                return Ok(Err(ending));
            }
        }
        Ok(Ok(()))
    }

    fn simplify(
        &self,
        state: &State,
        level: &Level,
        cut: &Reduction,
        above: &Level,
        agent: &str,
    ) -> Result<OrEnding<()>> {
        let (repo, started) = (&self.project.repo, Instant::now());
        let (mut files, feature) = self.starting_point(cut, above)?;
        let (mut findings, mut sound): (Vec<_>, Option<Examined>) = (Vec::new(), None);
        for round in 0..=self.config.run.patience.get() {
            let errand = Errand {
                key: Digest::of_value(&(Stage::Simplify, &cut.key, round)),
                level: level.id,
                stage: Stage::Simplify,
                agent,
                fresh: round == 0,
                template: "simplify.md",
                values: json!({
                    "level": { "id": level.id, "name": level.name, "cases": level.cases },
                    "above": { "id": above.id, "name": above.name },
                    "build": self.config.program.build,
                    "diff": Some(&feature).filter(|_| round == 0),
                    "findings": findings,
                    "cleanup": sound.is_some(),
                }),
                files: &files,
            };
            files = match self.dispatcher().send(&errand)? {
                Ok(said) => repo.read(&said.tree)?,
                Err(ending) => return Ok(Err(ending)),
            };
            let (examined, cleaned) =
                (self.examine_simplified(state, level.id, &files)?, sound.is_some());
            findings.clone_from(&examined.findings);
            if findings.is_empty() {
                sound = Some(examined);
            }
            if cleaned {
                break;
            }
        }

        let mut simplified = Simplified { cut: cut.c.clone(), dropped: Vec::new() };
        let mut reduction =
            Reduction { seconds: cut.seconds + started.elapsed().as_secs_f64(), ..cut.clone() };
        match sound {
            Some(Examined { c, dropped, simplified: cases, .. }) => {
                cases.into_iter().try_for_each(|(mut case, outcome)| {
                    self.keep_case(&mut case, &outcome, Some(level.id), None).map(drop)
                })?;
                reduction.c_lines =
                    c.iter().map(|(path, text)| ferry_ladder::c_lines(path, text)).sum();
                (reduction.c, simplified.dropped) = (repo.write(&c)?, dropped);
                repo.commit(
                    &format!("c/{}", level.id),
                    "",
                    &reduction.c,
                    &format!("Remove {}", above.name),
                )?;
            }
            None => {
                let what = format!(
                    "the simplifier's C stays unsound, so the cut stands: {}",
                    list(&findings, 2)
                );
                self.reporter.append(Event::Settled { level: level.id, what })?;
            }
        }
        reduction.simplified = Some(simplified);
        self.reporter.append(Event::Reduced { level: level.id, reduction }).map(|_| Ok(()))
    }

    /// The project as the agent first finds it, and the feature that is to go, as a diff.
    fn starting_point(&self, cut: &Reduction, above: &Level) -> Result<(Files, String)> {
        let repo = &self.project.repo;
        let (own, upper) = (repo.read(&cut.c)?, above.reduction.as_ref().unwrap_or(cut));
        let upper_cut = repo.read(upper.simplified.as_ref().map_or(&upper.c, |it| &it.cut))?;
        let mut files = folder::read(&self.recording.source())?;
        for source in &self.recording.summary.sources {
            files.remove(&source.path);
        }
        // Conflict markers stay: only the agent can tell how both removals go together.
        files.extend(merge(&upper_cut, &own, &repo.read(&upper.c)?)?.files);
        for dropped in self.cases(upper.simplified.iter().flat_map(|it| &it.dropped)) {
            files.remove(&dropped.case.file);
        }
        Ok((files, clip(&hunk::unified(&upper_cut, &own), MAX_DIFF)))
    }
}
