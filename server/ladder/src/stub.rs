//! What a cut leaves behind: a statement that stops the program and names a level.

use ferry_model::LevelId;
use ferry_model::case::Outcome;

/// The header that defines the stub. A level gets it in the folder that holds all of its C.
pub const HEADER_NAME: &str = "ferry_cut.h";

/// Includes nothing and claims no common name, so that it can go first in any file.
pub(crate) const HEADER: &str = r#"#ifndef FERRY_CUT /* Stands in for code that a higher level adds. */
long ferry_write(int, const void *, unsigned long) __asm__("write");
void ferry_exit(int) __asm__("exit") __attribute__((noreturn));
#define FERRY_TEXT(line) #line
#define FERRY_STOP(text) (ferry_write(2, text, sizeof text - 1), ferry_exit(86))
#define FERRY_AT(level, line) FERRY_STOP("ferry: this path belongs to " level " (" __FILE__ ":" FERRY_TEXT(line) ")\n")
#define FERRY_CUT(level) FERRY_AT(#level, __LINE__)
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#endif
"#;

const MARKER: &str = "ferry: this path belongs to ";

/// The statement that stands in for code of `level`.
pub fn statement(level: LevelId) -> String {
    format!("FERRY_CUT({level});")
}

/// The level that a cut path named, if the program ran into one.
pub fn stopped_at(outcome: &Outcome) -> Option<LevelId> {
    stops(outcome).first().map(|stop| stop.level)
}

/// Whether a program ran into a cut while this was printed.
pub fn mentions_stub(output: &str) -> bool {
    output.contains(MARKER)
}

/// A stub that was reached.
pub(crate) struct Stop {
    level: LevelId,
    /// As `file:line`, in the compiler's spelling.
    pub(crate) place: String,
}

/// A case may redirect the program's stderr anywhere, so this looks everywhere.
pub(crate) fn stops(outcome: &Outcome) -> Vec<Stop> {
    let stop = |message: &str| {
        let (level, place) = message.lines().next()?.split_once(" (")?;
        Some(Stop { level: level.parse().ok()?, place: place.strip_suffix(')')?.to_owned() })
    };
    let written = outcome.files.values().flatten();
    let texts = [&outcome.stderr, &outcome.stdout].into_iter().chain(written);
    let stops = texts.flat_map(|text| {
        String::from_utf8_lossy(text).split(MARKER).skip(1).filter_map(stop).collect::<Vec<_>>()
    });
    stops.collect()
}
