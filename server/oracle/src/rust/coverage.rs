//! Which code of a crate a case runs, from rustc's own instrumentation.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};

use ferry_model::case::Case;
use ferry_model::{Error, Result};
use ferry_sandbox::Sandbox;
use llvm_profparser::coverage::coverage_mapping::read_object_file;
use llvm_profparser::{
    Counter, CounterType, CoverageMappingInfo, ExprKind, Expression, RegionKind, parse_bytes,
};

use super::{CargoBuild, Crate, Toolchain, Wrapper, products};
use crate::{Artifacts, Run, Runner};

/// The parser asks for the version of a profile, but only to tell apart formats that are much older
/// than any rustc which builds Ferry.
const PROFILE_VERSION: u64 = 10;

/// A crate's program, built to count how often each region of its code runs.
#[derive(Debug)]
pub struct Counting {
    /// The program.
    pub program: Artifacts,
    /// Every region, in order of file and place.
    pub regions: Vec<Region>,
    /// The compiled functions, by the hash of their names. A generic function has several.
    functions: HashMap<u64, Compiled>,
}

/// A stretch of code that runs as a whole or not at all.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region {
    /// Its file, from the crate's root.
    pub file: String,
    /// Its first line and column, both counted from 1.
    pub start: (u32, u32),
    /// Its last line, and the column after it.
    pub end: (u32, u32),
}

#[derive(Debug)]
struct Compiled {
    /// How each of its regions is counted, with the region's index.
    regions: Vec<(usize, Counter)>,
    expressions: Vec<Expression>,
}

/// Builds the crate so that its runs are counted. `None` if it does not build.
pub fn counting(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
) -> Result<Option<Counting>> {
    let Ok(cargo) = CargoBuild::enter(sandbox, toolchain, krate)? else { return Ok(None) };
    if !cargo.run("build", Wrapper::Coverage)?.succeeded {
        return Ok(None);
    }
    let Ok(files) = cargo.files(Wrapper::Coverage)? else { return Ok(None) };
    let mut program = products::read(&files)?;
    program.profiled = true;
    let mapping = |(_, file): &(String, PathBuf)| {
        read_object_file(file, PROFILE_VERSION).map_err(|cause| {
            Error::system(format!("cannot read the Rust's coverage: {cause}"))
                .hint("this rustc may be newer than Ferry knows")
        })
    };
    let mappings: Vec<_> = files.iter().map(mapping).collect::<Result<_>>()?;
    Ok(Some(Counting::new(program, &mappings, krate.dir)))
}

/// The percentage of the crate's executable lines that `cases` run. `None` if it does not build, or
/// if no case comes to an end.
pub fn coverage(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
    runner: &Runner,
    cases: &[&Case],
) -> Result<Option<f64>> {
    let Some(counting) = counting(sandbox, toolchain, krate)? else { return Ok(None) };
    let mut run = BTreeSet::new();
    runner.run_all(&counting.program, cases, |_, ran| {
        run.extend(counting.counts(&ran).into_iter().map(|(region, _)| region));
        ControlFlow::Continue(())
    })?;
    if run.is_empty() {
        return Ok(None);
    }
    let executable = count_lines(&counting.regions);
    let run = count_lines(run.into_iter().map(|region| &counting.regions[region]));
    Ok(Some(100.0 * run as f64 / executable as f64))
}

impl Counting {
    /// The regions that `run` ran, by index, each with how often. A program that was killed leaves
    /// no counts.
    pub fn counts(&self, run: &Run) -> Vec<(usize, u64)> {
        let mut counts = BTreeMap::<usize, u64>::new();
        for profile in run.probes.values().flat_map(|bytes| parse_bytes(bytes)) {
            for record in profile.records() {
                let counters = record.counts();
                let function = record.name_hash.and_then(|hash| self.functions.get(&hash));
                let has_run = counters.iter().any(|count| *count > 0);
                let Some(function) = function.filter(|_| has_run) else { continue };
                let mut known = vec![None; function.expressions.len()];
                for &(region, counter) in &function.regions {
                    let count = function.value(counter, counters, &mut known);
                    if count > 0 {
                        *counts.entry(region).or_default() += count.unsigned_abs();
                    }
                }
            }
        }
        counts.into_iter().collect()
    }

