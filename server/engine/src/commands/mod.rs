//! The commands that stand beside a run.

pub(crate) mod check;
pub(crate) mod debug;
pub mod demo;
pub mod doctor;
pub(crate) mod fuzz;
pub(crate) mod gc;
pub mod init;
pub(crate) mod reach;
pub(crate) mod task;
