//! The questions that several rules ask about a crate.

use std::collections::{HashMap, HashSet};

use ra_ap_syntax::algo::non_trivia_sibling;
use ra_ap_syntax::ast::{self, BinaryOp, Expr, HasArgList, HasVisibility, UnaryOp};
use ra_ap_syntax::{AstNode, Direction, SyntaxKind, SyntaxNode};

use crate::rust::semantics::{Int, Semantics, Ty};
use crate::rust::source::{Files, edition, is_export, symbol};

pub(super) struct Context {
    pub semantics: Semantics,
    /// For each declaration, the expressions that name it, in the order of the text.
    uses: HashMap<SyntaxNode, Vec<Expr>>,
    /// The symbols that `extern` blocks declare.
    pub foreign: HashSet<String>,
    /// The edition has `c"…"` literals.
    pub has_c_strings: bool,
    /// Other crates may use what is `pub`.
    pub is_library: bool,
}

/// What an expression does to the place that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// Its address is taken, or may be.
    Borrow,
}

impl Context {
    pub(super) fn new(files: &Files) -> Self {
        let semantics = Semantics::new(files);
        let mut uses: HashMap<SyntaxNode, Vec<Expr>> = HashMap::new();
        for (name, declaration) in semantics.references() {
            uses.entry(declaration.clone()).or_default().extend(Expr::cast(name.clone()));
        }
        for uses in uses.values_mut() {
            uses.sort_by_key(|name| name.syntax().text_range().start());
        }
        let foreign = semantics.foreign_symbols();
        let has_main = files.contains_key("src/main.rs");
        let is_library = files.contains_key("src/lib.rs") || !has_main;
        let has_c_strings = edition(files).as_str() >= "2021";
        Self { semantics, uses, foreign, has_c_strings, is_library }
    }

    /// Whether `c_char` is in scope at a node, and is `int`.
    pub(super) fn names_c_char(&self, node: &impl AstNode, int: Int) -> bool {
        let unit = self.semantics.items.unit_of(node.syntax());
        Int::named("c_char") == Some(int)
            && unit.is_some_and(|it| it.imports.contains_key("c_char"))
    }

    pub(super) fn ty(&self, node: &impl AstNode) -> &Ty {
        self.semantics.type_of(node)
    }

    pub(super) fn uses(&self, declaration: &impl AstNode) -> &[Expr] {
        self.uses.get(declaration.syntax()).map_or(&[], Vec::as_slice)
    }

    /// Whether code that Ferry cannot see may use an item.
    pub(super) fn is_exposed(&self, item: &(impl HasVisibility + ast::HasAttrs)) -> bool {
        let is_public = item.visibility().is_some_and(|it| it.visibility_inner().is_none());
        self.is_library && is_public || export(item).is_some()
    }

    /// The name of the C function that a call reaches, if the crate does not define it.
    pub(super) fn foreign_callee(&self, call: &ast::CallExpr) -> Option<String> {
        let function = self.semantics.declaration::<ast::Fn>(&call.expr()?)?;
        let name = symbol(function.syntax()).filter(|_| function.body().is_none())?;
        self.semantics.exporter(&name).is_none().then_some(name)
    }

    /// The type that the place where an expression stands demands, and coerces it to.
    pub(super) fn demanded(&self, expression: &SyntaxNode) -> Option<Ty> {
        use SyntaxKind::*;
        let parent = expression.parent()?;
        let items = &self.semantics.items;
        let result = || {
            let body = parent.ancestors().find(|it| matches!(it.kind(), FN | CLOSURE_EXPR))?;
            let Ty::Function(signature) = items.declared(ast::Fn::cast(body)?.syntax()) else {
                return None;
            };
            Some(signature.result.clone())
        };
        match parent.kind() {
            LET_STMT => {
                let binding = ast::LetStmt::cast(parent).filter(|it| it.ty().is_some())?.pat()?;
                Some(self.ty(&binding).clone())
            }
            STATIC | CONST => Some(items.declared(&parent)),
            FN | RETURN_EXPR => result(),
            PAREN_EXPR | STMT_LIST | BLOCK_EXPR => self.demanded(&parent),
            IF_EXPR if parent.first_child().as_ref() != Some(expression) => self.demanded(&parent),
            ARRAY_EXPR => {
                let before = non_trivia_sibling(expression.clone().into(), Direction::Prev)?;
                (before.kind() != SEMICOLON).then_some(self.demanded(&parent)?.element())
            }
            RECORD_EXPR_FIELD => {
                let record = ast::RecordExpr::cast(parent.parent()?.parent()?)?;
                Some(items.field(
                    self.ty(&record),
                    ast::RecordExprField::cast(parent)?.name_ref()?.text(),
                ))
            }
            ARG_LIST => {
                let call = ast::CallExpr::cast(parent.parent()?)?;
                let callee = call.expr()?;
                if callee.syntax().text() == "Some" {
                    return Some(self.demanded(call.syntax())?.element());
                }
                let Ty::Function(signature) = self.ty(&callee) else { return None };
                signature
                    .parameters
                    .get(parent.children().position(|it| it == *expression)?)
                    .cloned()
            }
            BIN_EXPR => {
                let assignment = ast::BinExpr::cast(parent)?;
                let is_value = assignment.op_kind()? == BinaryOp::Assignment { op: None }
                    && assignment.rhs()?.syntax() == expression;
                Some(self.ty(&assignment.lhs().filter(|_| is_value)?).clone())
            }
            _ => None,
        }
    }

