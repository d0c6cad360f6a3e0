//! A plan applied to a program.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use ferry_model::plan::Plan;
use ferry_model::{Digest, Error, LevelId, Result};

use crate::growth::Growth;
use crate::program::{Case, NodeId, Program};
use crate::render::{Rendered, UnusedFiles, render};
use crate::survey::Survey;

/// Every case and every piece of code, with its level.
pub struct Ladder {
    pub(crate) program: Program,
    plan: Plan,
    warnings: Vec<Error>,
    /// The digest of each source.
    originals: BTreeMap<String, Digest>,
    /// For each level, the nodes that its cases run and that its `code` names.
    seeds: Vec<Vec<NodeId>>,
    /// For each level, the rows that its cases ask for.
    asks: Vec<Vec<NodeId>>,
    /// The code of the functions that the plan names.
    placed: Vec<NodeId>,
    /// For each node, the position of its level.
    arrivals: Vec<usize>,
    /// Nodes that trials showed to be needed, each from this position up.
    pub(crate) restored: Vec<(usize, NodeId)>,
    pub(crate) unused_files: UnusedFiles,
    /// The position from which only the original has been shown to pass.
    pub(crate) uncut_from: Option<usize>,
}

impl Ladder {
    /// Gives every case and every piece of code its level.
    ///
    /// A case that the plan leaves out gets the lowest level that has all the code it runs.
    pub fn new(survey: &Survey, plan: &Plan) -> Self {
        let program = Program::new(survey, plan.cuts);
        let cases: HashMap<&str, _> = program.cases.iter().map(|it| (&*it.name, it)).collect();
        let functions: HashMap<String, NodeId> =
            program.functions.iter().map(|it| (program.code_name(it), it.code)).collect();
        let (mut seeds, mut placed) = (Vec::new(), Vec::new());
        for level in &plan.levels {
            let cases = level.cases.iter().filter_map(|name| cases.get(name.as_str()));
            let mut is_seed = vec![false; program.nodes.len()];
            cases.flat_map(|case| &case.runs).for_each(|&node| is_seed[node] = true);
            for &code in level.code.iter().filter_map(|name| functions.get(name)) {
                is_seed[program.subtree(code)].fill(true);
                placed.push(code);
            }
            seeds.push((0..is_seed.len()).filter(|&node| is_seed[node]).collect());
        }

        let sources = survey.sources.iter();
        let originals = sources.map(|it| (it.facts.path.clone(), Digest::of(&it.text))).collect();
        let (plan, unused_files) = (plan.clone(), UnusedFiles::Delete);
        let (warnings, asks, arrivals, restored) = Default::default();
        let mut ladder = Self {
            program,
            plan,
            warnings,
            originals,
            seeds,
            asks,
            placed,
            arrivals,
            restored,
            unused_files,
            uncut_from: None,
        };
        ladder.place_other_cases();
        ladder.asks =
            ladder.plan.levels.iter().map(|level| ladder.asked_by(&level.cases)).collect();
        ladder.arrivals = ladder.grow(&[]);
        ladder.warnings = ladder.misplaced_code(&functions);
        ladder
    }

    /// Leaves one line of a source file that a level has no use for, and does not try without it.
    pub fn keep_unused_files(&mut self) {
        self.unused_files = UnusedFiles::Empty;
    }

    /// The plan, with every case in it.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What the plan asks for and cannot have.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// The level at which a function arrives. Some of its branches may arrive later.
    pub fn function_level(&self, path: &str, name: &str) -> Option<LevelId> {
        let (nodes, functions) = (&self.program.find_file(path)?.nodes, &self.program.functions);
        let from = |node: NodeId| functions.partition_point(|it| it.definition < node);
        let function =
            functions[from(nodes.start)..from(nodes.end)].iter().find(|it| it.name == name)?;
        Some(self.level_of(function.code))
    }

    /// All lines of a file in order, counted from 1, with the level at which they arrive.
    pub fn line_levels(&self, path: &str) -> Vec<(RangeInclusive<u32>, LevelId)> {
        let file = self.program.find_file(path);
        let (Some(file), Some(top)) = (file, self.plan.levels.last()) else { return Vec::new() };
        let mut runs: Vec<(RangeInclusive<u32>, LevelId)> = Vec::new();
        for line in 1..=file.height {
            let compiled = file.numbers.binary_search(&line);
            let level = compiled.map_or(top.id, |index| self.level_of(file.owners[index]));
            match runs.last_mut() {
                Some((lines, last)) if *last == level => *lines = *lines.start()..=line,
                _ => runs.push((line..=line, level)),
            }
        }
        runs
    }

