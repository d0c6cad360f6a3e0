//! The wording of each escalation.

use crate::LevelId;
use crate::budget::Scope;
use crate::escalation::{Choice, Escalation, Subject};
use crate::state::{Level, Round, State};
use crate::text::{count, list};

/// How many rounds and findings an escalation shows.
const SHOWN: usize = 12;

pub(super) fn infeasible(state: &State, level: &Level, round: &Round) -> Escalation {
    let verdict = level.verdict().filter(|verdict| !verdict.failing.is_empty());
    let cases = verdict.map(|verdict| verdict.failing.clone()).unwrap_or_default();
    let own_cases =
        level.cases.saturating_sub(state.below(level.id).map_or(0, |below| below.cases));
    // A claim is believable once the rest of the program works.
    let believable = verdict.is_some_and(|v| cases.len() <= own_cases && cases.len() < v.passed);
    let consequence = match cases.len() {
        0 => "Leave it out?".to_owned(),
        failing => format!("Leave it out, and waive {}?", count(failing, "case")),
    };
    let (role, what) = (round.task.stage.role(), title(level));
    let question =
        format!("The {role} says that {what} cannot all be done in safe Rust. {consequence}");
    let recommended = if believable { Choice::Accept } else { Choice::Reject };
    ask(
        state,
        level.id,
        Subject::Infeasible { cases },
        question,
        round.reply.message(),
        recommended,
    )
}

pub(super) fn bad_test(
    state: &State,
    level: &Level,
    round: &Round,
    cases: &[String],
    evidence: &str,
) -> Escalation {
    let question = format!("The C itself misbehaves on {}. Waive that?", list(cases, 3));
    let happened = format!("{}\n\nTried against the C:\n{evidence}", round.reply.message());
    let subject = Subject::BadTest { cases: cases.to_vec() };
    ask(state, level.id, subject, question, &happened, Choice::Accept)
}

pub(super) fn unverified(state: &State, level: &Level) -> Escalation {
    let question = format!("Nothing tests the code that {} adds. Go on without?", title(level));
    let happened = "The Rust passes the cases of the levels below, but no given or generated case \
                    runs this level's own C. To have it tested, add a case and run again.";
    ask(state, level.id, Subject::Unverified, question, happened, Choice::Reject)
}

pub(super) fn quirks(state: &State, level: &Level, quirks: &[String]) -> Escalation {
    let (what, quirks) = (title(level), list(quirks, 3));
    let question =
        format!("On generated cases, {what} differs from the C in {quirks}. Relax that?");
    let happened = "These come from the C's internals, such as its hash table, its `rand` and its \
                    parser generator, and matching them pulls those into the port. Your own cases \
                    stay exact either way. The answer holds for every level.";
    ask(state, level.id, Subject::Quirks, question, happened, Choice::Accept)
}

pub(super) fn stuck(state: &State, level: &Level, reason: &str) -> Escalation {
    let question = format!("The agents are stuck on {}: {reason}. Go on?", title(level));
    let last = level.work.as_ref().and_then(|work| work.rounds.last());
    let happened = last.map_or("", |round| round.reply.message());
    ask(state, level.id, Subject::Stuck, question, happened, Choice::Reply)
}

pub(super) fn crates(state: &State, level: &Level, crates: Vec<String>) -> Escalation {
    let question = format!("{} depends on {}. Allow that?", title(level), list(&crates, 8));
    let happened = "Ferry audits the port, not its dependencies: a crate may hold unsafe code, and \
                    its build script runs in every build.";
    ask(state, level.id, Subject::Crates { crates }, question, happened, Choice::Accept)
}

pub(super) fn key(state: &State, level: &Level, round: &Round) -> Escalation {
    let question = format!("The key of the agent {} was rejected. Try again?", round.task.agent);
    let happened = format!(
        "{}\n\nA run takes its keys from the environment that it starts in. Run `ferry stop`, set a \
         valid key or log in again, accept this escalation, and start `ferry run` anew.",
        round.reply.message()
    );
    ask(state, level.id, Subject::Key, question, &happened, Choice::Accept)
}

/// The question whether to spend past the limit on `scope`.
pub fn budget(state: &State, level: LevelId, scope: Scope) -> Escalation {
    let question = format!("The budget for {scope} is used up at {}. Go on?", state.spent(scope));
    let happened = match level {
        LevelId::REFINE => "`ferry refine --agent none` proposes what there is so far.".to_owned(),
        _ => format!("The levels ahead are estimated at {}.", state.estimate().remaining),
    };
    ask(state, level, Subject::Budget { scope }, question, &happened, Choice::Accept)
}

fn ask(
    state: &State,
    level: LevelId,
    subject: Subject,
    question: String,
    happened: &str,
    recommended: Choice,
) -> Escalation {
    let work = state.work(level).ok();
    let rounds =
        work.map_or(&[][..], |work| &work.rounds[work.rounds.len().saturating_sub(SHOWN)..]);
    let findings = work.iter().flat_map(|work| &work.verdict).flat_map(|verdict| &verdict.findings);
    Escalation {
        id: state.escalations + 1,
        level,
        subject,
        question,
        happened: happened.to_owned(),
        tried: rounds.iter().map(Round::to_string).collect(),
        evidence: findings.take(SHOWN).cloned().collect(),
        recommended,
    }
}

fn title(level: &Level) -> String {
    format!("{} ({})", level.id, level.name)
}
