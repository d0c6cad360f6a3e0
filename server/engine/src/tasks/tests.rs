//! The task loop, with agents that are closures. No compiler or sandbox is needed.

use std::cell::RefCell;
use std::fs;
use std::sync::{Arc, Mutex};

use ferry_agents::Watch;
use ferry_model::LevelId;
use ferry_model::escalation::{Answer, Choice, Subject};
use ferry_model::review::Author;
use ferry_model::task::{Report, Stage, Status};
use serde_json::json;

use super::*;
use crate::project::{Host, Project};

const CONFIG: &str = "[program]\nname = 'w'\nbuild = 'true'\nbinary = 'w'
[run]\npatience = 2\nprompts = 'prompts'\n";

/// What an agent does in one task: the word that it appends to its notes, and how it ends.
type Act = (&'static str, Option<Reply>);

fn done(word: &'static str) -> Act {
    (word, Some(Reply::Report(Report { status: Status::Done, message: String::new() })))
}

fn fault(word: &'static str, kind: FaultKind) -> Act {
    (word, Some(Reply::Fault(Fault::new(kind, "it broke"))))
}

/// The run is stopped while the agent works.
fn stopped(word: &'static str) -> Act {
    (word, None)
}

#[derive(Clone, Default)]
struct Scripted {
    acts: Arc<Mutex<Vec<Act>>>,
    /// For each call: the task's id, its agent, and its prompt.
    calls: Arc<Mutex<Vec<String>>>,
}

impl Agent for Scripted {
    fn work(&mut self, job: &Job, _: &mut dyn Watch) -> Result<Option<Finished>> {
        let (word, reply) = self.acts.lock().unwrap().remove(0);
        let prompt = job.prompt.lines().next().unwrap();
        self.calls.lock().unwrap().push(format!("{} {} {prompt}", job.task.id, job.task.agent));
        let notes = job.dir.join("notes");
        fs::write(&notes, fs::read_to_string(&notes).unwrap() + word).unwrap();
        match reply {
            Some(reply) => Ok(Some(Finished { reply, spend: Spend::default() })),
            None => Err(Error::system("killed")),
        }
    }
}

/// A role whose notes are sound once they end in `!`.
struct Notes;

impl Role for Notes {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let values = json!({ "round": brief.round, "findings": brief.findings.len() });
        Ok(Prompt { template: "notes.md".to_owned(), values })
    }

    fn prepare(&self, _: &State, _: &Task, _: &Workdir) -> Result<()> {
        Ok(())
    }

    fn check(&self, _: &Task, _: &Path, _: Request) -> Result<Response> {
        Err(Error::usage("these agents ask nothing"))
    }
}

struct Fixture {
    project: Project,
    calls: RefCell<Vec<String>>,
    _dir: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        folder::write(&dir.path().join("ferry.toml"), CONFIG.as_bytes()).unwrap();
        let template = b"round {{ round }}, findings {{ findings }}\n";
        folder::write(&dir.path().join("prompts/notes.md"), template).unwrap();
        let project = Project::open(dir.path(), Host::default()).unwrap();
        Self { project, calls: RefCell::default(), _dir: dir }
    }

    /// Runs the loop with `agents` that play `acts`. Returns the sound notes, if there are any.
    fn run(&self, agents: &[&str], acts: Vec<Act>) -> Result<Option<String>, Interrupt> {
        let agent = Scripted { acts: Arc::new(Mutex::new(acts)), ..Scripted::default() };
        let config = self.project.config()?;
        let events = EventSink::new(&self.project, &(), None)?;
        let connect = Box::new(|_: &str| Ok(Box::new(agent.clone()) as Box<dyn Agent>));
        let work = Rounds {
            key: &|round| Digest::of_value(&round),
            level: LevelId::new(0),
            stage: Stage::Plan,
            agents: &agents.iter().map(|name| name.to_string()).collect::<Vec<_>>(),
            files: &Files::from([("notes".to_owned(), Vec::new())]),
        };
        let examine = |files: &Files| {
            let notes = String::from_utf8_lossy(&files["notes"]).into_owned();
            Ok(if notes.ends_with('!') { Ok(notes) } else { Err(vec![Finding::new("a", "b")]) })
        };
        let tasks =
            TaskLoop { events: &events, config: &config, connect, last_ended: Cell::new(None) };
        let examined = tasks.until_sound(&Notes, &work, examine);
        self.calls.replace(agent.calls.lock().unwrap().clone());
        Ok(examined?.outcome.ok())
    }
}

