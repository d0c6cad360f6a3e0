//! The language server, tested as an editor meets it: the real program, over its standard streams.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod cases;
mod client;
mod conversation;
mod decisions;
mod documents;
mod evidence;
mod library;
mod payloads;
mod project;
mod review;
mod status;
mod traps;
mod workspaces;
