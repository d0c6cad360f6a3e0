use ferry_model::Files;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::*;
use crate::{Replay, Tape};

fn main_rs(text: &str) -> Files {
    [("src/main.rs".to_owned(), text.into())].into()
}

/// One level, which raises a question, is answered, and is then rejected once.
fn recording(task: &Task) -> Tape {
    let mut tape = Tape::default();
    for (cue, before, after, status) in [
        ("", "empty", "stuck", Status::Infeasible),
        ("answered", "stuck", "stuck", Status::Blocked),
        ("answered", "stuck", "first", Status::Done),
        ("rejected", "first", "second", Status::Done),
    ] {
        tape.push(task, cue, &main_rs(before), &main_rs(after), &report(status, after));
    }
    tape
}

/// What a new replay makes of a crate, and what it says.
fn play(change: impl FnOnce(&mut Job), before: &str) -> (String, Status, bool) {
    let mut project = Project::new();
    let main = project.write("project/.ferry/work/translator/rust/src/main.rs", before);
    project.write("project/.ferry/work/translator/rust/Cargo.lock", "varies with cargo");
    let mut replay = Replay::new(recording(&project.job.task));
    change(&mut project.job);
    let finished = replay.work(&project.job, &mut watch(|_| true)).unwrap().unwrap();
    let Reply::Report(Report { status, message }) = finished.reply else { panic!("a fault") };
    (fs::read_to_string(main).unwrap(), status, message.contains("left the recording"))
}

fn cue(word: &str) -> impl FnOnce(&mut Job) {
    move |job| job.cue = word.to_owned()
}

#[test]
fn the_crate_and_the_cue_select_the_step() {
    assert_eq!(play(cue(""), "empty"), ("stuck".into(), Status::Infeasible, false));
    assert_eq!(play(cue("answered"), "stuck"), ("first".into(), Status::Done, false));
    assert_eq!(play(cue("rejected"), "first"), ("second".into(), Status::Done, false));
}

#[test]
fn a_run_that_strays_is_told_so() {
    assert_eq!(play(cue(""), "edited by hand"), ("stuck".into(), Status::Infeasible, true));
    assert_eq!(play(cue("rejected"), "second"), ("second".into(), Status::Done, true));
    assert_eq!(play(cue("unheard of"), "stuck"), ("second".into(), Status::Done, true));
    assert_eq!(
        play(|job| job.task.stage = Stage::Review, "mine"),
        ("mine".into(), Status::Done, true)
    );
    assert_eq!(
        play(|job| job.task.level = LevelId::new(9), "mine"),
        ("mine".into(), Status::Infeasible, true)
    );
}

#[test]
fn a_question_is_told_that_the_recording_has_no_answer() {
    let mut project = Project::new();
    let main = project.write("project/.ferry/work/translator/rust/src/main.rs", "first");
    let mut replay = Replay::new(recording(&project.job.task));
    project.job.task.stage = Stage::Answer;
    let reply = replay.work(&project.job, &mut watch(|_| true)).unwrap().unwrap().reply;
    assert!(reply.status().is_some() && reply.message().contains("has no answer"), "{reply}");
    assert_eq!(fs::read_to_string(main).unwrap(), "first");
}

#[test]
fn a_task_that_was_killed_is_played_the_same_way_again() {
    let project = Project::new();
    let main = "project/.ferry/work/translator/rust/src/main.rs";
    for left_by_the_kill in ["empty", "stuck", "half written"] {
        let main = project.write(main, left_by_the_kill);
        let finished =
            Replay::new(recording(&project.job.task)).work(&project.job, &mut watch(|_| true));
        assert_eq!(finished.unwrap().unwrap().reply, report(Status::Infeasible, "stuck"));
        assert_eq!(fs::read_to_string(main).unwrap(), "stuck");
    }
}

#[test]
fn a_damaged_tape_names_its_line() {
    let tape = recording(&Project::new().job.task).to_bytes();
    let tape = String::from_utf8(tape).unwrap();
    for (from, to, line) in
        [("src/main.rs", "../main.rs", 2), ("step {", "step [", 1), ("-stuck", "-other", 8)]
    {
        let error = Tape::parse("a.tape", tape.replacen(from, to, 1).as_bytes()).unwrap_err();
        assert_eq!(error.location.unwrap().line, line, "{tape}");
    }
}

fn any_files() -> impl Strategy<Value = Files> {
    let pieces: &[&[u8]] =
        &[b"\n", b"\r\n", b"a\n", b"-- ", b"++ ", b"@@", b"step ", b"\\", b"\xff", b"\0"];
    let text = vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat());
    btree_map("(src/)?[aé \n\"]", text, 0..4)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_tape_survives_being_written(trees in vec(any_files(), 0..5)) {
        let task = Task { id: 1, level: LevelId::new(0), stage: Stage::Design, agent: "it".into(), fresh: true };
        let mut tape = Tape::default();
        for tree in &trees {
            tape.push(&task, "", &Files::new(), tree, &report(Status::Done, "two\nlines"));
        }
        prop_assert_eq!(Tape::parse("a.tape", &tape.to_bytes()), Ok(tape));
    }
}
