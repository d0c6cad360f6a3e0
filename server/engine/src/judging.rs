//! The gates' caller: it reads a crate's requirements from the journal, remembers verdicts, and
//! saves the cases that the gates find.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::thread;

use ferry_model::config::Quirks;
use ferry_model::coverage::Coverage;
use ferry_model::escalation::{Cause, Choice, Subject};
use ferry_model::event::Event;
use ferry_model::gate::Verdict;
use ferry_model::state::{Level, State};
use ferry_model::upstream::Update;
use ferry_model::{Digest, LevelId, Result, TreeId};
use ferry_oracle::Artifacts;
use ferry_oracle::rust::Policy;
use ferry_store::Journal;
use serde::Serialize;

use crate::cases::{self, Found, corpus};
use crate::gates::generated::{Draw, Generated};
use crate::gates::refinement::{NoWorse, OwnTests};
use crate::gates::requirements::{Allowances, Requirements, Target};
use crate::gates::speed::FastEnough;
use crate::gates::{self, Check, Judgement, cause, given};
use crate::levels::{self, drift};
use crate::programs::{Cargo, Oracle};
use crate::project::basis;
use crate::project::events::EventSink;
use crate::session::Session;

/// Which gates a crate goes through.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) enum Depth<'a> {
    /// The audit, the build, and the given cases with these names.
    Cases(&'a BTreeSet<&'a str>),
    /// Those with every case, and the generated cases that were kept.
    Known,
    /// Those with every case, and generated cases. The crate may do no worse than this verdict.
    Behaviour(Option<&'a Verdict>),
    /// Those, and speed.
    Everything,
}

/// Everything that a verdict depends on, apart from the crate.
#[derive(Serialize)]
struct VerdictKey<'a> {
    ferry: &'a str,
    toolchain: &'a str,
    recording: &'a Digest,
    spec: &'a Digest,
    settings: Digest,
    depth: Depth<'a>,
    crates: &'a [String],
    waived: &'a BTreeSet<String>,
    causes: &'a [Cause],
    relax_quirks: bool,
    kept: Vec<&'a String>,
    corpus: &'a [Digest],
    level: Option<LevelId>,
    round: usize,
    untested: &'a [Coverage],
}

impl VerdictKey<'_> {
    /// The key for a crate, or for the program that it builds to.
    fn with(&self, subject: &str) -> Digest {
        Digest::of_value(&(subject, self))
    }
}

/// What `target` is held to in `state`.
pub(crate) fn requirements<'a>(
    session: &'a Session<'_>,
    state: &State,
    target: Target,
) -> Result<Requirements<'a>> {
    let Session { config, recording, project, .. } = session;
    let level = target.level().map(|id| state.level(id)).transpose()?;
    let waived_names: BTreeSet<String> = state.waived_cases().into_iter().map(Into::into).collect();
    let given = match level {
        Some(level) => levels::cases_up_to(session, state, level.id)?,
        None => recording.cases.iter().collect(),
    };
    let (waived, cases): (Vec<_>, _) =
        given.into_iter().partition(|recorded| waived_names.contains(&recorded.case.name));
    let mut kept = cases::kept(state, recording, target.level());
    kept.retain(|case| !waived_names.contains(&case.name));
    let mut waived_kept = cases::kept(state, recording, None);
    waived_kept.retain(|case| waived_names.contains(&case.name));

    let crates = config.rust.crates.iter().chain(state.crates(Choice::Accept)).cloned();
    let products = session.oracle().products()?;
    let mut policy = Policy { allow_unsafe: false, crates: crates.collect(), products };
    if target == Target::Refinement {
        policy.allow_unsafe = true;
        policy.crates.extend(ferry_syntax::rust::transpiler_crates());
    }
    let whole = session.oracle().written_c()?;
    // In a closed ladder every level is held to the whole C as it is now.
    let cut = level.filter(|_| !state.is_closed());
    let (c, is_reduced) = match cut.and_then(|it| Some((it.id, it.reduction.as_ref()?))) {
        Some((id, reduction)) => {
            let c = project.repo.read(&reduction.c)?;
            let is_reduced = !state.is_top(id) && c != whole;
            (c, is_reduced)
        }
        None => (whole, false),
    };
    let relax_quirks = match config.fuzz.quirks {
        Quirks::Ask => state.granted().any(|granted| granted.subject == Subject::Quirks),
        setting => setting == Quirks::Relax,
    };
    let for_a_line =
        state.granted().filter(|it| matches!(it.covers, Some(Cause::Undefined { .. })));
    let position = level.and_then(|level| state.position(level.id));
    let later = state
        .pending_updates()
        .iter()
        .filter(|it| position.is_some_and(|own| state.position(it.id) > Some(own)));
    let changed_later = later.filter_map(|it| state.update(it.id)).flat_map(Update::functions);
    let allowances = Allowances {
        changed_later: changed_later.cloned().collect(),
        settings: &config.fuzz,
        waived_names,
        waived_for_a_line: for_a_line.flat_map(|it| it.subject.cases()).cloned().collect(),
        causes: state.waived_causes().cloned().collect(),
        waived_kept,
        relax_quirks,
    };
    Ok(Requirements {
        target,
        cases,
        kept,
        waived: waived.into_iter().map(|recorded| recorded.case.name.clone()).collect(),
        policy,
        c,
        is_reduced,
        allowances,
    })
}

