//! Builds programs, runs cases and measures coverage.
