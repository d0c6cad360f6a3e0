//! The gate of speed: the Rust against the original C, on benches and on the heavier cases.
//!
//! The two take turns, and each input counts by its best time. To rule out noise, a limit counts as
//! exceeded only if the Rust's fastest run exceeds it against the C's slowest.

use std::cmp::Reverse;
use std::time::Duration;

use ferry_model::case::Case;
use ferry_model::config::SpeedConfig;
use ferry_model::gate::{Finding, Gate};
use ferry_model::measure::{Speed, Timing};
use ferry_model::{Error, Files, Result};
use ferry_oracle::{Artifacts, Run, compare};

use super::requirements::Requirements;
use super::{Check, Judgement, Needs, Report};
use crate::programs::Oracle;

/// An input on which the C is faster than this says more about starting a process.
const SHORTEST: Duration = Duration::from_millis(20);

/// How many rounds every crate gets.
const MIN_ROUNDS: usize = 2;
/// How many rounds a crate gets for as long as it looks slow.
const MAX_ROUNDS: usize = 5;

/// What the C and the Rust took on one input, in each round.
#[derive(Debug)]
struct Laps {
    case: String,
    seconds: Vec<[f64; 2]>,
    memory: [u64; 2],
}

/// The crate is within the limit on speed. With no input to go by, nothing is measured.
pub(crate) struct FastEnough<'a> {
    pub oracle: Oracle<'a>,
    pub requirements: &'a Requirements<'a>,
    pub settings: &'a SpeedConfig,
}

impl Check for FastEnough<'_> {
    fn needs(&self) -> Needs {
        Needs::CleanRecord
    }

    fn run(&self, _: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        let Oracle { runner, observer, recording, .. } = self.oracle;
        let settings = self.settings;
        let Some(rust) = &judgement.artifacts else { return Ok(None) };
        observer.step("comparing speed");
        let c = recording.artifacts()?;
        let (cases, mut laps) = self.first_round(&c, rust)?;
        if laps.is_empty() {
            return Ok(None);
        }
        let lowest = settings.limit.map_or(settings.warn.0, |limit| limit.0.min(settings.warn.0));
        for round in 1..MAX_ROUNDS {
            if round >= MIN_ROUNDS && !always_exceeds(&laps, lowest) {
                break;
            }
            for (case, laps) in cases.iter().zip(&mut laps) {
                laps.add([runner.run(&c, case)?, runner.run(rust, case)?]);
            }
        }

        let speed = summarise(&laps, settings.warn.0);
        let mut findings = Vec::new();
        if let Some(limit) = settings.limit.filter(|limit| always_exceeds(&laps, limit.0)) {
            let slowest: Vec<_> = speed.inputs.iter().take(5).map(Timing::to_string).collect();
            let message = format!("the Rust takes {speed}; the limit on time is {}", limit.0);
            findings.push(Finding::new("speed", message).detail(slowest.join("\n")));
        } else if speed.slow {
            let warning = Error::usage(format!("{} takes {speed}", self.requirements.target));
            observer.warning(&warning.hint("set `limit` under [speed] to make that fail a level"));
        }
        judgement.transient |= !findings.is_empty();
        judgement.speed = Some(speed);
        Ok(Some(Report::new(Gate::Speed, findings)))
    }
}

