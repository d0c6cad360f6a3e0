//! The journal and the private repository.
