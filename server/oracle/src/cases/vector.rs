//! TRACTOR test vectors: one JSON file for each case, alone or in a folder with what it needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ferry_model::config::{Suite, decode};
use ferry_model::text::tail;
use ferry_model::{Error, Result};
use regex::bytes::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::expectation::{Expectation, Text};
use crate::files;
use crate::shell::quote;

/// The JSON file of a vector that is a folder.
const IN_FOLDER: &str = "cando_vector.json";

pub(super) struct Vector {
    pub(super) argv: Vec<String>,
    pub(super) stdin: Option<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) expectation: Expectation,
    /// Its script that prepares a folder to run in.
    pub(super) setup: Option<PathBuf>,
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

/// Whether the table's files are vectors.
pub(super) fn is_table(suite: &Suite) -> bool {
    suite.run.contains("{argv}")
}

/// The glob for the folders that stand where `pattern` looks for single files.
pub(super) fn folders_like(pattern: &str) -> String {
    format!("{}/{IN_FOLDER}", pattern.strip_suffix(".json").unwrap_or(pattern))
}

/// Whether a file among vectors is not one itself: a build's options, or a part of a folder.
pub(super) fn is_accessory(root: &Path, file: &Path) -> bool {
    let mut vectors = file.ancestors().skip(1).map(|folder| folder.join(IN_FOLDER));
    file.ends_with("configuration.json")
        || vectors.any(|vector| vector != file && root.join(vector).is_file())
}

/// The start of a command that runs `setup` as TRACTOR's runner does, and enters the folder that it
/// prepared. `$start` is then the folder that the command began in, which is `cwd`.
pub(super) fn setting_up(root: &Path, cwd: &str, setup: &Path) -> Result<String> {
    let path = |path: &Path| {
        let relative = files::relative(path, Path::new(cwd));
        format!("\"$start\"/{}", quote(relative.as_os_str().as_encoded_bytes()))
    };
    // An archive or a checkout on Windows loses the permission to run a script.
    let text = decode(&super::read(root, setup)?);
    let interpreter = match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(line) => line.split_whitespace().map(|word| quote(word) + " ").collect(),
        None if text.starts_with("\x7fELF") => String::new(),
        None => "sh ".to_owned(),
    };
    let (script, resources) = (path(setup), path(&setup.with_file_name("resources")));
    Ok(format!(
        "start=$PWD; mkdir \"$TMPDIR/run\"; cd \"$TMPDIR/run\"; echo \"$PWD\" >\"$TMPDIR/where\"; \
         CANDO_DEFAULT_RUN_DIR=$PWD WORKING_DIR_FILE=$TMPDIR/where TEST_RESOURCES={resources} \
         {interpreter}{script} </dev/null >\"$TMPDIR/log\" 2>&1 || \
         {{ echo setup failed:; cat \"$TMPDIR/log\"; exit 125; }} >&2; \
         cd \"$(cat \"$TMPDIR/where\")\" || exit 125; rm \"$TMPDIR/where\" \"$TMPDIR/log\"; "
    ))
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
    let state = ["lib_state_in", "lib_state_out"].map(|key| json.others.get(key));
    if state.into_iter().flatten().any(|value| !value.is_null()) {
        return Err(Error::usage("this vector sets a library's state, and no program takes that")
            .at(file.to_string_lossy(), 1)
            .hint("name it in `exclude`, or have `run` give `{file}` to a program that reads it"));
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
    let part = |name: &str| {
        let path = file.with_file_name(name);
        (file.ends_with(IN_FOLDER) && root.join(&path).is_file()).then_some(path)
    };
    let expectation = Expectation {
        stdout: Some(text(json.stdout)?),
        stderr: Some(text(json.stderr)?),
        output: None,
        status: Some(json.rc),
        files: [file.into()].into_iter().chain(part("file_changes.tar.gz")).collect(),
    };
    let (argv, env) = (json.argv.unwrap_or_default(), json.env.unwrap_or_default());
    Ok(Some(Vector { argv, stdin: json.stdin, env, expectation, setup: part("setup") }))
}
