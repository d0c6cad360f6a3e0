//! What glibc does in the C locale, in safe Rust. The README says which file needs which.

#![forbid(unsafe_code)]

pub mod ctype;
pub mod file;
pub mod getopt;
pub mod printf;
pub mod rand;
pub mod scanf;
pub mod stack;
pub mod stdio;
pub mod strerror;
pub mod strftime;
pub mod strto;
