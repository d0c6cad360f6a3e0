//! Makes a case as small as it can be while it still diverges, or has some other property.

use std::collections::HashSet;

use bstr::ByteSlice;
use ferry_model::caller::Sink;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::trace::Tracing;
use ferry_model::{Digest, Result};

use crate::draw::input_digest;
use crate::judge::{Build, Divergence, Judge, Side, Verdict};
use crate::part::{Names, Part, size};
use crate::search::{FUEL, FUEL_PER_BYTE};
use crate::token::{Kind, Span, Tokens, splice};

/// How many smaller cases are tried. It is a count, not a time, so that the result repeats.
const TRIES: usize = 400;

/// What a run that has to be stopped counts as.
const STOPPED_TRIES: usize = 20;

/// A run on a large case counts as one more try for each so many bytes.
const BYTES_PER_TRY: usize = 32 << 10;

/// The verdict on the smallest form of `found`. It is no divergence if the case turns out not to
/// diverge every time, or to be undefined.
pub(crate) fn shrink(judge: &Judge<'_>, names: &Names, found: Divergence) -> Result<Verdict> {
    let small = judge.confirm(&smallest(judge, names, &found, false)?)?;
    if matches!(small, Verdict::Diverges(_)) {
        return Ok(small);
    }
    let whole = judge.confirm(&found.case)?;
    if !matches!(whole, Verdict::Diverges(_)) {
        return Ok(whole);
    }
    // A cut has led to an input that is excused, so this time each one is judged in full.
    let small = judge.confirm(&smallest(judge, names, &found, true)?)?;
    Ok(if matches!(small, Verdict::Diverges(_)) { small } else { whole })
}

/// The smallest form of `case` for which `holds` is true.
pub(crate) fn smallest_that(
    judge: &Judge<'_>,
    names: &Names,
    case: &Case,
    holds: &dyn Fn(&Case) -> Result<bool>,
) -> Result<Case> {
    Shrinker::new(judge, case, Wanted::Property(holds)).finish(names)
}

fn smallest(judge: &Judge<'_>, names: &Names, found: &Divergence, is_wary: bool) -> Result<Case> {
    let exit = (found.expected.exit != found.actual.exit).then_some(found.actual.exit);
    let mut shrinker = Shrinker::new(judge, &found.case, Wanted::Divergence { exit, is_wary });
    // The instrumented programs run faster, but need not show what the real ones did.
    shrinker.uses_traces = !found.case.caller.one_pipe
        && !found.actual.exit.stopped()
        && !found.actual.exit.crashed()
        && shrinker.diverges(&found.case, exit)?;
    shrinker.finish(names)
}

/// What a smaller case must still do.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Divergence {
        /// How the Rust ends, unless it ends as the C does.
        exit: Option<Exit>,
        /// A smaller case counts only if nothing excuses it.
        is_wary: bool,
    },
    Property(&'a dyn Fn(&Case) -> Result<bool>),
}

struct Shrinker<'a> {
    judge: &'a Judge<'a>,
    wanted: Wanted<'a>,
    best: Case,
    tried: HashSet<Digest>,
    left: usize,
    uses_traces: bool,
}

impl<'a> Shrinker<'a> {
    fn new(judge: &'a Judge<'a>, case: &Case, wanted: Wanted<'a>) -> Self {
        let best = case.clone();
        Self { judge, wanted, best, tried: HashSet::new(), left: TRIES, uses_traces: true }
    }

    fn finish(mut self, names: &Names) -> Result<Case> {
        loop {
            let before = weight(&self.best);
            self.drop_settings(names)?;
            self.drop_arguments(names)?;
            for cuts in [lines, structures, tokens, bytes] {
                for index in 0..names.dissect(&self.best).parts.len() {
                    self.cut(|case| names.dissect(case).parts.into_iter().nth(index), cuts)?;
                }
            }
            if weight(&self.best) == before {
                return Ok(self.best);
            }
        }
    }

    /// Makes the call an ordinary one, a setting at a time.
    fn drop_settings(&mut self, names: &Names) -> Result<()> {
        for index in (0..plainer(&self.best, names).len()).rev() {
            self.accept(plainer(&self.best, names).into_iter().nth(index))?;
        }
        Ok(())
    }

