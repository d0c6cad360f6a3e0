//! Line coverage, worked out from the compiler's notes and a run's counters without calling gcov.

mod format;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_model::coverage::{Calls, Coverage, Function};

/// What the counters of one binary mean.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    files: Vec<String>,
    routines: Vec<Routine>,
    /// By the name and stamp of the counters' file: each function's place in `routines`, by its id.
    objects: HashMap<(OsString, u32), HashMap<u32, usize>>,
    counters: usize,
    /// Some `last_line` is only that of a function's last statement.
    ends_early: bool,
}

#[derive(Debug)]
struct Routine {
    /// With its place in `files`, unless it is defined outside the project.
    definition: Option<(usize, Function)>,
    blocks: usize,
    /// In the order of their counters, of which the first has this index in the whole binary.
    counted: Vec<format::Arc>,
    first_counter: usize,
    /// Each of the other arcs, after a block at which it is the last one unknown.
    derived: Vec<(usize, format::Arc)>,
    /// Block, place in `files`, and line.
    lines: Vec<(usize, usize, u32)>,
}

/// What one run executed.
#[derive(Debug)]
pub struct Hits {
    notes: Arc<Notes>,
    /// The counters of each routine that ran.
    routines: Vec<(usize, Vec<i64>)>,
}

impl Notes {
    /// Adds one `.gcno` file, or gives `None` if it cannot be read. `locate` turns the compiler's
    /// folder and a path into a path from the project's root.
    pub(crate) fn add(
        &mut self,
        counters_file: &Path,
        gcno: &[u8],
        locate: impl Fn(Option<&str>, &str) -> Option<String>,
    ) -> Option<()> {
        let graph = format::graph(gcno)?;
        let mut places = HashMap::new();
        let mut place = |file: String| {
            *places.entry(file).or_insert_with_key(|file| {
                let path = locate(graph.cwd.as_deref(), file)?;
                self.files.iter().position(|known| *known == path).or_else(|| {
                    self.files.push(path);
                    Some(self.files.len() - 1)
                })
            })
        };
        let mut ids = HashMap::new();
        for flow in graph.functions.into_iter().filter(|flow| flow.blocks >= 2) {
            let format::Flow { id, name, file, first_line, last_line, blocks, arcs, lines } = flow;
            let (counted, tree): (Vec<_>, _) = arcs.into_iter().partition(|arc| arc.counted);
            let own_lines = lines.iter().filter(|line| line.1 == file).map(|line| line.2);
            let last_line = match graph.cwd {
                Some(_) => last_line,
                None => own_lines.max().unwrap_or(last_line),
            };
            let first_counter = self.counters;
            self.counters += counted.len();
            let definition =
                place(file).map(|file| (file, Function { name, first_line, last_line }));
            let lines = lines.into_iter();
            let lines = lines.filter_map(|(block, file, line)| Some((block, place(file)?, line)));
            let (lines, derived) = (lines.collect(), leaves_first(blocks, tree));
            ids.insert(id, self.routines.len());
            self.routines.push(Routine {
                definition,
                blocks,
                counted,
                first_counter,
                derived,
                lines,
            });
        }
        self.ends_early |= graph.cwd.is_none();
        self.objects.insert((counters_file.file_name()?.into(), graph.stamp), ids);
        Some(())
    }

    /// The lines that the compiler made code for.
    pub(crate) fn executable(&self) -> Coverage {
        self.coverage(self.routines.iter().flat_map(|routine| &routine.lines))
    }

    /// The functions that `file` defines, in order.
    pub(crate) fn functions(&self, file: &str, text: &[u8]) -> Vec<Function> {
        let defined = self.routines.iter().filter_map(|routine| routine.definition.as_ref());
        let here = defined.filter(|(place, _)| self.files[*place] == file);
        let mut functions: Vec<_> = here.map(|(_, function)| function.clone()).collect();
        functions.sort_by(|a, b| (a.first_line, &a.name).cmp(&(b.first_line, &b.name)));
        functions.dedup();
        if self.ends_early {
            let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
            let braces: BTreeSet<u32> = lines
                .filter(|(_, line)| line.starts_with(b"}"))
                .map(|(number, _)| number)
                .collect();
            let mut next_start = u32::MAX;
            for function in functions.iter_mut().rev() {
                let brace =
                    braces.range(function.last_line..).next().filter(|&&at| at < next_start);
                function.last_line = brace.copied().unwrap_or(function.last_line);
                next_start = function.first_line;
            }
        }
        functions
    }

