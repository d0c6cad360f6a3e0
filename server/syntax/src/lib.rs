//! Reads C and Rust source: text in, data out.

pub mod c;
pub mod rust;
mod vocabulary;

pub use vocabulary::{Vocabulary, words_of};