/// Judges the present tree of a level, and journals the verdict. That is refused if a case was kept
/// or a waiver changed while the gates ran.
pub(crate) fn judge_level(session: &Session<'_>, state: &State, level: LevelId) -> Result<()> {
    let events = &session.events;
    let target = Target::named(Some(level));
    let work = state.work(level)?;
    // Whatever new cases would find before the translator has seen the level is no news.
    let is_early = work.awaits_first_task();
    let depth = if is_early { Depth::Known } else { Depth::Everything };
    let (mut verdict, found) = judge(session, state, target, &work.tree, depth)?;
    verdict.preliminary = is_early && verdict.pass().is_some();
    verdict.runs_all_that_is_added =
        verdict.preliminary && runs_all_that_is_added(session, state, level)?;
    let mut seen = state.requirements_changed_at;
    if let Some(event) = found.keeping(state) {
        seen = events.append_if(|now| now.requirements_changed_at == seen, event)?.seq;
    }
    found.save(events, session.oracle())?;
    let judged = Event::Judged { level, verdict };
    events.append_if(|now| now.requirements_changed_at == seen, judged).map(drop)
}

/// Whether the given cases up to `head` run every line of C that its stride adds. C that adds only
/// what no case can run, such as a row of a table, does not count as run. What an update changes
/// has to be run by cases on which the old C differs, since the old Rust would pass any other.
fn runs_all_that_is_added(session: &Session<'_>, state: &State, head: LevelId) -> Result<bool> {
    if state.update(head).is_some() {
        let mut contrasts = state.stride(head).iter().map(|level| state.contrast(level.id));
        return Ok(contrasts.all(|contrast| contrast.is_some_and(|it| it.shows_all)));
    }
    let oracle = session.oracle();
    let index = levels::index(session, state)?;
    let mut left = index.arriving_in(state.stride(head), &oracle.executable_lines());
    if left.is_empty() {
        let (before, after) = levels::trees::c_to_port(&session.project.repo, state, head)?;
        return Ok(before == after);
    }
    // The stride's own cases come last, and are the likeliest to run its lines.
    for recorded in requirements(session, state, Target::Level(head))?.cases.into_iter().rev() {
        left = left.without(&oracle.recording.coverage(recorded)?);
        if left.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The verdict on the crate `tree`, and the cases that the gates found, which are not saved yet.
pub(crate) fn judge(
    session: &Session<'_>,
    state: &State,
    target: Target,
    tree: &TreeId,
    depth: Depth<'_>,
) -> Result<(Verdict, Found)> {
    let Session { project, config, recording, cargo, .. } = session;
    let journal = &project.journal;
    let oracle = session.oracle();
    let mut requirements = requirements(session, state, target)?;
    if let Depth::Cases(names) = depth {
        requirements.cases.retain(|recorded| names.contains(recorded.case.name.as_str()));
    }
    let level = target.level().map(|id| state.level(id)).transpose()?;
    let reduction = level.and_then(|level| level.reduction.as_ref());
    let spec = reduction.map_or(&recording.summary.fingerprint, |reduction| &reduction.spec);
    let untested = level.map(|it| untested(session, state, it)).transpose()?.unwrap_or_default();
    let round = draws_shown(state, target);
    let key = VerdictKey {
        ferry: env!("CARGO_PKG_VERSION"),
        toolchain: &cargo.toolchain()?.version,
        recording: &recording.summary.fingerprint,
        spec,
        settings: basis::gate_settings(config),
        depth,
        crates: &requirements.policy.crates,
        waived: &requirements.allowances.waived_names,
        causes: &requirements.allowances.causes,
        relax_quirks: requirements.allowances.relax_quirks,
        kept: requirements.kept.iter().map(|case| &case.name).collect(),
        corpus: &state.corpus,
        level: target.level(),
        round,
        untested: &untested,
    };
    let mut keys = vec![key.with(&tree.0)];
    if let Some(verdict) = recall(journal, &keys[0], tree)? {
        return Ok((verdict, Found::default()));
    }

    let files = project.repo.read(tree)?;
    let is_drawn =
        config.fuzz.count != Some(0) && matches!(depth, Depth::Behaviour(_) | Depth::Everything);
    // A draw is too short to repay an optimised build.
    let guided = LazyLock::new(|| cargo.guided(&files, &requirements.policy, false));
    let guided = || guided.clone();
    thread::scope(|scope| {
        if is_drawn {
            // The draw waits for these builds, and meets their errors again.
            scope.spawn(|| oracle.guided_c(requirements.reduced_c()));
            scope.spawn(guided);
        }
        let mut judgement = given::run(oracle, cargo, &requirements, &files)?;
        if judgement.passes() && !matches!(depth, Depth::Cases(_)) {
            // The later gates see only the program, which an edit to a comment may leave as it was.
            if let Some(program) = &judgement.artifacts {
                let program_key = key.with(program.digest().as_str());
                if let Some(verdict) = recall(journal, &program_key, tree)? {
                    let Verdict { seconds, refused_calls, unmet_needs, .. } =
                        judgement.verdict(tree.clone(), spec.clone());
                    let verdict = Verdict { seconds, refused_calls, unmet_needs, ..verdict };
                    return Ok((verdict, Found::default()));
                }
                keys.push(program_key);
            }
            let draw =
                is_drawn.then(|| draw(session, state, target, round, &guided)).transpose()?;
            let requirements = &requirements;
            let generated = Generated { oracle, requirements, draw, untested: &untested };
            let checks: &[&dyn Check] = match depth {
                Depth::Behaviour(baseline) => &[&generated, &NoWorse { baseline }],
                Depth::Everything => {
                    &[&generated, &FastEnough { oracle, requirements, settings: &config.speed }]
                }
                Depth::Cases(_) | Depth::Known => &[&generated],
            };
            judgement = judgement.go_on(&files, checks)?;
        }
        let verdict = conclude(journal, &keys, &judgement, tree, spec)?;
        Ok((verdict, judgement.found))
    })
}

/// The verdict of `cargo test`, for a crate with no C behind it.
pub(crate) fn judge_by_own_tests(
    events: &EventSink<'_>,
    cargo: &Cargo,
    tree: &TreeId,
    baseline: Option<&Verdict>,
) -> Result<Verdict> {
    #[derive(Serialize)]
    struct TestKey<'a> {
        ferry: &'a str,
        toolchain: &'a str,
        tree: &'a TreeId,
        tests_before: Option<usize>,
    }
    let key = Digest::of_value(&TestKey {
        ferry: env!("CARGO_PKG_VERSION"),
        toolchain: &cargo.toolchain()?.version,
        tree,
        tests_before: baseline.map(|baseline| baseline.passed),
    });
    let project = events.project;
    if let Some(verdict) = recall(&project.journal, &key, tree)? {
        return Ok(verdict);
    }
    let tests = OwnTests { cargo, observer: events };
    let judgement = gates::run(&project.repo.read(tree)?, &[&tests, &NoWorse { baseline }])?;
    conclude(&project.journal, &[key], &judgement, tree, &Digest::of("cargo test"))
}

fn recall(journal: &Journal, key: &Digest, tree: &TreeId) -> Result<Option<Verdict>> {
    let Some(cached) = journal.cached::<Verdict>(key)? else {
        tracing::debug!("no verdict on the tree {tree} is cached under {}", key.short());
        return Ok(None);
    };
    tracing::debug!("the verdict on the tree {tree} comes from the cache");
    Ok(Some(Verdict { tree: tree.clone(), seconds: Default::default(), ..cached }))
}

/// Makes the verdict, and caches it under `keys` if the same inputs would give it again.
fn conclude(
    journal: &Journal,
    keys: &[Digest],
    judgement: &Judgement,
    tree: &TreeId,
    spec: &Digest,
) -> Result<Verdict> {
    let verdict = judgement.verdict(tree.clone(), spec.clone());
    if judgement.transient {
        tracing::info!("the verdict on {tree} is not cached, since a limit had a hand in it");
    } else if judgement.found.cases.is_empty() {
        keys.iter().try_for_each(|key| journal.cache(key, &verdict))?;
    }
    Ok(verdict)
}

/// How many of the target's draws have revealed a case.
fn draws_shown(state: &State, target: Target) -> usize {
    let own = state.kept.values().filter(|kept| kept.level == target.level());
    own.filter_map(|kept| kept.round).max().map_or(0, |last| last + 1)
}

fn draw<'a>(
    session: &Session<'_>,
    state: &State,
    target: Target,
    round: usize,
    guided: &'a dyn Fn() -> Result<Option<Artifacts>>,
) -> Result<Draw<'a>> {
    let mut focus = BTreeSet::new();
    let mut crate_before = None;
    if let Some(level) = target.level() {
        let index = levels::index(session, state)?;
        for own in state.stride(level) {
            focus.extend(index.cases_of(own.id).cloned());
            let kept = state.kept.iter().filter(|(_, kept)| kept.level == Some(own.id));
            focus.extend(kept.map(|(name, _)| name.clone()));
        }
        if let Ok(work) = state.work(level) {
            let drawn = work.verdict.as_ref().filter(|verdict| verdict.unseen.is_some());
            let tree = drawn.map_or(&work.base, |verdict| &verdict.tree);
            crate_before = Some(session.project.repo.read(tree)?);
        }
    }
    let corpus = corpus::load(&session.project.journal, state, &session.recording)?;
    Ok(Draw { guided, crate_before, round, corpus, focus })
}

