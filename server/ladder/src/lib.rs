//! Turns coverage into a plan and each level's C. Nothing here does I/O.
//!
//! A [`Survey`] is read into one graph of pieces (`program`). Given what each level's cases run,
//! every piece gets the level at which it first is needed (`growth`), and a level's C is the
//! original without the pieces of higher levels (`render`). `draft` chooses the levels, and
//! `reduce` takes back the cuts that a real build or run refutes.

mod copied;
mod data;
mod draft;
mod file;
mod growth;
mod ladder;
mod link;
mod listing;
mod packed;
mod program;
mod reduce;
mod render;
mod shrink;
mod standard;
mod stub;
mod survey;
#[cfg(test)]
mod tests;

pub use draft::{plan, plan_on};
pub use file::c_lines;
pub use ladder::Ladder;
pub use listing::MAX_LISTED_CASES;
pub use packed::{PackedCoverage, PackedLines};
pub use reduce::{Reduction, Trial};
pub use render::Changes;
pub use shrink::{Shorter, shrink};
pub use stub::{HEADER_NAME as STUB_HEADER, mentions_stub, statement as stub, stopped_at};
pub use survey::{Source, Survey, Trace, Words, words};
