//! What Ferry writes for people and other tools: the log's lines, exports, the report and the suite.

pub(crate) mod describe;
pub(crate) mod export;
pub(crate) mod history;
pub(crate) mod report;
pub(crate) mod suite;
