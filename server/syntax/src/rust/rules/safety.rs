//! `unsafe` that covers nothing unsafe.
//!
//! No rule wraps an unsafe operation in a block to make its function safe: a function that
//! dereferences its argument or touches a `static mut` has a precondition, and says so.

use ra_ap_syntax::ast::{self, Expr, UnaryOp};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::Edit;
use super::context::{Context, is_null, method_name};
use crate::rust::semantics::Ty;
use crate::rust::source::{callee_name, span};

/// A method, a function that changes its argument, or one with a safety comment may
/// guard an invariant without doing anything unsafe itself, as `Vec::set_len` does.
pub(super) fn make_safe(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let function = ast::Fn::cast(node.clone())?;
    let (keyword, body) = (function.unsafe_token()?, function.body()?);
    let mut comments = node.children_with_tokens().take_while(|it| it.kind() != SyntaxKind::FN_KW);
    let has_contract = comments.any(|it| it.to_string().to_lowercase().contains("safety"))
        || ast::AssocItemList::can_cast(node.parent()?.kind())
        || function.abi().is_none() && function.param_list()?.to_string().contains("&mut");
    (!has_contract && is_safe(context, body.syntax())).then_some(vec![Edit::remove(keyword)?])
}

/// Moves the safe statements at either end of an `unsafe` block out of it, or the safe members of
/// the table that it holds.
pub(super) fn narrow_block(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let block = ast::BlockExpr::cast(node.clone())?;
    let keyword = block.unsafe_token()?;
    let list = block.stmt_list()?;
    let parts: Vec<SyntaxNode> = list.syntax().children().collect();
    let Some(first) = parts.iter().position(|part| !is_safe(context, part)) else {
        let is_initialiser = node.parent()?.kind() == SyntaxKind::STATIC && parts.len() == 1;
        let unwrapped = is_initialiser.then(|| Edit::replace(&block, parts[0].to_string()));
        return Some(vec![unwrapped.or_else(|| Edit::remove(keyword))?]);
    };
    if let [only] = &parts[..]
        && let Some(members) = members(only)
    {
        let unsafe_members = members.iter().filter(|member| !is_safe(context, member.syntax()));
        let mut edits: Vec<Edit> =
            unsafe_members.map(|it| Edit::replace(it, format!("unsafe {{ {it} }}"))).collect();
        edits.push(Edit::within(node, span(node).start..span(only).start, ""));
        edits.push(Edit::within(node, span(only).end..span(node).end, ""));
        return Some(edits);
    }
    let mut last = parts.iter().rposition(|part| !is_safe(context, part))?;
    if parts[first..=last].iter().any(|part| !ast::ExprStmt::can_cast(part.kind())) {
        // What follows a declaration must stay in its scope.
        last = parts.len() - 1;
    }
    if (first, last) == (0, parts.len() - 1) {
        return None;
    }
    let whole = span(list.syntax());
    let (start, end) =
        (span(&parts[first]).start - whole.start, span(&parts[last]).end - whole.start);
    let text = list.to_string();
    let narrowed = format!(
        "{}unsafe {{ {} }}{}",
        &text[1..start],
        &text[start..end],
        &text[end..text.len() - 1]
    );
    let is_alone = node
        .parent()
        .is_some_and(|it| it.kind() == SyntaxKind::STMT_LIST && it.children().count() == 1);
    Some(vec![Edit::replace(&block, if is_alone { narrowed } else { format!("{{{narrowed}}}") })])
}

/// The values of an array or struct literal.
fn members(literal: &SyntaxNode) -> Option<Vec<Expr>> {
    match Expr::cast(literal.clone())? {
        Expr::ArrayExpr(array) if array.semicolon_token().is_none() => {
            Some(array.exprs().collect())
        }
        Expr::RecordExpr(record) => {
            let list = record.record_expr_field_list().filter(|list| list.spread().is_none())?;
            list.fields().map(|field| field.name_ref().and(field.expr())).collect()
        }
        _ => None,
    }
}

/// Whether nothing in the code can be an unsafe operation. What is unknown can.
fn is_safe(context: &Context, code: &SyntaxNode) -> bool {
    code.descendants().all(|node| {
        let is_safe = match Expr::cast(node.clone()) {
            Some(expression) => is_safe_step(context, &expression),
            None => Some(node.kind() != SyntaxKind::MACRO_CALL),
        };
        is_safe == Some(true)
    })
}

/// Whether an expression is safe, its operands aside.
fn is_safe_step(context: &Context, expression: &Expr) -> Option<bool> {
    let is_declared_safe =
        |function: ast::Fn| function.unsafe_token().is_none() && function.body().is_some();
    Some(match expression {
        Expr::PrefixExpr(prefix) if prefix.op_kind()? == UnaryOp::Deref => {
            matches!(context.ty(&prefix.expr()?), Ty::Reference { .. })
        }
        Expr::PathExpr(path) => {
            context.semantics.declaration::<ast::Static>(path).is_none_or(|item| {
                let address = path.syntax().parent().and_then(ast::RefExpr::cast);
                item.mut_token().is_none() && item.body().is_some()
                    || address.and_then(|it| it.raw_token()).is_some()
            })
        }
        Expr::FieldExpr(field) => match context.ty(&field.expr()?).autoderef() {
            Ty::Declared(record) => record.kind() == SyntaxKind::STRUCT,
            other => matches!(other, Ty::Tuple(_)),
        },
        Expr::CallExpr(call) => match context.semantics.declaration(&call.expr()?) {
            Some(function) => is_declared_safe(function),
            None => {
                let callee = call.expr()?.to_string();
                is_null(expression)
                    || ["f64::", "i32::wrapping_", "i64::wrapping_", "::std::process::"]
                        .iter()
                        .any(|it| callee.starts_with(it))
                    || ["Some", "Ok", "Err", "size_of", "align_of"].contains(&&*callee_name(call)?)
            }
        },
        Expr::MethodCallExpr(call) => match context.semantics.declaration(call) {
            Some(method) => is_declared_safe(method),
            None => {
                let name = method_name(call);
                name.starts_with("wrapping_")
                    || name.starts_with("is_")
                    || ["as_ptr", "as_mut_ptr", "len", "contains", "expect", "unwrap"]
                        .contains(&&*name)
            }
        },
        Expr::BlockExpr(block) => block.unsafe_token().is_none(),
        Expr::AsmExpr(_) => false,
        _ => true,
    })
}