impl<'a> FastEnough<'a> {
    /// Picks the inputs that run long enough and that the Rust can do at this level, and times them.
    fn first_round(&self, c: &Artifacts, rust: &Artifacts) -> Result<(Vec<&'a Case>, Vec<Laps>)> {
        let Oracle { runner, recording, .. } = self.oracle;
        let mut heavy: Vec<_> =
            self.requirements.cases.iter().filter(|it| it.elapsed >= 5 * SHORTEST).collect();
        // Most of a whole suite's time is its harness's.
        heavy.retain(|recorded| !recorded.case.caller.built);
        heavy.sort_by_key(|recorded| Reverse(recorded.elapsed));
        let candidates = recording.bench.iter().chain(heavy.into_iter().map(|it| &it.case));
        let mut cases = Vec::new();
        let mut all = Vec::new();
        let mut left = self.settings.time.0;
        for case in candidates {
            if left.is_zero() {
                break;
            }
            // The Rust goes first: at a low level it gives up at once, and the C need not run.
            let by_rust = runner.run(rust, case)?;
            if by_rust.elapsed < SHORTEST && !by_rust.outcome.exit.success() {
                continue;
            }
            let by_c = runner.run(c, case)?;
            // A timeout is a time too: the least that the Rust would have taken.
            let alike = by_rust.outcome.exit.stopped()
                || compare(case, &by_c.outcome, &by_rust.outcome).is_none();
            left = left.saturating_sub(by_c.elapsed);
            if alike && by_c.elapsed >= SHORTEST && !by_c.outcome.exit.stopped() {
                let mut laps =
                    Laps { case: case.name.clone(), seconds: Vec::new(), memory: [1; 2] };
                laps.add([by_c, by_rust]);
                cases.push(case);
                all.push(laps);
            }
        }
        Ok((cases, all))
    }
}

impl Laps {
    fn add(&mut self, runs: [Run; 2]) {
        self.seconds.push(runs.each_ref().map(|run| run.elapsed.as_secs_f64()));
        self.memory = [0, 1].map(|side| self.memory[side].max(runs[side].peak_memory));
    }

    fn best(&self) -> Timing {
        let best = |side: usize| self.seconds.iter().map(|lap| lap[side]).fold(f64::MAX, f64::min);
        Timing { case: self.case.clone(), c: best(0), rust: best(1) }
    }
}

/// Whether the Rust's best times exceed `limit` times the C's, in every round of the C.
fn always_exceeds(laps: &[Laps], limit: f64) -> bool {
    let rust: f64 = laps.iter().map(|laps| laps.best().rust).sum();
    let rounds = laps.iter().map(|laps| laps.seconds.len()).min().unwrap_or(0);
    (0..rounds)
        .all(|round| rust > limit * laps.iter().map(|laps| laps.seconds[round][0]).sum::<f64>())
}

fn summarise(laps: &[Laps], warn: f64) -> Speed {
    let mut inputs: Vec<_> = laps.iter().map(Laps::best).collect();
    inputs.sort_by(|a, b| (b.rust / b.c).total_cmp(&(a.rust / a.c)));
    let total = |side: fn(&Timing) -> f64| inputs.iter().map(side).sum::<f64>();
    let peak = |side: usize| laps.iter().map(|laps| laps.memory[side]).max().unwrap_or(1) as f64;
    let time = total(|timing| timing.rust) / total(|timing| timing.c);
    Speed { time, memory: peak(1) / peak(0), slow: always_exceeds(laps, warn), inputs }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn speed(inputs: &[&[[f64; 2]]]) -> Speed {
        let laps = |(index, seconds): (usize, &&[_])| Laps {
            case: index.to_string(),
            seconds: seconds.to_vec(),
            memory: [2, 6],
        };
        summarise(&inputs.iter().enumerate().map(laps).collect::<Vec<_>>(), 1.5)
    }

    #[test]
    fn a_noisy_round_does_not_make_a_crate_slow() {
        let noisy = speed(&[&[[1.0, 9.0], [1.0, 1.25], [1.0, 4.0]]]);
        assert_eq!((noisy.time, noisy.slow), (1.25, false));
        assert!(!speed(&[&[[2.0, 2.0], [1.0, 2.0], [2.0, 2.0]]]).slow, "the C had one quiet round");
    }

    #[test]
    fn steady_slowness_is_found_and_the_worst_input_comes_first() {
        let slow = speed(&[&[[1.0, 1.0], [1.0, 1.5]], &[[1.0, 3.5], [1.25, 3.0]]]);
        assert_eq!((slow.time, slow.memory, slow.slow), (2.0, 3.0, true));
        assert_eq!(slow.inputs[0].case, "1");
    }
}
