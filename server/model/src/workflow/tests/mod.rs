//! The workflow, tested without a process or a clock: a [`World`] stands in for the gates, and a
//! function for the agents.

mod conversation;
mod faults;
mod properties;
mod requests;
mod review;
mod strides;
mod updates;

use std::time::Duration;

use super::{Assignment, Policy, Request, Standing, Step};
use crate::config::{Budget, ReviewMode, Roles, Stride};
use crate::escalation::{Answer, Choice};
use crate::event::{Ending, Event, Reduction, Rung};
use crate::gate::{Gate, Verdict};
use crate::measure::Speed;
use crate::review::Author;
use crate::state::State;
use crate::task::{Fault, FaultKind, Reply, Report, Spend, Stage, Status, Task};
use crate::{Digest, LevelId, TreeId};

/// How many cases each level adds.
const CASES: usize = 10;

/// All that the gates can see of a crate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Port {
    /// It passes the first so many cases.
    passes: usize,
    cheats: bool,
    uses_crate: bool,
    /// Tells apart crates that behave alike.
    edits: usize,
}

impl Port {
    fn of(tree: &TreeId) -> Self {
        serde_json::from_str(&tree.0).unwrap_or_default()
    }

    fn tree(self) -> TreeId {
        TreeId(serde_json::to_string(&self).unwrap())
    }

    fn edited(self) -> Self {
        Self { edits: self.edits + 1, ..self }
    }
}

/// What an agent really does in a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Deed {
    Nothing,
    /// It uses tokens, and changes nothing.
    Read,
    Edit,
    Fix(usize),
    Finish,
    Break,
    Cheat,
    AddCrate,
}

fn say(status: Status) -> Reply {
    Reply::Report(Report { status, message: String::new() })
}

fn fail(kind: FaultKind) -> Reply {
    Reply::Fault(Fault::new(kind, ""))
}

struct World {
    state: State,
    policy: Policy,
    /// One word for each task, escalation and proposal.
    trace: Vec<String>,
    events: Vec<Event>,
    waited: Duration,
    /// What trying a `bad-test` claim finds.
    c_misbehaves: bool,
    oddities: Oddities,
}

/// What the later gates find at a level, each at one or at none.
#[derive(Debug, Clone, Copy, Default)]
struct Oddities {
    untested: Option<u16>,
    slow: Option<u16>,
    quirky: Option<u16>,
    all_run: Option<u16>,
}

impl World {
    fn new(levels: u16, roles: &str) -> Self {
        let roles: Roles = toml::from_str(roles).unwrap();
        let (review, budget) = (ReviewMode::None, Budget::default());
        let policy =
            Policy { roles, review, patience: 5, stride: Stride::SINGLE, budget, until: None };
        let mut world = Self {
            state: State::default(),
            policy,
            trace: vec![],
            events: vec![],
            waited: Duration::ZERO,
            c_misbehaves: false,
            oddities: Oddities::default(),
        };
        world.plan(&(0..levels).collect::<Vec<_>>());
        world
    }

    /// The ladder becomes these levels. `FLn` holds the first `n + 1` tens of cases.
    fn plan(&mut self, ids: &[u16]) {
        let cases = |id: u16| (usize::from(id) + 1) * CASES;
        let rung =
            |&id| Rung { id: LevelId::new(id), name: format!("feature {id}"), cases: cases(id) };
        self.write(Event::Planned { levels: ids.iter().map(rung).collect(), drafted: false });
        for &id in ids {
            let spec = Digest::of(id.to_string());
            let (c, key) = (TreeId::empty(), spec.clone());
            let reduction =
                Reduction { c, c_lines: cases(id), key, spec, seconds: 0.0, simplified: None };
            self.write(Event::Reduced { level: LevelId::new(id), reduction });
        }
    }

    #[track_caller]
    fn write(&mut self, event: Event) {
        self.state.check(&event).unwrap_or_else(|error| panic!("{error}: {event:?}"));
        match &event {
            Event::Escalated { escalation } => {
                self.trace.push(format!("ask:{}", escalation.subject.kind()))
            }
            Event::Started { level, first: Some(first), .. } => {
                self.trace.push(format!("{first}-{level}"));
            }
            Event::Shortened { to, .. } => self.trace.push(format!("halve:{to}")),
            Event::Spared { .. } => self.trace.push("spare".into()),
            Event::Reverted { .. } => self.trace.push("revert".into()),
            Event::Proposed { .. } => self.trace.push("propose".into()),
            _ => {}
        }
        self.events.push(event.clone());
        self.state.apply(event);
    }

