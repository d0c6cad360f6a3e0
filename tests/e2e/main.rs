//! End-to-end tests: the real binary on a three-level C program, with scripted agents.

mod agents;
mod bad_input;
mod debug;
mod demo;
mod detached;
mod done;
mod everyday;
mod generated;
mod kept_work;
mod ladder;
mod layers;
mod machine;
mod mcp;
mod migration;
mod project;
mod reach;
mod recovery;
mod reference;
mod report;
mod result;
mod review;
mod roles;
mod search;
mod speed;
mod stored;
mod undefined;
