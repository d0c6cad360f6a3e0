//! What glibc does in the C locale, in safe Rust. Each file stands alone.

#![forbid(unsafe_code)]

pub mod ctype;
pub mod getopt;
pub mod printf;
pub mod rand;
pub mod stack;
pub mod stdio;
pub mod strerror;
pub mod strto;
