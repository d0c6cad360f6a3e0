//! Telling a library's own work from the conversion and dispatch that belong in `capi/`.
//!
//! Converting takes a little arithmetic, for a size or a terminator, and loops that treat every
//! element alike. Code that computes more, or that looks at the elements, is the core's.

use std::collections::BTreeSet;

use ferry_model::gate::Finding;
use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, HasArgList, HasLoopBody, HasName};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::rule;
use crate::rust::source::{Lines, is_test, parse, span};

/// How many operations of arithmetic one function may have.
const MAX_ARITHMETIC: usize = 4;

/// How the standard library's methods start that do arithmetic.
const ARITHMETIC: [&str; 5] = ["wrapping_", "checked_", "saturating_", "overflowing_", "rotate_"];

/// How those start that search, order, sum up or rewrite a sequence.
const ALGORITHMS: [&str; 16] = [
    "binary_search",
    "dedup",
    "fold",
    "make_ascii_",
    "max_by",
    "min_by",
    "product",
    "retain",
    "reverse",
    "sort",
    "sum",
    "to_ascii_",
    "to_lowercase",
    "to_uppercase",
    "trim",
    "windows",
];

/// The methods that do so only on an iterator, as opposed to an `Option` or a number.
const ON_ITERATORS: [&str; 9] =
    ["all", "any", "filter", "find", "max", "min", "position", "rev", "rposition"];

/// One finding for each function of a file that does the library's work. `in_core` names the core's
/// functions, which may be called whatever their names are.
pub(super) fn findings(path: &str, text: &str, in_core: &BTreeSet<String>) -> Vec<Finding> {
    let lines = Lines::new(text);
    let functions =
        parse(text).syntax().descendants().filter_map(ast::Fn::cast).collect::<Vec<_>>();
    let finding = |function: &ast::Fn| {
        if function.syntax().ancestors().any(|node| is_test(&node)) {
            return None;
        }
        let (node, what) = work_in(function.body()?.syntax(), in_core)?;
        let message = format!(
            "`{}` {what}; capi/ only converts and dispatches, so move that logic into the core",
            function.name()?
        );
        Some(Finding::new(rule::LOGIC, message).at(path, lines.at(span(&node).start)))
    };
    functions.iter().filter_map(finding).collect()
}

/// The first node of a function's body that is more than conversion, and what it does.
fn work_in(body: &SyntaxNode, in_core: &BTreeSet<String>) -> Option<(SyntaxNode, String)> {
    let mut arithmetic = 0;
    for node in body.descendants() {
        let binary = ast::BinExpr::cast(node.clone());
        let call = ast::MethodCallExpr::cast(node.clone());
        let method = call.as_ref().and_then(|call| Some(call.name_ref()?.text().to_string()));
        let method = method.filter(|name| !in_core.contains(name)).unwrap_or_default();
        let starts = |starts: &[&str]| starts.iter().any(|start| method.starts_with(start));
        let computes = starts(&ARITHMETIC) || binary.as_ref().is_some_and(is_arithmetic);
        arithmetic += usize::from(computes);
        let what = if starts(&ALGORITHMS) || call.is_some_and(|it| is_search(&it, &method)) {
            format!("uses `{method}`")
        } else if computes && is_in_loop(&node) {
            "computes in a loop".to_owned()
        } else if binary.is_some_and(|it| compares_values(&it)) && is_in_loop(&node) {
            "compares values in a loop".to_owned()
        } else if arithmetic > MAX_ARITHMETIC {
            format!("has more than {MAX_ARITHMETIC} operations of arithmetic")
        } else {
            continue;
        };
        return Some((node, what));
    }
    None
}

/// Masks with `&` and `|` only take flags apart, and `+= 1` only moves on to the next element.
fn is_arithmetic(expression: &ast::BinExpr) -> bool {
    match expression.op_kind() {
        Some(BinaryOp::Assignment { op: Some(ArithOp::Add | ArithOp::Sub) }) => {
            !is_literal(expression.rhs(), "1")
        }
        Some(BinaryOp::ArithOp(op) | BinaryOp::Assignment { op: Some(op) }) => {
            !matches!(op, ArithOp::BitAnd | ArithOp::BitOr)
        }
        _ => false,
    }
}

/// A comparison with zero only reads a C truth value or finds a terminator.
fn compares_values(expression: &ast::BinExpr) -> bool {
    matches!(expression.op_kind(), Some(BinaryOp::CmpOp(_)))
        && !is_literal(expression.lhs(), "0")
        && !is_literal(expression.rhs(), "0")
}

fn is_literal(expression: Option<ast::Expr>, text: &str) -> bool {
    expression.is_some_and(|expression| expression.syntax().text() == text)
}

fn is_search(call: &ast::MethodCallExpr, method: &str) -> bool {
    let receiver = call.receiver().map(|it| it.to_string()).unwrap_or_default();
    let is_iterator =
        ["iter()", "iter_mut()", "bytes()", "chars()"].iter().any(|it| receiver.contains(it));
    // `min` and `max` with an argument clamp a number, wherever that came from.
    let has_argument = call.arg_list().is_some_and(|list| list.args().next().is_some());
    let finds_terminator = call.arg_list().is_some_and(|list| {
        let text = list.to_string();
        text.contains("is_null()") || text.ends_with("= 0)")
    });
    ON_ITERATORS.contains(&method)
        && is_iterator
        && !finds_terminator
        && !(has_argument && matches!(method, "min" | "max"))
}

/// Whether `node` is in the body of a loop, and not in its condition.
fn is_in_loop(node: &SyntaxNode) -> bool {
    let body_of = |node: SyntaxNode| match ast::Expr::cast(node)? {
        ast::Expr::ForExpr(it) => it.loop_body(),
        ast::Expr::WhileExpr(it) => it.loop_body(),
        ast::Expr::LoopExpr(it) => it.loop_body(),
        _ => None,
    };
    let mut bodies = node.ancestors().filter_map(body_of);
    bodies.any(|body| body.syntax().text_range().contains_range(node.text_range()))
}
