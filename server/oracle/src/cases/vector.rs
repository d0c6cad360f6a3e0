//! TRACTOR test vectors: one JSON file for each case.

use std::collections::BTreeMap;
use std::path::Path;

use ferry_model::config::decode;
use ferry_model::text::tail;
use ferry_model::{Error, Result};
use regex::bytes::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::expectation::{Expectation, Text};

pub(super) struct Vector {
    pub(super) argv: Vec<String>,
    pub(super) stdin: Option<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) expectation: Expectation,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Json {
    argv: Option<Vec<String>>,
    stdin: Option<String>,
    env: Option<BTreeMap<String, String>>,
    #[serde(default, deserialize_with = "status")]
    rc: i32,
    stdout: Option<Stream>,
    stderr: Option<Stream>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "an object with a `pattern`")]
struct Stream {
    pattern: String,
    is_regex: Option<bool>,
}

/// Some tools write `3` as `3.0` or `"3"`.
fn status<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else { return Ok(0) };
    let spelled = value.to_string();
    let number = spelled.trim_matches('"').trim_end_matches(".0").parse();
    number.map_err(|_| D::Error::custom(format!("rc is {spelled}, not a whole number")))
}

/// `None` for a vector that is marked as having undefined behaviour.
pub(super) fn read(root: &Path, file: &Path) -> Result<Option<Vector>> {
    let invalid = |line: usize, cause: &str| {
        Error::usage(format!("this is not a test vector: {cause}"))
            .at(file.to_string_lossy(), line.max(1).try_into().unwrap_or(u32::MAX))
            .hint("a vector is a JSON object with any of argv, stdin, env, rc, stdout and stderr")
    };
    let json: Json = serde_json::from_str(&decode(&super::read(root, file)?))
        .map_err(|error| invalid(error.line(), &error.to_string()))?;
    if json.others.contains_key("has_ub") {
        return Ok(None);
    }
    // Other keys may be notes, but a misspelt one would silently change the case.
    const KEYS: [&str; 6] = ["argv", "stdin", "env", "rc", "stdout", "stderr"];
    for other in json.others.keys() {
        let spelled = other.trim().to_lowercase();
        if let Some(key) = KEYS.iter().find(|key| **key == spelled.replace("args", "argv")) {
            return Err(invalid(1, &format!("`{other}` should be `{key}`")));
        }
    }
    let text = |stream: Option<Stream>| match stream.unwrap_or_default() {
        Stream { pattern, is_regex: Some(true) } => Regex::new(&pattern)
            .map(Text::Matching)
            .map_err(|error| invalid(1, &format!("bad pattern: {}", tail(&error.to_string(), 1)))),
        Stream { pattern, .. } => Ok(Text::Exactly(pattern.into_bytes())),
    };
    let expectation = Expectation {
        stdout: Some(text(json.stdout)?),
        stderr: Some(text(json.stderr)?),
        output: None,
        status: Some(json.rc),
        files: vec![file.into()],
    };
    let (argv, env) = (json.argv.unwrap_or_default(), json.env.unwrap_or_default());
    Ok(Some(Vector { argv, stdin: json.stdin, env, expectation }))
}