    /// Whether `run` ran any code on a line of the crate, counted from 1.
    pub fn reaches(&self, run: &Run, file: &str, line: u32) -> bool {
        let mut regions = self.counts(run).into_iter().map(|(region, _)| &self.regions[region]);
        regions.any(|region| region.file == file && region.lines().contains(&line))
    }

    fn new(program: Artifacts, mappings: &[CoverageMappingInfo], dir: &Path) -> Self {
        let mut placed = Vec::new();
        let functions = mappings.iter().flat_map(|all| all.cov_fun.iter().map(move |it| (all, it)));
        for (mapping, function) in functions {
            let paths = mapping.get_files_from_id(function.header.filenames_ref);
            let code = function.regions.iter().filter(|it| it.kind == RegionKind::Code);
            let own = code.filter_map(|region| {
                let file = within_crate(paths.get(region.file_id)?, dir)?;
                let start = (region.loc.line_start as u32, region.loc.column_start as u32);
                let end = (region.loc.line_end as u32, region.loc.column_end as u32);
                Some((Region { file, start, end }, region.count))
            });
            placed.push((function, own.collect::<Vec<_>>()));
        }
        let all = placed.iter().flat_map(|(_, regions)| regions).map(|(region, _)| region.clone());
        let regions: Vec<Region> = all.collect::<BTreeSet<_>>().into_iter().collect();

        let mut functions = HashMap::new();
        for (function, own) in placed {
            let index = |region: &Region| regions.partition_point(|it| it < region);
            let compiled = Compiled {
                regions: own.iter().map(|(region, counter)| (index(region), *counter)).collect(),
                expressions: function.expressions.clone(),
            };
            functions.insert(function.header.name_hash, compiled);
        }
        Self { program, regions, functions }
    }
}

impl Region {
    /// Its lines, counted from 1.
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.start.0..=self.end.0
    }
}

impl Compiled {
    /// Most regions have no counter of their own, and are sums and differences of others. `known`
    /// remembers those that have been worked out.
    fn value(&self, counter: Counter, counters: &[u64], known: &mut [Option<i64>]) -> i64 {
        let id = counter.id as usize;
        let kind = match counter.kind {
            CounterType::Zero => return 0,
            CounterType::ProfileInstrumentation => {
                return counters.get(id).map_or(0, |count| count.cast_signed());
            }
            CounterType::Expression(kind) => kind,
        };
        let Some(expression) = self.expressions.get(id) else { return 0 };
        if let Some(value) = known[id] {
            return value;
        }
        // The binary is an agent's, so an expression may well refer to itself.
        known[id] = Some(0);
        let left = self.value(expression.lhs, counters, known);
        let right = self.value(expression.rhs, counters, known);
        let value = match kind {
            ExprKind::Add => left.saturating_add(right),
            ExprKind::Subtract => left.saturating_sub(right),
        };
        known[id] = Some(value);
        value
    }
}

/// The path of a source from the root of the crate in `dir`. The compiler saw a copy of the crate,
/// in a folder named `crate`.
fn within_crate(path: &Path, dir: &Path) -> Option<String> {
    let copies = path.ancestors().filter(|folder| folder.ends_with("crate"));
    let mut files = copies.filter_map(|copy| path.strip_prefix(copy).ok());
    Some(files.find(|file| dir.join(file).is_file())?.to_str()?.to_owned())
}

fn count_lines<'a>(regions: impl IntoIterator<Item = &'a Region>) -> usize {
    let lines = |region: &'a Region| region.lines().map(move |line| (&region.file, line));
    regions.into_iter().flat_map(lines).collect::<BTreeSet<_>>().len()
}
