//! The pipeline, with checks that need no compiler.

use std::cell::Cell;

use ferry_model::Error;

use super::refinement::NoWorse;
use super::*;

/// A check that objects so many times, and counts how often it runs.
struct Scripted {
    gate: Gate,
    needs: Needs,
    findings: usize,
    runs: Cell<usize>,
}

fn check(gate: Gate, findings: usize) -> Scripted {
    let needs = match gate {
        Gate::Audit | Gate::Build => Needs::Source,
        Gate::Cases => Needs::Program,
        Gate::Generated | Gate::Speed => Needs::CleanRecord,
    };
    Scripted { gate, needs, findings, runs: Cell::new(0) }
}

impl Check for Scripted {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        self.runs.set(self.runs.get() + 1);
        if files.contains_key("full disk") {
            return Err(Error::system("the disk is full"));
        }
        if self.gate == Gate::Build && self.findings == 0 {
            judgement.artifacts = Some(Artifacts::new(*b"program"));
        }
        let findings = vec![Finding::new(&self.gate.to_string(), "wrong"); self.findings];
        Ok(Some(Report::new(self.gate, findings)))
    }
}

/// The verdict on a crate with so many faults at each gate, and which gates ran.
fn judge(faults: [usize; 5]) -> (Verdict, [usize; 5]) {
    let gates = [Gate::Audit, Gate::Build, Gate::Cases, Gate::Generated, Gate::Speed];
    let checks: [Scripted; 5] = std::array::from_fn(|index| check(gates[index], faults[index]));
    let judgement = run(&Files::new(), &checks.each_ref().map(|it| it as &dyn Check)).unwrap();
    (judgement.verdict(TreeId::empty(), Digest::of("spec")), checks.map(|it| it.runs.get()))
}

#[test]
fn a_crate_passes_only_if_no_check_objects() {
    let (verdict, ran) = judge([0; 5]);
    assert!(verdict.pass().is_some());
    assert_eq!((ran, verdict.seconds.len()), ([1; 5], 5));
    for gate in 0..5 {
        let (verdict, _) = judge(std::array::from_fn(|index| usize::from(index == gate)));
        assert!(verdict.pass().is_none(), "gate {gate}");
    }
}

#[test]
fn the_first_objection_stops_a_crate_but_the_cheap_checks_still_report() {
    let (verdict, ran) = judge([2, 0, 3, 1, 1]);
    assert_eq!((verdict.stopped_at, verdict.faults), (Some(Gate::Audit), 2));
    assert_eq!((verdict.findings.len(), ran), (5, [1, 1, 1, 0, 0]));
}

#[test]
fn no_case_runs_on_a_crate_that_does_not_build() {
    let (verdict, ran) = judge([0, 1, 0, 0, 0]);
    assert_eq!((verdict.stopped_at, ran), (Some(Gate::Build), [1, 1, 0, 0, 0]));
}

#[test]
fn a_verdict_keeps_the_first_findings_and_counts_them_all() {
    let (verdict, _) = judge([0, 0, 100, 0, 0]);
    assert_eq!((verdict.findings.len(), verdict.faults), (MAX_FINDINGS, 100));
}

#[test]
fn a_fault_of_the_machine_is_an_error_and_no_verdict() {
    let files = Files::from([("full disk".to_owned(), Vec::new())]);
    let error = run(&files, &[&check(Gate::Build, 0)]).unwrap_err();
    assert_eq!(error.message, "the disk is full");
}

#[test]
fn a_refinement_may_miss_no_more_than_the_crate_that_it_started_from() {
    let measured = |passed, agreed| {
        let unseen = Some(Unseen { agreed, compared: 200 });
        Judgement { passed, unseen, ..Judgement::default() }
    };
    let baseline = measured(9, 199).verdict(TreeId::empty(), Digest::of("spec"));
    let stopped_at = |judgement: Judgement| {
        let no_worse = NoWorse { baseline: Some(&baseline) };
        judgement.go_on(&Files::new(), &[&no_worse]).unwrap().stopped.map(|(gate, _)| gate)
    };
    assert_eq!(stopped_at(measured(9, 199)), None);
    assert_eq!(stopped_at(measured(9, 198)), Some(Gate::Generated));
    assert_eq!(stopped_at(measured(8, 200)), Some(Gate::Cases));
}