    /// Runs until there is nothing to do.
    fn run(&mut self, mut agent: impl FnMut(&Task) -> (Deed, Reply)) -> Ending {
        (0..10_000).find_map(|_| self.step(&mut agent)).expect("the workflow goes round in circles")
    }

    /// Runs with a translator that plays `script`. After it, and in other roles, agents are perfect.
    fn play(&mut self, script: impl IntoIterator<Item = (Deed, Reply)>) -> Ending {
        let mut script = script.into_iter();
        self.run(|task| match task.stage {
            Stage::Translate => script.next().unwrap_or((Deed::Finish, say(Status::Done))),
            Stage::Investigate => (Deed::Nothing, say(Status::MoreWork)),
            _ => (Deed::Nothing, say(Status::Done)),
        })
    }

    fn step(&mut self, agent: &mut impl FnMut(&Task) -> (Deed, Reply)) -> Option<Ending> {
        self.take(self.policy.next(&self.state), agent)
    }

    /// Gets a reply to a request that comes before the levels, or ends the run without one.
    fn request(
        &mut self,
        stage: Stage,
        round: usize,
        mut agent: impl FnMut(&Task) -> (Deed, Reply),
    ) -> Result<Task, Ending> {
        let agents = self.policy.roles.of(stage.role()).to_vec();
        let level = if stage == Stage::Refine { LevelId::REFINE } else { LevelId::new(0) };
        let key = Digest::of_value(&(stage, round));
        let start = Port::default().tree();
        let request = Request { key, level, stage, agents: &agents, fresh: round == 0, start };
        loop {
            let step = match request.standing(&self.state, &self.policy.budget) {
                Standing::Answered(attempt) => return Ok(attempt.task.clone()),
                Standing::Needs(step) => Step::from(step),
            };
            if let Step::Open(Assignment { task, .. }) = &step {
                self.write(Event::Requested { task: task.id, key: request.key.clone() });
            }
            if let Some(ending) = self.take(step, &mut agent) {
                return Err(ending);
            }
        }
    }

    fn take(
        &mut self,
        step: Step,
        agent: &mut impl FnMut(&Task) -> (Deed, Reply),
    ) -> Option<Ending> {
        let event = match step {
            Step::End(ending) => return Some(ending),
            Step::Start { level, base, first } => {
                Event::Started { level, tree: base.clone(), base, first }
            }
            Step::Restack { level, base } => {
                let (own, below) =
                    (Port::of(&self.state.work(level).unwrap().tree), Port::of(&base));
                let tree = Port { edits: own.edits + below.edits + 1, ..own }.tree();
                Event::Restacked { level, base, tree, conflicts: vec![] }
            }
            Step::Judge(level) => Event::Judged { level, verdict: self.judge(level) },
            Step::TryClaim(level) => {
                let failing = self.judge(level).failing;
                let claim = self.state.work(level).unwrap().rounds.last().unwrap().reply.status();
                let upheld = if self.c_misbehaves || claim == Some(Status::Infeasible) {
                    failing
                } else {
                    vec![]
                };
                Event::ClaimTried { level, upheld, evidence: String::new() }
            }
            Step::Open(assignment) => self.open(assignment),
            Step::Resume(task) => {
                let (deed, reply) = agent(&task);
                let tokens = u64::from(deed == Deed::Read);
                let spend = Spend { usd: 1.0, tokens, ..Spend::default() };
                Event::TaskEnded { task: task.id, reply, spend, tree: self.after(deed, task.level) }
            }
            Step::Abandon(task) => {
                let reply = fail(FaultKind::Crashed);
                let tree = self.after(Deed::Nothing, task.level);
                Event::TaskEnded { task: task.id, reply, spend: Spend::default(), tree }
            }
            Step::RunProbes { level, .. } => Event::Probed { level, tally: Default::default() },
            Step::Write(event) => *event,
            Step::Accept(level) => self.acceptance(level).unwrap(),
        };
        self.write(event);
        None
    }

