//! Coding agents behind one trait, [`Agent`].
//!
//! Nothing here knows about levels passing or failing: an agent gets a prompt and a folder, and
//! gives back a claim. The calls are synchronous; what is asynchronous stays inside.

mod acp;
mod agent_sandbox;
mod api;
mod connect;
mod environment;
mod external;
mod files;
mod job;
mod mailbox;
mod monitor;
mod process;
mod rehearsal;
mod replay;
mod reply;
mod secrets;
mod tape;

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
