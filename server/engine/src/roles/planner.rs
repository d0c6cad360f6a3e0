//! The planner: an agent that turns the measured draft into a ladder of features.
//!
//! It writes two documents, and both are checked: `FEATURES.md` lists the features, with the files
//! that each lives in and the features that it needs; the plan orders them.

use std::collections::BTreeSet;
use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_ladder::{Ladder, Survey};
use ferry_model::gate::Finding;
use ferry_model::plan::{self, Plan};
use ferry_model::state::State;
use ferry_model::task::{Stage, Task};
use ferry_model::text::list;
use ferry_model::{Digest, Error, Files, LevelId, Result, config};
use ferry_store::folder;
use serde_json::json;

use super::materials;
use crate::checks::{self, Candidate, Checked};
use crate::levels;
use crate::session::Session;
use crate::tasks::workdir::Workdir;
use crate::tasks::{Brief, Interrupt, Prompt, Role, Rounds, TaskLoop};

const FEATURES: &str = "FEATURES.md";

/// Has `agents` write the plan, unless there is one. If theirs stays unsound, there is still none
/// afterwards, and so the draft becomes the plan.
pub(crate) fn run(
    session: &Session<'_>,
    tasks: &TaskLoop<'_>,
    agents: &[String],
) -> Result<(), Interrupt> {
    let Session { project, recording, .. } = session;
    if agents.is_empty() || project.read_text(plan::FILE)?.is_some() {
        return Ok(());
    }
    let survey = levels::survey(session.oracle())?;
    let draft = Ladder::new(&survey, &ferry_ladder::plan(&survey)).plan_text();
    let work = Rounds {
        key: &|round| Digest::of_value(&(Stage::Plan, &recording.summary.fingerprint, round)),
        level: LevelId::new(0),
        stage: Stage::Plan,
        agents,
        files: &Files::from([(plan::FILE.to_owned(), draft.into_bytes())]),
    };
    let examine = |files: &Files| {
        let findings = faults(&survey, files);
        Ok(if findings.is_empty() { Ok(files[plan::FILE].clone()) } else { Err(findings) })
    };
    match tasks.until_sound(&Planner(session), &work, examine)?.outcome {
        // A plan that a person has written in the meantime is theirs to keep.
        Ok(_) if project.paths.plan().exists() => {}
        Ok(plan) => folder::write(&project.paths.plan(), &plan)?,
        Err(findings) => {
            let findings = list(&findings, 2);
            let what = format!("the planner's plan stays unsound, so the draft stands: {findings}");
            tasks.log(work.level, what)?;
        }
    }
    Ok(())
}

/// What `ferry check` says of a planner's folder.
pub(crate) fn check(session: &Session<'_>, dir: &Path) -> Result<Checked> {
    let findings = faults(&levels::survey(session.oracle())?, &folder::read(dir)?);
    Ok(Checked::of_findings(findings, Vec::new()))
}

struct Planner<'a>(&'a Session<'a>);

impl Role for Planner<'_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let summary = &self.0.recording.summary;
        let values = json!({
            "cases": summary.cases,
            "coverage": summary.percent().round(),
            "findings": brief.findings,
        });
        Ok(Prompt { template: "plan.md".to_owned(), values })
    }

    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out(self.0, state, task, workdir)
    }

    fn check(&self, _: &Task, dir: &Path, request: Request) -> Result<Response> {
        if let Request::Check { .. } = request {
            return Ok(check(self.0, dir)?.into_response());
        }
        checks::serve(self.0, &Candidate { dir: dir.to_owned(), level: None }, request)
    }
}

fn faults(survey: &Survey, files: &Files) -> Vec<Finding> {
    let text = |name: &str| config::decode(files.get(name).map_or(&[], |bytes| bytes));
    let finding = |error: &Error| {
        Finding::new("plan", format!("{error}; {}", error.hint.as_deref().unwrap_or("correct it")))
    };
    let parsed = match Plan::parse(&text(plan::FILE), &survey.case_names(), &survey.code_names()) {
        Ok(parsed) => parsed,
        Err(error) => return vec![finding(&error)],
    };
    let ladder = Ladder::new(survey, &parsed.plan);
    let mut findings: Vec<_> =
        parsed.warnings.iter().chain(ladder.warnings()).map(finding).collect();
    let placed: BTreeSet<_> = parsed.plan.levels.iter().flat_map(|level| &level.cases).collect();
    let left_out: Vec<_> =
        survey.cases.iter().map(|case| &case.name).filter(|it| !placed.contains(it)).collect();
    if !left_out.is_empty() && survey.cases.len() <= ferry_ladder::MAX_LISTED_CASES {
        findings.push(Finding::new("plan", format!("no level has {}", list(left_out, 10))));
    }
    let sources: Vec<&str> =
        survey.sources.iter().map(|source| source.facts.path.as_str()).collect();
    let names: Vec<&str> = parsed.plan.levels.iter().map(|level| level.name.as_str()).collect();
    findings.extend(
        feature_faults(&text(FEATURES), &names, &sources)
            .into_iter()
            .map(|it| Finding::new("features", it)),
    );
    findings
}

/// Each level needs a section whose files exist, and whose needs are levels below it.
fn feature_faults(features: &str, levels: &[&str], sources: &[&str]) -> Vec<String> {
    let features = format!("\n{features}");
    let mut faults = Vec::new();
    for (position, name) in levels.iter().enumerate() {
        let mut sections = features.split("\n## ").skip(1);
        let Some(section) = sections.find(|it| it.lines().next().map(str::trim) == Some(name))
        else {
            faults.push(format!("{FEATURES} has no section `## {name}`"));
            continue;
        };
        let listed = |label: &'static str| {
            let lists = section.lines().filter_map(move |line| line.trim().strip_prefix(label));
            lists
                .flat_map(|it| it.split(';'))
                .map(|it| it.trim().trim_matches('`'))
                .filter(|it| !it.is_empty())
        };
        if listed("Files:").next().is_none() {
            faults.push(format!("`{name}` names no file"));
        }
        let unknown = listed("Files:").filter(|file| !sources.contains(file));
        faults.extend(
            unknown.map(|file| format!("`{name}` names {file}, which is no source of the program")),
        );
        let later = listed("Needs:").filter(|need| !levels[..position].contains(need));
        faults.extend(
            later.map(|need| format!("`{name}` needs `{need}`, which is no level below it")),
        );
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::feature_faults;

    #[test]
    fn features_must_be_listed_mapped_and_ordered() {
        let features =
            "## a\r\nFiles: `x.c`\r\nNeeds: b\r\n\r\n## b\r\nFiles: x.c; y.c\r\nNeeds: a\r\n";
        let expected = [
            "`a` needs `b`, which is no level below it",
            "`b` names y.c, which is no source of the program",
            "FEATURES.md has no section `## c`",
        ];
        assert_eq!(feature_faults(features, &["a", "b", "c"], &["x.c"]), expected);
    }
}
