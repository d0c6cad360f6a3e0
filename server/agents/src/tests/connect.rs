use std::os::unix::fs::symlink;

use super::*;

#[track_caller]
fn check(project: &Project, name: &str, tables: &str, message: &str, hint: &str) {
    let error = project.connect(name, tables).err().expect("an error");
    assert!(error.message.contains(message), "{error:?}");
    assert!(error.hint.as_ref().unwrap().contains(hint), "{error:?}");
}

#[test]
fn each_mistake_has_a_hint() {
    let project = Project::with_programs(&[
        ("codex-acp", "#!/bin/sh\n"),
        ("gemini", "#!/usr/bin/env -S node\n"),
    ]);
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
    let mut project = Project::with_programs(&[("codex-acp", script)]);
    project.host.vars.insert("OTHER".into(), "other".into());
    let table = "[agents.it]\npreset = 'codex'\nkey_env = 'TEST_KEY'\nmodel = 'a\"b'";
    let finished = project.connect("it", table).unwrap().work(&project.job, &mut watch(|_| true));
    assert_fault(
        &finished.unwrap().unwrap().reply,
        FaultKind::Crashed,
        "[key], .\nmodel = \"a\\\"b\"",
    );
}

#[test]
fn a_shim_is_replaced_by_the_program_that_its_manager_names() {
    for (shim, manager) in
        [(".volta/bin/it", ".volta/bin/volta"), (".asdf/shims/it", ".asdf/bin/asdf")]
    {
        let mut project = Project::new();
        let real = project.write_script("user/tools/1.0/bin/it", "#!/bin/sh\necho I ran. >&2");
        let which = format!("#!/bin/sh\n[ \"$*\" = 'which it' ] && echo '{}'", real.display());
        project.write_script(&format!("user/{manager}"), &which);
        let script = project.write_script("user/.volta/bin/volta-shim", "#!/bin/sh\nexit 126");
        let shim = project.folder.path().join("user").join(shim);
        fs::create_dir_all(shim.parent().unwrap()).unwrap();
        if manager.ends_with("volta") {
            symlink(script, &shim).unwrap();
        } else {
            fs::copy(script, &shim).unwrap();
        }
        project.export("PATH", shim.parent().unwrap().to_str().unwrap());

        let table = "[agents.it]\ncommand = ['it']";
        let finished =
            project.connect("it", table).unwrap().work(&project.job, &mut watch(|_| true));
        assert_fault(&finished.unwrap().unwrap().reply, FaultKind::Crashed, "I ran.");
        fs::remove_file(real).unwrap();
        check(&project, "it", table, "a shim that leads to no program", "which it");
    }
}
