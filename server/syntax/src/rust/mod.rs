//! Rust source, through rust-analyzer's parser.

mod audit;
mod candidate;
mod items;
mod metrics;
mod outline;
mod rules;
mod semantics;
mod source;
mod survey;
mod targets;
mod transpiled;

pub use audit::{Boundary, Policy, audit, is_unfinished, refused_calls, rule, unlisted_crates};
pub use candidate::{changed_functions, objections};
pub use items::{Item, ItemKind, items};
pub use metrics::{Counts, FunctionCounts, Metrics, metrics};
pub use outline::{Function, advice, functions, items_and_functions};
pub use rules::{Rewrite, simplify};
pub use source::{Files, edition};
pub use survey::{Sign, Survey, Surveyed, survey};
pub use targets::{CallSite, Target, targets};
pub use transpiled::{assemble, assemble_library, transpiler_crates};
