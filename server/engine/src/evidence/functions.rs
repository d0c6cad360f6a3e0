//! The functions of the C and of the Rust, in one form so that they can be compared.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use bstr::ByteSlice;
use ferry_model::Files;
use ferry_model::coverage::{Coverage, SourceFile};
use ferry_syntax::rust::{self, Survey};
use ferry_syntax::{Vocabulary, c};
use fixedbitset::FixedBitSet;

use super::Located;
use crate::project::embedded;

/// One of the two programs.
#[derive(Debug, Default)]
pub(super) struct Side {
    pub functions: Vec<Function>,
    /// What the code outside functions mentions, such as constants and macros.
    pub shared: Vocabulary,
    /// What all of the code mentions.
    pub everything: Vocabulary,
    /// The files of Rust, by path.
    pub surveys: BTreeMap<String, Survey>,
}

#[derive(Debug, Default)]
pub(super) struct Function {
    pub located: Located,
    pub last_line: u32,
    pub aliases: Vec<String>,
    pub vocabulary: Vocabulary,
    /// The functions of its side that it names, by index.
    pub callees: Vec<usize>,
    pub callers: Vec<usize>,
    /// The given cases that run it, by index.
    pub cases: FixedBitSet,
    /// How often each given case calls it. This is empty if the recording does not say.
    pub calls: Vec<u64>,
    /// For the C, how many of its lines have code that no given case runs.
    pub lines_not_run: usize,
    /// It is C that arrives at a higher level than the crate's.
    pub is_later: bool,
}

impl Side {
    /// The files of a crate that `is_wanted` chooses. The kit ports no C of the project, so its
    /// functions are left out.
    pub(super) fn of_rust(files: &Files, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut side = Self::default();
        for (path, bytes) in files {
            if !path.ends_with(".rs") || !is_wanted(path) || embedded::is_in_kit(path, bytes) {
                continue;
            }
            let survey = rust::survey(&bytes.to_str_lossy());
            side.shared.merge(&survey.shared);
            for rust::Surveyed { function, vocabulary } in &survey.functions {
                let name = function.qualified_name();
                side.functions.push(Function {
                    located: Located { file: path.clone(), name, line: function.first_line },
                    last_line: function.last_line,
                    aliases: function.aliases.clone(),
                    vocabulary: vocabulary.clone(),
                    ..Function::default()
                });
            }
            side.surveys.insert(path.clone(), survey);
        }
        side.finish()
    }

    /// The functions that the compiler saw in `sources`, whose text is in `files`, and of which
    /// no case runs the lines `unreached`. The lines of `later` levels are left out of the
    /// functions that arrive before them.
    pub(super) fn of_c(
        sources: &[SourceFile],
        files: &Files,
        unreached: &Coverage,
        later: &Coverage,
    ) -> Self {
        let mut side = Self::default();
        let unreached = unreached.without(later);
        for source in sources {
            let Some(bytes) = files.get(&source.path) else { continue };
            let lines: Vec<&[u8]> = bytes.lines_with_terminator().collect();
            let mut outside = lines.clone();
            for function in &source.functions {
                let last_line = function.last_line.max(function.first_line);
                let own = (function.first_line as usize).saturating_sub(1)..last_line as usize;
                let is_later =
                    |line: u32| later.0.get(&source.path).is_some_and(|it| it.contains(&line));
                let numbered =
                    (function.first_line..).zip(lines.get(own.clone()).unwrap_or_default());
                let present =
                    numbered.filter(|(line, _)| is_later(function.first_line) || !is_later(*line));
                let text = present.map(|(_, text)| *text).collect::<Vec<_>>().concat();
                outside.get_mut(own).unwrap_or_default().fill(b"");
                let unreached = unreached.0.get(&source.path);
                let (file, name) = (source.path.clone(), function.name.clone());
                side.functions.push(Function {
                    located: Located { file, name, line: function.first_line },
                    last_line,
                    vocabulary: c::vocabulary(&text),
                    is_later: is_later(function.first_line),
                    lines_not_run: unreached
                        .map_or(0, |it| it.range(function.first_line..=last_line).count()),
                    ..Function::default()
                });
            }
            side.shared.merge(&c::vocabulary(&outside.concat()));
        }
        side.finish()
    }

    fn finish(mut self) -> Self {
        self.everything = self.shared.clone();
        self.functions.iter().for_each(|function| self.everything.merge(&function.vocabulary));
        self.link_calls();
        self
    }

    /// Calls are found by name. Of several functions with one name, a caller means those of a type
    /// that it names, or else those in its own file.
    fn link_calls(&mut self) {
        let mut by_name = HashMap::<&str, Vec<usize>>::new();
        for (index, function) in self.functions.iter().enumerate() {
            by_name.entry(function.owner_and_name().1).or_default().push(index);
        }
        let mut calls = Vec::new();
        for (index, caller) in self.functions.iter().enumerate() {
            let names = &caller.vocabulary.names;
            for namesakes in names.iter().filter_map(|name| by_name.get(name.as_str())) {
                let is_meant = |callee: &Function| {
                    namesakes.len() == 1
                        || callee.owner_and_name().0.is_some_and(|owner| names.contains(owner))
                        || callee.located.file == caller.located.file
                };
                let meant = namesakes.iter().filter(|it| is_meant(&self.functions[**it]));
                calls.extend(meant.filter(|it| **it != index).map(|callee| (index, *callee)));
            }
        }
        for (caller, callee) in calls {
            self.functions[caller].callees.push(callee);
            self.functions[callee].callers.push(caller);
        }
    }
}

impl Function {
    /// Its lines, counted from 1.
    pub(super) fn lines(&self) -> RangeInclusive<u32> {
        self.located.line..=self.last_line
    }

    pub(super) fn owner_and_name(&self) -> (Option<&str>, &str) {
        let name = self.located.name.as_str();
        name.rsplit_once("::").map_or((None, name), |(owner, name)| (Some(owner), name))
    }
}
