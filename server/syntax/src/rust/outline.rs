//! The functions of a file, and which of them a reviewer should look at.

use std::ops::Range;

use ferry_model::gate::Finding;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasAttrs, HasName};

use super::items::{self, Item};
use super::source::{Files, Lines, bare_span, parse, sources, span};

/// A function longer than this many lines is pointed out to the reviewer.
const LONG_FUNCTION: u32 = 100;

/// A function or method that has a body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// For a method, the type of its `impl` or the name of its trait, without generic arguments.
    pub owner: Option<String>,
    /// The C functions that it says it ports, with `#[doc(alias = "…")]`.
    pub aliases: Vec<String>,
    /// Its bytes, from the first word of its signature to its closing brace.
    pub range: Range<usize>,
    /// The bytes of its name.
    pub name_range: Range<usize>,
    /// The line on which `range` starts, counted from 1.
    pub first_line: u32,
    /// The line on which `range` ends.
    pub last_line: u32,
}

impl Function {
    /// `Owner::name` for a method, else the name.
    pub fn qualified_name(&self) -> String {
        match &self.owner {
            Some(owner) => format!("{owner}::{}", self.name),
            None => self.name.clone(),
        }
    }

    pub(super) fn of(function: &ast::Fn, lines: &Lines) -> Option<Self> {
        let name = function.name()?;
        function.body()?;
        let range = bare_span(function.syntax());
        Some(Self {
            name: name.text().to_string(),
            owner: owner(function),
            aliases: aliases(function),
            name_range: span(name.syntax()),
            first_line: lines.at(range.start),
            last_line: lines.at(range.end - 1),
            range,
        })
    }
}

/// Every function of a file in order, nested ones too. Broken code gives what can be recognised.
pub fn functions(text: &str) -> Vec<Function> {
    functions_in(&parse(text), &Lines::new(text))
}

/// A file's [`items`](super::items()) and its [`functions`], for the price of one parse.
pub fn items_and_functions(text: &str) -> (Vec<Item>, Vec<Function>) {
    let (file, lines) = (parse(text), Lines::new(text));
    (items::within(file.syntax(), &lines), functions_in(&file, &lines))
}

fn functions_in(file: &ast::SourceFile, lines: &Lines) -> Vec<Function> {
    let functions = file.syntax().descendants().filter_map(ast::Fn::cast);
    functions.filter_map(|function| Function::of(&function, lines)).collect()
}

/// What fails no gate but deserves a reviewer's attention: overlong functions.
pub fn advice(files: &Files) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (path, text) in sources(files) {
        for function in functions(&text) {
            let length = function.last_line - function.first_line + 1;
            if length > LONG_FUNCTION {
                let message = format!("`{}` is {length} lines long", function.qualified_name());
                findings.push(Finding::new("long-function", message).at(path, function.first_line));
            }
        }
    }
    findings
}

fn aliases(function: &ast::Fn) -> Vec<String> {
    let mut aliases = Vec::new();
    for attribute in function.attrs() {
        let text: String = attribute.to_string().split_whitespace().collect();
        if text.starts_with("#[doc(alias") {
            aliases.extend(text.split('"').skip(1).step_by(2).map(str::to_owned));
        }
    }
    aliases
}

pub(super) fn owner(function: &ast::Fn) -> Option<String> {
    let container = ast::AssocItemList::cast(function.syntax().parent()?)?.syntax().parent()?;
    if let Some(owner) = ast::Trait::cast(container.clone()) {
        return Some(owner.name()?.text().to_string());
    }
    Some(match ast::Impl::cast(container)?.self_ty()? {
        ast::Type::PathType(ty) => ty.path()?.segment()?.name_ref()?.text().to_string(),
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        functions(text).iter().map(Function::qualified_name).collect()
    }

    #[test]
    fn methods_are_named_after_their_type() {
        let text = "fn a() { fn b() {} }
            impl<'a> fmt::Display for Lexer<'a> { fn fmt(&self) {} }
            trait Shape { fn area(&self); fn name(&self) {} }";
        assert_eq!(names(text), ["a", "b", "Lexer::fmt", "Shape::name"]);
    }

    #[test]
    fn a_range_starts_at_the_signature() {
        let text = "/// é\r\n#[inline]\r\npub fn go() {\r\n}\r\n";
        let [function] = &functions(text)[..] else { panic!("expected one function") };
        assert_eq!(&text[function.range.clone()], "pub fn go() {\r\n}");
        assert_eq!(&text[function.name_range.clone()], "go");
        assert_eq!((function.first_line, function.last_line), (3, 4));
    }

    #[test]
    fn aliases_belong_to_the_function_under_them() {
        let text = "#[doc(alias = \"a\")]\r\n/// Says \"b\".\r\n#[doc(alias(\"c\", \"d\"))]\r\nfn one() {}\r\n\
                    fn two() {}\r\n#[doc(alias = \"e\")] fn three() {}";
        let aliases: Vec<_> = functions(text).iter().map(|it| it.aliases.join(" ")).collect();
        assert_eq!(aliases, ["a c d", "", "e"]);
    }

    #[test]
    fn half_typed_code_keeps_its_functions() {
        assert_eq!(names("fn a() { let x = ; }\nstruct \nfn b( {}\nfn c() { if"), ["a", "b", "c"]);
    }

    #[test]
    fn only_overlong_functions_get_advice() {
        let function = |name, lines: usize| format!("fn {name}() {{{}}}\n", "\n".repeat(lines - 1));
        let text = function("fits", 100) + &function("sprawls", 101);
        let advice = advice(&Files::from([("src/main.rs".into(), text.into_bytes())]));
        let advice: Vec<String> = advice.iter().map(Finding::to_string).collect();
        assert_eq!(advice, ["src/main.rs:101: `sprawls` is 101 lines long [long-function]"]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn ranges_lie_inside_any_text(text in "(fn |impl |a|é|\\(|\\)|\\{|\\}|\"|\n|#\\[){0,40}") {
            for function in functions(&text) {
                assert!(text[function.range].contains(&text[function.name_range]));
            }
        }
    }
}
