//! The values of constant expressions, and how to spell them.

use ra_ap_syntax::ast::{self, Expr, LiteralKind, UnaryOp};

use super::context::{Context, bare};
use crate::rust::semantics::Int;

/// How many constants may be defined in terms of one another.
const MAX_DEPTH: u32 = 16;

/// The value of a literal or a named constant under any casts and minus signs.
pub(super) fn value(context: &Context, expression: &Expr) -> Option<i128> {
    evaluate(context, expression, MAX_DEPTH)
}

fn evaluate(context: &Context, expression: &Expr, depth: u32) -> Option<i128> {
    let inner = |inner: Option<Expr>| evaluate(context, &inner?, depth.checked_sub(1)?);
    let value = match expression {
        Expr::Literal(literal) => match literal.kind() {
            LiteralKind::IntNumber(number) => number.value().ok()?.try_into().ok()?,
            LiteralKind::Char(character) => u32::from(character.value().ok()?).into(),
            LiteralKind::Byte(byte) => byte.value().ok()?.into(),
            _ => return None,
        },
        Expr::ParenExpr(parenthesised) => inner(parenthesised.expr())?,
        Expr::PrefixExpr(prefix) if prefix.op_kind()? == UnaryOp::Neg => -inner(prefix.expr())?,
        Expr::CastExpr(cast) => context.ty(cast).int()?.wrap(inner(cast.expr())?)?,
        Expr::PathExpr(path) => inner(context.semantics.declaration::<ast::Const>(path)?.body())?,
        _ => return None,
    };
    context.ty(expression).int().is_none_or(|int| int.holds(value)).then_some(value)
}

/// The literal under any casts and minus signs.
pub(super) fn literal(expression: &Expr) -> Option<ast::Literal> {
    match bare(expression.clone()) {
        Expr::Literal(literal) => Some(literal),
        Expr::CastExpr(cast) => literal(&cast.expr()?),
        Expr::PrefixExpr(prefix) if prefix.op_kind()? == UnaryOp::Neg => literal(&prefix.expr()?),
        _ => None,
    }
}

/// `value` as an expression of type `int`, in the notation of the literal that it came from. A
/// character stays a character, which takes a cast to `type_name` unless it is a `u8` or zero.
pub(super) fn spell(
    value: i128,
    int: Int,
    type_name: &str,
    origin: &ast::Literal,
) -> Option<String> {
    let (text, suffix) = (origin.to_string(), int.name());
    match origin.kind() {
        _ if !int.holds(value) => None,
        LiteralKind::Char(_) | LiteralKind::Byte(_) if value != 0 => {
            let byte = u8::try_from(value).ok().filter(u8::is_ascii)?;
            let byte = format!("b'{}'", byte.escape_ascii()).replace("\\\"", "\"");
            Some(if int == Int::U8 { byte } else { format!("({byte} as {type_name})") })
        }
        _ if value < 0 => Some(format!("({value}{suffix})")),
        _ if text.starts_with("0x") => Some(format!("{value:#x}{suffix}")),
        _ if text.starts_with("0o") => Some(format!("{value:#o}{suffix}")),
        _ => Some(format!("{value}{suffix}")),
    }
}
