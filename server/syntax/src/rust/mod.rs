//! Rust source, through rust-analyzer's parser.
