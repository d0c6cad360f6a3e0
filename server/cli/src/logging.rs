//! The log of what Ferry does and why, which `-v` and `FERRY_LOG` turn on.

use std::io::{self, Write};

use ferry_model::{Error, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{EnvFilter, fmt};

use crate::console::Console;

/// The variable that holds a filter in the syntax of `tracing`.
pub(crate) const VARIABLE: &str = "FERRY_LOG";

/// How the target of each of Ferry's own messages starts.
const OWN: &str = "ferry";

/// The filter that `-v`, given `verbosity` times, and the variable's value ask for together.
pub(crate) fn filter(verbosity: u8, variable: &str) -> String {
    let verbose = match verbosity {
        0 => "",
        1 => "debug",
        _ => "trace",
    };
    let mut directives: Vec<_> = variable.split(',').map(str::trim).chain([verbose]).collect();
    directives.retain(|directive| !directive.is_empty());
    directives.join(",")
}

/// Sends the messages that pass `filter` to stderr from now on.
pub(crate) fn start(filter: &str, console: &Console) -> Result<()> {
    if filter.is_empty() {
        return Ok(());
    }
    let console = console.clone();
    let subscriber = tracing_subscriber::registry()
        .with(parse(filter)?)
        // Libraries log whole requests, which can hold keys.
        .with(filter_fn(|metadata| metadata.target().starts_with(OWN)))
        .with(fmt::layer().with_writer(move || Stderr(console.clone())));
    tracing::subscriber::set_global_default(subscriber)
        .map_err(|cause| Error::cannot("start the log", &cause))
}

fn parse(filter: &str) -> Result<EnvFilter> {
    let invalid = |cause: String| {
        Error::usage(format!("{VARIABLE} is not a valid filter: {cause}")).hint(
            "give a level, such as `debug` or `trace`, or levels for parts of Ferry, such as \
             `ferry_oracle=trace,ferry_engine=debug`",
        )
    };
    // The syntax takes any bare word for a target, so a misspelt level would silently log nothing.
    let is_unknown = |word: &&str| {
        !word.contains(['=', '[', ']'])
            && !word.starts_with(OWN)
            && word.parse::<LevelFilter>().is_err()
    };
    if let Some(word) = filter.split(',').find(is_unknown) {
        return Err(invalid(format!("`{word}` is neither a level nor a part of Ferry")));
    }
    EnvFilter::builder().parse(filter).map_err(|cause| invalid(cause.to_string()))
}

/// Writes through the console, which makes the text printable and keeps its progress bar whole.
struct Stderr(Console);

impl Write for Stderr {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        self.0.say(String::from_utf8_lossy(message).trim_end());
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