    /// The digest of a level's C and the names of its cases, those of lower levels too.
    ///
    /// # Errors
    /// If the plan has no such level.
    pub fn key(&self, level: LevelId) -> Result<Digest> {
        let position = self.plan.position(level)?;
        let changes = self.render(&self.arrivals, position, UnusedFiles::Empty).changes;
        let mut files = self.originals.clone();
        files.extend(
            changes.into_iter().map(|(path, text)| (path, Digest::of(text.unwrap_or_default()))),
        );
        let mut cases: Vec<_> =
            self.plan.levels[..=position].iter().flat_map(|it| &it.cases).collect();
        cases.sort_unstable();
        Ok(Digest::of_value(&(files, cases)))
    }

    /// The non-blank lines of the lowest level, before any cut is taken back, and of the original.
    pub fn lowest_lines(&self) -> (usize, usize) {
        (self.render(&self.arrivals, 0, self.unused_files).c_lines, self.program.lines())
    }

    /// Each node's level, with `extra` nodes there from the given positions up.
    pub(crate) fn grow(&self, extra: &[(usize, NodeId)]) -> Vec<usize> {
        self.grow_with(&self.asks, extra)
    }

    /// Each node's level before any row is asked for. The cases that the plan leaves out go by it.
    pub(crate) fn arrivals_before_asks(&self) -> Vec<usize> {
        self.grow_with(&[], &[])
    }

    /// The position of the lowest level that has all the code that a case runs.
    pub(crate) fn lowest_position(&self, case: &Case, arrivals: &[usize]) -> usize {
        if case.is_untraced {
            return self.plan.levels.len() - 1;
        }
        case.runs.iter().map(|&node| arrivals[node]).max().unwrap_or(0)
    }

    fn grow_with(&self, asks: &[Vec<NodeId>], extra: &[(usize, NodeId)]) -> Vec<usize> {
        let mut growth = Growth::new(&self.program, self.placed.iter().copied().collect());
        for (position, seeds) in self.seeds.iter().enumerate() {
            if position > 0 {
                growth.next_level();
            }
            growth.add(seeds.iter().copied());
            growth.ask(asks.get(position).map_or(&[], |rows| rows));
            growth.add(extra.iter().filter(|(at, _)| *at == position).map(|(_, node)| *node));
        }
        growth.finish()
    }

    pub(crate) fn render(&self, arrivals: &[usize], at: usize, unused: UnusedFiles) -> Rendered {
        if at + 1 == self.plan.levels.len() {
            return Rendered { c_lines: self.program.lines(), ..Rendered::default() };
        }
        let level = |node: NodeId| self.plan.levels[arrivals[node]].id;
        render(&self.program, |node| (arrivals[node] > at).then(|| level(node)), unused)
    }

    fn level_of(&self, node: NodeId) -> LevelId {
        self.plan.levels[self.arrivals[node]].id
    }

    fn asked_by(&self, names: &[String]) -> Vec<NodeId> {
        let named = names.iter().filter_map(|name| self.program.find_case(name));
        named.flat_map(|case| &case.asks).copied().collect()
    }

    fn place_other_cases(&mut self) {
        let mut listed: Vec<String> =
            self.plan.levels.iter().flat_map(|level| level.cases.iter().cloned()).collect();
        listed.sort_unstable();
        let arrivals = self.arrivals_before_asks();
        for case in self.program.cases.iter().filter(|it| listed.binary_search(&it.name).is_err()) {
            let position = self.lowest_position(case, &arrivals);
            self.plan.levels[position].cases.push(case.name.clone());
        }
    }

    fn misplaced_code(&self, functions: &HashMap<String, NodeId>) -> Vec<Error> {
        let entries =
            self.plan.levels.iter().flat_map(|it| it.code.iter().map(|name| (it.id, name)));
        let warning = |(wanted, name): (LevelId, &String)| {
            let code = *functions.get(name)?;
            let level = &self.plan.levels[self.arrivals[code]];
            let users = self.program.cases.iter().filter(|it| it.runs.binary_search(&code).is_ok());
            let users = users.map(|case| &case.name).filter(|name| level.cases.contains(name));
            (level.id != wanted && self.program.nodes[code].is_run).then(|| {
                let users = ferry_model::text::list(users, 3);
                Error::usage(format!("`{name}` cannot wait for {wanted}: {} needs it", level.id))
                    .hint(format!("move the cases that run it as well: {users}"))
            })
        };
        entries.filter_map(warning).collect()
    }
}
