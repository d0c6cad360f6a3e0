//! Pointer arithmetic that is really nothing, or really indexing.

use ra_ap_syntax::ast::{self, Expr};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::Edit;
use super::constants::value;
use super::context::{Access, Context, arguments, bare, dereferenced, method_name};
use crate::rust::semantics::Ty;

pub(super) fn simplify(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let expression = Expr::cast(node.clone())?;
    let text = match &expression {
        Expr::PrefixExpr(_) => element(context, &expression)?,
        Expr::MethodCallExpr(_) => {
            let (pointer, distance) = offset(context, &expression)?;
            let is_value = context.access(&expression) == Access::Read;
            (value(context, &distance) == Some(0) && is_value).then(|| pointer.to_string())?
        }
        _ => return None,
    };
    Some(vec![Edit::replace(&expression, text)])
}

/// The two sides of `pointer.offset(distance)`.
pub(super) fn offset(context: &Context, expression: &Expr) -> Option<(Expr, Expr)> {
    let Expr::MethodCallExpr(call) = expression else { return None };
    let pointer = call.receiver().filter(|receiver| context.ty(receiver).is_pointer())?;
    Some((pointer, arguments(call).pop().filter(|_| method_name(call) == "offset")?))
}

/// `*(&raw mut array as *mut T).offset(i)` is `array[i]`, which checks its bounds. An address is
/// left alone, since C may form the one just past the end.
fn element(context: &Context, expression: &Expr) -> Option<String> {
    let (pointer, index) = offset(context, &dereferenced(expression.clone())?)?;
    let array = decayed(bare(pointer))?;
    let Ty::Array { of, length: Some(2..) } = context.ty(&array) else { return None };
    let is_plain = **of == *context.ty(expression) && context.access(expression) != Access::Borrow;
    (is_plain && !may_be_flexible(context, &array))
        .then(|| format!("({array})[({index}) as usize]"))
}

/// The array that a pointer to its first element was made from.
fn decayed(pointer: Expr) -> Option<Expr> {
    match pointer {
        Expr::CastExpr(cast) => match bare(cast.expr()?) {
            Expr::RefExpr(address) => address.expr().map(bare),
            _ => None,
        },
        Expr::MethodCallExpr(call) if ["as_ptr", "as_mut_ptr"].contains(&&*method_name(&call)) => {
            call.receiver().map(bare)
        }
        _ => None,
    }
}

/// C programs allocate past a struct's last array, whatever length it is declared with.
fn may_be_flexible(context: &Context, array: &Expr) -> bool {
    let Expr::FieldExpr(field) = array else { return false };
    let last_field = || {
        let Ty::Declared(record) = context.ty(&field.expr()?).autoderef() else { return None };
        let fields =
            ast::Struct::cast(record)?.syntax().descendants().filter_map(ast::RecordField::cast);
        Some(ast::HasName::name(&fields.last()?)?.to_string())
    };
    last_field().is_none_or(|last| field.name_ref().is_some_and(|name| name.text() == last))
}
