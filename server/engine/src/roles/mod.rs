//! The roles: how each is prompted, what it may read, and how its work is checked.

pub(crate) mod adversary;
pub(crate) mod driver;
mod driver_check;
mod inputs;
pub(crate) mod line_seeker;
pub(crate) mod materials;
pub(crate) mod planner;
pub(crate) mod seeds;
mod simplified;
pub(crate) mod simplifier;
pub(crate) mod translator;
mod update;
