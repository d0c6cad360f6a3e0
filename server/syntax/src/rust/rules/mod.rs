//! Rewrites that need no model. Each keeps the behaviour of every run that had a defined one, and
//! none makes a function safe to call that has a precondition.

mod casts;
mod constants;
mod context;
mod libc;
mod link;
mod locals;
mod pointers;
mod references;
mod safety;
mod statics;
mod tidy;

use std::collections::BTreeMap;
use std::ops::Range;

use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use self::context::Context;
use super::outline::owner;
use super::source::{Files, span};

/// Proposes edits, to be made together or not at all, for one node.
type Step = fn(&Context, &SyntaxNode) -> Option<Vec<Edit>>;

/// Each rule by name, in the order in which they run. A rule runs until it finds nothing more.
const RULES: &[(&str, Step)] = &[
    ("share-types", link::share_type),
    ("link-modules", link::import_symbol),
    ("link-modules", link::drop_export),
    ("drop-casts", casts::simplify),
    ("use-std", libc::replace_call),
    ("index-arrays", pointers::simplify),
    ("drop-casts", casts::simplify),
    ("drop-casts", tidy::drop_suffix),
    ("drop-casts", tidy::drop_parentheses),
    ("drop-temporaries", locals::inline_temporary),
    ("drop-temporaries", locals::declare_late),
    ("immutable-statics", statics::make_immutable),
    ("references", references::borrow_parameter),
    ("safe-functions", safety::make_safe),
    ("narrow-unsafe", safety::narrow_block),
];

/// No rule needs this many passes; the limit only keeps a faulty one from running for ever.
const MAX_PASSES: usize = 40;

/// One rule's work on one item.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rewrite {
    /// The rule's name, such as `drop-casts`.
    pub rule: &'static str,
    /// The file.
    pub file: String,
    /// The function, static or type; `Type::name` for a method.
    pub item: String,
}

/// Applies every rewrite that `allow` admits. Returns the crate, which wants formatting, and the
/// rewrites that were made, in order. A file that is not UTF-8 is left alone.
pub fn simplify(files: &Files, allow: &dyn Fn(&Rewrite) -> bool) -> (Files, Vec<Rewrite>) {
    let (mut files, mut made) = (files.clone(), Vec::new());
    let mut context = Context::new(&files);
    for &(rule, step) in RULES {
        for _ in 0..MAX_PASSES {
            let mut batch = Batch::default();
            for unit in &context.semantics.items.units {
                for node in unit.root.descendants() {
                    let Some(edits) = step(&context, &node) else { continue };
                    let rewrite = Rewrite { rule, file: unit.path.clone(), item: item_name(&node) };
                    if allow(&rewrite)
                        && batch.admit(&context, &files, edits)
                        && !made.contains(&rewrite)
                    {
                        made.push(rewrite);
                    }
                }
            }
            if !batch.apply(&mut files) {
                break;
            }
            context = Context::new(&files);
        }
    }
    (files, made)
}

/// New text for part of a file.
struct Edit {
    /// A node of that file.
    anchor: SyntaxNode,
    range: Range<usize>,
    text: String,
}

impl Edit {
    fn replace(node: &impl AstNode, text: impl Into<String>) -> Self {
        Self::within(node.syntax(), span(node.syntax()), text)
    }

    fn within(anchor: &SyntaxNode, range: Range<usize>, text: impl Into<String>) -> Self {
        Self { anchor: anchor.clone(), range, text: text.into() }
    }

    /// Removes a node or token, and the space after it.
    fn remove(element: impl Into<ra_ap_syntax::SyntaxElement>) -> Option<Self> {
        let element = element.into();
        let space =
            element.next_sibling_or_token().filter(|it| it.kind() == SyntaxKind::WHITESPACE);
        let end = space.as_ref().unwrap_or(&element).text_range().end();
        Some(Self::within(&element.parent()?, element.text_range().start().into()..end.into(), ""))
    }
}

/// Edits that do not overlap: for each file, the end and the new text by start.
#[derive(Default)]
struct Batch(BTreeMap<String, BTreeMap<usize, (usize, String)>>);

impl Batch {
    /// Takes all of the edits, or none. What is refused for overlapping comes up again next pass.
    fn admit(&mut self, context: &Context, files: &Files, edits: Vec<Edit>) -> bool {
        let place = |edit: Edit| {
            let unit = context.semantics.items.unit_of(&edit.anchor)?;
            let before =
                self.0.get(&unit.path).and_then(|it| it.range(..edit.range.end).next_back());
            let is_free = before.is_none_or(|(_, (end, _))| *end <= edit.range.start);
            (is_free && files[&unit.path].len() == unit.text.len())
                .then(|| (unit.path.clone(), edit))
        };
        let Some(placed) = edits.into_iter().map(place).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (path, Edit { range, text, .. }) in placed {
            self.0.entry(path).or_default().insert(range.start, (range.end, text));
        }
        true
    }

    /// Whether there was anything to apply.
    fn apply(self, files: &mut Files) -> bool {
        for (path, edits) in &self.0 {
            let (old, mut new, mut done) = (&files[path], Vec::new(), 0);
            for (&start, (end, text)) in edits {
                new.extend_from_slice(&old[done..start]);
                new.extend_from_slice(text.as_bytes());
                done = *end;
            }
            new.extend_from_slice(&old[done..]);
            files.insert(path.clone(), new);
        }
        !self.0.is_empty()
    }
}

/// The name of the outermost function, static or type around a node.
fn item_name(node: &SyntaxNode) -> String {
    let named = node
        .ancestors()
        .filter(|it| ast::Item::can_cast(it.kind()) && it.kind() != SyntaxKind::MODULE);
    let Some(item) = named.filter_map(ast::AnyHasName::cast).last() else { return String::new() };
    let name = item.name().map(|name| name.to_string()).unwrap_or_default();
    match ast::Fn::cast(item.syntax().clone()).and_then(|function| owner(&function)) {
        Some(owner) => format!("{owner}::{name}"),
        None => name,
    }
}

#[cfg(test)]
mod tests;
