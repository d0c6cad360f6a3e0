//! c2rust translates each C file alone: it repeats every type, and reaches the other files'
//! functions through `extern` blocks, where nothing checks a signature. These rules turn that into
//! `use`, so that the compiler sees every call when a signature changes.

use std::collections::BTreeMap;

use ra_ap_syntax::ast::{self, HasName, HasVisibility};
use ra_ap_syntax::{AstNode, SmolStr, SyntaxKind, SyntaxNode};

use super::Edit;
use super::context::{Context, export};
use crate::rust::semantics::{Ty, Unit};
use crate::rust::source::{span, symbol};

/// The C library calls these by name if a program defines them, and the runtime calls `main`.
const CALLED_FROM_OUTSIDE: &[&str] = &["main", "malloc", "calloc", "realloc", "free"];

/// Imports a struct or union from the first module that declares the same one.
pub(super) fn share_type(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    matches!(node.kind(), SyntaxKind::STRUCT | SyntaxKind::UNION).then_some(())?;
    let record = ast::Adt::cast(node.clone()).filter(|it| it.visibility().is_some())?;
    let (name, own) = (record.name()?.to_string(), module(context, node)?);
    // Only C's types are one type when they are spelled alike.
    node.to_string().contains("#[repr(C").then_some(())?;
    let mut modules = context.semantics.items.units.iter().filter(|unit| is_module(unit));
    let wanted = definitions(own, &name);
    let first = modules.find(|unit| definitions(unit, &name) == wanted)?;
    let import = format!("pub use crate::{}::{name};", first.module());
    (first.path != own.path).then(|| vec![Edit::replace(&record, import)])
}

/// The text of a type, and of every type that it mentions, by name.
fn definitions(unit: &Unit, name: &str) -> BTreeMap<SmolStr, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![SmolStr::from(name)]);
    while let Some(name) = pending.pop() {
        if let Some(declaration) = unit.types.get(&name).filter(|_| !found.contains_key(&name)) {
            let mentioned = declaration.descendants().filter_map(ast::NameRef::cast);
            pending.extend(mentioned.map(|name| name.text().into()));
            found.insert(name, declaration.to_string().split_whitespace().collect());
        }
    }
    found
}

/// Replaces a foreign declaration of the crate's own function or static, if the types agree.
pub(super) fn import_symbol(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let block = ast::ExternBlock::cast(node.clone())?;
    let (items, own) = (&context.semantics.items, module(context, node)?);
    let import = |declaration: &SyntaxNode| {
        let definition = context.semantics.exporter(&symbol(declaration)?)?;
        let home = module(context, definition).filter(|home| home.path != own.path)?;
        let agrees = match (items.declared(declaration), items.declared(definition)) {
            (Ty::Array { of, length: Some(0) }, defined @ Ty::Array { .. }) => {
                defined.element() == *of
            }
            (declared, defined) => declared == defined,
        };
        let is_variadic = |item: &SyntaxNode| {
            item.children()
                .find_map(ast::ParamList::cast)
                .is_some_and(|it| it.to_string().contains("..."))
        };
        let name =
            |item: &SyntaxNode| item.children().find_map(ast::Name::cast).map(|it| it.to_string());
        let (known_as, name) = (name(declaration)?, name(definition)?);
        let rename = if known_as == name { String::new() } else { format!(" as {known_as}") };
        (agrees && is_variadic(declaration) == is_variadic(definition))
            .then(|| format!("use crate::{}::{name}{rename};\n", home.module()))
    };
    let (mut imports, mut kept) = (String::new(), Vec::new());
    for declaration in block.extern_item_list()?.syntax().children() {
        match import(&declaration) {
            Some(line) => imports += &line,
            None => kept.push(declaration.to_string()),
        }
    }
    let head =
        &node.to_string()[..span(block.extern_item_list()?.syntax()).start - span(node).start];
    let rest =
        if kept.is_empty() { String::new() } else { format!("{head}{{\n{}\n}}", kept.join("\n")) };
    (!imports.is_empty()).then(|| vec![Edit::replace(&block, format!("{}{rest}", imports))])
}

/// Removes `#[no_mangle]` from a program's function or static that nothing links to any more.
pub(super) fn drop_export(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    matches!(node.kind(), SyntaxKind::FN | SyntaxKind::STATIC).then_some(())?;
    let attribute = export(&ast::Item::cast(node.clone())?)?;
    let name = symbol(node).filter(|_| module(context, node).is_some())?;
    let is_linked = context.foreign.contains(&name) || CALLED_FROM_OUTSIDE.contains(&&*name);
    (!is_linked).then_some(vec![Edit::remove(attribute.syntax().clone())?])
}

/// The file of a node, if it is a module directly below the root of a program.
fn module<'a>(context: &'a Context, node: &SyntaxNode) -> Option<&'a Unit> {
    let is_nested = node.ancestors().any(|it| it.kind() == SyntaxKind::MODULE);
    context
        .semantics
        .items
        .unit_of(node)
        .filter(|unit| !context.is_library && !is_nested && is_module(unit))
}

fn is_module(unit: &Unit) -> bool {
    unit.path == format!("src/{}.rs", unit.module()) && unit.module() != "main"
}
