//! An assistant does a level over MCP.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{Project, assert_has, items, port, text};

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
