use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::*;

/// The built-in agent, and the requests that it sends to a server that gives these responses.
fn scripted(
    project: &Project,
    settings: &str,
    responses: Vec<String>,
) -> (Box<dyn Agent>, Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for response in responses {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|it| !it.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let _ = sender.send(
                serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap(),
            );
            if response.is_empty() {
                let _ = stream.read_to_end(&mut Vec::new());
            }
            let _ = stream.get_mut().write_all(response.as_bytes());
        }
    });
    let model =
        if settings.contains("model =") { "" } else { "api = 'openai-compatible'\nmodel = 'm'" };
    let table = format!("[agents.it]\n{model}\nurl = '{url}'\nkey_env = 'TEST_KEY'\n{settings}");
    (project.connect("it", &table).unwrap(), requests)
}

fn http(head: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {head}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn completion(message: Value, reason: &str) -> String {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}});
    http(
        "200 OK",
        &json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage})
            .to_string(),
    )
}

fn call(name: &str, arguments: Value) -> String {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    completion(
        json!({"tool_calls": [{"id": "1", "type": "function", "function": function}]}),
        "tool_calls",
    )
}

fn shell(command: &str) -> String {
    call("shell", json!({ "command": command }))
}

fn done() -> String {
    call("report", json!({"status": "done", "message": "Ported."}))
}

