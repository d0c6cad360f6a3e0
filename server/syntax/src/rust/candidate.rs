//! What a model's rewrite may not do, however much it lowers the counts.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::gate::Finding;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::metrics::count;
use super::outline::functions;
use super::semantics::{Semantics, Ty};
use super::source::{Files, is_test, parse, sources};

/// How deep to look for a raw pointer in a parameter's type.
const TYPE_DEPTH: u32 = 4;

/// The ways in which going from `before` to `after` hides a risk or touches the check itself.
pub fn objections(before: &Files, after: &Files) -> Vec<Finding> {
    let (old, new) = (Semantics::new(before), Semantics::new(after));
    let mut reasons: Vec<String> = risks(&new).difference(&risks(&old)).cloned().collect();
    if count(&new).total.int_to_pointer_casts > count(&old).total.int_to_pointer_casts {
        reasons.push("more pointers are made from integers than before".into());
    }
    let skips =
        |files| sources(files).map(|(_, text)| text.matches("rustfmt").count()).sum::<usize>();
    if skips(after) > skips(before) {
        reasons.push("code is kept from rustfmt, which hides its lines".into());
    }
    for name in new.foreign_symbols() {
        let header = |semantics: &Semantics| semantics.exporter(&name).map(signature);
        if header(&old).is_some() && header(&old) != header(&new) {
            reasons.push(format!(
                "`{name}` changed its signature, but an `extern` block still declares it"
            ));
        }
    }
    let mut findings: Vec<Finding> =
        reasons.into_iter().map(|it| Finding::new("hidden-risk", it)).collect();

    let paths: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    for path in paths.into_iter().filter(|path| before.get(*path) != after.get(*path)) {
        let is_source = path.ends_with(".rs") && !path.starts_with("tests/") && path != "build.rs";
        if !is_source || tests(before.get(path)) != tests(after.get(path)) {
            let message = format!("{path}: only code outside tests and build files may change");
            findings.push(Finding::new("out-of-bounds", message));
        }
    }
    findings
}

/// The names of the functions of `before` that differ in `after`, or are gone.
pub fn changed_functions(before: &Files, after: &Files) -> BTreeSet<String> {
    let mut changed = BTreeSet::new();
    for (path, old) in sources(before).filter(|(path, _)| before.get(*path) != after.get(*path)) {
        let new = String::from_utf8_lossy(after.get(path).map_or(&[], Vec::as_slice));
        let kept: BTreeMap<String, &str> =
            functions(&new).into_iter().map(|it| (it.qualified_name(), &new[it.range])).collect();
        let differs = functions(&old)
            .into_iter()
            .filter(|it| kept.get(&it.qualified_name()) != Some(&&old[it.range.clone()]));
        changed.extend(differs.map(|function| function.qualified_name()));
    }
    changed
}

/// Each promise of safety that the crate cannot keep, or that nothing checks, in words.
fn risks(semantics: &Semantics) -> BTreeSet<String> {
    let mut risks = BTreeSet::new();
    for node in semantics.items.units.iter().flat_map(|unit| unit.root.descendants()) {
        if let Some(function) = ast::Fn::cast(node.clone()) {
            risks.extend(precondition(semantics, &function));
        } else if let Some(item) =
            ast::Impl::cast(node.clone()).filter(|it| it.unsafe_token().is_some())
        {
            risks
                .insert(format!("`{}` is a promise that nothing checks", signature(item.syntax())));
        } else if let Some(item) =
            ast::Static::cast(node).filter(|it| it.mut_token().is_some() && it.body().is_some())
        {
            risks.extend(item.name().map(|name| format!("`{name}` is a new `static mut`")));
        }
    }
    risks
}

/// Why a safe function with unsafe code in it should be an `unsafe fn`.
fn precondition(semantics: &Semantics, function: &ast::Fn) -> Option<String> {
    let name =
        function.name().filter(|it| function.unsafe_token().is_none() && it.text() != "main")?;
    let code = with_macros(semantics, function.body()?.syntax());
    code.iter()
        .filter_map(|it| ast::BlockExpr::cast(it.clone()))
        .find_map(|it| it.unsafe_token())?;
    let mut statics =
        code.iter().filter_map(|it| ast::Static::cast(semantics.declaration_at(it)?.clone()));
    if let Some(item) = statics.find(|item| item.mut_token().is_some() && item.body().is_some()) {
        return Some(format!(
            "`{name}` uses `static mut {}`, so it must be an `unsafe fn`",
            item.name()?
        ));
    }
    let mut parameters = function.param_list()?.params().filter_map(|parameter| parameter.pat());
    let pointer =
        parameters.find(|it| holds_pointer(semantics, semantics.type_of(it), TYPE_DEPTH))?;
    Some(format!("`{name}` trusts a raw pointer in `{pointer}`, so it must be an `unsafe fn`"))
}

/// The nodes of some code, and of the macros that it calls.
fn with_macros(semantics: &Semantics, code: &SyntaxNode) -> Vec<SyntaxNode> {
    let mut nodes: Vec<SyntaxNode> = code.descendants().collect();
    for call in code.descendants().filter_map(ast::MacroCall::cast) {
        nodes.extend(semantics.expansions(&call).iter().flat_map(|it| with_macros(semantics, it)));
    }
    nodes
}

