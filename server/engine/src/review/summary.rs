//! A proposal's summary, like a pull request's: what was done, who has checked it, and what no check
//! covers.

use std::collections::BTreeSet;

use ferry_model::gate::Verdict;
use ferry_model::hunk::Hunk;
use ferry_model::measure::{Speed, Unseen};
use ferry_model::review::Comment;
use ferry_model::state::{Level, Round, State, Work};
use ferry_model::task::{Stage, Status};
use ferry_model::text::{clip, count};
use ferry_model::{Digest, LevelId, Result};
use serde::Serialize;

use super::{Thread, threads};
use crate::evidence::{self, Assessment, Departure, Overview};
use crate::markdown::{plain, quoted};
use crate::omissions::Omission;
use crate::project::Project;
use crate::project::observe::Observer;
use crate::status::Omissions;

/// The most characters of one report that a summary repeats.
const MAX_ACCOUNT: usize = 4_000;

/// What a person should know before they read a proposal's hunks.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// The level.
    pub level: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// The levels that it covers, lowest first, if it is the proposal of a stride.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stride: Vec<StrideLevel>,
    /// The proposal's hash.
    pub proposal: Digest,
    /// How much there is to read.
    pub size: Size,
    /// What the translator says that it did, oldest first. Nothing has checked these words.
    pub account: Vec<Account>,
    /// The differences from the C that the translator's comments own up to.
    pub departures: Vec<Departure>,
    /// What the cases show of the hunks, and which to read first.
    pub evidence: Overview,
    /// Whether the reviewer approved; `None` if no reviewer has reported.
    pub approved: Option<bool>,
    /// What the reviewer said last.
    pub remarks: Vec<Comment>,
    /// What the gates measured; `None` while the proposed crate is not the one that they last judged.
    pub gates: Option<Figures>,
    /// All that those figures do not cover.
    pub omissions: Vec<Omission>,
    /// The comments that the translator has yet to act on.
    pub comments: Vec<Comment>,
    /// The person's questions, with their answers.
    pub threads: Vec<Thread>,
}

/// One level of a stride's proposal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct StrideLevel {
    /// The level.
    pub level: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// The hunks that its cases are the first to run; `None` until that is measured.
    pub size: Option<Size>,
}

impl StrideLevel {
    fn line(&self) -> String {
        let Self { level, name, size } = self;
        match size {
            Some(Size { hunks, pending, added, removed, .. }) => format!(
                "{level} {name}: {}, +{added} −{removed} lines; {pending} to decide",
                count(*hunks, "hunk")
            ),
            None => format!("{level} {name}"),
        }
    }
}

/// The size of a proposal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Size {
    /// The files that it changes.
    pub files: usize,
    /// Its hunks.
    pub hunks: usize,
    /// Those of them that are undecided.
    pub pending: usize,
    /// The lines that come.
    pub added: usize,
    /// The lines that go.
    pub removed: usize,
}

/// One report of the translator's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Account {
    /// The task.
    pub task: u32,
    /// The step.
    pub stage: Stage,
    /// The agent.
    pub agent: String,
    /// Its words.
    pub text: String,
}

/// What the gates measured.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Figures {
    /// The verdict in words.
    pub verdict: String,
    /// How many cases passed.
    pub passed: usize,
    /// How the crate did on generated cases that no agent had seen.
    pub unseen: Option<Unseen>,
    /// How many more generated cases were excused.
    pub excused: usize,
    /// Its time and memory against the C's.
    pub speed: Option<Speed>,
}

/// The summary of the level's proposal.
pub(crate) fn of(
    project: &Project,
    state: &State,
    level: LevelId,
    observer: &dyn Observer,
) -> Result<Summary> {
    let review = super::of(&project.repo, state, level, None)?;
    let hunks: Vec<Hunk> = review.hunks.into_iter().map(|it| it.hunk).collect();
    let threads = threads::of(&project.repo, state, level)?;
    let assessment = evidence::assess(project, state, level, Some(observer))?;
    Summary::new(state, level, (&hunks, &assessment), threads, &Omissions::load(project, state))
}

impl Summary {
    /// The summary of the level's proposal, for a caller that has its hunks and threads at hand.
    pub(crate) fn new(
        state: &State,
        id: LevelId,
        (hunks, assessment): (&[Hunk], &Assessment),
        threads: Vec<Thread>,
        omissions: &Omissions,
    ) -> Result<Self> {
        let proposal = state.proposal(id, None)?;
        let level = state.level(id)?;
        let work = state.work(id)?;
        let verdict = level.verdict().filter(|verdict| verdict.tree == proposal.result);
        let review = work.rounds.iter().rfind(|round| round.task.stage == Stage::Review);
        let part = |level: &Level| {
            let is_own = |hunk: &&Hunk| {
                assessment.hunks.get(&hunk.id).is_some_and(|it| it.level == Some(level.id))
            };
            let own: Vec<Hunk> = hunks.iter().filter(is_own).cloned().collect();
            let size = assessment.measured.as_ref().map(|_| Size::of(&own, work));
            StrideLevel { level: level.id, name: level.name.clone(), size }
        };
        let stride = state.stride(id);
        Ok(Self {
            level: id,
            name: level.name.clone(),
            stride: if stride.len() > 1 { stride.iter().map(part).collect() } else { Vec::new() },
            proposal: proposal.hash(),
            size: Size::of(hunks, work),
            account: account(work),
            departures: assessment.departures.clone(),
            evidence: Overview::new(hunks, assessment),
            approved: review.and_then(|it| it.reply.status()).map(|status| status == Status::Done),
            remarks: work.remarks(),
            gates: verdict.map(Figures::of),
            omissions: omissions.with(verdict.filter(|verdict| verdict.pass().is_some())),
            comments: work.comments.clone(),
            threads,
        })
    }

