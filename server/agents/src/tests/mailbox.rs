use std::os::unix::fs::symlink;
use std::thread;

use super::*;
use crate::{Request, Response};

fn done() -> Report {
    Report { status: Status::Done, message: "é\n".into() }
}

#[test]
fn an_external_worker_is_answered_and_reports() {
    let project = Project::new();
    let mailbox = &project.job.mailbox;
    let asked =
        Request::Try { args: vec!["-x".into()], stdin: vec![0, 255], files: Default::default() };
    let answer = Response { text: "same".into(), ok: true };
    let mut agent = project.connect("external", "").unwrap();
    let mut serve = watch(|_| {
        if let Some((ticket, request)) = mailbox.take_request() {
            assert_eq!(request, asked);
            mailbox.respond(ticket, &answer).unwrap();
        }
        true
    });
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let response = mailbox.request(&asked);
            mailbox.send_report(1, &done()).unwrap();
            response
        });
        let finished = agent.work(&project.job, &mut serve).unwrap().unwrap();
        assert_eq!(finished.reply, Reply::Report(done()));
        assert_eq!(worker.join().unwrap(), Ok(answer.clone()));
    });
}

#[test]
fn only_the_tasks_own_report_is_picked_up_on_resume() {
    let project = Project::new();
    let mut agent = project.connect("external", "").unwrap();
    project.job.mailbox.send_report(2, &done()).unwrap();
    assert_eq!(agent.work(&project.job, &mut watch(|_| false)), Ok(None));
    project.job.mailbox.send_report(1, &done()).unwrap();
    let finished = agent.work(&project.job, &mut watch(|_| false)).unwrap().unwrap();
    assert_eq!(finished.reply, Reply::Report(done()));
}

#[test]
fn a_request_that_nobody_attends_is_refused() {
    let project = Project::new();
    let error = project.job.mailbox.request(&Request::Check { case: None }).unwrap_err();
    assert_eq!(error.message, "no run is waiting on this task");
    assert!(project.job.mailbox.take_request().is_none());
}

#[test]
fn an_oversized_request_is_refused() {
    let request = Request::Try { args: vec![], stdin: vec![0; 1 << 20], files: Default::default() };
    assert!(Project::new().job.mailbox.request(&request).unwrap_err().message.contains("1 MiB"));
}

#[test]
fn junk_links_and_pipes_are_ignored() {
    let project = Project::new();
    let mailbox = &project.job.mailbox;
    let at = |name| mailbox.path().join(name);
    fs::create_dir_all(at("folder.request")).unwrap();
    symlink(project.write("outside", r#"{"status":"done","message":""}"#), at("1.report")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, at("2.report"), 0o600.into()).unwrap();
    fs::write(
        at("3.report"),
        format!(r#"{{"status":"done","message":"{}"}}"#, "x".repeat(2 << 20)),
    )
    .unwrap();
    fs::write(at("junk.request"), "{").unwrap();
    assert_eq!([1, 2, 3].map(|task| mailbox.report(task)), [None, None, None]);
    assert!(mailbox.take_request().is_none());
}

#[test]
fn a_response_is_not_written_through_a_link() {
    let project = Project::new();
    let mailbox = &project.job.mailbox;
    let victim = project.write("victim", "intact");
    fs::create_dir_all(mailbox.path()).unwrap();
    fs::write(mailbox.path().join("a.request"), r#"{"check":{"case":null}}"#).unwrap();
    symlink(&victim, mailbox.path().join("a.response")).unwrap();
    let (ticket, _) = mailbox.take_request().unwrap();
    mailbox.respond(ticket, &Response { text: String::new(), ok: true }).unwrap();
    assert_eq!(fs::read_to_string(victim).unwrap(), "intact");
}
