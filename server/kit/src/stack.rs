//! Room to recurse. Rust's frames are often larger than C's, so the usual 8 MiB is not enough.

use std::{panic, thread};

/// Address space only: a page costs memory once it is touched.
const BYTES: usize = 512 << 20;

/// Runs `main` on a large stack and returns its result.
#[allow(dead_code)]
pub fn run<T: Send>(main: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(BYTES).spawn_scoped(scope, main);
        let ended = thread.expect("the system has room for one thread").join();
        ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
