//! How unsafe a crate is, in C2SaferRust's five counts and two that catch what those can be fooled by.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use ra_ap_syntax::ast::{self, Expr, UnaryOp};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, WalkEvent};
use serde::{Deserialize, Serialize};

use super::outline::Function;
use super::semantics::{Semantics, Ty, Unit};
use super::source::{Files, Lines, bare_span, callee_name, parse_all};

/// The unsafe constructs in some code. A span is an `unsafe fn` or an `unsafe` block.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Parameters and `let` bindings of raw pointer type, inferred ones too.
    pub raw_pointer_decls: u32,
    /// `*e`, where `e` is a raw pointer.
    pub raw_pointer_derefs: u32,
    /// The lines that lie in a span, each once.
    pub unsafe_lines: u32,
    /// Calls and method calls in a span.
    pub unsafe_calls: u32,
    /// Every `as` in a span.
    pub unsafe_casts: u32,
    /// Mentions of a `static mut`.
    pub static_mut_uses: u32,
    /// Integers other than a literal zero that are made into pointers.
    pub int_to_pointer_casts: u32,
}

/// The counts of a crate.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Metrics {
    /// Of everything, the initialisers of statics included.
    #[serde(flatten)]
    pub total: Counts,
    /// Of each function, by file and line. A nested function is part of the one around it.
    pub functions: Vec<FunctionCounts>,
}

/// The counts of one function.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FunctionCounts {
    /// Its file.
    pub file: String,
    /// Its name; `Type::name` for a method.
    pub name: String,
    /// The line of its signature, counted from 1.
    pub line: u32,
    /// Its counts.
    #[serde(flatten)]
    pub counts: Counts,
}

/// Counts the unsafe constructs in every `.rs` file. An editor may pass one file alone, at the
/// price of the types that it takes from others.
pub fn metrics(files: &Files) -> Metrics {
    let parsed = parse_all(files);
    let count = |semantics: &mut Semantics, unit: usize| {
        semantics.read(unit);
        count_file(semantics, &semantics.items.units[unit])
    };
    ferry_pool::map_with(parsed.len(), || Semantics::of_items(&parsed), count).into_iter().sum()
}

pub(super) fn count(semantics: &Semantics) -> Metrics {
    semantics.items.units.iter().map(|unit| count_file(semantics, unit)).sum()
}

fn count_file(semantics: &Semantics, unit: &Unit) -> Metrics {
    let (mut metrics, lines) = (Metrics::default(), Lines::new(&unit.text));
    let mut counter = Counter { semantics, lines: &lines, counts: Counts::default(), last_line: 0 };
    let mut walk = unit.root.preorder();
    while let Some(event) = walk.next() {
        let WalkEvent::Enter(node) = event else { continue };
        let kind = node.kind();
        if !matches!(kind, SyntaxKind::FN | SyntaxKind::MACRO_CALL) && !Expr::can_cast(kind) {
            continue;
        }
        walk.skip_subtree();
        counter.visit(&node, Context::default());
        let counts = std::mem::take(&mut counter.counts);
        metrics.total += counts;
        if let Some(function) = ast::Fn::cast(node).and_then(|it| Function::of(&it, &lines)) {
            let (file, name, line) =
                (unit.path.clone(), function.qualified_name(), function.first_line);
            metrics.functions.push(FunctionCounts { file, name, line, counts });
        }
    }
    metrics
}

impl Sum for Metrics {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.total += part.total;
            whole.functions.extend(part.functions);
        }
        whole
    }
}

impl Counts {
    /// Each count under the name that screens give it; the five published ones first.
    pub fn named(&self) -> [(&'static str, u32); 7] {
        [
            ("raw pointer declarations", self.raw_pointer_decls),
            ("raw pointer dereferences", self.raw_pointer_derefs),
            ("unsafe lines", self.unsafe_lines),
            ("unsafe calls", self.unsafe_calls),
            ("unsafe casts", self.unsafe_casts),
            ("static mut uses", self.static_mut_uses),
            ("integer-to-pointer casts", self.int_to_pointer_casts),
        ]
    }

    /// LAC2R's S for a rewrite of the function with these counts that took its crate from `before`
    /// to `after`: the sum of the five falls, each as a share of the function's own count. Taking
    /// the whole crate charges the rewrite for whatever it moved into callers and helpers.
    pub fn safety_gain(&self, before: &Self, after: &Self) -> f64 {
        let counts = self.named().into_iter().zip(before.named()).zip(after.named()).take(5);
        let fall = |(((_, own), (_, before)), (_, after)): (((_, u32), (_, u32)), (_, u32))| {
            (f64::from(before) - f64::from(after)) / f64::from(own.max(1))
        };
        counts.map(fall).sum()
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.raw_pointer_decls += other.raw_pointer_decls;
        self.raw_pointer_derefs += other.raw_pointer_derefs;
        self.unsafe_lines += other.unsafe_lines;
        self.unsafe_calls += other.unsafe_calls;
        self.unsafe_casts += other.unsafe_casts;
        self.static_mut_uses += other.static_mut_uses;
        self.int_to_pointer_casts += other.int_to_pointer_casts;
    }
}

struct Counter<'a> {
    semantics: &'a Semantics,
    lines: &'a Lines,
    counts: Counts,
    /// The last line counted as unsafe.
    last_line: u32,
}

