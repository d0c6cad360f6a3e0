//! What a port needs in order to replace the C: all that the C takes from the system, and its licence.

pub(crate) mod licence;
pub(crate) mod needs;
mod table;
