//! The gate of speed: the Rust against the original C, on benches and on the heavier cases.
//!
//! The two take turns, and each input counts by its best time. A limit is passed only if every
//! round passes it, so a burst of noise can hide slowness but cannot invent it.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use ferry_model::case::Case;
use ferry_model::gate::{Finding, Gate};
use ferry_model::measure::{Speed, Timing};
use ferry_model::{Error, Result};
use ferry_oracle::{Binary, Run, compare};

use crate::Lab;
use crate::gates::{Inspection, Standard};

/// An input on which the C is faster than this says more about starting a process.
const SHORTEST: Duration = Duration::from_millis(20);

/// Every crate gets the first number of rounds, and one that looks slow up to the second.
const ROUNDS: [usize; 2] = [2, 5];

/// What the C and the Rust took on one input, in each round.
#[derive(Debug)]
struct Laps {
    case: String,
    seconds: Vec<[f64; 2]>,
    memory: [u64; 2],
}

impl Lab<'_> {
    /// Measures a crate that has passed the other gates. With no input to go by, it measures nothing.
    pub(crate) fn measure_speed(
        &self,
        standard: &Standard<'_>,
        inspection: &mut Inspection,
    ) -> Result<()> {
        let (settings, started) = (&self.config.speed, Instant::now());
        let passes = inspection.verdict.pass().is_some();
        let Some(rust) = inspection.binary.as_ref().filter(|_| passes) else { return Ok(()) };
        self.reporter.progress("comparing speed", 0, 0);
        let c = self.recording.binary()?;
        let (cases, mut laps) = self.first_round(standard, [&c, rust])?;
        if laps.is_empty() {
            return Ok(());
        }
        let lowest = settings.limit.map_or(settings.warn.0, |limit| limit.0.min(settings.warn.0));
        for round in 1..ROUNDS[1] {
            if round >= ROUNDS[0] && !always_past(&laps, lowest) {
                break;
            }
            for (case, laps) in cases.iter().zip(&mut laps) {
                laps.add([self.runner.run(&c, case)?, self.runner.run(rust, case)?]);
            }
        }

        let speed = summarise(&laps, settings.warn.0);
        let mut findings = Vec::new();
        if let Some(limit) = settings.limit.filter(|limit| always_past(&laps, limit.0)) {
            let slowest: Vec<_> = speed.inputs.iter().take(5).map(Timing::to_string).collect();
            let message = format!("the Rust takes {speed}; the limit on time is {}", limit.0);
            findings.push(Finding::new("speed", message).detail(slowest.join("\n")));
        } else if speed.slow {
            let subject = standard.level.map_or("the crate".to_owned(), |level| level.to_string());
            let warning = Error::usage(format!("{subject} takes {speed}"));
            self.reporter
                .observer
                .warning(&warning.hint("set `limit` under [speed] to make that fail a level"));
        }
        inspection.transient |= !findings.is_empty();
        inspection.verdict.speed = Some(speed);
        inspection.conclude(Gate::Speed, started, findings);
        Ok(())
    }

    /// Picks the inputs that run long enough and that the Rust can do at this level, and times them.
    fn first_round<'a>(
        &'a self,
        standard: &Standard<'a>,
        [c, rust]: [&Binary; 2],
    ) -> Result<(Vec<&'a Case>, Vec<Laps>)> {
        let mut heavy: Vec<_> =
            standard.cases.iter().filter(|it| it.elapsed >= 5 * SHORTEST).collect();
        heavy.sort_by_key(|recorded| Reverse(recorded.elapsed));
        let candidates = self.recording.bench.iter().chain(heavy.into_iter().map(|it| &it.case));
        let (mut cases, mut all, mut left) = (Vec::new(), Vec::new(), self.config.speed.time.0);
        for case in candidates {
            if left.is_zero() {
                break;
            }
            // The Rust goes first: at a low level it gives up at once, and the C need not run.
            let by_rust = self.runner.run(rust, case)?;
            if by_rust.elapsed < SHORTEST && !by_rust.outcome.exit.success() {
                continue;
            }
            let by_c = self.runner.run(c, case)?;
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

/// Whether the Rust's best times are past `limit` times the C's times of every round.
fn always_past(laps: &[Laps], limit: f64) -> bool {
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
    Speed { time, memory: peak(1) / peak(0), slow: always_past(laps, warn), inputs }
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
