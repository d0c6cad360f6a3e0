//! Spending limits and the estimate of what is left.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::config::{Budget, Limit};
use crate::escalation::Subject;
use crate::state::{Charge, State};
use crate::task::{Role, Spend};
use crate::text::{count, duration};
use crate::{LevelId, LevelState};

/// The published migrations took 49 to 114 dollars and 2.6 to 5.7 hours for 1,000 lines of C.
/// This is their median, and holds until the project has figures of its own.
const PUBLISHED_PER_LINE: Spend = Spend { tokens: 0, usd: 0.095, seconds: 16.8 };
/// The least and the most that a line has cost. The least time is that of a port of picoc, which
/// took 52 minutes for 10,000 lines. The other figures are the published ones.
const RANGE_PER_LINE: [Spend; 2] = [
    Spend { tokens: 0, usd: 0.049, seconds: 0.31 },
    Spend { tokens: 0, usd: 0.114, seconds: 20.5 },
];

/// What a limit is set on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// The whole migration.
    Total,
    /// One role, over the whole migration.
    Role(Role),
    /// One level.
    Level(LevelId),
    /// One task.
    Task(u32),
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Total => f.write_str("the migration"),
            Self::Role(role) => write!(f, "the {role}"),
            Self::Level(level) => level.fmt(f),
            Self::Task(task) => write!(f, "task {task}"),
        }
    }
}

/// What the levels that are not translated yet are likely to cost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The likely cost.
    pub remaining: Spend,
    /// How many of this project's levels it rests on. With none, it rests on published runs.
    pub measured_levels: usize,
    /// The least and the most that other projects would suggest, until this one has a pace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[Spend; 2]>,
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some([least, most]) = self.range else {
            let levels = count(self.measured_levels, "level");
            return write!(f, "about {}, going by {levels}", self.remaining);
        };
        let places = if least.usd < 1.0 { 2 } else { 0 };
        write!(f, "${:.places$} to ${:.places$}, and ", least.usd, most.usd)?;
        write!(f, "{} to {}", duration(least.seconds), duration(most.seconds))?;
        f.write_str(", going by other projects' runs with live agents")
    }
}

/// One limit, as it stands.
struct Allowance<'a> {
    scope: Scope,
    limit: &'a Limit,
    /// How many times the limit may be spent.
    times: f64,
    spent: Spend,
}

impl State {
    /// What has been spent in `scope`.
    pub fn spent(&self, scope: Scope) -> Spend {
        let charges = self.charges.iter().filter(|charge| self.is_in(scope, charge));
        charges.map(|charge| charge.spend).sum()
    }

    /// What the tasks of the agent with this name have cost.
    pub fn spent_by(&self, agent: &str) -> Spend {
        self.spent_by_agent.get(agent).copied().unwrap_or_default()
    }

    fn is_in(&self, scope: Scope, charge: &Charge) -> bool {
        match scope {
            Scope::Total => true,
            Scope::Role(role) => charge.role == role,
            Scope::Level(level) => charge.level == level && !self.precedes_the_levels(charge),
            Scope::Task(task) => charge.task == task,
        }
    }

    /// A plan and a project's first cases serve every level, though their tasks name the lowest.
    fn precedes_the_levels(&self, charge: &Charge) -> bool {
        charge.role == Role::Planner
            || (charge.role == Role::Adversary && self.requests.contains_key(&charge.task))
    }

    /// The widest limit that is reached once `pending` is paid.
    pub fn over_budget(&self, budget: &Budget, pending: &Charge) -> Option<Scope> {
        let is_reached = |it: &Allowance<'_>| it.limit.share(it.spent) >= it.times;
        self.allowances(budget, pending).find(is_reached).map(|it| it.scope)
    }

    /// How many more dollars the task may spend once `pending` is paid, if they are limited.
    pub fn dollars_left(&self, budget: &Budget, pending: &Charge) -> Option<f64> {
        let left = |it: Allowance<'_>| Some((it.limit.usd? * it.times - it.spent.usd).max(0.0));
        self.allowances(budget, pending).filter_map(left).min_by(f64::total_cmp)
    }

    /// The limits that `pending` counts towards, the widest first.
    fn allowances<'a>(
        &'a self,
        budget: &'a Budget,
        pending: &'a Charge,
    ) -> impl Iterator<Item = Allowance<'a>> {
        let limits = [
            (Scope::Total, Some(&budget.total)),
            (Scope::Role(pending.role), budget.roles.get(&pending.role)),
            (Scope::Level(pending.level), Some(&budget.level)),
            (Scope::Task(pending.task), Some(&budget.task)),
        ];
        let limits = limits.into_iter().filter(|(scope, _)| self.is_in(*scope, pending));
        limits.filter_map(|(scope, limit)| {
            let raises = self.granted().filter(|e| e.subject == Subject::Budget { scope }).count();
            // A stride may spend what its levels could have spent one by one.
            let levels = match scope {
                Scope::Level(level) => self.stride(level).len().max(1),
                _ => 1,
            };
            let times = ((1 + raises) * levels) as f64;
            Some(Allowance {
                scope,
                limit: limit?,
                times,
                spent: self.spent(scope) + pending.spend,
            })
        })
    }

    /// The cost of the levels ahead, in proportion to the lines of C that they add. The design is
    /// paid for only once, so it is no part of the pace.
    pub fn estimate(&self) -> Estimate {
        // A figure for only some of the levels would pass for the whole.
        if self.levels.iter().any(|level| self.state_of(level) == LevelState::Planned) {
            return Estimate { remaining: Spend::default(), measured_levels: 0, range: None };
        }
        let mut done = 0;
        let mut ahead = 0;
        let mut spent = Spend::default();
        let mut measured_levels = 0;
        for level in &self.levels {
            let added = self.lines_added(std::slice::from_ref(level));
            if self.state_of(level) < LevelState::InReview {
                ahead += added;
            } else if !self.is_inherited(level.id) {
                done += added;
                let own = self.charges.iter().filter(|it| self.is_in(Scope::Level(level.id), it));
                spent += own.filter(|it| it.role != Role::Designer).map(|it| it.spend).sum();
                measured_levels += 1;
            }
        }
        let remaining = match done {
            0 => PUBLISHED_PER_LINE.times(ahead as f64),
            _ => spent.times(ahead as f64 / done as f64),
        };
        let range = (done == 0).then(|| RANGE_PER_LINE.map(|spend| spend.times(ahead as f64)));
        Estimate { remaining, measured_levels, range }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_starts_under_a_dollar_shows_its_cents() {
        let shown = |dollars: [f64; 2]| {
            let range = Some(dollars.map(|usd| Spend { usd, ..Spend::default() }));
            Estimate { remaining: Spend::default(), measured_levels: 0, range }.to_string()
        };
        assert!(shown([0.05, 0.11]).starts_with("$0.05 to $0.11,"));
        assert!(shown([12.2, 26.9]).starts_with("$12 to $27,"));
    }
}
