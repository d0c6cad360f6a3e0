//! The wording of each escalation.

use crate::LevelId;
use crate::budget::Scope;
use crate::escalation::{Cause, Choice, Escalation, Subject};
use crate::gate::{MAX_UNTESTED_LINES, Verdict};
use crate::state::{Attempt, Level, Round, State};
use crate::task::{Fault, Stage, Task};
use crate::text::{clip, count, list};

/// How many rounds and findings an escalation shows.
const SHOWN: usize = 12;

/// How many crates a question names.
const MAX_CRATES: usize = 30;

/// What agents are working on, as a question about their faults names it.
pub(super) struct Topic {
    level: LevelId,
    title: String,
    /// The tasks so far, oldest first.
    tried: Vec<String>,
    /// What the agent or its server said last.
    last_words: String,
}

impl Topic {
    pub(super) fn of_level(state: &State, level: &Level) -> Self {
        let rounds = level.work.as_ref().map_or(&[][..], |work| &work.rounds);
        Self {
            level: level.id,
            title: title(state, level),
            tried: latest(rounds).iter().map(Round::to_string).collect(),
            last_words: rounds.last().map_or("", |round| round.reply.message()).to_owned(),
        }
    }

    pub(super) fn of_request(level: LevelId, stage: Stage, attempts: &[&Attempt]) -> Self {
        let title = match stage {
            Stage::Plan => "the plan".to_owned(),
            Stage::Simplify => format!("simplifying {level}"),
            Stage::Probe => "writing inputs".to_owned(),
            _ => "the refinement".to_owned(),
        };
        Self {
            level,
            title,
            tried: latest(attempts).iter().map(ToString::to_string).collect(),
            last_words: attempts.last().map_or("", |last| last.reply.message()).to_owned(),
        }
    }
}

/// "This feature cannot be ported." `cases` are those that need it.
pub(super) fn infeasible(
    state: &State,
    level: &Level,
    round: &Round,
    cases: &[String],
    evidence: &str,
) -> Escalation {
    let own_cases =
        level.cases.saturating_sub(state.below_stride(level.id).map_or(0, |below| below.cases));
    // A claim is believable once the rest of the program works.
    let believable = level.verdict().is_some_and(|verdict| {
        let failing = verdict.failing.len();
        (1..=own_cases).contains(&failing) && failing < verdict.passed
    });
    let recommended = if believable { Choice::Accept } else { Choice::Reject };
    let role = round.task.stage.role();
    let mut question =
        format!("The {role} says that {} cannot all be done in safe Rust", title(state, level));
    if let Some(Cause::Feature { name, .. }) = &round.cause
        && !name.is_empty()
    {
        question += &format!(": \"{name}\"");
    }
    question += &match cases.len() {
        0 => ". Leave it out?".to_owned(),
        needing => format!(". Leave it out, and waive {}?", count(needing, "case")),
    };
    let subject = Subject::Infeasible { cases: cases.to_vec() };
    let happened = format!("{}\n\n{evidence}", round.reply.message());
    let asked = ask(state, level.id, subject, question, happened.trim_end(), recommended);
    Escalation { covers: round.cause.clone(), ..asked }
}

/// "This input is undefined." `cases` are those that a tool objects to, or that have the cause.
pub(super) fn bad_test(
    state: &State,
    level: &Level,
    round: &Round,
    cases: &[String],
    evidence: &str,
) -> Escalation {
    let mut happened = format!("{}\n\nTried against the C:\n{evidence}", round.reply.message());
    let mut recommended = Choice::Accept;
    let question = match &round.cause {
        Some(Cause::Undefined { place, passing, harmless }) => {
            happened += "\nNo tool bears the claim out, and a fault in the Rust would look the \
                         same, so read that line before you accept.";
            if *passing > 0 {
                recommended = Choice::Reply;
                happened += &format!(
                    "\nThis is broad: {} that the Rust passes would count too, so it could hide \
                     real faults. Ask the agent for a condition that singles out the undefined \
                     inputs.",
                    count(*passing, "given case")
                );
            }
            if *harmless {
                recommended = Choice::Reject;
                happened += "\nA sanitizer does report that line, yet every build gives the same \
                             answer there. Users can rely on it, and the Rust should match it.";
            }
            let role = round.task.stage.role();
            format!("The {role} says that the C is undefined at {place}. Excuse such inputs?")
        }
        _ => format!("The C itself misbehaves on {}. Waive that?", list(cases, 3)),
    };
    let subject = Subject::BadTest { cases: cases.to_vec() };
    let asked = ask(state, level.id, subject, question, &happened, recommended);
    Escalation { covers: round.cause.clone(), ..asked }
}

/// "This code is untested."
pub(super) fn unverified(state: &State, level: &Level, verdict: &Verdict) -> Escalation {
    let title = title(state, level);
    let mut question = match state.update(level.id) {
        Some(_) => format!("Nothing runs some lines that {title} changes"),
        None => format!("Nothing tests the code that {title} adds"),
    };
    if !verdict.untested.is_empty() {
        question += &format!(" in {}", list(&verdict.untested, 5));
    }
    question += ". Go on without?";
    let mut happened = String::new();
    let lines = &verdict.untested_lines;
    if !lines.is_empty() {
        happened += "Nothing runs these lines";
        if !verdict.untested.is_empty() {
            happened += &format!(" of {}", list(&verdict.untested, 5));
        }
        if lines.len() >= MAX_UNTESTED_LINES {
            happened += ", and there may be more";
        }
        happened += &format!(":\n{}\n\n", lines.join("\n"));
    }
    happened += "The Rust passes its cases, but neither they nor the generated ones run this C. Cases \
                 that were set aside count for nothing. Accept if no input can come there, as when \
                 it takes a failing `malloc`. If one can, reply with how to reach it, or add a case, \
                 which a waiting run takes up by itself. You are then asked only about the lines \
                 that are left.";
    ask(state, level.id, Subject::Unverified, question, &happened, Choice::Reject)
}