    fn open(&mut self, Assignment { task, delay, settled }: Assignment) -> Event {
        let mut earlier = self.events.iter().filter_map(|event| match event {
            Event::TaskOpened { task, .. } => Some(task),
            _ => None,
        });
        let last =
            earlier.rfind(|it| it.level == task.level && it.stage.role() == task.stage.role());
        self.trace.push(match last {
            Some(last) if last.agent != task.agent => format!("{}@{}", task.stage, task.agent),
            Some(_) if task.fresh => format!("{}:afresh", task.stage),
            _ => task.stage.to_string(),
        });
        self.waited += delay;
        if let Some(what) = settled {
            self.write(Event::Settled { level: task.level, what });
        }
        Event::TaskOpened { task, prompt: Digest::of("") }
    }

    fn after(&self, deed: Deed, level: LevelId) -> TreeId {
        let tree = self.state.work(level).map_or(Port::default().tree(), |work| work.tree.clone());
        let cases = self.state.level(level).map_or(0, |level| level.cases);
        let port = Port::of(&tree).edited();
        match deed {
            Deed::Nothing | Deed::Read => return tree,
            Deed::Edit => port,
            Deed::Fix(more) => Port { passes: cases.min(port.passes + more), ..port },
            Deed::Finish => Port { passes: cases, cheats: false, uses_crate: false, ..port },
            Deed::Break => Port { passes: 0, ..port },
            Deed::Cheat => Port { passes: cases, cheats: true, ..port },
            Deed::AddCrate => Port { passes: cases, uses_crate: true, ..port },
        }
        .tree()
    }

    fn judge(&self, id: LevelId) -> Verdict {
        self.judge_tree(id, &self.state.work(id).unwrap().tree)
    }

    fn judge_tree(&self, id: LevelId, tree: &TreeId) -> Verdict {
        let (level, port) = (self.state.level(id).unwrap(), Port::of(tree));
        let mut verdict = Verdict::new(tree.clone(), level.reduction.clone().unwrap().spec);
        let unported = (port.passes..level.cases).map(|case| format!("case {case}"));
        verdict.failing =
            unported.filter(|case| !self.state.waived_cases().contains(&**case)).collect();
        verdict.passed = port.passes.min(level.cases);
        if port.uses_crate && self.state.crates(Choice::Accept).next().is_none() {
            verdict.unlisted_crates = vec!["regex".into()];
        }
        let here = |oddity: Option<u16>| oddity.map(LevelId::new) == Some(id);
        verdict.unverified = here(self.oddities.untested);
        verdict.runs_all_that_is_added = here(self.oddities.all_run);
        let slow = Speed { time: 2.0, memory: 1.0, slow: true, inputs: vec![] };
        verdict.speed = here(self.oddities.slow).then_some(slow);
        if here(self.oddities.quirky) && !verdict.failing.is_empty() {
            verdict.quirks = vec!["error text".into()];
        }
        if port.cheats || !verdict.unlisted_crates.is_empty() {
            (verdict.stopped_at, verdict.faults) = (Some(Gate::Audit), 1);
        } else if !verdict.failing.is_empty() {
            (verdict.stopped_at, verdict.faults) = (Some(Gate::Cases), verdict.failing.len());
        }
        verdict
    }

    fn acceptance(&self, level: LevelId) -> Option<Event> {
        let proposal = self.state.level(level).ok()?.proposal()?;
        let (before, tree) = (proposal.base.clone(), proposal.result.clone());
        let proposal = proposal.hash();
        Some(Event::Accepted { level, proposal, before, tree, by: Author::Person, closing: None })
    }

    fn answer(&mut self, choice: Choice, standing: bool) {
        let id = self.state.open_escalations().next().unwrap().id;
        let answer = Answer { choice, message: String::new(), standing, by: Author::Person };
        self.write(Event::Answered { id, answer });
    }

    /// What has happened since this was last asked.
    fn trace(&mut self) -> String {
        std::mem::take(&mut self.trace).join(" ")
    }

    fn states(&self) -> String {
        let states = self.state.levels.iter().map(|level| self.state.state_of(level).to_string());
        states.collect::<Vec<_>>().join(" ")
    }
}
