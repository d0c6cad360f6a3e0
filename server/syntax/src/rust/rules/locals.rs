//! Variables that exist only because of how c2rust spells C's declarations and side effects.

use ra_ap_syntax::ast::{self, BinaryOp, Expr, HasAttrs};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::Edit;
use super::constants::literal;
use super::context::{Access, Context, dereferenced, is_assignment, is_null};
use crate::rust::source::span;

/// Removes the temporary of `*p++ = x` and of an assignment through a pointer.
pub(super) fn inline_temporary(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let (statement, binding) = simple_let(node)?;
    let ([name], None) = (context.uses(&binding), statement.ty()) else { return None };
    let (initial, next) = (statement.initializer()?, node.next_sibling()?);
    let (first, mut last) = (assignment(&next)?, next.clone());
    let text = if binding.ref_token().is_some() {
        // `let ref mut t = place; *t = value;`, where the order of the two cannot matter.
        let value = first.rhs().filter(|it| context.is_pure(it) && context.is_pure(&initial))?;
        dereferenced(first.lhs()?).filter(|target| target == name)?;
        format!("{initial} {} {value};", first.op_token()?)
    } else {
        // `let t = p; p = p.offset(1); USE(t);`, where nothing but those lines can see `p`.
        last = next.next_sibling()?;
        let counter = context.semantics.declaration::<ast::IdentPat>(&initial)?;
        let user = assignment(&last).filter(|_| contains(&last, name))?;
        let mut inputs = next.descendants().filter_map(ast::PathExpr::cast);
        let is_step = context.is_pure(&first.rhs()?)
            && inputs.all(|it| context.semantics.declaration(&it).as_ref() == Some(&counter))
            && !next.descendants().filter_map(Expr::cast).any(|it| dereferenced(it).is_some())
            && matches!(first.lhs()?, Expr::PathExpr(_));
        let is_apart = !context.is_borrowed(&counter)
            && !context.uses(&counter).iter().any(|it| contains(&last, it))
            && context.ty(&counter).is_scalar()
            && context.access(name) == Access::Read
            && context.is_pure(&user.lhs()?)
            && context.is_pure(&user.rhs()?);
        let (mut text, start) = (last.to_string(), span(&last).start);
        let hole = span(name.syntax());
        text.replace_range(hole.start - start..hole.end - start, &initial.to_string());
        (is_step && is_apart).then(|| format!("{text}\n{next}"))?
    };
    Some(vec![Edit::within(node, span(node).start..span(&last).end, text)])
}

/// Declares a variable where it gets its first real value, so that it is never null before that,
/// and removes one that is never used.
pub(super) fn declare_late(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let (statement, binding) = simple_let(node)?;
    let (ty, placeholder) = (statement.ty()?, statement.initializer()?);
    if !context.ty(&binding).is_scalar()
        || !is_null(&placeholder) && literal(&placeholder).is_none()
    {
        return None;
    }
    let removal = Edit::remove(node.clone())?;
    let Some((first, rest)) = context.uses(&binding).split_first() else {
        return Some(vec![removal]);
    };
    let line = first.syntax().parent()?.parent()?;
    let store =
        assignment(&line).filter(|it| it.op_kind() == Some(BinaryOp::Assignment { op: None }))?;
    let block = line.parent()?;
    let is_first = store.lhs().as_ref() == Some(first)
        && rest.iter().all(|it| contains(&block, it) && !contains(&line, it));
    // In an inner block it would not outlive a pointer to it.
    let lives_as_long = node.parent() == Some(block) || !context.is_borrowed(&binding);
    let is_written = rest.iter().any(|it| context.access(it) != Access::Read);
    let declaration = format!("let {}{first}: {ty}", if is_written { "mut " } else { "" });
    let in_closure = line.ancestors().any(|it| it.kind() == SyntaxKind::CLOSURE_EXPR);
    (is_first && lives_as_long && !in_closure)
        .then(|| vec![removal, Edit::replace(first, declaration)])
}

/// `let name …;` in a function without macros, whose format strings could mention it unseen.
fn simple_let(node: &SyntaxNode) -> Option<(ast::LetStmt, ast::IdentPat)> {
    let statement = ast::LetStmt::cast(node.clone()).filter(|it| it.attrs().next().is_none())?;
    let ast::Pat::IdentPat(binding) = statement.pat()? else { return None };
    let later = std::iter::successors(node.next_sibling(), SyntaxNode::next_sibling);
    let mut later = later.flat_map(|it| it.descendants());
    (!later.any(|it| it.kind() == SyntaxKind::MACRO_CALL)).then_some((statement, binding))
}

fn assignment(statement: &SyntaxNode) -> Option<ast::BinExpr> {
    let Expr::BinExpr(binary) = ast::ExprStmt::cast(statement.clone())?.expr()? else {
        return None;
    };
    is_assignment(&binary).then_some(binary)
}

fn contains(outer: &SyntaxNode, inner: &Expr) -> bool {
    outer.text_range().contains_range(inner.syntax().text_range())
}
