//! How two versions of a program differ, once layout, comments and moved code are set aside.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use ferry_model::{Files, diff};

use super::definitions::{Definition, definitions};
use super::recast::recast;

/// A definition that was added, removed or changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The names that it introduces. There is at least one.
    pub names: Vec<String>,
    /// It is a function, and not a type, a variable or a macro.
    pub is_function: bool,
    /// Where it was, unless it is new.
    pub old: Option<Site>,
    /// Where it is, unless it is gone.
    pub new: Option<Site>,
    /// The lines of the new version that differ, or that follow code which is gone.
    pub lines: BTreeSet<u32>,
}

/// Where a definition stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// Its file.
    pub file: String,
    /// The line of a function's name, or else its first line, counted from 1.
    pub line: u32,
    /// Its text.
    pub bytes: Range<usize>,
}

/// The definitions in which `new` differs from `old`, in order of file and line, with those that are
/// gone last. Any bytes will do.
pub fn changes(old: &Files, new: &Files) -> Vec<Change> {
    let mut before = in_changed_files(old, new);
    let mut after = in_changed_files(new, old);
    let mut found = Vec::new();
    // Files may each have a `static` of one name, so a namesake in the same file comes first.
    for (in_same_file, is_equal) in [(true, true), (true, false), (false, true), (false, false)] {
        after.retain(|new| {
            let is_partner = |old: &Definition<'_>| {
                (&old.names[0], old.is_function) == (&new.names[0], new.is_function)
                    && (!in_same_file || old.file == new.file)
                    && (!is_equal || old.code == new.code)
            };
            let Some(at) = before.iter().position(is_partner) else { return true };
            let old = before.remove(at);
            if !is_equal {
                found.push(change(new, Some(&old), Some(new)));
            }
            false
        });
    }
    found.extend(after.iter().map(|new| change(new, None, Some(new))));
    found.sort_by_key(|it| it.new.as_ref().map(|site| (site.file.clone(), site.line)));
    found.extend(before.iter().map(|old| change(old, Some(old), None)));
    found
}

/// `new`, with `changes` taken back. What is left of each definition keeps its new layout, so a diff
/// from the result to `new` shows those changes and nothing else.
pub fn taken_back<'a>(
    old: &Files,
    new: &Files,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Files {
    let text = |files: &Files, site: &Site| files[&site.file][site.bytes.clone()].to_vec();
    let mut edits = Vec::new();
    let mut gone = Vec::new();
    for change in changes {
        let (site, earlier) = match (&change.old, &change.new) {
            (Some(was), Some(is)) => (is, recast(&text(old, was), &text(new, is))),
            (None, Some(is)) => (is, Vec::new()),
            (was, None) => {
                gone.extend(was);
                continue;
            }
        };
        edits.push((site, earlier));
    }

    let mut files = new.clone();
    edits.sort_by_key(|(site, _)| Reverse(site.bytes.start));
    for (site, earlier) in edits {
        files.entry(site.file.clone()).or_default().splice(site.bytes.clone(), earlier);
    }
    for site in gone {
        let file = files.entry(site.file.clone()).or_default();
        file.extend([b"\n", &text(old, site)[..], b"\n"].concat());
    }
    files
}

/// The definitions of those of `files` that `others` lacks or has with other bytes.
fn in_changed_files<'a>(files: &'a Files, others: &Files) -> Vec<Definition<'a>> {
    let changed = files.iter().filter(|(path, text)| others.get(*path) != Some(text));
    changed.flat_map(|(path, text)| definitions(path, text)).collect()
}

fn change(
    either: &Definition<'_>,
    old: Option<&Definition<'_>>,
    new: Option<&Definition<'_>>,
) -> Change {
    let site = |it: &Definition<'_>| Site {
        file: it.file.to_owned(),
        line: it.line,
        bytes: it.bytes.clone(),
    };
    Change {
        names: either.names.clone(),
        is_function: either.is_function,
        old: old.map(site),
        new: new.map(site),
        lines: new.map(|new| changed_lines(old, new)).unwrap_or_default(),
    }
}

