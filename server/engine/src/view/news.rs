//! What a person who watches a migration wants to hear: its turns, and what the agents do.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use ferry_model::event::Ending;
use ferry_model::state::{Inquiry, Level, Outcome, State};
use ferry_model::text::printable;
use ferry_model::{Result, TreeId};
use serde::Serialize;

use super::Snapshot;
use crate::project::Project;

/// The most bytes of a task's log that are read at once. What comes before them is skipped.
const MAX_READ: u64 = 256 << 10;

/// Something that has just happened.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum News {
    /// All is as it should be.
    Good(String),
    /// Something has gone wrong.
    Bad(String),
}

impl Snapshot {
    /// What has happened since `before` that a person should hear of.
    pub fn news_since(&self, before: &Self) -> Vec<News> {
        let (old, new) = (&*before.state, &*self.state);
        let mut news: Vec<_> =
            new.reviewable().filter_map(|level| second_verdict(old, level)).collect();
        let asked = new.open_escalations().filter(|it| it.id > old.escalations);
        news.extend(asked.map(|it| News::Good(format!("escalation {}: {}", it.id, it.question))));
        let was_open = |inquiry: &&Inquiry| old.open_inquiries().any(|it| it.id == inquiry.id);
        news.extend(new.inquiries().filter(was_open).filter_map(outcome));
        if before.proposals().next().is_none() {
            let first =
                self.proposals().next().filter(|_| new.decisions.len() >= old.decisions.len());
            news.extend(first.map(|it| News::Good(format!("{} waits for your review", it.level))));
        }
        if let Some(Ending::Failed { message, hint }) =
            new.ending.as_ref().filter(|_| old.ending != new.ending)
        {
            let hint = hint.as_ref().map(|hint| format!("\nhint: {hint}"));
            news.push(News::Bad(format!("the run failed: {message}{}", hint.unwrap_or_default())));
        }
        if self.status.done && !before.status.done {
            news.push(News::Good(format!("the migration is done{}", self.status.caveat())));
        }
        news
    }
}

/// What has come of a question, if anything has.
fn outcome(inquiry: &Inquiry) -> Option<News> {
    let place = inquiry.question.anchor.as_ref().map(|at| format!(" at {}:{}", at.file, at.line));
    let question = format!("your question on {}{}", inquiry.level, place.unwrap_or_default());
    Some(match inquiry.outcome.as_ref()? {
        Outcome::Answer(_) => News::Good(format!("the translator has answered {question}")),
        Outcome::Failure(_) => News::Bad(format!("no agent could answer {question}")),
    })
}

/// What the gates have just said of a level in `rust/` that a person has altered.
fn second_verdict(old: &State, level: &Level) -> Option<News> {
    let (verdict, work) = (level.verdict()?, level.work.as_ref()?);
    let known: Option<&TreeId> = old.level(level.id).ok()?.verdict().map(|verdict| &verdict.tree);
    (work.landed.as_ref() == Some(&verdict.tree) && known != Some(&verdict.tree)).then_some(())?;
    let id = level.id;
    match verdict.findings.first().filter(|_| verdict.pass().is_none()) {
        Some(first) => Some(News::Bad(format!("with your changes, {id} {verdict}: {first}"))),
        None => (known.is_none() && old.work(id).ok()?.landed.is_some())
            .then(|| News::Good(format!("{id} in rust/ {verdict}"))),
    }
}

/// Lines of what an agent said and did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Activity {
    /// The task.
    pub task: u32,
    /// The lines, oldest first.
    pub lines: Vec<String>,
}

impl Activity {
    /// The last `limit` lines of the latest task, if there has been one.
    pub fn latest(project: &Project, limit: usize) -> Result<Option<Self>> {
        let task = project.state()?.tasks;
        let mut lines = Tail { task, offset: 0 }.lines(project);
        lines.drain(..lines.len().saturating_sub(limit));
        Ok((task > 0).then_some(Self { task, lines }))
    }
}

/// How far the tasks' logs have been read.
#[derive(Debug)]
pub struct Tail {
    task: u32,
    offset: u64,
}

impl Tail {
    /// Starts after all that is there.
    pub fn at_end(project: &Project, state: &State) -> Self {
        let log = fs::metadata(project.paths.activity(state.tasks));
        Self { task: state.tasks, offset: log.map_or(0, |log| log.len()) }
    }

    /// What has been added since the last call, task by task.
    pub fn read(&mut self, project: &Project, state: &State) -> Vec<Activity> {
        let mut all = vec![Activity { task: self.task, lines: self.lines(project) }];
        while self.task < state.tasks {
            *self = Self { task: self.task + 1, offset: 0 };
            all.push(Activity { task: self.task, lines: self.lines(project) });
        }
        all.retain(|activity| !activity.lines.is_empty());
        all
    }

    /// The whole lines that follow. A log that cannot be read has none.
    fn lines(&mut self, project: &Project) -> Vec<String> {
        let mut read = || {
            let mut log = File::open(project.paths.activity(self.task))?;
            let start = self.offset.max(log.metadata()?.len().saturating_sub(MAX_READ));
            log.seek(SeekFrom::Start(start))?;
            let mut bytes = Vec::new();
            log.take(MAX_READ).read_to_end(&mut bytes)?;
            bytes
                .truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
            self.offset = start + bytes.len() as u64;
            std::io::Result::Ok(bytes)
        };
        String::from_utf8_lossy(&read().unwrap_or_default()).lines().map(printable).collect()
    }
}