/// Whether a caller can put a raw pointer of its choice into a value of this type.
fn holds_pointer(semantics: &Semantics, ty: &Ty, depth: u32) -> bool {
    let holds = |ty: &Ty| depth > 0 && holds_pointer(semantics, ty, depth - 1);
    match ty {
        Ty::Pointer { .. } => true,
        Ty::Reference { to: inner, .. } | Ty::Array { of: inner, .. } => holds(inner),
        Ty::Named(name, _) if name == "NonNull" => true,
        Ty::Named(_, parts) | Ty::Tuple(parts) => parts.iter().any(holds),
        Ty::Declared(record) => {
            let public = record.descendants().filter(|it| it.kind() == SyntaxKind::VISIBILITY);
            let fields = public.filter_map(|it| it.parent()).filter(|it| it != record);
            fields.into_iter().any(|field| holds(&semantics.items.declared(&field)))
        }
        _ => false,
    }
}

/// An item up to its body or value, without comments, attributes or the `mut` of parameters.
fn signature(item: &SyntaxNode) -> String {
    use SyntaxKind::*;
    let parts = item
        .children_with_tokens()
        .take_while(|it| !matches!(it.kind(), BLOCK_EXPR | ASSOC_ITEM_LIST | EQ));
    let words =
        parts.filter(|it| !it.kind().is_trivia() && it.kind() != ATTR).map(|part| {
            match part.as_node().cloned().and_then(ast::ParamList::cast) {
                Some(list) => {
                    list.params().filter_map(|it| it.ty()).map(|it| format!("{it},")).collect()
                }
                None => part.to_string(),
            }
        });
    words.collect::<Vec<_>>().join(" ")
}

/// The test items of a file, without white space.
fn tests(file: Option<&Vec<u8>>) -> Vec<String> {
    let text = String::from_utf8_lossy(file.map_or(&[], Vec::as_slice));
    let items = parse(&text).syntax().descendants().filter(is_test);
    items.map(|item| item.to_string().split_whitespace().collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "static mut DEPTH: u8 = 0;
        pub struct Cell { pub next: *mut u8 }
        extern \"C\" { fn shared(n: u8); }
        #[no_mangle] fn shared(mut n: u8) {}
        #[test] fn works() { assert!(true); }
        unsafe fn get(p: *mut u8) -> u8 { *p }";

    fn files(text: &str) -> Files {
        Files::from([("src/main.rs".into(), text.into())])
    }

    #[track_caller]
    fn check(old: &str, new: &str, expected: &str) {
        let findings = objections(&files(BEFORE), &files(&BEFORE.replace(old, new)));
        let messages: Vec<String> = findings.into_iter().map(|finding| finding.message).collect();
        assert_eq!(messages.join("; "), expected);
    }

    const GET: &str = "unsafe fn get(p: *mut u8) -> u8 { *p }";

    #[test]
    fn a_real_gain_is_let_through() {
        check(GET, "fn get(p: &u8) -> u8 { *p }", "");
        check(GET, "fn get(s: &CStr) -> usize { unsafe { strlen(s.as_ptr()) } }", "");
        check("mut n: u8", "n: u8", "");
    }

    #[test]
    fn a_precondition_may_not_be_hidden() {
        let pointer = "`get` trusts a raw pointer in `p`, so it must be an `unsafe fn`";
        check(GET, "fn get(p: *mut u8) -> u8 { unsafe { *p } }", pointer);
        check(GET, "fn get(p: &Cell) -> u8 { unsafe { *p.next } }", pointer);
        check(
            GET,
            "macro_rules! at { ($p:expr) => { unsafe { *$p } } } fn get(p: *mut u8) { at!(p); }",
            pointer,
        );
        check(
            GET,
            "fn get() -> u8 { unsafe { DEPTH } }",
            "`get` uses `static mut DEPTH`, so it must be an `unsafe fn`",
        );
        check(
            GET,
            "unsafe impl Sync for Cell {}",
            "`unsafe impl Sync for Cell` is a promise that nothing checks",
        );
    }

    #[test]
    fn a_pointer_may_not_travel_in_an_integer_or_a_static() {
        check(
            GET,
            "fn get(p: usize) -> u8 { unsafe { *(p as *mut u8) } }",
            "more pointers are made from integers than before",
        );
        check(
            GET,
            "#[rustfmt::skip] fn f() {}",
            "code is kept from rustfmt, which hides its lines",
        );
        check(GET, "static mut P: *mut u8 = null_mut();", "`P` is a new `static mut`");
    }

    #[test]
    fn what_the_compiler_cannot_check_may_not_change() {
        check(
            "mut n: u8",
            "n: &u8",
            "`shared` changed its signature, but an `extern` block still declares it",
        );
        check(
            "assert!(true);",
            "",
            "src/main.rs: only code outside tests and build files may change",
        );
    }

    #[test]
    fn changed_functions_are_named() {
        let after = BEFORE.replace("{ *p }", "{ 0 } fn helper() {}");
        assert_eq!(changed_functions(&files(BEFORE), &files(&after)), ["get".to_owned()].into());
    }
}
