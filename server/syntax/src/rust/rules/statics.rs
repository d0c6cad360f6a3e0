//! A `static mut` that is only ever read.

use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::Edit;
use super::context::{Access, Context};
use crate::rust::semantics::Ty;

/// One whose address is taken stays, as a write through it could come from anywhere. So does one
/// that holds a raw pointer: an immutable static must be `Sync`.
pub(super) fn make_immutable(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let item = ast::Static::cast(node.clone()).filter(|item| item.body().is_some())?;
    let keyword = item.mut_token()?;
    let is_constant = !context.is_exposed(&item)
        && context.uses(&item).iter().all(|name| context.access(name) == Access::Read)
        && is_sync(context, &context.semantics.items.declared(node));
    is_constant.then_some(vec![Edit::remove(keyword)?])
}

fn is_sync(context: &Context, ty: &Ty) -> bool {
    match ty {
        Ty::Int(_) | Ty::Float { .. } | Ty::Bool | Ty::Char | Ty::Function(_) => true,
        Ty::Array { of, .. } => is_sync(context, of),
        Ty::Named(name, _) => name == "Option" && is_sync(context, &ty.element()),
        Ty::Declared(record) => {
            let mut fields = record.descendants().filter_map(ast::RecordField::cast).peekable();
            fields.peek().is_some()
                && fields.filter_map(|field| field.name()).all(|name| {
                    let field = context.semantics.items.field(ty, name.text());
                    field != *ty && is_sync(context, &field)
                })
        }
        _ => false,
    }
}