/// The C that the stride of `level` answers for and that no given case runs.
fn untested(session: &Session<'_>, state: &State, level: &Level) -> Result<Vec<Coverage>> {
    let oracle = session.oracle();
    let mut untested = Vec::new();
    for own in state.stride(level.id) {
        match state.update(own.id) {
            Some(update) if !level.is_in_rust() => {
                untested.extend(untested_changes(oracle, update))
            }
            _ if state.is_closed() || state.is_inherited(own.id) => {}
            _ => untested.extend(untested_additions(session, state, own)?),
        }
    }
    if let Some(before) = &state.c_before_gains
        && !state.is_closed()
        && state.is_top(level.id)
    {
        let before = session.project.repo.read(before)?;
        let gained = drift::gained_lines(&before, &oracle.written_c()?, &oracle.unreached_lines());
        if !gained.is_empty() {
            untested.push(gained);
        }
    }

    // A feature that a person has agreed to leave out needs no test.
    let mut left_out = Coverage::default();
    for cause in state.waived_causes() {
        if let Cause::Feature { functions, .. } = cause {
            left_out
                .merge(&cause::lines_of_functions(functions, &oracle.recording.summary.sources));
        }
    }
    untested.retain(|lines| lines.is_empty() || !lines.without(&left_out).is_empty());
    Ok(untested.iter().map(|lines| lines.without(&left_out)).collect())
}

