//! C source, through tree-sitter.
