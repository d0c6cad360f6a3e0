//! Spending limits and the estimate of what is left.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::config::{Budget, Limit};
use crate::escalation::Subject;
use crate::state::{Charge, State};
use crate::task::{Role, Spend};
use crate::text::count;
use crate::{LevelId, LevelState};

/// The published migrations took 49 to 114 dollars and 2.6 to 5.7 hours for 1,000 lines of C.
/// This is their median, and holds until the project has figures of its own.
const PUBLISHED_PER_LINE: Spend = Spend { tokens: 0, usd: 0.095, seconds: 16.8 };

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
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "about {}, going by ", self.remaining)?;
        match self.measured_levels {
            0 => f.write_str("published runs with live agents"),
            levels => f.write_str(&count(levels, "level")),
        }
    }
}

impl State {
    /// What has been spent in `scope`.
    pub fn spent(&self, scope: Scope) -> Spend {
        let charges = self.charges.iter().filter(|charge| self.is_in(scope, charge));
        charges.map(|charge| charge.spend).sum()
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
        let limits = [
            (Scope::Total, Some(&budget.total)),
            (Scope::Role(pending.role), budget.roles.get(&pending.role)),
            (Scope::Level(pending.level), Some(&budget.level)),
            (Scope::Task(pending.task), Some(&budget.task)),
        ];
        let reached = |scope: Scope, limit: &Limit| {
            let raises = self.granted().filter(|e| e.subject == Subject::Budget { scope }).count();
            self.is_in(scope, pending)
                && limit.share(self.spent(scope) + pending.spend) >= (1 + raises) as f64
        };
        limits.into_iter().find_map(|(scope, limit)| reached(scope, limit?).then_some(scope))
    }

    /// The cost of the levels ahead, in proportion to the lines of C that they add.
    pub fn estimate(&self) -> Estimate {
        let mut below = 0;
        let mut done = 0;
        let mut ahead = 0;
        let mut spent = Spend::default();
        let mut measured_levels = 0;
        for level in &self.levels {
            let lines = level.reduction.as_ref().map_or(below, |reduction| reduction.c_lines);
            let added = lines.saturating_sub(below);
            below = lines;
            if self.state_of(level) < LevelState::InReview {
                ahead += added;
            } else {
                done += added;
                spent += self.spent(Scope::Level(level.id));
                measured_levels += 1;
            }
        }
        let remaining = match done {
            0 => PUBLISHED_PER_LINE.times(ahead as f64),
            _ => spent.times(ahead as f64 / done as f64),
        };
        Estimate { remaining, measured_levels }
    }
}
