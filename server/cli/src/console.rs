//! The terminal. Results go to stdout; progress, warnings and errors go to stderr. Whatever a
//! program or an agent said is made printable first, so that it cannot drive the terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::time::Duration;

use ferry_engine::Observer;
use ferry_engine::log::{describe, is_bookkeeping};
use ferry_engine::observe::Progress;
use ferry_model::Error;
use ferry_model::budget::Estimate;
use ferry_model::event::Entry;
use ferry_model::task::Spend;
use ferry_model::text::printable;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

const SPINNER: &str = "{spinner:.cyan} {prefix}  {wide_msg:.dim}";
const BAR: &str = "{spinner:.cyan} {prefix}  {bar:28.cyan/dim} {pos}/{len}";

/// Where a command's words go.
#[derive(Clone)]
pub(crate) struct Console {
    pub json: bool,
    bar: ProgressBar,
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, bar: ProgressBar::no_length() }
    }

    /// Prints a command's result: `value` with `--json`, and otherwise `text`.
    pub(crate) fn report(&self, value: &impl Serialize, text: impl Display) {
        let text = match self.json {
            true => serde_json::to_string_pretty(value).unwrap_or_default(),
            false => printable(&text.to_string()),
        };
        self.raw(format!("{}\n", text.trim_end_matches('\n')).trim_start_matches('\n'));
    }

    /// Prints a text that another program may read, such as a diff: as it is, unless to a terminal.
    pub(crate) fn raw(&self, text: &str) {
        self.clear();
        let text = if stdout().is_terminal() { &printable(text) } else { text };
        // A reader that has left, such as `head`, is no error.
        let _ = stdout().write_all(text.as_bytes());
    }

    /// Tells the person something on the way.
    pub(crate) fn say(&self, text: impl Display) {
        self.bar.suspend(|| drop(writeln!(stderr(), "{}", printable(&text.to_string()))));
    }

    pub(crate) fn error(&self, error: &Error) {
        self.clear();
        self.complain("error", error);
        if self.json {
            self.report(&json!({ "error": error.to_string(), "hint": error.hint }), "");
        }
    }

    /// Takes the progress bar off the screen.
    pub(crate) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn complain(&self, kind: &str, error: &Error) {
        self.say(format_args!("{kind}: {error}"));
        if let Some(hint) = &error.hint {
            self.say(format_args!("hint: {hint}"));
        }
    }
}

impl Observer for Console {
    fn event(&self, entry: &Entry) {
        if !is_bookkeeping(&entry.event) {
            self.say(describe(&entry.event));
        }
    }

    fn progress(&self, Progress { step, done, total }: &Progress) {
        if self.bar.is_hidden() {
            return;
        }
        if self.bar.prefix() != *step || self.bar.is_finished() {
            let template = if *total == 0 { SPINNER } else { BAR };
            self.bar.reset();
            self.bar
                .set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            self.bar.set_prefix(printable(step));
            self.bar.set_message("");
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
        self.bar.set_length(*total as u64);
        self.bar.set_position(*done as u64);
    }

    fn activity(&self, line: &str) {
        self.bar.set_message(printable(line));
    }

    fn warning(&self, warning: &Error) {
        self.complain("warning", warning);
    }

    fn estimate(&self, estimate: &Estimate) {
        if estimate.remaining != Spend::default() {
            self.say(format_args!("ahead: {estimate}"));
        }
    }

    fn waiting(&self) {
        self.say(
            "waiting for you: decide in your editor, or see `ferry status` in another terminal",
        );
    }
}
