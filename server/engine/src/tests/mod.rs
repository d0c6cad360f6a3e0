//! Tests that go through the engine's public face, with a real compiler.

mod refine;
mod shrunk;
