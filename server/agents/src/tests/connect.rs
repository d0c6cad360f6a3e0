use std::os::unix::fs::PermissionsExt;

use super::*;

#[track_caller]
fn check(project: &Project, name: &str, tables: &str, message: &str, hint: &str) {
    let error = project.connect(name, tables).err().expect("an error");
    assert!(error.message.contains(message), "{error:?}");
    assert!(error.hint.as_ref().unwrap().contains(hint), "{error:?}");
}

/// A project whose user has only these scripts on `PATH`.
fn with_programs(scripts: &[(&str, &str)]) -> Project {
    let mut project = Project::new();
    for (name, text) in scripts {
        let path = project.write(&format!("user/bin/{name}"), text);
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let bin = project.folder.path().join("user/bin");
    project.host.vars.insert("PATH".into(), bin.to_str().unwrap().into());
    project
}

#[test]
fn each_mistake_has_a_hint() {
    let project =
        with_programs(&[("codex-acp", "#!/bin/sh\n"), ("gemini", "#!/usr/bin/env -S node\n")]);
    let check = |name, tables, message, hint| check(&project, name, tables, message, hint);
    check("cluade", "", "no agent called `cluade`", "did you mean `claude`?");
    check("claude", "", "cannot find the program `claude-agent-acp`", "npm install -g");
    check("gemini", "", "cannot find the program `node`", "`gemini` needs it");
    check("codex", "", "CODEX_API_KEY is not set", ".codex/auth.json");
    check("codex", "[agents.codex]\nkey_env = 'MINE'", "MINE is not set", "export");
    check("codex", "[agents.codex]\nlogin = ['a.json']", "~/a.json does not exist", "log in");
    check("a", "[agents.a]\napi = 'gemini'", "`model` is missing", "name the model");
    check("a", "[agents.a]\napi = 'gemini'\nmodel = 'm'", "GEMINI_API_KEY is not set", "`key_env`");
    let local = "[agents.a]\napi = 'openai-compatible'\nmodel = 'm'\nurl = 'localhost:1'";
    check("a", local, "not a web address", "http://");
    check("a", "[agents.a]", "does not say what it is", "exactly one");
    check("a", "[agents.a]\ncommand = ['a']\nreplay = 'a'", "does not say", "exactly one");
    check("a", "[agents.a]\ncommand = ['a']\nmodel = 'a'", "need a `preset`", "`env`");
    check("a", "[agents.a]\nreplay = 'a.tape'", "cannot read the tape", "`replay`");
    check("a", "[agents.a]\ncommand = ['a']\nread = ['~/b']", "`~/b` does not exist", "`read`");
    check("a", "[agents.a]\nprice = { input = nan, output = 1 }", "price", "per million");
}

#[test]
fn a_preset_gets_its_own_key_and_no_other() {
    let script =
        "#!/bin/sh\necho \"$CODEX_API_KEY, $OTHER.\" >&2; head -1 ~/.codex/config.toml >&2";
    let mut project = with_programs(&[("codex-acp", script)]);
    project.host.vars.insert("OTHER".into(), "other".into());
    let table = "[agents.it]\npreset = 'codex'\nkey_env = 'TEST_KEY'\nmodel = 'a\"b'";
    let finished = project.connect("it", table).unwrap().work(&project.job, &mut watch(|_| true));
    assert_fault(
        &finished.unwrap().unwrap().reply,
        FaultKind::Crashed,
        "[key], .\nmodel = \"a\\\"b\"",
    );
}
