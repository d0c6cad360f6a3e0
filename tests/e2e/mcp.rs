//! An assistant does a level over MCP.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{Project, assert_has, items, port, text, wait_until};

#[test]
fn an_assistant_can_work_but_not_decide() {
    let project = Project::new();
    project.append("ferry.toml", "[roles]\ntranslator = 'external'\n");
    project.exits(0, &["run", "--detach", "--until", "FL0"]);
    let mut server = project
        .command(&project.root, &["mcp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut id = 0;
    let mut request = |method: &str, params: Value| {
        id += 1;
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
        )
        .unwrap();
        let answer: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        if method == "initialize" {
            writeln!(
                input,
                "{}",
                json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
            )
            .unwrap();
        }
        answer["result"].clone()
    };
    let client = json!({ "name": "test", "version": "1" });
    request(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );
    let tools: Vec<_> = items(&request("tools/list", json!({}))["tools"])
        .iter()
        .map(|tool| text(&tool["name"]))
        .collect();
    assert_eq!(tools, ["next_task", "report_task", "check", "try", "status"]);

    let mut call = |name: &str, arguments: Value| {
        text(
            &request("tools/call", json!({ "name": name, "arguments": arguments }))["content"][0]["text"],
        )
    };
    let task: Value =
        serde_json::from_str(&call("next_task", json!({ "wait_seconds": 600 }))).unwrap();
    assert_has(&call("check", json!({})), &["FAILED: 0 of 2"]);
    std::fs::write(Path::new(&text(&task["dir"])).join("src/main.rs"), port(0)).unwrap();
    assert_has(
        &call("try", json!({ "args": ["in"], "files": { "in": "ahoy\n" } })),
        &["ahoy", "Rust: the same"],
    );
    assert_has(
        &call("report_task", json!({ "id": task["id"], "status": "finished" })),
        &["error: `finished` is not done"],
    );
    assert_has(
        &call("report_task", json!({ "id": task["id"], "status": "done" })),
        &["is reported"],
    );
    while !call("status", json!({})).contains("in-review") {
        assert_has(&call("next_task", json!({ "wait_seconds": 1 })), &["no open task"]);
    }
    assert_has(&call("accept", json!({ "level": "FL0" })), &["there is no tool `accept`"]);

    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_long_check_reports_progress_and_a_cancel_ends_its_processes() {
    let project = Project::new();
    // The case's program never ends, and this name finds its thread among the machine's.
    let name = format!("stuck{}", std::process::id());
    let main = format!(
        "fn main() {{ let thread = std::thread::Builder::new().name({name:?}.into()); \
         thread.spawn(|| loop {{ std::thread::park(); }}).unwrap().join().ok(); }}"
    );
    project.write_crate("rust", &main);
    project.replace("ferry.toml", "[[tests]]", "[[tests]]\ntimeout = '10m'");
    let is_running = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let threads = processes.flat_map(|it| std::fs::read_dir(it.path().join("task")));
        threads.flatten().flatten().any(|it| {
            std::fs::read_to_string(it.path().join("comm")).is_ok_and(|comm| comm.trim() == name)
        })
    };
    let mut server = project.command(&project.root, &["mcp"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(input, "{message}").unwrap();
    };
    let lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut heard = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());

    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    send(json!({ "id": 1, "method": "initialize", "params": hello }));
    heard.next();
    send(json!({ "method": "notifications/initialized" }));
    let check = json!({ "name": "check", "_meta": { "progressToken": "mine" } });
    send(json!({ "id": 2, "method": "tools/call", "params": check }));
    let mut so_far = 0.0;
    for message in heard.by_ref() {
        let report = &message["params"];
        assert_eq!(report["progressToken"], "mine", "{message}");
        assert!(report["progress"].as_f64().unwrap() > so_far);
        so_far = report["progress"].as_f64().unwrap();
        if text(&report["message"]).starts_with("building the crate") {
            break;
        }
    }
    wait_until("the case to start", is_running);
    send(json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } }));
    wait_until("the case to end", || !is_running());

    send(json!({ "id": 3, "method": "tools/call", "params": { "name": "status" } }));
    let answer = heard.find(|message| message["id"] == 3).unwrap();
    assert_has(&text(&answer["result"]["content"][0]["text"]), &["levels"]);
    drop(input);
    assert!(server.wait().unwrap().success());
}
