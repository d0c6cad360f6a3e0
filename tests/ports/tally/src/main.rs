//! tally: groups lines by one field and summarises another.

#![forbid(unsafe_code)]

mod glob;
mod group;
mod input;
mod kit;
mod options;
mod table;

use std::os::unix::ffi::OsStringExt;

use input::Tally;
use kit::stdio;
use options::Options;

fn main() {
    let options = Options::parse(std::env::args_os().map(OsStringExt::into_vec));
    let mut tally = Tally::new(&options);
    for name in &options.files {
        tally.read_file(name);
    }
    let status = i32::from(tally.bad_input);
    table::print(tally);
    stdio::exit(status)
}
