//! A copy of `words` in a cleared environment, and the Rust that ports it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const FERRY: &str = env!("CARGO_BIN_EXE_ferry");
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// The system's programs and the Rust toolchain, and so no agent that the machine may have.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().expect("rustc runs");
    format!("{}/bin:/usr/bin:/bin", String::from_utf8_lossy(&sysroot.stdout).trim())
});

/// The port's `main.rs` at a level.
pub(crate) fn port(level: usize) -> String {
    let only = |from: usize, text: &'static str| if level >= from { text } else { "" };
    [
        "//! Does to a line what its first word says.\n\nfn main() {\n",
        "    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();\n",
        "    let line = text.lines().next().unwrap_or_default();\n",
        only(1, "    if let Some(text) = line.strip_prefix(\"count \") {\n        return count(text);\n    }\n"),
        only(2, "    if let Some(text) = line.strip_prefix(\"flip \") {\n        return flip(text);\n    }\n"),
        "    say(line);\n}\n\nfn say(text: &str) {\n    println!(\"{text}\");\n}\n",
        only(1, "\nfn count(text: &str) {\n    println!(\"{}\", text.split_whitespace().count());\n}\n"),
        only(2, "\nfn flip(text: &str) {\n    say(&text.chars().rev().collect::<String>());\n}\n"),
    ]
    .concat()
}

/// A rule for the scripted agent: write this `main.rs` at a level, and report `status`.
pub(crate) fn writes(level: usize, main: &str, status: &str) -> Value {
    let acts = json!([{ "write": { "src/main.rs": main } }, { "report": status }]);
    json!({ "stage": "translate", "level": format!("FL{level}"), "acts": acts })
}

/// The rule, to be played once.
pub(crate) fn once(mut rule: Value) -> Value {
    rule["times"] = 1.into();
    rule
}

pub(crate) struct Project {
    scratch: TempDir,
    pub root: PathBuf,
}

/// What a command did.
pub(crate) struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// `words`, in a folder with an awkward name. Generated cases have tests of their own.
    pub(crate) fn new() -> Self {
        let project = Self::empty();
        let copy = Command::new("cp")
            .arg("-rT")
            .arg(format!("{TESTS}/e2e/words"))
            .arg(&project.root)
            .status();
        assert!(copy.expect("cp runs").success());
        project.append("ferry.toml", "[fuzz]\ncount = 0\n");
        project
    }

    pub(crate) fn empty() -> Self {
        let scratch = tempfile::tempdir().expect("there is a temporary folder");
        let root = scratch.path().join("wörds & co's");
        fs::create_dir(&root).expect("the folder is new");
        Self { scratch, root }
    }

    /// `words` with the agent `fake`, which follows `rules` and after them does everything well.
    pub(crate) fn scripted(rules: &[Value]) -> Self {
        let project = Self::new();
        let (agent, script) =
            (format!("{TESTS}/agents/fake_acp.py"), project.outside("script.json"));
        let (command, read) = (json!(["python3", agent, script]), json!([agent, script]));
        project
            .append("ferry.toml", &format!("[agents.fake]\ncommand = {command}\nread = {read}\n"));
        project.script(rules);
        project
    }

    pub(crate) fn script(&self, rules: &[Value]) {
        let good = (0..3).map(|level| writes(level, &port(level), "done"));
        let all =
            rules.iter().cloned().chain(good).chain([json!({ "acts": [{ "report": "done" }] })]);
        fs::write(self.outside("script.json"), Value::from_iter(all).to_string())
            .expect("it is writable");
    }

    /// A path beside the project.
    pub(crate) fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn command(&self, dir: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(FERRY);
        command.args(args).current_dir(dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", &*PATH).env("HOME", self.outside("home")).env("SECRET_KEY", "hunter2");
        command
    }

    pub(crate) fn run_in(&self, dir: &Path, args: &[&str]) -> Output {
        let output = self.command(dir, args).output().expect("ferry starts");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Output {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs `ferry`, which must exit with `status`.
    #[track_caller]
    pub(crate) fn exits(&self, status: i32, args: &[&str]) -> Output {
        let output = self.run_in(&self.root, args);
        assert_eq!(output.status, status, "ferry {args:?}\n{}{}", output.stdout, output.stderr);
        output
    }

    /// Runs the migration with the scripted agent.
    #[track_caller]
    pub(crate) fn migrate(&self, status: i32, review: &str) -> Output {
        self.exits(status, &["run", "--agent", "fake", "--review", review])
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        let output = self.run_in(&self.root, &[args, &["--json"]].concat());
        serde_json::from_str(&output.stdout)
            .unwrap_or_else(|_| panic!("ferry {args:?}\n{}", output.stderr))
    }

    /// Each level's state.
    pub(crate) fn states(&self) -> String {
        let levels = items(&self.json(&["status"])["levels"]);
        levels.iter().map(|level| text(&level["state"])).collect::<Vec<_>>().join(" ")
    }

    /// The journal's events of one kind.
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        items(&self.json(&["log"])["events"])
            .into_iter()
            .filter(|event| event["event"] == kind)
            .collect()
    }

    /// The rules that the gates found broken, in the order of the verdicts.
    pub(crate) fn broken_rules(&self) -> Vec<String> {
        let findings =
            self.events("judged").into_iter().flat_map(|it| items(&it["verdict"]["findings"]));
        findings.map(|finding| text(&finding["rule"])).collect()
    }

    /// The prompts that the scripted agent got in a role.
    pub(crate) fn prompts(&self, role: &str) -> Vec<String> {
        let log = self.read(&format!(".ferry/homes/{role}/fake-acp.jsonl"));
        log.lines()
            .map(|line| text(&serde_json::from_str::<Value>(line).expect("it is JSON")["prompt"]))
            .collect()
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        let bytes = fs::read(self.root.join(path)).unwrap_or_else(|why| panic!("{path}: {why}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::write(self.root.join(path), text).expect("the project is writable");
    }

    pub(crate) fn append(&self, path: &str, more: &str) {
        self.write(path, &format!("{}\n{more}", self.read(path)));
    }

    #[track_caller]
    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old}");
        self.write(path, &text.replace(old, new));
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        // A test that failed may have left a detached run.
        let _ = self.command(&self.root, &["stop"]).output();
    }
}

pub(crate) fn items(array: &Value) -> Vec<Value> {
    array.as_array().cloned().unwrap_or_default()
}

pub(crate) fn text(string: &Value) -> String {
    string.as_str().unwrap_or_default().to_owned()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
