//! From the protocol's types to Ferry's.

use std::ops::Range;
use std::path::PathBuf;

use ferry_engine::view::Text;
use ferry_model::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use tower_lsp::lsp_types as lsp;

use crate::capabilities::Encoding;
use crate::command::{Command, CommandOptions};

/// Editors escape the same path differently, so nothing is ever keyed by URI.
pub(crate) fn path(uri: &lsp::Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    uri.to_file_path().ok()
}

/// The byte at `position`. A position beyond the end of its line, or of the text, means that end.
pub(crate) fn offset(text: &Text, position: lsp::Position, encoding: Encoding) -> usize {
    let line = text.line(position.line as usize);
    let mut column = 0;
    let at = line.char_indices().find(|(_, character)| {
        column += encoding.width(*character);
        column > position.character as usize
    });
    text.start_of(position.line as usize) + at.map_or(line.len(), |(at, _)| at)
}

/// The lines that `range` touches, of which there is at least one.
pub(crate) fn lines(range: lsp::Range) -> Range<usize> {
    let start = range.start.line as usize;
    let mut end = range.end.line as usize;
    if range.end.character > 0 {
        end += 1;
    }
    start..end.max(start + 1)
}

pub(crate) fn edited(
    text: &Text,
    change: lsp::TextDocumentContentChangeEvent,
    encoding: Encoding,
) -> Text {
    let Some(range) = change.range else { return Text::new(change.text) };
    let start = offset(text, range.start, encoding);
    let end = offset(text, range.end, encoding);
    let mut string = text.as_str().to_owned();
    string.replace_range(start.min(end)..start.max(end), &change.text);
    Text::new(string)
}

pub(crate) fn command(params: lsp::ExecuteCommandParams) -> Result<(Command, CommandOptions)> {
    let name = params.command;
    let usage = |what: String| Error::usage(what).hint("docs/protocol.md lists the commands");
    let variant = match name.strip_prefix(Command::PREFIX) {
        Some(variant) if Command::NAMES.contains(&name.as_str()) => variant,
        _ => return Err(usage(format!("there is no command `{name}`"))),
    };
    let mut argument = object(params.arguments.into_iter().next().unwrap_or_default());
    argument.insert("command".to_owned(), variant.into());
    let argument = Value::Object(argument);
    let bad_argument = |cause| usage(format!("bad argument to {name}: {cause}"));
    let command = Command::deserialize(&argument).map_err(bad_argument)?;
    let options = CommandOptions::deserialize(&argument).map_err(bad_argument)?;
    Ok((command, options))
}

/// The keys of `value` that are not `null`. Anything but an object counts as an empty one, since
/// Lua cannot tell an empty object from an empty list.
pub(crate) fn object(value: Value) -> Map<String, Value> {
    let Value::Object(mut object) = value else { return Map::new() };
    object.retain(|_, value| !value.is_null());
    object
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::to_proto;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn positions_round_trip_and_wild_ones_stay_inside(
            string in "(a|é|🦀|\n|\r\n|\r){0,12}", line in 0..9u32, column in 0..9u32,
        ) {
            check_positions(&string, lsp::Position::new(line, column), Encoding::Utf8);
            check_positions(&string, lsp::Position::new(line, column), Encoding::Utf16);
        }
    }

    fn check_positions(string: &str, wild: lsp::Position, encoding: Encoding) {
        let text = Text::new(string.to_owned());
        for (at, character) in string.char_indices() {
            let is_inside_line_break = character == '\n' && string[..at].ends_with('\r');
            if !is_inside_line_break {
                let position = to_proto::position(&text, at, encoding);
                assert_eq!(offset(&text, position, encoding), at);
            }
        }
        assert!(string.is_char_boundary(offset(&text, wild, encoding)));
    }
}
