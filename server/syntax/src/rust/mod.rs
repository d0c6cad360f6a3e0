//! Rust source, through rust-analyzer's parser.

mod audit;
mod metrics;
mod outline;
mod semantics;
mod source;

pub use audit::{Policy, audit, rule, unlisted_crates};
pub use metrics::{Counts, FunctionCounts, Metrics, metrics};
pub use outline::{Function, advice, functions};
pub use source::Files;
