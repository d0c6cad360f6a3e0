use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::Finished;

const FAKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/agents/fake_acp.py");

fn fake(project: &Project, settings: &str, rules: &Value) -> Box<dyn Agent> {
    project.write("project/script.json", &rules.to_string());
    let table = format!("[agents.it]\ncommand = ['python3', '{FAKE}', 'script.json']\n{settings}");
    project.connect("it", &table).unwrap()
}

fn play(project: &Project, settings: &str, acts: Value) -> (Finished, String) {
    let mut log = watch(|_| true);
    let finished = fake(project, settings, &json!([{ "acts": acts }])).work(&project.job, &mut log);
    (finished.unwrap().unwrap(), log.lines.join("\n"))
}

#[test]
fn an_agent_edits_and_reports_in_words() {
    let project = Project::new();
    let acts = json!([
        {"raw": "a banner\n{\"cut\": \n"},
        {"say": "Looking.\u{1b}[2J"},
        {"write": {"src/main.rs": "fn main() {}"}},
        {"usage": {"input": 2_000_000, "output": 100_000}},
        {"say": "Half of it.\nSTATUS: mo"},
        {"say": "re-work"},
    ]);
    let (finished, log) = play(&project, "price = { input = 3, output = 15 }", acts);
    assert_eq!(finished.reply, report(Status::MoreWork, "Half of it."));
    assert_eq!((finished.spend.tokens, finished.spend.usd), (2_100_000, 7.5));
    assert_eq!(log, "Looking.\\u{1b}[2J\n> write src/main.rs\nHalf of it.\nSTATUS: more-work");
    assert!(project.job.dir.join("src/main.rs").is_file());
}

#[test]
fn faults_are_classified() {
    for (act, kind, words) in [
        (json!({"crash": 3}), FaultKind::Crashed, "crashing as scripted"),
        (json!({"error": 401}), FaultKind::Unauthorized, "HTTP 401"),
        (json!({"error": 429}), FaultKind::Unavailable, "HTTP 429"),
        (json!({"say": "last status: 429 Too Many Requests"}), FaultKind::Unavailable, "429"),
        (
            json!({"error": -32603, "data": {"errorKind": "model_not_found"}}),
            FaultKind::Unauthorized,
            "`model`",
        ),
        (json!({"stop": "max_tokens"}), FaultKind::Malformed, "cut off"),
        (json!({"say": "All fine."}), FaultKind::Malformed, "All fine."),
    ] {
        assert_fault(&play(&Project::new(), "", json!([act])).0.reply, kind, words);
    }
    let (hung, _) = play(&Project::new(), "silence = '300ms'", json!([{"hang": true}]));
    assert_fault(&hung.reply, FaultKind::Hung, "silent for 300ms");
}

#[test]
fn a_report_in_the_mailbox_outweighs_a_crash_and_is_not_worked_twice() {
    let project = Project::new();
    let send = r#"echo '{"status":"blocked","message":"m"}' > "$FERRY_MAILBOX/$FERRY_TASK.report""#;
    let (finished, _) = play(&project, "", json!([{"run": send}, {"crash": 1}]));
    assert_eq!(finished.reply, report(Status::Blocked, "m"));
    let (again, log) = play(&project, "", json!([{"say": "I ran."}]));
    assert_eq!((again.reply, log.as_str()), (finished.reply, ""));
}

#[test]
fn a_session_is_loaded_again_unless_the_task_is_fresh() {
    let mut project = Project::new();
    let rules = json!([
        {"fresh": true, "acts": [{"cost": 1.0}, {"say": "STATUS: blocked"}]},
        {"acts": [{"cost": 0.5}, {"say": "Loaded."}]},
    ]);
    let mut work = |fresh| {
        project.job.task.fresh = fresh;
        fake(&project, "", &rules).work(&project.job, &mut watch(|_| true)).unwrap().unwrap()
    };
    assert_eq!(work(false).spend.usd, 1.0);
    let loaded = work(false);
    assert_fault(&loaded.reply, FaultKind::Malformed, "the agent said: Loaded.");
    assert_eq!(loaded.spend.usd, 0.5);
    assert_eq!(work(true).reply, report(Status::Blocked, ""));

    project.job.task.fresh = false;
    fs::remove_file(project.job.home.join("fake-acp.jsonl")).unwrap();
    let lost = fake(&project, "", &rules).work(&project.job, &mut watch(|_| true));
    assert_eq!(lost.unwrap().unwrap().reply, report(Status::Blocked, ""));
}