fn changed_lines(old: Option<&Definition<'_>>, new: &Definition<'_>) -> BTreeSet<u32> {
    let before: Vec<&[u8]> = old.iter().flat_map(|it| &it.code).map(AsRef::as_ref).collect();
    let after: Vec<&[u8]> = new.code.iter().map(AsRef::as_ref).collect();
    let mut lines = BTreeSet::new();
    for step in diff::readable(&before, &after) {
        let came = step.new_range();
        if came.is_empty() {
            lines.extend(new.lines.get(came.start).or(new.lines.last()));
        } else if before[step.old_range()] != after[came.clone()] {
            lines.extend(&new.lines[came]);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A program whose files are separated by `//- NAME` lines.
    fn files(text: &str) -> Files {
        let text = format!("a.c\n{text}");
        let files = text.split("//- ").filter_map(|file| file.split_once('\n'));
        files.map(|(path, text)| (path.to_owned(), text.into())).collect()
    }

    /// Each change is a sign, its name, and its lines.
    #[track_caller]
    fn check(old: &str, new: &str, expected: &[&str]) {
        let describe = |change: &Change| {
            let sign = match (&change.old, &change.new) {
                (Some(_), Some(_)) => '~',
                (None, _) => '+',
                (_, None) => '-',
            };
            let lines: String = change.lines.iter().map(|line| format!(" {line}")).collect();
            format!("{sign}{}{lines}", change.names[0])
        };
        let found = changes(&files(old), &files(new));
        assert_eq!(found.iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn layout_comments_and_braces_are_no_change() {
        let old = "#define N(x) (x+1)\nint f(int a){if(a)return 1;else if(a>2)g();for(;;)a++;}";
        let new = "\u{FEFF}/* f */\r\n# define N(x) \\\r\n ( x + 1 )\r\nint\r\nf( int a )\r\n{\r\n\
                   if (a) { // one\r\n return 1; } else { if (a > 2) { g(); } }\r\n\
                   for (;;) { a++; }\r\n}\r\n";
        check(old, new, &[]);
        check(r#"char *s = "ab\n" "c";"#, "char *s = \"a\"\n\"b\\nc\";", &[]);
    }

    #[test]
    fn what_only_looks_like_layout_is_a_change() {
        check("#define N(x) y\n", "#define N (x) y\n", &["~N 1"]);
        check(r#"char *s = "\x1" "2";"#, r#"char *s = "\x12";"#, &["~s 1"]);
        check(r#"char *s = "a b";"#, r#"char *s = "a  b";"#, &["~s 1"]);
        check("void f() { if (a) b(); c(); }", "void f() { if (a) { b(); c(); } }", &["~f 1"]);
        let inner_else = "void f() { if (a) if (b) x(); else y(); }";
        check(inner_else, "void f() { if (a) { if (b) x(); } else y(); }", &["~f 1"]);
        check("#pragma once\n", "#pragma pack(1)\n", &["+#pragma pack 1"]);
        check("#if A\nint x = 1;\n#endif\n", "#if B\nint x = 1;\n#endif\n", &["~x 2"]);
        check("#ifndef N\n#define N 1\n#endif\n", "#ifndef N\n#define N 2\n#endif\n", &["~N 2"]);
    }

    #[test]
    fn moved_code_and_what_it_takes_to_move_it_are_no_change() {
        let old = "static int f() { return 1; }\nint g() { return f(); }\n\
                   //- a.h\n#ifndef A\n#define A\nstruct s { int x; };\nint v;\n#endif\n";
        let new = "#include \"b.h\"\nint g() { return f(); }\n//- b.c\nint f() { return 1; }\nint v;\n\
                   //- b.h\n#ifndef B\n#define B\nint f();\nextern int v;\nstruct s { int x; };\n#endif\n";
        check(old, new, &[]);
    }

    #[test]
    fn a_table_that_includes_its_rows_has_its_own_name() {
        let table = "static const char *names[] = {\n#include \"names.h\"\nNULL\n};\n";
        check(table, "", &["-names"]);
    }

    #[test]
    fn namesakes_that_swap_their_bodies_have_changed() {
        let program =
            |a, b| format!("static int f() {{ {a}; }}\n//- b.c\nstatic int f() {{ {b}; }}\n");
        check(&program("x", "y"), &program("y", "x"), &["~f 1", "~f 1"]);
    }

    #[test]
    fn a_change_has_the_lines_that_came_or_that_follow_a_gap() {
        let old = "void f() {\n a();\n b();\n c();\n}\nvoid g() {}\n";
        let new = "void f() {\n a(1);\n b();\n c();\n}\nvoid h() {\n}\n";
        check(old, new, &["~f 2", "+h 6 7", "-g"]);
        check(old, "void f() {\n a();\n return;\n}\nvoid g() {}\n", &["~f 3"]);
        check("void f() {\n a++;\n b();\n}", "void f() {\n b();\n}", &["~f 2"]);
    }

    #[test]
    fn a_change_that_is_taken_back_keeps_the_new_layout() {
        let old = files("int f(int a){return a+1;}\nint g(){return 2;}\n");
        let new = files("int f(int a)\n{\n  return a - 1;\n}\nint g() { return 3; }\n");
        let all = changes(&old, &new);
        let expected = "int f(int a)\n{\n  return a+ 1;\n}\nint g() { return 3; }\n";
        assert_eq!(taken_back(&old, &new, &all[..1]), files(expected));

        let old = files("void f() {\n  if (a) b();\n  else c();\n  d(1);\n}\n");
        let braced = "void f() {\n\tif (a) {\n\t\tb();\n\t} else {\n\t\tc();\n\t}\n\td(2);\n}\n";
        let new = files(braced);
        assert_eq!(taken_back(&old, &new, &changes(&old, &new)), files(&braced.replace('2', "1")));
    }

    fn program() -> impl Strategy<Value = String> {
        let statements = [
            "a = b;",
            "a=-1; // note\n",
            "if (a) b++;",
            "if (a) { b++; }",
            "if (a) { b++; a = b; }",
            "if (a) { puts(\"x\" \"y\"); } else return;",
            "\n#if X\nchar *p;\n#endif\n",
            "int  p /* ; */ ;",
        ];
        let body = prop::collection::vec(prop::sample::select(statements.to_vec()), 0..6);
        prop::collection::btree_map("[fgh]", body, 0..3).prop_map(|functions| {
            let define =
                |(name, body): (_, &Vec<_>)| format!("void {name}() {{{}}}\n", body.concat());
            functions.iter().map(define).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn taking_every_change_back_gives_the_old_code(old in program(), new in program()) {
            let (old, new) = (files(&old), files(&new));
            let restored = taken_back(&old, &new, &changes(&old, &new));
            prop_assert_eq!(changes(&old, &restored), []);
        }

        #[test]
        fn any_text_can_be_compared(old in r##"[a(){};=#"\\\n/* ]{0,40}"##, new in "\\PC{0,40}") {
            let (old, new) = (files(&old), files(&new));
            let restored = taken_back(&old, &new, &changes(&old, &new));
            prop_assert!(restored.keys().eq(new.keys()));
        }
    }
}
