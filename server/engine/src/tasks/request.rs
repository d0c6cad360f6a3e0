//! Asking a role for one answer, or for answers until one is sound.

use ferry_model::budget::Scope;
use ferry_model::event::{Ending, Event};
use ferry_model::gate::Finding;
use ferry_model::task::{Reply, Report, Stage};
use ferry_model::workflow::{Request, Standing, TaskStep};
use ferry_model::{Digest, Files, LevelId, Result};

use super::{Interrupt, Next, Role, Start, TaskLoop};

/// One answer that is wanted from a role.
#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    /// Tells it from every other request of the project.
    pub key: &'a Digest,
    pub level: LevelId,
    pub stage: Stage,
    /// The agents that may answer, in the order in which they take over.
    pub agents: &'a [String],
    /// What the agent's folder holds at the start.
    pub files: &'a Files,
    /// What was wrong with the last answer.
    pub findings: &'a [Finding],
    /// How many answers came before. The first starts a new conversation.
    pub round: u32,
}

/// What an agent made of an [`Ask`].
pub(crate) struct Answer {
    /// `None` if it made edits and no report.
    pub report: Option<Report>,
    /// Its folder, as it left it.
    pub files: Files,
    pub tokens: u64,
}

/// Work that is checked, and sent back with the findings until it is sound.
pub(crate) struct Rounds<'a> {
    /// The key of each round's request.
    pub key: &'a dyn Fn(u32) -> Digest,
    pub level: LevelId,
    pub stage: Stage,
    pub agents: &'a [String],
    /// What the agent's folder holds at the start.
    pub files: &'a Files,
}

/// What came of [`Rounds`].
pub(crate) struct Examined<T> {
    /// What the check made of the last answer, or what was still wrong with it.
    pub outcome: Result<T, Vec<Finding>>,
    /// That answer.
    pub files: Files,
    /// How many answers the last agent gave.
    pub rounds: u32,
    /// The position of that agent among the role's.
    pub agent: usize,
}

impl TaskLoop<'_> {
    /// The answer to `ask`: from the journal if it has one, and otherwise from an agent.
    pub(crate) fn ask(&self, role: &dyn Role, ask: Ask<'_>) -> Result<Answer, Interrupt> {
        let repo = &self.events.project.repo;
        let Ask { level, stage, agents, findings, round, .. } = ask;
        // Journals of format 1 link a task to its request by this hash.
        let key = Digest::of_all([ask.key.as_str(), "task"]);
        let start = repo.write(ask.files)?;
        let request = Request { key: key.clone(), level, stage, agents, fresh: round == 0, start };
        self.run(role, |state| {
            let tree = request.starting_tree(state).clone();
            Ok(match request.standing(state, &self.config.budget) {
                Standing::Answered(attempt) => Next::Finished(Answer {
                    report: match &attempt.reply {
                        Reply::Report(report) => Some(report.clone()),
                        Reply::Fault(_) => None,
                    },
                    files: repo.read(&attempt.tree)?,
                    tokens: state.spent(Scope::Task(attempt.task.id)).tokens,
                }),
                Standing::Needs(TaskStep::Open(assignment)) => {
                    Next::Open(assignment, Start { tree, request: Some(&key), findings, round })
                }
                Standing::Needs(TaskStep::Resume(task)) => Next::Resume(task, tree),
                Standing::Needs(TaskStep::Abandon(task)) => Next::Abandon(task),
                Standing::Needs(TaskStep::Write(event)) => {
                    self.events.append(*event)?;
                    Next::Again
                }
                Standing::Needs(TaskStep::Wait) => Next::End(Ending::Waiting),
            })
        })
    }

    /// Asks for answers until `examine` finds nothing wrong with one. Each agent has `run.patience`
    /// rounds, and then the next starts over.
    pub(crate) fn until_sound<T>(
        &self,
        role: &dyn Role,
        work: &Rounds<'_>,
        mut examine: impl FnMut(&Files) -> Result<Result<T, Vec<Finding>>>,
    ) -> Result<Examined<T>, Interrupt> {
        let Rounds { level, stage, .. } = *work;
        let mut last =
            Examined { outcome: Err(Vec::new()), files: Files::new(), rounds: 0, agent: 0 };
        for agent in 0..work.agents.len() {
            last =
                Examined { outcome: Err(Vec::new()), files: work.files.clone(), rounds: 0, agent };
            while let Err(findings) = &last.outcome
                && last.rounds < self.config.run.patience.get()
            {
                let round = last.rounds;
                let key = &(work.key)(round);
                let agents = &work.agents[agent..];
                let ask = Ask { key, level, stage, agents, files: &last.files, findings, round };
                let files = self.ask(role, ask)?.files;
                last = Examined { outcome: examine(&files)?, files, rounds: round + 1, agent };
            }
            if last.outcome.is_ok() {
                break;
            }
        }
        Ok(last)
    }

    /// Leaves a line in the log about what Ferry settled.
    pub(crate) fn log(&self, level: LevelId, what: String) -> Result<()> {
        self.events.append(Event::Settled { level, what }).map(drop)
    }
}
