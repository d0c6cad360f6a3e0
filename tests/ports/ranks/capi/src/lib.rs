//! The library's C interface. Each function converts its arguments, calls the safe core, and
//! converts the result. Its caller must keep to what the C's headers ask. Model-written.

#![allow(non_camel_case_types, non_upper_case_globals)]
#![allow(clippy::missing_safety_doc)]

pub mod types;

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use ranks::{Error, Ranks, Summary};
pub use types::*;

/// What a `ranks *` points to. A visitor reaches it again while `ranks_each` has it, so the
/// functions share it, and each borrows it for no longer than it must.
type Table = RefCell<Ranks>;

unsafe extern "C" {
    safe fn calloc(count: usize, size: usize) -> *mut c_void;
    /// This is in `variadic.c`, and takes the next argument of a variadic function.
    fn ferry_next_int(arguments: *mut c_void) -> c_int;
}

/// A string that the caller lends for one call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Name(*const c_char);

impl Name {
    fn get(&self) -> &CStr {
        // SAFETY: only C makes a `Name`, and the header asks for a string.
        unsafe { CStr::from_ptr(self.0) }
    }
}

fn status<T>(result: Result<T, Error>) -> ranks_status {
    match result {
        Ok(_) => RANKS_OK,
        Err(Error::BadName) => RANKS_BAD_NAME,
        Err(Error::Full) => RANKS_FULL,
        Err(Error::NotFound) => RANKS_NOT_FOUND,
    }
}

#[unsafe(no_mangle)]
pub static ranks_version: c_int = 101;

#[unsafe(no_mangle)]
pub extern "C" fn ranks_new(capacity: usize) -> Option<Box<Table>> {
    Ranks::new(capacity).map(|table| Box::new(RefCell::new(table)))
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_free(table: Option<Box<Table>>) {
    drop(table);
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_add(table: &Table, name: Name, points: c_int) -> ranks_status {
    status(table.borrow_mut().add(name.get(), points))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ranks_add_many_ferry_va(
    table: &Table,
    name: Name,
    count: c_int,
    arguments: *mut c_void,
) -> ranks_status {
    // SAFETY: the header asks for `count` arguments of type `int`.
    let mut points = (0..count).map(|_| unsafe { ferry_next_int(arguments) });
    status(points.try_for_each(|points| table.borrow_mut().add(name.get(), points)))
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_remove(table: &Table, name: Name) -> ranks_status {
    status(table.borrow_mut().remove(name.get()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ranks_score(table: &Table, name: Name, score: *mut c_int) -> ranks_status {
    // SAFETY: the header asks for a place to write to.
    status(table.borrow().score(name.get()).map(|found| unsafe { score.write(found) }))
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_leader(table: &Table) -> *const c_char {
    table.borrow().players().first().map_or(ptr::null(), |player| player.name.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ranks_summarise(table: &Table, summary: *mut ranks_summary) {
    let Summary { players, total, lowest, highest, mean } = table.borrow().summary();
    // SAFETY: the header asks for a place to write to.
    unsafe { summary.write(ranks_summary { players, total, lowest, highest, mean }) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ranks_each(table: &Table, visit: ranks_visitor, data: *mut c_void) -> c_int {
    let player_at = |index: usize| table.borrow().players().get(index).cloned();
    for player in (0..).map_while(player_at) {
        // SAFETY: the visitor and its data belong together, and the table is not borrowed now.
        let result = unsafe { visit(data, player.name.as_ptr(), player.score) };
        if result != 0 {
            return result;
        }
    }
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_format(table: &Table) -> *mut c_char {
    let text = table.borrow().text();
    let copy = calloc(text.len() + 1, 1).cast::<u8>();
    if !copy.is_null() {
        // SAFETY: `copy` is new, and has room for the text and the zero after it.
        unsafe { copy.copy_from_nonoverlapping(text.as_ptr(), text.len()) }
    }
    copy.cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn ranks_explain(status: ranks_status) -> *const c_char {
    let text = match status {
        RANKS_OK => c"no error",
        RANKS_BAD_NAME => c"that is not a name",
        RANKS_FULL => c"the table is full",
        RANKS_NOT_FOUND => c"there is no such player",
        _ => c"unknown status",
    };
    text.as_ptr()
}
