//! End-to-end tests: the real binary on a three-level C program, with scripted agents.

mod agents;
mod bad_input;
mod demo;
mod ladder;
mod mcp;
mod migration;
mod project;
mod recovery;
mod review;
