//! The files of Ferry's kit that this port uses.

pub mod ctype;
pub mod getopt;
pub mod printf;
pub mod stdio;
pub mod strerror;
pub mod strto;