    /// Drops arguments, an option together with its value where that works.
    fn drop_arguments(&mut self, names: &Names) -> Result<()> {
        let arguments = |case: &Case| -> Vec<Part> {
            names.dissect(case).calls.into_iter().flat_map(|call| call.arguments).collect()
        };
        for width in [2, 1] {
            for index in (0..arguments(&self.best).len()).rev() {
                if let Some(run) = arguments(&self.best).get(index..index + width) {
                    let smaller = run.iter().rev().try_fold(self.best.clone(), |c, a| a.remove(&c));
                    self.accept(smaller)?;
                }
            }
        }
        Ok(())
    }

    /// Tries each of a part's `cuts`, which are worked out afresh after each that succeeds.
    fn cut(&mut self, find: impl Fn(&Case) -> Option<Part>, cuts: Cuts) -> Result<()> {
        let mut resume = 0;
        'afresh: while let Some(part) = find(&self.best) {
            for (index, (span, keep)) in cuts(&part.text).into_iter().enumerate().skip(resume) {
                if self.is_spent() {
                    break;
                }
                let text = splice(&part.text, span, &part.text[keep]);
                if self.accept(part.replace(&self.best, &text))? {
                    resume = index.saturating_sub(1);
                    continue 'afresh;
                }
            }
            break;
        }
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.left == 0 || self.judge.programs.out_of_time()
    }

    /// Takes `case` as the best so far if it does what is wanted.
    fn accept(&mut self, case: Option<Case>) -> Result<bool> {
        let Some(case) = case.filter(|case| weight(case) < weight(&self.best)) else {
            return Ok(false);
        };
        if self.is_spent() || !self.tried.insert(input_digest(&case)) {
            return Ok(false);
        }
        let is_wanted = match self.wanted {
            Wanted::Divergence { exit, is_wary } => {
                self.diverges(&case, exit)?
                    && (!is_wary
                        || matches!(self.judge.judge_patiently(&case)?, Verdict::Diverges(_)))
            }
            Wanted::Property(holds) => {
                self.spend(Exit::Code(0));
                holds(&case)?
            }
        };
        if is_wanted {
            self.best = case;
        }
        Ok(is_wanted)
    }

    fn diverges(&mut self, case: &Case, exit: Option<Exit>) -> Result<bool> {
        let expected = self.outcome(Side::C, case)?;
        self.spend(expected.exit);
        if expected.exit.stopped()
            || expected.exit.crashed()
            || self.judge.programs.reached_cut(&expected)
        {
            return Ok(false);
        }
        let actual = self.outcome(Side::Rust, case)?;
        if actual.exit.stopped() {
            self.spend(actual.exit);
        }
        let alike = exit.unwrap_or(expected.exit);
        Ok(actual.exit == alike && !self.judge.same(case, &expected, &actual))
    }

    fn outcome(&self, side: Side, case: &Case) -> Result<Outcome> {
        if self.uses_traces {
            let fuel = (side == Side::C).then(|| FUEL + FUEL_PER_BYTE * size(case) as u64);
            return Ok(self
                .judge
                .programs
                .trace(side, case, Tracing { fuel, misses: false })?
                .outcome);
        }
        self.judge.outcome(if side == Side::C { Build::Level } else { Build::Rust }, case)
    }

    fn spend(&mut self, exit: Exit) {
        self.left = self.left.saturating_sub(if exit.stopped() {
            STOPPED_TRIES
        } else {
            1 + size(&self.best) / BYTES_PER_TRY
        });
    }
}

/// What shrinking lowers: the bytes of input, and the ways in which the call is no ordinary one.
fn weight(case: &Case) -> usize {
    let caller = &case.caller;
    let variables: usize = case.env.values().map(|value| 1 + value.len()).sum();
    size(case) + case.files.len() + variables + caller.describe().len() + caller.pauses.len()
}