#[test]
fn an_answer_goes_back_with_its_findings_and_then_to_the_next_agent() {
    let fixture = Fixture::new();
    let notes = fixture.run(&["a", "b"], vec![done("1"), done("2"), done("3!")]).unwrap();
    assert_eq!(notes.as_deref(), Some("3!"));
    let expected =
        ["1 a round 0, findings 0", "2 a round 1, findings 1", "3 b round 0, findings 0"];
    assert_eq!(*fixture.calls.borrow(), expected);
}

#[test]
fn a_crashed_agent_goes_on_with_its_own_edits() {
    let notes = Fixture::new().run(&["a"], vec![fault("1", FaultKind::Crashed), done("2!")]);
    assert_eq!(notes.unwrap().as_deref(), Some("12!"));
}

#[test]
fn finished_and_open_tasks_outlive_the_run_and_its_cache() {
    let fixture = Fixture::new();
    assert!(matches!(fixture.run(&["a"], vec![done("1"), stopped("2")]), Err(Interrupt::Fails(_))));
    fixture.project.journal.clear_cache().unwrap();

    assert_eq!(fixture.run(&["a"], vec![done("3!")]).unwrap().as_deref(), Some("123!"));
    assert_eq!(*fixture.calls.borrow(), ["2 a round 1, findings 1"]);
    assert_eq!(fixture.run(&["a"], vec![]).unwrap().as_deref(), Some("123!"));
}

#[test]
fn a_rejected_key_is_asked_about_and_the_answer_reaches_the_agent() {
    let fixture = Fixture::new();
    let refused = fixture.run(&["a"], vec![fault("", FaultKind::Unauthorized)]);
    assert!(matches!(refused, Err(Interrupt::Ends(Ending::Waiting))));
    let state = fixture.project.state().unwrap();
    assert_eq!(state.open_escalations().map(|it| &it.subject).collect::<Vec<_>>(), [&Subject::Key]);

    let message = "Be brief.".to_owned();
    let answer = Answer { choice: Choice::Accept, message, standing: false, by: Author::Person };
    fixture.project.journal.append(Event::Answered { id: 1, answer }).unwrap();
    fixture.run(&["a"], vec![stopped("")]).unwrap_err();
    let prompt = handed_out(&fixture.project, &fixture.project.state().unwrap()).unwrap();
    assert!(prompt.contains("says: Be brief."), "{prompt}");
}

#[test]
fn a_new_run_tries_a_server_that_was_at_its_limit_at_once() {
    let fixture = Fixture::new();
    let limit = Fault { retry_after: Some(600), ..Fault::new(FaultKind::Unavailable, "") };
    fixture.run(&["a"], vec![stopped("1")]).unwrap_err();
    let tree = TreeId::empty();
    let ended =
        Event::TaskEnded { task: 1, reply: Reply::Fault(limit), spend: Spend::default(), tree };
    fixture.project.journal.append(ended).unwrap();

    assert_eq!(fixture.run(&["a"], vec![done("2!")]).unwrap().as_deref(), Some("2!"));
    let entries = fixture.project.journal.entries(0).unwrap();
    assert!(!entries.iter().any(|entry| matches!(entry.event, Event::Settled { .. })));
}

#[test]
fn the_open_task_of_an_agent_that_was_replaced_is_closed_with_its_edits() {
    let fixture = Fixture::new();
    fixture.run(&["a"], vec![stopped("1")]).unwrap_err();
    assert_eq!(fixture.run(&["b"], vec![done("2!")]).unwrap().as_deref(), Some("12!"));
}
