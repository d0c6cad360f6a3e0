//! The constants and the types of the C's headers.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

pub const RANKS_OK: ranks_status = 0;
pub const RANKS_BAD_NAME: ranks_status = 1;
pub const RANKS_FULL: ranks_status = 2;
pub const RANKS_NOT_FOUND: ranks_status = 3;

pub type ranks_status = c_uint;

#[repr(C)]
pub struct ranks_summary {
    pub players: usize,
    pub total: c_long,
    pub lowest: c_int,
    pub highest: c_int,
    pub mean: f64,
}

pub type ranks_visitor = unsafe extern "C" fn(*mut c_void, *const c_char, c_int) -> c_int;