pub(super) fn quirks(state: &State, level: &Level, quirks: &[String]) -> Escalation {
    let what = title(state, level);
    let quirks = list(quirks, 3);
    let question =
        format!("On generated cases, {what} differs from the C in {quirks}. Relax that?");
    let happened = "These come from the C's internals, such as its hash table, its `rand` and its \
                    parser generator, and matching them pulls those into the port. Your own cases \
                    stay exact either way. The answer holds for every level.";
    ask(state, level.id, Subject::Quirks, question, happened, Choice::Accept)
}

/// "The agents are stuck." If that is on cases whose waiver a person has declined, the waiver is
/// offered again, since more rounds would lead to the same place.
pub(super) fn stuck(state: &State, topic: &Topic, reason: &str) -> Escalation {
    if let Some(declined) = declined_waiver(state, topic.level) {
        let cases = count(declined.subject.cases().len(), "case");
        let question =
            format!("The agents are stuck on {}: {reason}. Waive {cases} after all?", topic.title);
        let subject = declined.subject.clone();
        let asked =
            ask(state, topic.level, subject, question, &declined.happened, declined.recommended);
        return Escalation { covers: declined.covers.clone(), ..asked };
    }
    let question = format!("The agents are stuck on {}: {reason}. Go on?", topic.title);
    let asked = ask(state, topic.level, Subject::Stuck, question, &topic.last_words, Choice::Reply);
    Escalation { tried: topic.tried.clone(), ..asked }
}

/// The latest waiver at `level` that was not granted, if its cases are just those that still fail.
fn declined_waiver(state: &State, level: LevelId) -> Option<&Escalation> {
    let failing = &state.level(level).ok()?.verdict()?.failing;
    let declined = state.answered(Choice::Reject).chain(state.answered(Choice::Reply));
    let would_help = |asked: &&Escalation| {
        let cases = asked.subject.cases();
        asked.level == level
            && !failing.is_empty()
            && cases.len() == failing.len()
            && cases.iter().all(|case| failing.contains(case))
    };
    declined.filter(would_help).max_by_key(|asked| asked.id)
}

/// "May the port use these crates?" The design names them all at once, so that this is asked once.
pub(super) fn crates(state: &State, level: &Level, crates: Vec<String>) -> Escalation {
    let last = level.work.as_ref().and_then(|work| work.rounds.last());
    let names = list(&crates, MAX_CRATES);
    let question = match last.map(|round| round.task.stage) {
        Some(Stage::Design) => format!("The design would have the port use {names}. Allow that?"),
        _ => format!("{} depends on {names}. Allow that?", title(state, level)),
    };
    let mut happened = String::new();
    if let Some(verdict) = level.verdict().filter(|verdict| !verdict.crate_uses.is_empty()) {
        happened += "What the C takes from the system and from other libraries:\n";
        happened.extend(verdict.crate_uses.iter().map(|line| format!("- {line}\n")));
        happened += "\n";
    }
    happened += "Ferry audits the port, not its dependencies: a crate may hold unsafe code, and its \
                 build script runs in every build.";
    if crates.len() > 1 {
        happened += " To allow only some, list those as `crates` under [rust] in ferry.toml, and \
                     reject.";
    }
    ask(state, level.id, Subject::Crates { crates }, question, &happened, Choice::Accept)
}

pub(super) fn key(state: &State, topic: &Topic, task: &Task, fault: &Fault) -> Escalation {
    let reason = clip(fault.message.lines().next().unwrap_or_default(), 100);
    let reason = reason.trim_end_matches('.');
    let question = format!("The agent {} cannot go on: {reason}. Try again?", task.agent);
    let happened = format!(
        "{}\n\nWaiting will not mend this. A run reads ferry.toml and login files again, but takes \
         its keys from the environment that it starts in. To change a variable, run `ferry stop`, \
         set it, accept this escalation, and start `ferry run` anew.",
        fault.message
    );
    let asked = ask(state, topic.level, Subject::Key, question, &happened, Choice::Accept);
    Escalation { tried: topic.tried.clone(), ..asked }
}

/// The question whether to spend past the limit on `scope`.
pub fn budget(state: &State, level: LevelId, scope: Scope) -> Escalation {
    let question = format!("The budget for {scope} is used up at {}. Go on?", state.spent(scope));
    let happened = match level {
        LevelId::REFINE => "`ferry refine --agent none` proposes what there is so far.".to_owned(),
        _ => format!("The levels ahead are estimated at {}.", state.estimate()),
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
    let rounds = work.map_or(&[][..], |work| latest(&work.rounds));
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
        covers: None,
    }
}

fn latest<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(SHOWN)..]
}

fn title(state: &State, level: &Level) -> String {
    let names = state.stride(level.id).iter().map(|level| &level.name);
    format!("{} ({})", state.stride_name(level.id), list(names, 4))
}