#[test]
fn geminis_status_500_is_no_proof_of_an_outage() {
    for (message, kind) in [
        ("Internal error encountered.", FaultKind::Unavailable),
        ("models/x is not found for API version v1beta", FaultKind::Unauthorized),
        ("Cannot read properties of undefined", FaultKind::Crashed),
    ] {
        let acts = json!([{"error": 500, "message": message}]);
        let (finished, _) = play(&Project::new(), "preset = 'gemini'\nkey_env = 'TEST_KEY'", acts);
        assert_fault(&finished.reply, kind, message);
    }
}

#[test]
fn a_limit_ends_when_the_agent_says() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let wait = |status| {
        let limit = json!({"_claude/rateLimit": {"status": status, "resetsAt": now + 9000}});
        let acts = json!([{"context": 5, "meta": limit}, {"error": 429}]);
        let Reply::Fault(fault) = play(&Project::new(), "", acts).0.reply else { panic!() };
        fault.retry_after
    };
    assert!((8000..=9001).contains(&wait("rejected").unwrap()));
    assert_eq!(wait("allowed_warning"), None);
}

#[test]
fn work_before_an_outage_is_counted_and_its_prompt_is_not_sent_again() {
    let mut project = Project::new();
    let works = json!([{"context": 100}, {"run": "true"}, {"context": 150}, {"error": 429}]);
    let mut tokens = Vec::new();
    for (id, acts) in
        (1..).zip([json!([{"error": 429}]), works, json!([{"error": 429}]), json!([]), json!([])])
    {
        project.job.task.id = id;
        project.job.prompt = format!("Translate.\n\nReport task {id}.");
        tokens.push(play(&project, "", acts).0.spend.tokens);
    }
    assert_eq!(tokens, [0, 250, 0, 0, 0]);
    let log = fs::read_to_string(project.job.home.join("fake-acp.jsonl")).unwrap();
    let is_whole: Vec<_> = log.lines().map(|line| line.contains("Translate.")).collect();
    assert_eq!(is_whole, [true, true, false, false, true]);
    assert!(log.contains("have changed:\\n\\nReport task 4."), "{log}");
}

#[test]
fn thinking_and_the_cache_are_counted_once_each() {
    let price = "price = { input = 1e6, output = 10e6, cached = 0 }";
    let codex = json!({"input": 40, "cachedReadTokens": 52, "cachedWriteTokens": 8, "output": 30, "thoughtTokens": 20, "totalTokens": 130});
    let opencode = json!({"input": 50, "cachedReadTokens": 50, "output": 10, "thoughtTokens": 20, "totalTokens": 130});
    let gemini = json!({"input": 100, "cachedReadTokens": 50, "output": 10, "thoughtTokens": 20, "totalTokens": 110});
    for (usage, preset) in
        [(codex, ""), (opencode, ""), (gemini, "preset = 'gemini'\nkey_env = 'TEST_KEY'")]
    {
        let spend =
            play(&Project::new(), &format!("{price}\n{preset}"), json!([{ "usage": usage }]))
                .0
                .spend;
        assert_eq!((spend.tokens, spend.usd), (130, 350.0), "{usage}");
    }
}

#[test]
fn a_cost_of_zero_after_a_crash_does_not_bill_the_session_twice() {
    let project = Project::new();
    let usd = |acts| play(&project, "", acts).0.spend.usd;
    assert_eq!(usd(json!([{"cost": 4.0}])), 4.0);
    assert_eq!(usd(json!([{"context": 1, "usd": 0}, {"crash": 1}])), 0.0);
    assert_eq!(usd(json!([{"cost": 0.5}])), 0.5);
}

#[test]
fn an_agent_that_stops_itself_at_the_limit_keeps_its_task() {
    let project = Project::new();
    let rules = json!([{"acts": [{"cost": 2.5}, {"error": -32603}]}]);
    let mut log = Log { limit: Some(2.0), ..watch(|_| true) };
    assert_eq!(fake(&project, "", &rules).work(&project.job, &mut log), Ok(None));
    assert_eq!(log.spend.usd, 2.5);
}