/// `case` without one variable, one setting of its caller, or one file, for each of those.
fn plainer(case: &Case, names: &Names) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |change: &dyn Fn(&mut Case)| {
        let mut plain = case.clone();
        change(&mut plain);
        if plain != *case {
            cases.push(plain);
        }
    };
    // A file that nothing names is left over from an argument that has changed.
    let named = names.named_files(case);
    for path in case.files.keys().filter(|path| !named.contains(*path) && **path != case.file) {
        add(&|plain| _ = plain.files.remove(path));
    }
    for name in case.env.keys() {
        add(&|plain| _ = plain.env.insert(name.clone(), "1".to_owned()));
        add(&|plain| _ = plain.env.remove(name));
    }
    let caller = &case.caller;
    for name in &caller.unset {
        add(&|plain| _ = plain.caller.unset.remove(name));
    }
    for offset in &caller.pauses {
        add(&|plain| _ = plain.caller.pauses.remove(offset));
    }
    for path in &caller.folders {
        add(&|plain| _ = plain.caller.folders.remove(path));
    }
    for path in caller.links.keys() {
        add(&|plain| _ = plain.caller.links.remove(path));
    }
    for path in caller.modes.keys() {
        add(&|plain| _ = plain.caller.modes.remove(path));
    }
    for path in caller.times.keys() {
        add(&|plain| _ = plain.caller.times.remove(path));
    }
    add(&|plain| plain.caller.umask = None);
    add(&|plain| plain.caller.terminal = false);
    add(&|plain| plain.caller.one_pipe = false);
    add(&|plain| plain.caller.stdout = Sink::Read);
    add(&|plain| plain.caller.signals.clear());
    cases
}

/// Spans to cut out of a text, each with the span within it to keep.
type Cuts = fn(&[u8]) -> Vec<(Span, Span)>;

fn lines(text: &[u8]) -> Vec<(Span, Span)> {
    let mut edges: Vec<_> = [0].into_iter().chain(text.find_iter("\n").map(|at| at + 1)).collect();
    edges.push(text.len());
    edges.dedup();
    halves(&edges, usize::MAX)
}

/// Statements and values, largest first; and a statement or a value in place of the one around it.
fn structures(text: &[u8]) -> Vec<(Span, Span)> {
    const MOST: usize = 200;
    let tokens = Tokens::new(text);
    let operand = |start| Some(start..tokens.operand(start)?);
    let mut cuts = Vec::new();
    for runs in [tokens.statements(), (0..tokens.list.len()).filter_map(operand).collect()] {
        let spans: Vec<_> = runs.iter().take(MOST).map(|run| tokens.span(run)).collect();
        for (index, outer) in spans.iter().enumerate() {
            let inner = spans[index + 1..].iter().take_while(|inner| inner.end < outer.end);
            cuts.extend(inner.take(3).map(|inner| (outer.clone(), inner.clone())));
        }
    }
    cuts.extend(tokens.statements().iter().map(|run| (tokens.span(run), 0..0)));
    cuts.sort_by_key(|(span, keep)| std::cmp::Reverse(span.len() - keep.len()));
    cuts
}

/// A token or a value together with the sign or the spaces that lead up to it.
fn tokens(text: &[u8]) -> Vec<(Span, Span)> {
    let tokens = Tokens::new(text);
    let end_of = |index: usize| tokens.list.get(index).map_or(0, |token| token.span.end);
    let starts = (0..tokens.list.len()).rev();
    let cuts = starts.filter_map(|start| {
        let end = match tokens.list[start].kind {
            Kind::Sign => tokens.operand(start + 1).unwrap_or(start + 1),
            _ => tokens.operand(start)?,
        };
        let comma = usize::from(tokens.bytes(end) == b"," && tokens.list[start].kind != Kind::Sign);
        Some((end_of(start.wrapping_sub(1))..end_of(end - 1 + comma), 0..0))
    });
    cuts.take(60).collect()
}

fn bytes(text: &[u8]) -> Vec<(Span, Span)> {
    let tokens = Tokens::new(text);
    let inside = tokens.list.iter().filter(|token| token.span.len() > 3).map(|token| {
        let quote = usize::from(token.kind == Kind::Quoted);
        (token.span.start + quote..=token.span.end - quote).collect::<Vec<_>>()
    });
    inside.flat_map(|edges| halves(&edges, 14)).collect()
}

/// Everything between the edges, then each half, each quarter and so on: at most `most` spans.
fn halves(edges: &[usize], most: usize) -> Vec<(Span, Span)> {
    let pieces = edges.len() - 1;
    let widths = std::iter::successors(Some(pieces), |&w| (w > 1).then_some(w.div_ceil(2)));
    let spans = widths.filter(|&width| width > 0).flat_map(|width| {
        (0..pieces).step_by(width).map(move |at| edges[at]..edges[pieces.min(at + width)])
    });
    spans.take(most).map(|span| (span, 0..0)).collect()
}
