//! Programs are written with their coverage in them: a line that ends in `//@ab` is run by the
//! cases `a` and `b`, and `//@@ name.c` starts a file. A name that starts with `gen` is generated.

mod back_off;
mod cuts;
mod drafts;
mod fine;
mod plans;

use std::collections::BTreeMap;

use ferry_model::LevelId;
use ferry_model::coverage::{Coverage, Function, SourceFile};
use ferry_model::plan::Plan;
use ferry_model::text::line_at;

use crate::{Changes, Ladder, Source, Survey, Trace, Trial};

const FL0: LevelId = LevelId::new(0);
const FL1: LevelId = LevelId::new(1);

fn survey(fixture: &str) -> Survey {
    let mut covered: BTreeMap<char, Coverage> = BTreeMap::new();
    let fixture = if fixture.starts_with("//@@") {
        fixture.to_owned()
    } else {
        format!("//@@ m.c\n{fixture}")
    };
    let sources = fixture.split("//@@ ").skip(1).map(|file| {
        let (path, marked) = file.split_once('\n').unwrap();
        let mut text = String::new();
        for (number, line) in (1..).zip(marked.lines()) {
            let (code, cases) = line.split_once(" //@").unwrap_or((line, ""));
            text.extend([code, "\n"]);
            for case in cases.chars() {
                covered
                    .entry(case)
                    .or_default()
                    .0
                    .entry(path.to_owned())
                    .or_default()
                    .insert(number);
            }
        }
        source(path, text.into_bytes())
    });
    let sources = sources.collect();
    Survey {
        sources,
        cases: covered.into_iter().map(|(name, lines)| trace(name, lines)).collect(),
        ..Survey::default()
    }
}

fn source(path: &str, text: Vec<u8>) -> Source {
    let functions = ferry_syntax::c::functions(&text).into_iter().map(|function| Function {
        name: function.name,
        first_line: line_at(&text, function.name_range.start),
        last_line: line_at(&text, function.extent.end - 1),
    });
    let (path, generated) = (path.to_owned(), path.starts_with("gen"));
    let facts =
        SourceFile { path, generated, functions: functions.collect(), executable: [].into() };
    Source { facts, text, uncompiled: Vec::new() }
}

fn trace(name: impl ToString, coverage: Coverage) -> Trace {
    Trace { name: name.to_string(), coverage, succeeds: true, prints: true, ..Trace::default() }
}

/// A ladder whose levels are `levels`: the keys of each, after `id` and `name`.
fn ladder_with(survey: &Survey, levels: &[&str]) -> Ladder {
    ladder_of("version = 1", survey, levels)
}

/// The same for a plan that starts with `head`.
fn ladder_of(head: &str, survey: &Survey, levels: &[&str]) -> Ladder {
    let level = |(id, keys)| format!("[[level]]\nid = 'FL{id}'\nname = 'n'\n{keys}\n");
    let text = format!("{head}\n{}", levels.iter().enumerate().map(level).collect::<String>());
    Ladder::new(
        survey,
        &Plan::parse(&text, &survey.case_names(), &survey.code_names()).unwrap().plan,
    )
}

/// `a` at FL0, `b` at FL1 and `c` at FL2.
fn ladder(survey: &Survey) -> Ladder {
    ladder_with(survey, &["cases = ['a']", "cases = ['b']", "cases = ['c']"])
}

fn changes(ladder: &mut Ladder, level: LevelId) -> Changes {
    ladder.reduce(level, |_| Ok(Trial::Passed)).unwrap().changes
}

/// The changed files in the form of a fixture, without the stub's header.
fn show(changes: &Changes) -> String {
    let files = changes.iter().filter(|(path, _)| !path.ends_with("ferry_cut.h"));
    let files = files.map(|(path, text)| match text {
        Some(text) => format!("//@@ {path}\n{}", String::from_utf8_lossy(text)),
        None => format!("//@@ {path} is deleted\n"),
    });
    let shown = files.collect::<String>().replace("#include \"ferry_cut.h\"\n", "");
    shown.strip_prefix("//@@ m.c\n").unwrap_or(&shown).to_owned()
}

#[track_caller]
fn assert_lowest(mut ladder: Ladder, expected: &str) {
    let shown = show(&changes(&mut ladder, FL0));
    assert!(shown == expected.trim_start(), "the lowest level is:\n{shown}");
}