fn contents(request: &Value, role: &str) -> Vec<String> {
    let messages = request["messages"].as_array().unwrap().iter().filter(|it| it["role"] == role);
    messages.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_tools_work_and_take_names_as_text() {
    let project = Project::new();
    let path = "src/-a $(b) 'é'.rs";
    let steps = [
        (call("write", json!({"path": path, "content": "one\ntwo\n"})), "ok".to_owned()),
        (call("edit", json!({"path": path, "old": "two", "new": "2"})), "ok".to_owned()),
        (call("read", json!({"path": path, "line": 2})), "2\t2\n[end of file]".to_owned()),
        (call("list", json!({"path": "."})), format!("./{path}\n")),
        (call("search", json!({"pattern": "o|x", "path": "src"})), format!("{path}:1:one\n")),
        (shell("echo a; echo b >&2; exit 3"), "error: exit status 3\na\nb\n".to_owned()),
        (call("write", json!({"path": "~/b", "content": "kept"})), "ok".to_owned()),
        (shell("cat ~/{b,b}"), "keptkept".to_owned()),
        (shell("yes"), "error: more than 8 MiB of output".to_owned()),
        (call("read", json!({})), "error: missing field `path`".to_owned()),
    ];
    let (mut responses, expected): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
    responses.push(done());
    let (mut agent, requests) =
        scripted(&project, "price = { input = 1e6, output = 2e6, cached = 0 }", responses);
    let finished = agent.work(&project.job, &mut watch(|_| true)).unwrap().unwrap();
    assert_eq!(finished.reply, report(Status::Done, "Ported."));
    assert_eq!((finished.spend.tokens, finished.spend.usd), (11 * 110, 11.0 * 60.0));
    assert_eq!(contents(&requests.try_iter().last().unwrap(), "tool"), expected);
}

#[test]
fn the_tools_have_no_key_no_network_and_only_the_desk() {
    let project = Project::new();
    let secret = project.write("project/.ferry/journal.db", "secret");
    std::os::unix::fs::symlink(&secret, project.job.dir.join("link")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let responses = vec![
        shell("env | grep -i 'key\\|sk-test'"),
        shell(&format!(
            "bash -c ': > /dev/tcp/127.0.0.1/{}'",
            listener.local_addr().unwrap().port()
        )),
        call("read", json!({"path": "link"})),
        call("write", json!({"path": "../c/main.c", "content": ""})),
        done(),
    ];
    let (mut agent, requests) = scripted(&project, "", responses);
    agent.work(&project.job, &mut watch(|_| true)).unwrap();
    let results = contents(&requests.try_iter().last().unwrap(), "tool");
    assert_eq!(
        results.iter().filter(|it| it.starts_with("error: exit status")).count(),
        4,
        "{results:?}"
    );
}

#[test]
fn faults_are_classified() {
    let project = Project::new();
    let work = |responses| {
        let (mut agent, _requests) = scripted(&project, "silence = '2s'", responses);
        agent.work(&project.job, &mut watch(|_| true)).unwrap().unwrap().reply
    };
    assert_fault(&work(vec![http("401 Unauthorized", KEY)]), FaultKind::Unauthorized, "[key]");
    assert_fault(&work(vec![http("200 OK", "{\"choi")]), FaultKind::Malformed, "");
    assert_fault(
        &work(vec![completion(json!({"content": "STATUS: done"}), "length"); 3]),
        FaultKind::Malformed,
        "cut off",
    );
    let error = |head, code| http(head, &json!({"error": {"code": code}}).to_string());
    for (response, kind, words) in [
        (error("404 Not Found", json!("model_not_found")), FaultKind::Unauthorized, "`model`"),
        (error("429 Too Many", json!("insufficient_quota")), FaultKind::Unauthorized, "credit"),
        (error("200 OK", json!(502)), FaultKind::Unavailable, "502"),
    ] {
        assert_fault(&work(vec![response]), kind, words);
    }
    assert_fault(&work(vec![]), FaultKind::Unavailable, "error sending request");
    assert_fault(&work(vec![String::new()]), FaultKind::Hung, "silent for 2s");
    for (header, seconds) in [("17", 17), ("Wed, 21 Oct 2015 07:28:00 GMT", 0)] {
        let reply =
            work(vec![http(&format!("429 Too Many Requests\r\nRetry-After: {header}"), "")]);
        assert!(matches!(&reply, Reply::Fault(it) if it.retry_after == Some(seconds)), "{reply:?}");
    }
}

#[test]
fn a_long_conversation_is_summed_up_by_the_model() {
    let project = Project::new();
    let mut responses: Vec<_> =
        (0..6).map(|step| shell(&format!("printf %01000d {step}"))).collect();
    responses.extend([completion(json!({"content": "I counted."}), "stop"), done()]);
    let (mut agent, requests) = scripted(&project, "context = 2000", responses);
    let finished = agent.work(&project.job, &mut watch(|_| true)).unwrap().unwrap();
    assert_eq!((finished.reply, finished.spend.tokens), (report(Status::Done, "Ported."), 8 * 110));

    let requests: Vec<_> = requests.try_iter().collect();
    let messages = |index: usize| requests[index]["messages"].as_array().unwrap();
    assert!((1..=6).all(|it| messages(it).starts_with(messages(it - 1))), "it only grows");
    assert!(contents(&requests[6], "user")[1].contains("your summary"));
    let [anew] = contents(&requests[7], "user").try_into().unwrap();
    assert!(anew.starts_with("Translate.") && anew.contains("I counted."), "{anew}");
    assert!(anew.contains("printf %01000d 5") && messages(7).len() == 2, "{anew}");
}

#[test]
fn a_conversation_that_the_server_refuses_starts_over_from_a_list_of_its_steps() {
    for words in ["maximum context length exceeded", "Invalid `signature` in `thinking` block"] {
        let project = Project::new();
        let refusal = http("400 Bad Request", words);
        let responses =
            vec![shell("echo one"), shell("echo two"), refusal.clone(), refusal, done()];
        let (mut agent, requests) = scripted(&project, "", responses);
        let finished = agent.work(&project.job, &mut watch(|_| true)).unwrap().unwrap();
        assert_eq!(finished.reply, report(Status::Done, "Ported."));
        let [anew] = contents(&requests.try_iter().last().unwrap(), "user").try_into().unwrap();
        assert!(anew.contains("Result: one") && anew.contains("Result: two"), "{anew}");
    }
}

#[test]
fn the_model_is_told_of_a_reply_that_cannot_be_used() {
    let write = |arguments: &str, reason| {
        let function = json!({"name": "write", "arguments": arguments});
        let call = json!({"id": "1", "type": "function", "function": function});
        completion(json!({ "tool_calls": [call] }), reason)
    };
    for (response, words) in [
        (write(r#"{"path": "a", "content": "x"y"}"#, "tool_calls"), "not valid JSON"),
        (write(r#"{"path": "a", "cont"#, "length"), "cut off"),
        (write(r#"{"path": "a", "content": "half"}"#, "length"), "cut off"),
        (completion(json!({"content": "Next I will write it."}), "stop"), "called no tool"),
    ] {
        let project = Project::new();
        let (mut agent, requests) = scripted(&project, "", vec![response, done()]);
        let finished = agent.work(&project.job, &mut watch(|_| true)).unwrap().unwrap();
        assert_eq!((finished.reply, finished.spend.tokens), (report(Status::Done, "Ported."), 220));
        assert!(contents(&requests.try_iter().last().unwrap(), "user")[1].contains(words));
        assert!(!project.job.dir.join("a").exists());
    }
}

#[test]
fn a_request_names_the_model_as_it_is_and_lets_the_server_cache() {
    let project = Project::new();
    let request = |api, model, more| {
        let settings = format!("api = '{api}'\nmodel = '{model}'\n{more}");
        let (mut agent, requests) = scripted(&project, &settings, vec![http("401 No", "")]);
        agent.work(&project.job, &mut watch(|_| true)).unwrap();
        requests.recv().unwrap()
    };
    for api in ["anthropic", "openai", "openai-compatible"] {
        let sent = request(api, "qwen3-max", "");
        assert_eq!(sent["model"], "qwen3-max");
        assert!(["reasoning", "reasoning_effort", "thinking"].iter().all(|it| sent[it].is_null()));
    }
    assert!(request("openai-compatible", "mistral-medium", "")["prompt_cache_key"].is_null());
    for api in ["openai", "openai-compatible"] {
        let sent = request(api, "gpt-5.6", "");
        assert!(sent["prompt_cache_key"].is_string() && sent["prompt_cache_options"].is_null());
    }
    let sent = request("openai", "gpt-5.6", "effort = 'high'");
    assert_eq!(sent["reasoning"], json!({"effort": "high"}));
    assert_eq!(sent["include"], json!(["reasoning.encrypted_content"]));
}

#[test]
fn a_stop_kills_the_command_and_keeps_the_conversation() {
    let mut project = Project::new();
    let responses = vec![shell("flock held sh -c 'touch ready; sleep 600'"), done(), done()];
    let (mut agent, requests) = scripted(&project, "", responses);
    let ready = project.job.dir.join("ready");
    assert_eq!(agent.work(&project.job, &mut watch(|_| !ready.exists())), Ok(None));
    assert!(fs::File::open(project.job.dir.join("held")).unwrap().try_lock().is_ok());

    agent.work(&project.job, &mut watch(|_| true)).unwrap();
    assert_eq!(contents(&requests.try_iter().last().unwrap(), "tool"), ["error: killed\n"]);
    project.job.task = Task { id: 2, fresh: true, ..project.job.task };
    agent.work(&project.job, &mut watch(|_| true)).unwrap();
    assert!(contents(&requests.try_iter().last().unwrap(), "tool").is_empty());
}
