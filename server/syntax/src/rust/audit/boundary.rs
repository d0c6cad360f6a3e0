//! The rules for a library's workspace: a safe core, and a thin member `capi/` that faces C.

use std::collections::BTreeSet;

use ferry_model::gate::Finding;

use super::includes::Program;
use super::tokens::Source;
use super::{logic, rule};
use crate::rust::{Files, functions};

/// The ways to reach code by name while the program runs.
const LOADERS: [&str; 5] = ["dlopen", "dlmopen", "dlsym", "dlvsym", "libloading"];

/// The lines of C that `capi/` may have for taking arguments, and then for each variadic function.
const C_LINES: (usize, usize) = (16, 16);

/// What the audit needs to know about a library.
#[derive(Debug, Clone, Default)]
pub struct Boundary {
    /// The C's exports.
    pub exports: BTreeSet<String>,
    /// How many exports take `...`.
    pub variadic: usize,
    /// The crate ports all of the C, so no export may still be `todo!()`.
    pub is_whole: bool,
}

/// Whether the text of a function still has `todo!` in it.
pub fn is_unfinished(function: &str) -> bool {
    let source = Source::new("", function.as_bytes());
    (0..source.tokens.len()).any(|index| source.reads(index, &["todo", "!"]))
}

pub(super) fn is_in_capi(path: &str) -> bool {
    path.starts_with("capi/")
}

pub(super) fn check(
    files: &Files,
    program: &Program,
    boundary: &Boundary,
    findings: &mut Vec<Finding>,
) {
    let text = |source: &Source| String::from_utf8_lossy(&files[&source.path]);
    let (capi, core): (Vec<&Source>, Vec<_>) =
        program.shipped().partition(|it| is_in_capi(&it.path));
    let in_core = core.iter().flat_map(|source| functions(&text(source)));
    let in_core: BTreeSet<String> = in_core.map(|function| function.name).collect();
    let mut report = |source: &Source, fault: &dyn Fn(usize) -> Option<(&'static str, String)>| {
        for index in (0..source.tokens.len()).filter(|&index| !source.tokens[index].in_test) {
            findings
                .extend(fault(index).map(|(rule, message)| source.finding(index, rule, message)));
        }
    };
    for source in core {
        report(source, &|index| fault_in_core(source, index));
    }
    for source in &capi {
        let text = text(source);
        let lines: Vec<&str> = text.lines().collect();
        report(source, &|index| fault_in_capi(source, index, &lines, boundary));
    }
    for source in capi {
        findings.extend(logic::findings(&source.path, &text(source), &in_core));
    }
    findings.extend(too_much_c(files, boundary));
}

fn fault_in_core(source: &Source, index: usize) -> Option<(&'static str, String)> {
    // A cast gives an address to compare or to print, which no caller gets to see.
    let is_cast = index > 0 && source.text(index - 1) == "as";
    let is_raw = source.reads(index, &["*", "const"]) || source.reads(index, &["*", "mut"]);
    let is_pointer = is_raw && !is_cast || matches!(source.text(index), "NonNull" | "AtomicPtr");
    let message = "the core has a raw pointer; give it slices and references, and convert in capi/";
    is_pointer.then(|| (rule::RAW_POINTER, message.to_owned()))
}

fn fault_in_capi(
    source: &Source,
    index: usize,
    lines: &[&str],
    boundary: &Boundary,
) -> Option<(&'static str, String)> {
    let next = source.tokens.get(index + 1)?;
    match source.text(index) {
        "unsafe" if matches!(&*next.text, "{" | "impl") => {
            let message = "this `unsafe` has no `// SAFETY:` comment that gives its reason";
            (!has_reason(lines, source.tokens[index].line)).then(|| (rule::SAFETY, message.into()))
        }
        "extern" if next.string.as_ref().is_some_and(|abi| abi.ends_with("-unwind")) => {
            Some((rule::UNWIND, "a panic could cross into C here; use `extern \"C\"`".into()))
        }
        "extern" => {
            let open = index + 1 + usize::from(next.string.is_some());
            let declared = source.group(open).filter(|_| source.text(open) == "{");
            let mut names = declared.filter_map(|index| match source.text(index) {
                "fn" | "static" | "mut" => Some(source.text(index + 1)),
                "link_name" => source.tokens.get(index + 2)?.string.as_deref(),
                _ => None,
            });
            let name = names.find(|name| boundary.exports.contains(*name))?;
            Some((
                rule::RUNS_C,
                format!("`{name}` is declared as foreign, and so would call the C library"),
            ))
        }
        "no_mangle" | "export_name" => {
            let mut item = (index..source.tokens.len()).map(|index| source.text(index));
            let keyword = item.find(|word| matches!(*word, "extern" | "fn" | "static"))?;
            let message =
                "this export has Rust's signature and not C's, since it lacks `extern \"C\"`";
            (keyword == "fn").then(|| (rule::EXTERN, message.into()))
        }
        word if LOADERS.contains(&word) && !boundary.exports.contains(word) => {
            Some((rule::RUNS_C, format!("`{word}` could call the C library")))
        }
        _ => None,
    }
}