    /// Reads the counters among the files that a run wrote.
    pub(crate) fn hits(self: &Arc<Self>, written: &BTreeMap<PathBuf, Vec<u8>>) -> Hits {
        let mut routines = Vec::new();
        for (path, bytes) in written {
            let Some((name, (stamp, counts))) = path.file_name().zip(format::counts(bytes)) else {
                continue;
            };
            let Some(ids) = self.objects.get(&(name.into(), stamp)) else { continue };
            for (id, counters) in counts {
                if let Some(&routine) = ids.get(&id)
                    && counters.len() == self.routines[routine].counted.len()
                {
                    let counters = counters.iter().copied().map(i64::from_le_bytes);
                    routines.push((routine, counters.collect()));
                }
            }
        }
        Hits { notes: Arc::clone(self), routines }
    }

    fn coverage<'a>(&self, lines: impl Iterator<Item = &'a (usize, usize, u32)>) -> Coverage {
        let mut by_file = vec![Vec::new(); self.files.len()];
        for &(_, file, line) in lines {
            by_file[file].push(line);
        }
        let reached = self.files.iter().zip(by_file).filter(|(_, lines)| !lines.is_empty());
        Coverage(reached.map(|(file, lines)| (file.clone(), lines.into_iter().collect())).collect())
    }
}

impl Hits {
    /// The lines that could have run.
    pub fn executable(&self) -> Coverage {
        self.notes.executable()
    }

    /// The lines that ran.
    pub fn lines(&self) -> Coverage {
        self.notes.coverage(self.routines.iter().flat_map(|(routine, counters)| {
            let routine = &self.notes.routines[*routine];
            let ran = routine.blocks_run(counters);
            routine.lines.iter().filter(move |(block, ..)| ran[*block])
        }))
    }

    /// How often each function was called.
    pub fn calls(&self) -> Calls {
        let mut calls = Calls::default();
        for (routine, counters) in &self.routines {
            let routine = &self.notes.routines[*routine];
            let Some((file, function)) = &routine.definition else { continue };
            let mut entered = 0;
            routine.flow(counters, |arc, count| {
                if arc.from == 0 && count > 0 {
                    entered += count.unsigned_abs();
                }
            });
            if entered > 0 {
                let in_file = calls.0.entry(self.notes.files[*file].clone()).or_default();
                *in_file.entry(function.name.clone()).or_default() += entered;
            }
        }
        calls
    }

    /// Each branch counter that is not zero, as its index in the binary and its count. This is
    /// much cheaper than [`Self::lines`].
    pub fn counters(&self) -> impl Iterator<Item = (usize, u64)> {
        self.routines.iter().flat_map(|(routine, counters)| {
            let indices = self.notes.routines[*routine].first_counter..;
            indices.zip(counters.iter().map(|count| count.unsigned_abs())).filter(|hit| hit.1 > 0)
        })
    }
}

impl Routine {
    fn blocks_run(&self, counters: &[i64]) -> Vec<bool> {
        let mut ran = vec![false; self.blocks];
        self.flow(counters, |arc, count| {
            if count > 0 {
                (ran[arc.from], ran[arc.to]) = (true, true);
            }
        });
        ran
    }

    /// Tells `each` how often every arc was taken. As much flows out of a block as into it, which
    /// settles the arcs that have no counter.
    fn flow(&self, counters: &[i64], mut each: impl FnMut(&format::Arc, i64)) {
        let mut surplus = vec![0_i64; self.blocks];
        let mut take = |surplus: &mut [i64], arc: &format::Arc, count: i64| {
            surplus[arc.from] = surplus[arc.from].wrapping_sub(count);
            surplus[arc.to] = surplus[arc.to].wrapping_add(count);
            each(arc, count);
        };
        for (arc, &count) in self.counted.iter().zip(counters) {
            take(&mut surplus, arc, count);
        }
        for (leaf, arc) in &self.derived {
            let count =
                if arc.from == *leaf { surplus[*leaf] } else { surplus[*leaf].wrapping_neg() };
            take(&mut surplus, arc, count);
        }
    }
}

/// The spanning tree's arcs, each with its end that is further from the entry and exit.
fn leaves_first(blocks: usize, tree: Vec<format::Arc>) -> Vec<(usize, format::Arc)> {
    let mut neighbours = vec![Vec::new(); blocks];
    for arc in tree {
        neighbours[arc.from].push((arc.to, arc));
        neighbours[arc.to].push((arc.from, arc));
    }
    let mut seen = vec![false; blocks];
    seen[..2].fill(true);
    let (mut order, mut pending) = (Vec::new(), vec![0, 1]);
    while let Some(block) = pending.pop() {
        for &(next, arc) in &neighbours[block] {
            if !std::mem::replace(&mut seen[next], true) {
                order.push((next, arc));
                pending.push(next);
            }
        }
    }
    order.reverse();
    order
}
