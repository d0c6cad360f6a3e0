//! Pointer parameters that can be references, because no alias can exist.
//!
//! That holds when the function only dereferences the pointer, every caller is known and passes
//! the address of a local variable, and no pointer to that variable outlives a call.

use ra_ap_syntax::ast::{self, Expr};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::Edit;
use super::context::{Access, Context, arguments, bare, dereferenced, method_name};

pub(super) fn borrow_parameter(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let parameter = ast::Param::cast(node.clone())?;
    let ast::Type::PtrType(pointer) = parameter.ty()? else { return None };
    let function = ast::Fn::cast(node.parent()?.parent()?)?;
    let list = function.param_list().filter(|list| list.self_param().is_none())?;
    let position = list.params().position(|other| other == parameter)?;
    let ast::Pat::IdentPat(binding) = parameter.pat()? else { return None };
    let is_free = !ast::AssocItemList::can_cast(function.syntax().parent()?.kind());
    if !is_free || context.is_exposed(&function) || context.uses(&function).is_empty() {
        return None;
    }
    context.uses(&binding).iter().all(|name| is_dereference(context, name)).then_some(())?;

    let borrow = if pointer.mut_token().is_some() { "&mut " } else { "&" };
    let mut edits = vec![Edit::replace(&pointer, format!("{borrow}{}", pointer.ty()?))];
    for callee in context.uses(&function) {
        let call = ast::CallExpr::cast(callee.syntax().parent()?)?;
        let argument = arguments(&call).into_iter().nth(position)?;
        let Expr::RefExpr(address) = bare(argument.clone()) else { return None };
        let name = address.expr()?;
        let variable = context.semantics.declaration::<ast::IdentPat>(&name)?;
        let is_alone = |other: &Expr| {
            let is_in_call = other.syntax().ancestors().any(|it| it == *call.syntax());
            let is_contained =
                context.access(other) != Access::Borrow || is_lent(context, other).is_some();
            (*other == name || !is_in_call) && is_contained
        };
        context.uses(&variable).iter().all(is_alone).then_some(())?;
        edits.push(Edit::replace(&argument, format!("{borrow}{name}")));
    }
    Some(edits)
}

/// Whether `name` is the `p` of a `*p` that is read or written, and whose address is not taken.
fn is_dereference(context: &Context, name: &Expr) -> bool {
    let place = name.syntax().parent().and_then(Expr::cast);
    place.is_some_and(|it| {
        dereferenced(it.clone()).is_some() && context.access(&it) != Access::Borrow
    })
}

/// Whether `name` is the `x` of an `&x` passed to a function that cannot keep it.
fn is_lent(context: &Context, name: &Expr) -> Option<()> {
    let address = ast::RefExpr::cast(name.syntax().parent()?)?;
    let call = ast::CallExpr::cast(address.syntax().parent()?.parent()?)?;
    let position = arguments(&call).iter().position(|it| it.syntax() == address.syntax())?;
    let function = context.semantics.declaration::<ast::Fn>(&call.expr()?)?;
    function.body()?;
    let binding = function.param_list()?.params().nth(position)?.pat()?;
    let is_null_test = |name: &Expr| {
        let call = name.syntax().parent().and_then(ast::MethodCallExpr::cast);
        call.is_some_and(|call| method_name(&call) == "is_null")
    };
    context
        .uses(&binding)
        .iter()
        .all(|it| is_dereference(context, it) || is_null_test(it))
        .then_some(())
}
