//! Turns coverage into a plan and each level's C.
