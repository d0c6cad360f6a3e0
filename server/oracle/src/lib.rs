//! Builds programs, runs cases and measures coverage.
//!
//! [`record`] learns what the C does with each case. A [`Runner`] then runs any other binary on
//! those cases, and [`compare`] says whether it did the same.

mod artifacts;
pub mod c;
pub mod c2rust;
pub mod cases;
mod compare;
mod debug;
mod dependencies;
mod entries;
mod files;
mod gcov;
mod guide;
mod imports;
mod instruments;
mod machine;
mod record;
mod runner;
pub mod rust;
mod scratch;
pub mod shell;
mod slot;
mod timing;
pub mod tree;
mod usage;
mod view;

pub use artifacts::Artifacts;
#[expect(deprecated, reason = "the former name stays public")]
pub use artifacts::Binary;
pub use c::Branch;
pub use c::library::{Client, Header, RecordedLibrary};
pub use compare::{Mismatch, compare};
pub use debug::{Debugged, Debugger};
pub use dependencies::{Change, Dependencies, Manifest, c_files};
pub use gcov::Hits;
pub use guide::{Guided, Tracer};
pub use imports::Imports;
pub use machine::{check_machine, trials};
pub use record::{
    Capture, Doubt, DoubtKind, Origin, Progress, RecordedCase, Recording, Remark, Sighting,
    Summary, Warning, record, watch_suites,
};
pub use runner::{Run, Runner};
pub use timing::Timing;

#[cfg(test)]
ferry_sandbox::helper_for_tests!();

#[cfg(test)]
mod tests;
