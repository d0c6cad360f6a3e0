//! Runs a process confined, with limits.
