//! The fault policy: what follows when an agent gives nothing usable. It is the same for every role.
//!
//! An agent that crashes, hangs or is cut off is resumed, then restarted, then replaced by the role's
//! next agent. An outage is waited out. What cannot heal by itself goes to a person.

use std::time::Duration;

use super::questions::{self, Topic};
use super::{Assignment, TaskStep};
use crate::budget::Scope;
use crate::state::State;
use crate::task::{Fault, FaultKind, Task};
use crate::text::duration;

/// How often an agent that gives nothing usable is resumed, and then how often it is restarted.
const RETRIES: usize = 2;
/// Enough waits to outlast a subscription's five-hour window.
const MAX_OUTAGES: usize = 30;
const LONGEST_WAIT: Duration = Duration::from_mins(15);
/// A subscription's longest window is a week.
const LONGEST_WAIT_ON_REQUEST: Duration = Duration::from_hours(8 * 24);
/// A wait that outlasts the five-hour window is made only if the role has no other agent.
const WORTH_HANDING_OVER: Duration = Duration::from_hours(6);

/// How long to wait after the `tries`th outage since work was last done, or `None` to give up on the agent.
pub fn back_off(fault: &Fault, tries: usize) -> Option<Duration> {
    (tries <= MAX_OUTAGES).then(|| match fault.retry_after {
        Some(seconds) => Duration::from_secs(seconds).min(LONGEST_WAIT_ON_REQUEST),
        None => Duration::from_secs(1 << tries).min(LONGEST_WAIT),
    })
}

/// A task that gave nothing usable.
pub(super) struct Failure<'a> {
    pub task: &'a Task,
    pub fault: &'a Fault,
    /// It left its folder other than it found it.
    pub changed: bool,
}

/// One role at one piece of work.
pub(super) struct Recovery<'a> {
    pub state: &'a State,
    pub topic: Topic,
    /// The role's agents, in the order in which they take over.
    pub agents: &'a [String],
}

impl Recovery<'_> {
    /// The step after a run of failures. They are those since the last usable reply, the newest
    /// first, and `retry` is the task that would try once more.
    pub(super) fn after(&self, failures: &[Failure<'_>], mut retry: Assignment) -> TaskStep {
        let Some(&Failure { task, fault, .. }) = failures.first() else {
            return TaskStep::Open(retry);
        };
        let tries = self.tries(failures, task, fault);
        let reason = format!("{} gave nothing usable {tries} times in a row", task.agent);
        match fault.kind {
            FaultKind::Unauthorized => {
                return questions::key(self.state, &self.topic, task, fault).into();
            }
            FaultKind::Unavailable => match back_off(fault, tries) {
                Some(delay) if delay > WORTH_HANDING_OVER && self.successor(task).is_some() => {
                    let length = duration(delay.as_secs_f64());
                    let reason = format!("{} is at its limit for {length}", task.agent);
                    return self.hand_over(retry, &reason);
                }
                Some(delay) => retry.delay = delay,
                None => return self.hand_over(retry, &reason),
            },
            _ if tries > 2 * RETRIES => return self.hand_over(retry, &reason),
            _ => retry.task.fresh = tries > RETRIES,
        }
        let remedy = if !retry.delay.is_zero() {
            format!("trying again in {}", duration(retry.delay.as_secs_f64()))
        } else if retry.task.fresh {
            "starting it afresh".to_owned()
        } else {
            "resuming it".to_owned()
        };
        retry.settled = Some(format!("{}: {}; {remedy}", retry.task.agent, fault.kind));
        TaskStep::Open(retry)
    }

    /// How many failures count against the agent of `task`, which ended in `fault`. Outages are
    /// counted apart from the rest, and only since the agent last got work done.
    fn tries(&self, failures: &[Failure<'_>], task: &Task, fault: &Fault) -> usize {
        let is_outage = |fault: &Fault| fault.kind == FaultKind::Unavailable;
        let mut tries = 0;
        for failure in failures.iter().take_while(|it| it.task.agent == task.agent) {
            if is_outage(failure.fault) == is_outage(fault) {
                tries += 1;
            }
            let has_worked =
                failure.changed || self.state.spent(Scope::Task(failure.task.id)).tokens > 0;
            if is_outage(fault) && has_worked {
                break;
            }
        }
        tries
    }

    fn successor(&self, task: &Task) -> Option<&String> {
        self.agents.iter().skip_while(|name| **name != task.agent).nth(1)
    }

    /// Gives `next` to the role's next agent. After the last, a person is asked.
    pub(super) fn hand_over(&self, mut next: Assignment, reason: &str) -> TaskStep {
        let agent = &next.task.agent;
        let Some(successor) = self.successor(&next.task) else {
            return questions::stuck(self.state, &self.topic, reason).into();
        };
        next.settled = Some(format!("{reason}, so {successor} takes over from {agent}"));
        next.task = Task { agent: successor.clone(), fresh: true, ..next.task };
        TaskStep::Open(next)
    }
}
