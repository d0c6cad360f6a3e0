//! From the protocol's types to Ferry's.

use std::ops::Range;
use std::path::PathBuf;

use ferry_engine::view::Text;
use ferry_model::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use tower_lsp::lsp_types as lsp;

use crate::capabilities::Encoding;
use crate::command::{Command, Manner};

/// Editors escape the same path differently, so nothing is ever keyed by URI.
pub(crate) fn path(uri: &lsp::Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

/// The byte at `position`. One past the end of its line or of the text means that end.
pub(crate) fn offset(text: &Text, position: lsp::Position, encoding: Encoding) -> usize {
    let (line, mut column) = (text.line(position.line as usize), 0);
    let at = line.char_indices().find(|(_, character)| {
        column += encoding.width(*character);
        column > position.character as usize
    });
    text.start_of(position.line as usize) + at.map_or(line.len(), |(at, _)| at)
}

/// The lines that `range` touches; at least one.
pub(crate) fn lines(range: lsp::Range) -> Range<usize> {
    let (start, end) = (range.start.line as usize, range.end.line as usize);
    start..(end + usize::from(range.end.character > 0)).max(start + 1)
}

pub(crate) fn edited(
    text: &Text,
    change: lsp::TextDocumentContentChangeEvent,
    encoding: Encoding,
) -> Text {
    let Some(range) = change.range else { return Text::new(change.text) };
    let (start, end) = (offset(text, range.start, encoding), offset(text, range.end, encoding));
    let mut string = text.as_str().to_owned();
    string.replace_range(start.min(end)..start.max(end), &change.text);
    Text::new(string)
}

pub(crate) fn command(params: lsp::ExecuteCommandParams) -> Result<(Command, Manner)> {
    let name = params.command;
    let fault = |what: String| Error::usage(what).hint("docs/protocol.md lists the commands");
    let known = name.strip_prefix(Command::PREFIX).filter(|_| Command::NAMES.contains(&&*name));
    let known = known.ok_or_else(|| fault(format!("there is no command `{name}`")))?;
    let mut argument = object(params.arguments.into_iter().next().unwrap_or_default());
    argument["command"] = known.into();
    let parse = || Ok((Command::deserialize(&argument)?, Manner::deserialize(&argument)?));
    parse().map_err(|cause: serde_json::Error| fault(format!("bad argument to {name}: {cause}")))
}

/// `value` as an object with no `null` in it. Lua cannot tell an empty object from an empty list.
pub(crate) fn object(value: Value) -> Value {
    let mut object = if let Value::Object(object) = value { object } else { Map::new() };
    object.retain(|_, value| !value.is_null());
    object.into()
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
            let text = Text::new(string.clone());
            for encoding in [Encoding::Utf8, Encoding::Utf16] {
                for (at, _) in string.char_indices().filter(|(at, it)| *it != '\n' || !string[..*at].ends_with('\r')) {
                    prop_assert_eq!(offset(&text, to_proto::position(&text, at, encoding), encoding), at);
                }
                prop_assert!(string.is_char_boundary(offset(&text, lsp::Position::new(line, column), encoding)));
            }
        }
    }
}