    /// What happens to the place that `expression` names, or to a part of it.
    pub(super) fn access(&self, expression: &Expr) -> Access {
        use SyntaxKind::*;
        let node = expression.syntax();
        let Some(parent) = node.parent() else { return Access::Borrow };
        let is_first = parent.first_child().as_ref() == Some(node);
        let is_scalar = self.ty(expression).is_scalar();
        match Expr::cast(parent.clone()) {
            _ if self.semantics.items.unit_of(node).is_none() => Access::Borrow,
            Some(outer @ (Expr::ParenExpr(_) | Expr::FieldExpr(_))) => self.access(&outer),
            Some(outer @ Expr::IndexExpr(_)) if is_first => self.access(&outer),
            Some(Expr::RefExpr(_)) => Access::Borrow,
            Some(Expr::MethodCallExpr(_)) if !is_scalar => Access::Borrow,
            Some(Expr::BinExpr(binary)) if is_first && is_assignment(&binary) => Access::Write,
            _ if matches!(parent.kind(), LET_STMT | LET_EXPR | MATCH_EXPR)
                && binds_by_reference(&parent) =>
            {
                Access::Borrow
            }
            _ => Access::Read,
        }
    }

    pub(super) fn is_borrowed(&self, declaration: &impl AstNode) -> bool {
        self.uses(declaration).iter().any(|name| {
            let closure = name.syntax().ancestors().find_map(ast::ClosureExpr::cast);
            closure.is_some() || self.access(name) == Access::Borrow
        })
    }

    /// Whether evaluating an expression changes nothing and goes nowhere else.
    pub(super) fn is_pure(&self, expression: &Expr) -> bool {
        expression.syntax().descendants().filter_map(Expr::cast).all(|part| match &part {
            Expr::BinExpr(binary) => !is_assignment(binary),
            Expr::MethodCallExpr(call) => self.is_arithmetic(call),
            Expr::CallExpr(_) => is_null(&part),
            Expr::Literal(_) | Expr::PathExpr(_) | Expr::ParenExpr(_) | Expr::CastExpr(_) => true,
            Expr::PrefixExpr(_) | Expr::FieldExpr(_) | Expr::IndexExpr(_) | Expr::RefExpr(_) => {
                true
            }
            _ => false,
        })
    }

    fn is_arithmetic(&self, call: &ast::MethodCallExpr) -> bool {
        let name = method_name(call);
        call.receiver().is_some_and(|receiver| self.ty(&receiver).is_scalar())
            && (name.starts_with("wrapping_")
                || ["offset", "offset_from", "is_null"].contains(&&*name))
    }
}

/// The attribute that exports an item under its C name.
pub(super) fn export(item: &impl ast::HasAttrs) -> Option<ast::Attr> {
    item.attrs().find(is_export)
}

pub(super) fn is_assignment(binary: &ast::BinExpr) -> bool {
    matches!(binary.op_kind(), Some(BinaryOp::Assignment { .. }))
}

/// Whether it is `ptr::null()` or `ptr::null_mut()`.
pub(super) fn is_null(expression: &Expr) -> bool {
    let Expr::CallExpr(call) = expression else { return false };
    let callee = call.expr().map(|callee| callee.to_string()).unwrap_or_default();
    let path = callee.split("::<").next().unwrap_or_default();
    path.ends_with("ptr::null") || path.ends_with("ptr::null_mut")
}

pub(super) fn method_name(call: &ast::MethodCallExpr) -> String {
    call.name_ref().map(|name| name.to_string()).unwrap_or_default()
}

pub(super) fn arguments(call: &impl HasArgList) -> Vec<Expr> {
    call.arg_list().iter().flat_map(ast::ArgList::args).collect()
}

/// An expression without the parentheses around it.
pub(super) fn bare(expression: Expr) -> Expr {
    match &expression {
        Expr::ParenExpr(inner) => inner.expr().map_or(expression, bare),
        _ => expression,
    }
}

/// The `e` of `*e`.
pub(super) fn dereferenced(expression: Expr) -> Option<Expr> {
    let Expr::PrefixExpr(prefix) = bare(expression) else { return None };
    prefix.expr().filter(|_| prefix.op_kind() == Some(UnaryOp::Deref)).map(bare)
}

fn binds_by_reference(node: &SyntaxNode) -> bool {
    node.descendants().filter_map(ast::IdentPat::cast).any(|it| it.ref_token().is_some())
}