#[derive(Clone, Copy, Default)]
struct Context {
    is_unsafe: bool,
    in_declaration: bool,
    /// The code comes from a macro call, and so is not where its offsets say.
    in_macro: bool,
}

impl Counter<'_> {
    fn visit(&mut self, node: &SyntaxNode, mut context: Context) {
        use SyntaxKind::*;
        let in_span = u32::from(context.is_unsafe);
        match node.kind() {
            FN if !node.children().any(|child| child.kind() == BLOCK_EXPR) => return,
            FN | BLOCK_EXPR => {
                context.in_declaration = false;
                if !context.is_unsafe
                    && node.children_with_tokens().any(|it| it.kind() == UNSAFE_KW)
                {
                    context.is_unsafe = true;
                    self.count_lines(node, context);
                }
            }
            LET_STMT | PARAM => context.in_declaration = true,
            IDENT_PAT if context.in_declaration => {
                let binding = ast::IdentPat::cast(node.clone());
                let is_pointer = binding.is_some_and(|it| self.semantics.type_of(&it).is_pointer());
                self.counts.raw_pointer_decls += u32::from(is_pointer);
            }
            MACRO_CALL => self.count_macro(node, context),
            PATH | PATH_TYPE | PTR_TYPE | TOKEN_TREE => return,
            _ => {
                if let Some(expression) = Expr::cast(node.clone()) {
                    context.in_declaration = false;
                    self.count_expression(&expression, in_span, context);
                }
            }
        }
        node.children().for_each(|child| self.visit(&child, context));
    }

    fn count_expression(&mut self, expression: &Expr, in_span: u32, context: Context) {
        let type_of = |operand: Option<Expr>| operand.map(|it| self.semantics.type_of(&it));
        let gives_pointer = || self.semantics.type_of(expression).is_pointer();
        match expression {
            Expr::PrefixExpr(prefix) if prefix.op_kind() == Some(UnaryOp::Deref) => {
                // A macro's parameters have no types, so in its unsafe code assume the worst.
                let is_raw = type_of(prefix.expr()).is_some_and(|ty| {
                    ty.is_pointer() || *ty == Ty::Unknown && context.in_macro && context.is_unsafe
                });
                self.counts.raw_pointer_derefs += u32::from(is_raw);
            }
            Expr::CastExpr(cast) => {
                self.counts.unsafe_casts += in_span;
                let from_int = matches!(type_of(cast.expr()), Some(Ty::Int(_) | Ty::AnyInt));
                let is_forged = from_int && gives_pointer() && !is_zero(cast.expr());
                self.counts.int_to_pointer_casts += u32::from(is_forged);
            }
            Expr::CallExpr(call) => {
                self.counts.unsafe_calls += in_span;
                let argument = call.syntax().last_child().and_then(|list| list.first_child());
                let from_int = matches!(type_of(argument.and_then(Expr::cast)), Some(Ty::Int(_)));
                let is_forged = from_int
                    && callee_name(call).is_some_and(|name| {
                        name.starts_with("with_exposed_provenance")
                            || name == "transmute" && gives_pointer()
                    });
                self.counts.int_to_pointer_casts += u32::from(is_forged);
            }
            Expr::MethodCallExpr(_) => self.counts.unsafe_calls += in_span,
            Expr::PathExpr(path) => {
                let item = self.semantics.declaration::<ast::Static>(path);
                self.counts.static_mut_uses +=
                    u32::from(item.and_then(|it| it.mut_token()).is_some());
            }
            _ => {}
        }
    }

    fn count_macro(&mut self, node: &SyntaxNode, context: Context) {
        let Some(call) = ast::MacroCall::cast(node.clone()) else { return };
        for code in self.semantics.expansions(&call) {
            self.visit(code, Context { in_macro: true, ..context });
        }
    }

    fn count_lines(&mut self, node: &SyntaxNode, context: Context) {
        if context.in_macro {
            self.counts.unsafe_lines += node.to_string().lines().count() as u32;
            return;
        }
        let Range { start, end } = bare_span(node);
        let (first, last) = (self.lines.at(start).max(self.last_line + 1), self.lines.at(end - 1));
        self.counts.unsafe_lines += (last + 1).saturating_sub(first);
        self.last_line = last;
    }
}

fn is_zero(expression: Option<Expr>) -> bool {
    match expression {
        Some(Expr::CastExpr(cast)) => is_zero(cast.expr()),
        Some(Expr::Literal(literal)) => literal.token().text() == "0",
        _ => false,
    }
}

#[cfg(test)]
mod tests;
