//! Rust source, through rust-analyzer's parser.

mod audit;
mod outline;
mod source;

pub use audit::{Policy, audit, rule, unlisted_crates};
pub use outline::{Function, advice, functions};
pub use source::Files;