    /// The summary as a page. What agents and programs wrote stays text in it.
    pub fn markdown(&self) -> String {
        let Size { files, hunks, pending, added, removed } = self.size;
        let title = match self.stride.first() {
            Some(first) => format!("# {} to {}", first.level, self.level),
            None => format!("# {} {}", self.level, plain(&self.name)),
        };
        let mut blocks = vec![
            title,
            format!(
                "{} in {}, +{added} −{removed} lines; {pending} to decide. Proposal {}.",
                count(hunks, "hunk"),
                count(files, "file"),
                self.proposal.short()
            ),
        ];
        let levels: Vec<String> = self.stride.iter().map(StrideLevel::line).collect();
        let sections = [
            ("The levels of this stride", bullets(&levels)),
            ("The translator's account", self.account_blocks()),
            ("Departures from the C", self.departure_blocks()),
            ("The reviewer's remarks", self.review_blocks()),
            ("The gates", self.gate_blocks()),
            ("What the gates do not cover", self.omission_blocks()),
            ("The evidence", bullets(&self.evidence.findings())),
            ("Read these first", bullets(&self.evidence.riskiest)),
            ("Comments with the translator", bullets(&self.comments)),
            ("Questions", self.threads.iter().flat_map(thread_blocks).collect()),
        ];
        for (title, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
            blocks.push(format!("## {title}"));
            blocks.extend(section);
        }
        blocks.join("\n\n") + "\n"
    }

    fn account_blocks(&self) -> Vec<String> {
        if self.account.is_empty() {
            return vec!["The translator gave none.".to_owned()];
        }
        let blocks = |Account { task, stage, agent, text }: &Account| {
            [format!("Task {task}, {stage} by {}:", plain(agent)), quoted(text)]
        };
        self.account.iter().flat_map(blocks).collect()
    }

    fn departure_blocks(&self) -> Vec<String> {
        if self.departures.is_empty() {
            return vec!["The translator has marked none.".to_owned()];
        }
        bullets(&self.departures)
    }

    fn review_blocks(&self) -> Vec<String> {
        let verdict = match self.approved {
            Some(true) => "The reviewer's last word was to approve.",
            Some(false) => "The reviewer's last word was to ask for changes.",
            None => "No reviewer has reported on it.",
        };
        [vec![verdict.to_owned()], bullets(&self.remarks)].concat()
    }

    fn gate_blocks(&self) -> Vec<String> {
        let Some(gates) = &self.gates else {
            return vec![
                "The level has changed since it was proposed, and is judged again.".to_owned(),
            ];
        };
        let mut blocks = vec![format!("It {}.", gates.verdict)];
        if let Some(speed) = &gates.speed {
            blocks.push(format!("It takes {:.2} times the C's memory.", speed.memory));
        }
        blocks
    }

    fn omission_blocks(&self) -> Vec<String> {
        if self.omissions.is_empty() {
            return vec!["Nothing is waived, set aside, left out or unmeasured.".to_owned()];
        }
        bullets(&self.omissions)
    }
}

impl Size {
    fn of(hunks: &[Hunk], work: &Work) -> Self {
        Self {
            files: hunks.iter().map(|hunk| &hunk.path).collect::<BTreeSet<_>>().len(),
            hunks: hunks.len(),
            pending: hunks.iter().filter(|hunk| !work.hunks.contains_key(&hunk.id)).count(),
            added: hunks.iter().map(|hunk| hunk.new.len()).sum(),
            removed: hunks.iter().map(|hunk| hunk.old.len()).sum(),
        }
    }
}

impl Figures {
    fn of(verdict: &Verdict) -> Self {
        Self {
            verdict: verdict.to_string(),
            passed: verdict.passed,
            unseen: verdict.unseen,
            excused: verdict.excused,
            speed: verdict.speed.clone(),
        }
    }
}

/// The reports of the rounds in which the translator changed the crate or called the level done.
fn account(work: &Work) -> Vec<Account> {
    let tells = |round: &&Round| {
        let Some(status) = round.reply.status() else { return false };
        matches!(round.task.stage, Stage::Translate | Stage::Investigate | Stage::Cleanup)
            && (round.changed || status == Status::Done)
            && !round.reply.message().trim().is_empty()
    };
    let account = |round: &Round| Account {
        task: round.task.id,
        stage: round.task.stage,
        agent: round.task.agent.clone(),
        text: clip(round.reply.message().trim(), MAX_ACCOUNT),
    };
    work.rounds.iter().filter(tells).map(account).collect()
}

fn thread_blocks(thread: &Thread) -> Vec<String> {
    let mut blocks = vec![format!("### On {}", plain(&thread.place()))];
    for message in &thread.messages {
        blocks.extend([format!("{}:", message.speaker), quoted(&message.text)]);
    }
    if thread.awaiting {
        blocks.push("The translator has yet to answer.".to_owned());
    }
    blocks
}

/// A list as one block, or no block for no items.
fn bullets(items: &[impl ToString]) -> Vec<String> {
    let lines: Vec<_> =
        items.iter().map(|item| format!("- {}", plain(&item.to_string()))).collect();
    if lines.is_empty() { Vec::new() } else { vec![lines.join("\n")] }
}