/// Whether a comment with `SAFETY` stands on `line`, just below it, or above its statement.
fn has_reason(lines: &[&str], line: u32) -> bool {
    let is_reason = |line: &&str| {
        let comment = line.split_once("//").or_else(|| line.split_once("/*"));
        comment.is_some_and(|(_, comment)| comment.to_uppercase().contains("SAFETY"))
    };
    let is_of_this_statement = |line: &&&str| {
        let line = line.trim();
        line.starts_with("//") || !(line.is_empty() || line.ends_with([';', '{', '}']))
    };
    let (above, rest) = lines.split_at((line as usize - 1).min(lines.len()));
    let opens = rest.first().is_some_and(|line| line.trim_end().ends_with('{'));
    let own = rest.iter().take(1 + usize::from(opens));
    own.chain(above.iter().rev().take_while(is_of_this_statement)).any(is_reason)
}

/// C is for passing on the arguments of variadic functions, and for nothing else.
fn too_much_c(files: &Files, boundary: &Boundary) -> Option<Finding> {
    let is_c = |path: &&String| is_in_capi(path) && path.ends_with(".c");
    let first = files.keys().find(is_c)?;
    let texts =
        files.iter().filter(|(path, _)| is_c(path)).map(|(_, it)| String::from_utf8_lossy(it));
    let text: String = texts.collect();
    let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
    let most = C_LINES.0 + C_LINES.1 * boundary.variadic;
    let includes_code = text.lines().any(|it| it.contains("include") && it.contains(".c\""));
    let message = if boundary.variadic == 0 {
        "capi/ has C, though the library has no variadic function".to_owned()
    } else if lines > most || includes_code {
        format!("the C in capi/ may only pass on variadic arguments, in {most} lines at most")
    } else {
        return None;
    };
    Some(Finding::new(rule::LOGIC, message).at(first, 1))
}

#[cfg(test)]
mod tests {
    use super::super::{Policy, audit};
    use super::*;

    const EXPORT: &str =
        "#[unsafe(no_mangle)]\npub unsafe extern \"C\" fn get(at: *const u8) -> u8";

    /// The rules that a workspace breaks, with one more file in it.
    fn broken(path: &str, text: &str, is_whole: bool) -> Vec<String> {
        let files = [
            ("Cargo.toml", "[package]\nname = 'core'"),
            ("src/lib.rs", "pub fn sort() {}"),
            ("capi/Cargo.toml", "[dependencies]\ncore = { path = '..' }\nlibc = '0.2'"),
            (path, text),
        ];
        let files = files.map(|(path, text)| (path.to_owned(), text.into())).into();
        let boundary = Boundary { exports: ["get".to_owned()].into(), variadic: 0, is_whole };
        let policy = Policy { boundary: Some(boundary), ..Policy::default() };
        audit(&files, &policy).into_iter().map(|finding| finding.rule).collect()
    }

    #[track_caller]
    fn check_body(body: &str, expected: &[&str]) {
        assert_eq!(broken("capi/src/lib.rs", &format!("{EXPORT} {{\n{body}\n}}"), true), expected);
    }

    #[test]
    fn each_block_gives_its_reason() {
        check_body("// SAFETY: the header asks for it.\nlet byte =\nunsafe { *at };\nbyte", &[]);
        check_body("unsafe {\n// SAFETY: the header asks for it.\n*at }", &[]);
        check_body("// SAFETY: it is valid.\nunsafe { *at };\nunsafe { *at }", &["safety"]);
        check_body("assert!(unsafe { *at } > 0);", &["safety"]);
    }

    #[test]
    fn conversion_and_dispatch_pass_and_logic_does_not() {
        check_body("let size = width * height + 1; core::sort(); list.sort(); size.min(9)", &[]);
        check_body("while let Some(it) = next(i) { if call(it) != 0 { break } i += 1; }", &[]);
        check_body("while i < n { copy(i); i += 1; }", &[]);
        check_body("for byte in bytes { total += byte; }", &["logic"]);
        check_body("for byte in bytes { if byte == b',' { split(); } }", &["logic"]);
        check_body("bytes.iter().filter(keep).count()", &["logic"]);
        check_body("(a * 3 + b * 5 + c * 7) >> 4", &["logic"]);
    }

    #[test]
    fn an_export_may_wait_only_below_the_top_level() {
        let text = format!("{EXPORT} {{ todo!() }}");
        assert_eq!(broken("capi/src/lib.rs", &text, false), [""; 0]);
        assert_eq!(broken("capi/src/lib.rs", &text, true), ["stub"]);
        assert!(is_unfinished(&text) && !is_unfinished("fn a() { /* todo! */ }"));
    }

    #[test]
    fn nothing_reaches_the_c_library_or_unwinds_into_c() {
        let check =
            |text, expected: &[&str]| assert_eq!(broken("capi/src/a.rs", text, true), expected);
        check("unsafe extern \"C\" { fn malloc(size: usize) -> *mut u8; }", &[]);
        check("unsafe extern \"C\" { #[link_name = \"get\"] fn real(); }", &["runs-c"]);
        check("fn a() { libc::dlsym(b, c); }", &["runs-c"]);
        check("extern \"C-unwind\" fn a() {}", &["unwind"]);
        check("#[unsafe(no_mangle)]\npub fn get() {}", &["extern"]);
        assert_eq!(broken("capi/src/a.c", "int get(void) { return 1; }", true), ["logic"]);
    }

    #[test]
    fn the_core_is_safe_and_has_no_pointers() {
        assert_eq!(broken("src/a.rs", "pub fn a(b: *mut u8) {}", true), ["raw-pointer"]);
        assert_eq!(broken("src/a.rs", "fn a() { b as *const u8 == c }", true), [""; 0]);
        assert_eq!(broken("src/a.rs", "fn a() { unsafe {} }", true), ["unsafe"]);
        assert_eq!(broken("capi/Cargo.toml", "[dependencies]", true), ["logic"]);
    }
}