/// What `update` changes and no given case runs. Each line of a function counts by itself.
fn untested_changes(oracle: Oracle<'_>, update: &Update) -> Vec<Coverage> {
    let reached = &oracle.recording.summary.coverage;
    let mut untested = Vec::new();
    for changed in update.changes.iter().filter(|it| !it.lines.is_empty() && !it.is_run_by(reached))
    {
        if changed.difference.is_function {
            for (file, lines) in changed.lines.without(reached).0 {
                untested.extend(lines.into_iter().map(|line| Coverage::of_line(&file, line)));
            }
        } else {
            untested.push(changed.lines.clone());
        }
    }
    untested
}

/// The C that `level` itself adds, if it has no case that tests it.
fn untested_additions(
    session: &Session<'_>,
    state: &State,
    level: &Level,
) -> Result<Vec<Coverage>> {
    let oracle = session.oracle();
    let index = levels::index(session, state)?;
    let c_of = |level: &Level| level.reduction.as_ref().map(|reduction| reduction.c.clone());
    let mut adds_only_code = state.below(level.id).is_some_and(|below| c_of(below) != c_of(level));
    let mut run_by_suites = Coverage::default();
    for recorded in oracle.cases(index.cases_of(level.id)) {
        if !oracle.lines_for_ladder(recorded)?.is_empty() {
            adds_only_code = false;
            break;
        }
        run_by_suites.merge(&oracle.recording.coverage(recorded)?);
    }

    let mut untested = Vec::new();
    if adds_only_code {
        let added = index.arriving_at(level.id, oracle.executable_lines());
        let unrun = added.without(&run_by_suites);
        // The top level also gets the code that the build never compiles, which nothing can test.
        let is_settled = unrun.is_empty() && (!added.is_empty() || state.is_top(level.id));
        if !is_settled {
            untested.push(unrun);
        }
    } else if index.all_set_aside.contains(&level.id) {
        untested.push(index.arriving_at(level.id, oracle.unreached_lines()));
    }
    Ok(untested)
}
