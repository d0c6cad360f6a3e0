//! Coding agents behind one trait, [`Agent`].
//!
//! Nothing here knows about levels passing or failing: an agent gets a prompt and a folder, and
//! gives back a claim. The calls are synchronous; what is asynchronous stays inside.

mod acp;
mod agent_sandbox;
mod api;
mod budget;
mod connect;
mod environment;
mod external;
mod faults;
mod files;
mod gateway;
mod interruption;
mod job;
mod mailbox;
mod meter;
mod monitor;
mod process;
mod rehearsal;
mod replay;
mod reply;
mod reset;
mod secrets;
mod tape;
mod version_managers;

pub use budget::{check_budget, check_reported};
pub use connect::{EXTERNAL, check, connect};
pub use environment::Environment;
pub use job::{Agent, Finished, Job, Watch};
pub use mailbox::{Mailbox, Request, Response, Ticket};
pub use rehearsal::Rehearsal;
pub use replay::Replay;
pub use tape::Tape;

#[cfg(test)]
ferry_sandbox::helper_for_tests!();
#[cfg(test)]
mod tests;
