//! A copy of `words` in a cleared environment, and the Rust that ports it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const FERRY: &str = env!("CARGO_BIN_EXE_ferry");
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

pub(crate) const MAIN: &str = "rust/src/main.rs";

/// How long a test polls before it gives up. Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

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

/// A port of the lowest level that agrees with the C on generated cases too.
pub(crate) const SAY: &str = r#"use std::io::Write;

fn main() {
    let args: Vec<_> = std::env::args_os().collect();
    let text = if args.len() == 2 { std::fs::read(&args[1]).unwrap_or_default() } else { vec![] };
    if text.is_empty() {
        std::process::exit(2);
    }
    let line = text.iter().take(255).take_while(|byte| !b"\n\0".contains(byte));
    let line: Vec<u8> = line.chain(b"\n").copied().collect();
    std::io::stdout().write_all(&line).unwrap();
}
"#;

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

/// A rule for the scripted agent: leave a note in the folder, and never end the task.
pub(crate) fn leaves_half_done(stage: &str, note: &str) -> Value {
    let files = json!({ format!("{note}.note"): note });
    json!({ "stage": stage, "acts": [{ "write": files }, { "hang": true }] })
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

/// A command that runs beside the test. Dropping it kills it.
pub(crate) struct Running(pub Child);

impl Running {
    pub(crate) fn has_ended(&mut self) -> bool {
        self.0.try_wait().expect("it is a child").is_some()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Project {
    /// `words`, in a folder with an awkward name. Generated cases have tests of their own.
    pub(crate) fn new() -> Self {
        let project = Self::copy_of("words");
        project.append("ferry.toml", "[fuzz]\ncount = 0\n");
        project
    }

    /// A project from a folder beside these tests.
    pub(crate) fn copy_of(name: &str) -> Self {
        let project = Self::empty();
        let copy = Command::new("cp")
            .arg("-rT")
            .arg(format!("{TESTS}/e2e/{name}"))
            .arg(&project.root)
            .status();
        assert!(copy.expect("cp runs").success());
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
        project.declare_agent("fake", &project.outside("script.json"));
        project.script(rules);
        project
    }

    /// `words` with a proposal waiting at every level.
    pub(crate) fn queued() -> Self {
        let project = Self::scripted(&[]);
        project.migrate(3, "later");
        assert_eq!(project.states(), "in-review in-review in-review");
        assert!(!project.root.join("rust").exists());
        project
    }

    /// Adds another scripted agent, which follows only `rules`.
    pub(crate) fn add_agent(&self, name: &str, rules: &[Value]) {
        let script = self.outside(&format!("{name}.json"));
        fs::write(&script, json!(rules).to_string()).expect("it is writable");
        self.declare_agent(name, &script);
    }

    fn declare_agent(&self, name: &str, script: &Path) {
        let agent = format!("{TESTS}/agents/fake_acp.py");
        let command = json!(["python3", agent, script]);
        let read = json!([agent, script]);
        self.append(
            "ferry.toml",
            &format!("[agents.{name}]\ncommand = {command}\nread = {read}\n"),
        );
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

    /// Starts `ferry`, and does not wait for it.
    pub(crate) fn start(&self, args: &[&str]) -> Running {
        let mut command = self.command(&self.root, args);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Running(command.spawn().expect("ferry starts"))
    }

    /// Runs `ferry` until an agent has written `marker`, and then kills it.
    #[track_caller]
    pub(crate) fn kill_once_written(&self, args: &[&str], marker: &str) {
        let mut run = self.start(args);
        wait_until(marker, || self.in_workdirs().contains(marker) || run.has_ended());
        assert!(!run.has_ended(), "the run ended early:\n{}", self.exits(0, &["log"]).stdout);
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

    #[track_caller]
    pub(crate) fn is_done(&self) -> bool {
        self.json(&["status"])["done"].as_bool().expect("the status says whether it is done")
    }

    /// The one escalation that waits, which must be of this kind.
    #[track_caller]
    pub(crate) fn escalation(&self, kind: &str) -> Value {
        let open = items(&self.json(&["status"])["escalations"]);
        let kinds: Vec<_> = open.iter().map(|it| text(&it["subject"]["kind"])).collect();
        assert_eq!(kinds, [kind], "{open:#?}");
        open[0].clone()
    }

    /// Every task that was ever opened, oldest first.
    pub(crate) fn tasks(&self) -> Vec<Value> {
        self.events("task-opened").iter().map(|event| event["task"].clone()).collect()
    }

    /// The id of the hunk in a level's proposal that adds `part`.
    pub(crate) fn hunk_with(&self, level: &str, part: &str) -> String {
        let hunks = items(&self.json(&["diff", "rust", level])["hunks"]);
        let hunk = hunks.iter().find(|hunk| text(&hunk["added"]).contains(part));
        text(&hunk.expect("a hunk has it")["id"])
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

    /// Every `main.rs` and `*.note` in `dir`, as one text. Tests put their markers only in such
    /// files, so that a prompt or a log which quotes a marker does not pass for the work itself.
    pub(crate) fn in_folder(&self, dir: &str) -> String {
        let mut grep = Command::new("grep");
        grep.args(["-rhs", "--include=main.rs", "--include=*.note", "--exclude-dir=target", ""]);
        let output = grep.arg(self.root.join(dir)).output().expect("grep runs");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// The same for the agents' folders.
    pub(crate) fn in_workdirs(&self) -> String {
        self.in_folder(".ferry/work")
    }

    /// The same for every commit on a branch of `.ferry/repo`.
    pub(crate) fn in_history(&self) -> String {
        let log = ["--git-dir=.ferry/repo", "log", "--all", "--full-history", "-m", "--patch"];
        self.git(&[&log[..], &["--format=", "--", "*main.rs", "*.note"]].concat())
    }

    /// Runs git in the project, with none of the machine's settings.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]).args(args);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        let output = git.current_dir(&self.root).output().expect("git runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    pub(crate) fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", message]);
    }

    /// A clone of the project. It shares the scripted agent, which follows `rules` from now on.
    pub(crate) fn clone_of(&self, rules: &[Value]) -> Self {
        let clone = Self::empty();
        clone.git(&["clone", "--quiet", &self.root.to_string_lossy(), "."]);
        fs::hard_link(self.outside("script.json"), clone.outside("script.json"))
            .expect("both are in the temporary folder");
        clone.script(rules);
        clone
    }

    /// Renames the project's folder.
    pub(crate) fn move_to(&mut self, name: &str) {
        let new_root = self.outside(name);
        fs::rename(&self.root, &new_root).expect("the name is free");
        self.root = new_root;
    }

    /// Writes a crate with this `main.rs`, as a person would.
    pub(crate) fn write_crate(&self, dir: &str, main: &str) {
        fs::create_dir_all(self.root.join(dir).join("src")).expect("the project is writable");
        let manifest = "[package]\nname = \"words\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
        self.write(&format!("{dir}/Cargo.toml"), manifest);
        self.write(&format!("{dir}/src/main.rs"), main);
    }

    /// Removes a file or a folder, if it is there.
    pub(crate) fn remove(&self, path: &str) {
        let removal = Command::new("rm").arg("-rf").arg(self.root.join(path)).status();
        assert!(removal.expect("rm runs").success());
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

/// Polls until `condition` holds.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "waited in vain for: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// A plan for `words` with its levels in this order.
pub(crate) fn plan(order: [usize; 3]) -> String {
    let mut plan = "version = 1\n".to_owned();
    for level in order {
        let name = ["say", "count", "flip"][level];
        plan += &format!("\n[[level]]\nid = \"FL{level}\"\nname = \"{name}\"\n");
        plan += &format!("cases = [\"tests/{name}/*\"]\n");
    }
    plan
}

/// What the omissions of one kind say, in the JSON of `status` or `check`.
pub(crate) fn omissions(result: &Value, kind: &str) -> String {
    let mut lines = Vec::new();
    for omission in items(&result["omissions"]).iter().filter(|it| it["kind"] == kind) {
        lines.push(text(&omission["summary"]));
        lines.extend(items(&omission["details"]).iter().map(text));
    }
    lines.join("\n")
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