#[test]
fn permission_is_given_and_other_requests_are_refused() {
    let acts = json!([{"ask": "session/request_permission"}, {"ask": "fs/read_text_file"}]);
    let (_, log) = play(&Project::new(), "", acts);
    assert!(log.contains(r#""optionId":"allow_once""#) && log.contains("-32601"), "{log}");
}

#[test]
fn keys_reach_the_agent_and_nothing_else() {
    let project = Project::new();
    let token = "token-of-the-login-file-0123";
    project.write("user/.it/auth.json", &format!("{{\"token\": \"{token}\"}}"));
    let acts = json!([
        {"run": "echo $TEST_KEY; cat ~/.it/auth.json"},
        {"say": KEY[..9]},
        {"say": KEY[9..]},
        {"error": 401, "message": format!("bad key {KEY}")},
    ]);
    let (finished, log) =
        play(&project, "pass_env = ['TEST_KEY']\nlogin = ['.it/auth.json']", acts);
    assert!(log.ends_with("exit 0\n[key]\n{\"token\": \"[key]\"}\n[key]"), "{log}");
    assert_fault(&finished.reply, FaultKind::Unauthorized, "bad key [key]");
}

#[test]
fn a_worker_is_kept_to_its_desk() {
    let mut project = Project::new();
    project.write("project/.ferry/journal.db", "");
    project.write("project/.ferry/work/translator/c/main.c", "");
    let probe = "for it in 'cat ../c/main.c' 'touch new' 'touch ../c/new' 'cat ../../../journal.db' \
                 'printenv TEST_KEY' ferry; do $it >/dev/null 2>&1 && printf y || printf n; done";
    assert!(play(&project, "", json!([{"run": probe}])).1.ends_with("yynnny"));
    project.job.writable = false;
    fs::remove_file(project.job.dir.join("new")).unwrap();
    assert!(play(&project, "read = ['.']", json!([{"run": probe}])).1.ends_with("ynnnny"));
}

#[test]
fn a_wrapper_runs_the_agent() {
    let project = Project::new();
    project.write(
        "project/script.json",
        r#"[{"acts": [{"run": "echo $WRAPPED $SAW_HOME$SAW_PATH"}]}]"#,
    );
    let script = project.host.root.join("script.json");
    let table = format!(
        "[agents.it]\ncommand = ['python3', '{FAKE}', {script:?}]\n\
         wrapper = ['env', 'WRAPPED={{dir}}:{{access}}', 'SAW_{{variable}}=y']"
    );
    let mut log = watch(|_| true);
    project.connect("it", &table).unwrap().work(&project.job, &mut log).unwrap();
    assert_eq!(log.lines.last(), Some(&format!("{}:rw y", project.job.dir.display())));
}

#[test]
fn a_slow_poll_is_not_the_agents_silence() {
    let project = Project::new();
    let wait = "until [ -e answered ]; do sleep 0.05; done";
    let rules = json!([{"acts": [{"run": wait}, {"say": "STATUS: done"}]}]);
    let mut slow = watch(|lines| {
        if lines.len() == 1 && !project.job.dir.join("answered").exists() {
            sleep(Duration::from_millis(3500));
            fs::write(project.job.dir.join("answered"), "").unwrap();
        }
        true
    });
    let finished = fake(&project, "silence = '3s'", &rules).work(&project.job, &mut slow);
    assert_eq!(finished.unwrap().unwrap().reply, report(Status::Done, "exit 0"));
}

#[test]
fn no_process_outlives_a_stop() {
    let project = Project::new();
    let daemon = "setsid flock held sh -c 'touch ready; sleep 600' >/dev/null 2>&1 &";
    let rules = json!([{"acts": [{"cost": 0.25}, {"run": daemon}, {"hang": true}]}]);
    let mut log = watch(|lines| lines.is_empty() || !project.job.dir.join("ready").exists());
    assert_eq!(fake(&project, "", &rules).work(&project.job, &mut log), Ok(None));
    assert_eq!(log.spend.usd, 0.25);
    let lock = fs::File::open(project.job.dir.join("held")).unwrap();
    assert!(lock.try_lock().is_ok(), "the daemon still holds its lock");
}
