//! The steps that need neither an agent nor a person.

use std::fmt::Write;

use ferry_model::config::ReviewMode;
use ferry_model::event::Event;
use ferry_model::review::{Author, Comment};
use ferry_model::state::State;
use ferry_model::text::count;
use ferry_model::workflow::{Policy, Step};
use ferry_model::{Error, ErrorKind, Files, LevelId, Result, TreeId};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::{compare, tree};
use ferry_store::{Merged, merge};

use crate::Lab;

/// How often a case that is said to be wrong is run again on the C.
const RERUNS: usize = 5;
/// How many failing cases one claim can put in doubt.
const MAX_CLAIMED: usize = 50;

impl Lab<'_> {
    /// Does chores until there are none.
    pub(crate) fn do_chores(&self, policy: &Policy) -> Result<()> {
        loop {
            let state = self.reporter.state()?;
            let Some(step) = policy.chore(&state) else { return Ok(()) };
            self.unless_overtaken(&state, self.chore(&state, step, policy))?;
        }
    }

    /// Forgives a refusal if another process has moved the state on since `state`.
    pub(crate) fn unless_overtaken(&self, state: &State, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error)
                if error.kind == ErrorKind::Refused && self.project.state()?.seq > state.seq =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    pub(crate) fn chore(&self, state: &State, step: Step, policy: &Policy) -> Result<()> {
        let event = match step {
            Step::Start { level, base } => {
                self.reporter.observer.estimate(&state.estimate());
                let scaffold = || self.project.repo.write(&scaffold(&self.config.program.name));
                let tree = if base == TreeId::empty() { scaffold()? } else { base.clone() };
                Event::Started { level, base, tree }
            }
            Step::Restack { level, base } => self.restack(state, level, base)?,
            Step::Judge(level) => Event::Judged { level, verdict: self.judge(state, level)? },
            Step::TryClaim(level) => self.try_claim(state, level)?,
            Step::Write(event) => *event,
            Step::Accept(level) => {
                return self.project.land(level, None, &[], Author::Ferry).map(drop);
            }
            Step::Open(_) | Step::Resume(_) | Step::End(_) => {
                return Err(Error::system("that step is no chore"));
            }
        };
        let news = match &event {
            Event::Escalated { escalation } => Some(escalation.question.clone()),
            Event::Proposed { level, .. } if policy.review != ReviewMode::None => {
                Some(format!("{level} waits for your review."))
            }
            _ => None,
        };
        self.reporter.append(event)?;
        if let Some((command, news)) = self.config.run.notify.as_ref().zip(news) {
            self.project.notify(command, &news);
        }
        Ok(())
    }

    /// Commits `tree` on the level's branch of Rust.
    pub(crate) fn commit(&self, level: LevelId, tree: &TreeId, message: &str) -> Result<()> {
        let below = self.project.state()?.below(level).map(|below| format!("rust/{}", below.id));
        self.project.repo.commit(
            &format!("rust/{level}"),
            &below.unwrap_or_default(),
            tree,
            message,
        )
    }

    fn restack(&self, state: &State, level: LevelId, base: TreeId) -> Result<Event> {
        let (repo, work) = (&self.project.repo, state.work(level)?);
        let Merged { files, conflicts } =
            merge(&repo.read(&work.base)?, &repo.read(&base)?, &repo.read(&work.tree)?)?;
        let tree = repo.write(&files)?;
        self.commit(level, &tree, "Restack on the level below")?;
        let text = "The code under this level has changed here too, by a person's wish or hand. Resolve \
                    the conflict, keeping that change (`below`) and what this level adds.";
        let comment =
            |anchor| Comment { anchor: Some(anchor), ..Comment::new(Author::Ferry, text) };
        Ok(Event::Restacked {
            level,
            base,
            tree,
            conflicts: conflicts.into_iter().map(comment).collect(),
        })
    }

    /// A case is wrong only if the C cannot repeat its own result, or breaks the language's rules.
    fn try_claim(&self, state: &State, level: LevelId) -> Result<Event> {
        self.reporter.progress("trying a claim against the C", 0, 0);
        let claim = state.work(level)?.rounds.last().map_or("", |round| round.reply.message());
        let failing = state.level(level)?.verdict().map_or(&[][..], |verdict| &verdict.failing);
        let mut cases = self.cases(failing.iter().filter(|name| claim.contains(name.as_str())));
        if cases.is_empty() {
            cases = self.cases(failing.iter().take(MAX_CLAIMED));
        }
        let (program, source) = (&self.config.program, self.recording.source());
        let sanitized =
            c::build(&self.sandbox, program, &source, &tree::Overlay::new(), Flavor::Sanitized)?
                .ok();
        let (plain, mut upheld, mut evidence) =
            (self.recording.binary()?, Vec::new(), String::new());
        for recorded in &cases {
            let (case, expected) = (&recorded.case, self.recording.expected(recorded)?);
            let reruns =
                (0..RERUNS).map(|_| self.runner.run(&plain, case)).collect::<Result<Vec<_>>>()?;
            let varies = reruns.iter().find_map(|run| compare(case, &expected, &run.outcome));
            let report =
                sanitized.as_ref().map(|build| self.runner.run(&build.binary, case)).transpose()?;
            let fault = varies.map(|it| format!("the result varies: {}", it.summary));
            if let Some(fault) = fault.or_else(|| report?.sanitizer.as_deref().map(head)) {
                let _ = writeln!(evidence, "{}: {fault}", case.name);
                upheld.push(case.name.clone());
            }
        }
        if upheld.is_empty() {
            let sanitizers =
                if sanitized.is_some() { "found nothing" } else { "could not be built" };
            let tried = count(cases.len(), "case");
            evidence = format!(
                "The C repeated its result {RERUNS} times on {tried}, and the sanitizers {sanitizers}."
            );
        }
        Ok(Event::ClaimTried { level, upheld, evidence })
    }
}

fn head(report: &str) -> String {
    report.lines().take(8).collect::<Vec<_>>().join("\n")
}

/// The crate that the first level starts from.
fn scaffold(name: &str) -> Files {
    let package = format!("name = \"{name}\"\nversion = \"0.1.0\"\n");
    let manifest = format!(
        "[package]\n{package}edition = \"2024\"\n\n[dependencies]\n\n[lints.rust]\nunsafe_code = \"forbid\"\n\n[workspace]\n"
    );
    let generated = "# This file is automatically @generated by Cargo.\n# It is not intended for manual editing.";
    let files = [
        (".gitignore", "/target\n".to_owned()),
        ("Cargo.lock", format!("{generated}\nversion = 4\n\n[[package]]\n{package}")),
        ("Cargo.toml", manifest),
        ("src/main.rs", "fn main() {}\n".to_owned()),
    ];
    files.into_iter().map(|(path, text)| (path.to_owned(), text.into_bytes())).collect()
}
