//! Clears away the suffixes and parentheses that the other rules write to stay on the safe side.

use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, Expr, LiteralKind, UnaryOp};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::Edit;
use super::context::{Context, bare, method_name};
use crate::rust::semantics::{Int, Ty};

/// `0i32` is `0` where its surroundings give it that type anyway.
pub(super) fn drop_suffix(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let literal = ast::Literal::cast(node.clone())?;
    let LiteralKind::IntNumber(number) = literal.kind() else { return None };
    let (text, suffix) = (literal.to_string(), number.suffix()?);
    let digits = text.strip_suffix(suffix)?.trim_end_matches('_');
    (inferred(context, node)? == Int::named(suffix)?).then(|| vec![Edit::replace(&literal, digits)])
}

/// The type that an integer expression would get if none of its literals had a suffix.
fn inferred(context: &Context, node: &SyntaxNode) -> Option<Int> {
    if let Some(demanded) = context.demanded(node) {
        return demanded.int();
    }
    let parent = node.parent()?;
    match Expr::cast(parent.clone()) {
        Some(Expr::ParenExpr(_) | Expr::PrefixExpr(_)) => inferred(context, &parent),
        Some(Expr::IndexExpr(index)) => {
            matches!(context.ty(&index.base()?), Ty::Array { .. }).then_some(Int::USIZE)
        }
        Some(Expr::BinExpr(binary)) => {
            let is_left = binary.lhs()?.syntax() == node;
            let other = if is_left { binary.rhs()? } else { binary.lhs()? };
            match binary.op_kind()? {
                operator if is_shift(operator) && is_left => inferred(context, &parent),
                operator if is_shift(operator) => Some(Int::I32),
                _ if is_firm(&other) => context.ty(&other).int(),
                BinaryOp::ArithOp(_) => inferred(context, &parent),
                _ => None,
            }
        }
        _ if parent.kind() == SyntaxKind::ARG_LIST => match Expr::cast(parent.parent()?)? {
            Expr::MethodCallExpr(call) => {
                match (context.ty(&call.receiver()?), &*method_name(&call)) {
                    (Ty::Pointer { .. }, "offset") => Some(Int::ISIZE),
                    (Ty::Int(int), "wrapping_add" | "wrapping_sub" | "wrapping_mul") => Some(*int),
                    _ => None,
                }
            }
            // A known function demands nothing only of its variadic arguments.
            Expr::CallExpr(call) => {
                matches!(context.ty(&call.expr()?), Ty::Function(_)).then_some(Int::I32)
            }
            _ => None,
        },
        _ => None,
    }
}

/// Whether an expression has its type from something other than a literal.
fn is_firm(expression: &Expr) -> bool {
    match bare(expression.clone()) {
        Expr::BinExpr(binary) => {
            let shifts = binary.op_kind().is_some_and(is_shift);
            binary.lhs().into_iter().chain(binary.rhs().filter(|_| !shifts)).any(|it| is_firm(&it))
        }
        Expr::PrefixExpr(prefix) if prefix.op_kind() != Some(UnaryOp::Deref) => {
            prefix.expr().is_some_and(|operand| is_firm(&operand))
        }
        Expr::Literal(_) | Expr::IfExpr(_) | Expr::BlockExpr(_) | Expr::MatchExpr(_) => false,
        _ => true,
    }
}

fn is_shift(operator: BinaryOp) -> bool {
    let (BinaryOp::ArithOp(op) | BinaryOp::Assignment { op: Some(op) }) = operator else {
        return false;
    };
    matches!(op, ArithOp::Shl | ArithOp::Shr)
}

/// Removes parentheses that neither the parser nor a reader needs.
pub(super) fn drop_parentheses(_: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    use SyntaxKind::*;
    let whole = ast::ParenExpr::cast(node.clone())?;
    let (inner, parent) = (whole.expr()?, node.parent()?);
    if inner
        .syntax()
        .descendants()
        .any(|it| matches!(it.kind(), BLOCK_EXPR | MATCH_EXPR | RECORD_EXPR))
    {
        return None;
    }
    let tokens = std::iter::successors(node.last_token()?.next_token(), |it| it.next_token());
    let next = tokens.into_iter().find(|token| !token.kind().is_trivia())?;
    // After a type, `<` opens generic arguments.
    let ends_in_type = inner.syntax().last_token()?.parent_ancestors().take_while(|it| it != node);
    if next.text().starts_with('<') && ends_in_type.into_iter().any(|it| it.kind() == CAST_EXPR) {
        return None;
    }
    let is_first = parent.first_child().as_ref() == Some(node);
    let needed = match parent.kind() {
        CALL_EXPR if inner.syntax().kind() == FIELD_EXPR => return None,
        INDEX_EXPR if !is_first => Binding::Logic,
        CALL_EXPR | METHOD_CALL_EXPR | FIELD_EXPR | INDEX_EXPR => Binding::Postfix,
        PREFIX_EXPR | REF_EXPR => Binding::Prefix,
        CAST_EXPR => Binding::Cast,
        BIN_EXPR => match binding(&Expr::cast(parent)?) {
            Binding::Arithmetic => Binding::Cast,
            Binding::Comparison => Binding::Arithmetic,
            Binding::Logic => Binding::Comparison,
            _ => Binding::Logic,
        },
        ARG_LIST | ARRAY_EXPR | RECORD_EXPR_FIELD | PAREN_EXPR | RETURN_EXPR | STMT_LIST
        | IF_EXPR | WHILE_EXPR | MATCH_EXPR | LET_STMT | STATIC | CONST => Binding::Logic,
        _ => return None,
    };
    let is_spaced =
        node.first_token()?.prev_token().is_none_or(|it| !it.kind().is_any_identifier());
    (binding(&inner) >= needed && is_spaced).then(|| vec![Edit::replace(&whole, inner.to_string())])
}

/// How tightly an expression holds together, loosest first.
#[derive(PartialEq, PartialOrd)]
enum Binding {
    Loose,
    Logic,
    Comparison,
    Arithmetic,
    Cast,
    Prefix,
    Postfix,
}

fn binding(expression: &Expr) -> Binding {
    match expression {
        Expr::Literal(_) | Expr::PathExpr(_) | Expr::ParenExpr(_) | Expr::MacroExpr(_) => {
            Binding::Postfix
        }
        Expr::CallExpr(_) | Expr::MethodCallExpr(_) | Expr::FieldExpr(_) | Expr::IndexExpr(_) => {
            Binding::Postfix
        }
        Expr::PrefixExpr(_) | Expr::RefExpr(_) => Binding::Prefix,
        Expr::CastExpr(_) => Binding::Cast,
        Expr::BinExpr(binary) => match binary.op_kind() {
            Some(BinaryOp::ArithOp(_)) => Binding::Arithmetic,
            Some(BinaryOp::CmpOp(_)) => Binding::Comparison,
            Some(BinaryOp::LogicOp(_)) => Binding::Logic,
            _ => Binding::Loose,
        },
        _ => Binding::Loose,
    }
}
