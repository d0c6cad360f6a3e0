//! The functions that a search can refine, callees before their callers.

use std::collections::HashMap;

use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::metrics::{Counts, count};
use super::outline::Function;
use super::semantics::{Semantics, Unit};
use super::source::{Files, Lines, is_test, span};

/// A function with unsafe code in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// Its file.
    pub file: String,
    /// Its name; `Type::name` for a method.
    pub name: String,
    /// The line of its signature, counted from 1.
    pub line: u32,
    /// Its source.
    pub text: String,
    /// Its counts.
    pub counts: Counts,
    /// Everywhere that names it, which a new signature would affect.
    pub call_sites: Vec<CallSite>,
}

/// A place that calls a function or takes its address.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite {
    /// The file.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The call, on one line.
    pub text: String,
}

/// Every function outside tests that has unsafe code, after all that it calls. A cycle is cut
/// where it is entered.
pub fn targets(files: &Files) -> Vec<Target> {
    let semantics = Semantics::new(files);
    let counts: HashMap<(String, u32), Counts> =
        count(&semantics).functions.into_iter().map(|it| ((it.file, it.line), it.counts)).collect();
    let mut graph = Graph::default();
    let mut found = HashMap::new();
    for unit in semantics.items.units.iter().filter(|unit| !unit.path.starts_with("tests/")) {
        let lines = Lines::new(&unit.text);
        for node in unit.root.descendants() {
            if let Some(callee) =
                semantics.declaration_at(&node).filter(|it| it.kind() == SyntaxKind::FN)
            {
                graph.sites.entry(callee.clone()).or_default().push(call_site(unit, &lines, &node));
                let caller = node.ancestors().filter(|it| it.kind() == SyntaxKind::FN).last();
                if let Some(caller) = caller {
                    graph.callees.entry(caller).or_default().push(callee.clone());
                }
            }
            let Some(function) =
                ast::Fn::cast(node.clone()).and_then(|it| Function::of(&it, &lines))
            else {
                continue;
            };
            let counts = counts.get(&(unit.path.clone(), function.first_line));
            if let Some(&counts) =
                counts.filter(|it| it.unsafe_lines > 0 && !node.ancestors().any(|it| is_test(&it)))
            {
                let target = Target {
                    file: unit.path.clone(),
                    name: function.qualified_name(),
                    line: function.first_line,
                    text: unit.text[function.range].to_owned(),
                    counts,
                    call_sites: Vec::new(),
                };
                graph.roots.push(node.clone());
                found.insert(node, target);
            }
        }
    }
    let order = graph.callees_first().into_iter().filter_map(|function| {
        let call_sites = graph.sites.remove(&function).unwrap_or_default();
        Some(Target { call_sites, ..found.remove(&function)? })
    });
    order.collect()
}

#[derive(Default)]
struct Graph {
    roots: Vec<SyntaxNode>,
    callees: HashMap<SyntaxNode, Vec<SyntaxNode>>,
    sites: HashMap<SyntaxNode, Vec<CallSite>>,
}

impl Graph {
    /// Depth first, with a stack of its own: call chains can be long.
    fn callees_first(&mut self) -> Vec<SyntaxNode> {
        let mut entered = std::collections::HashSet::new();
        let mut order = Vec::new();
        let mut stack: Vec<_> = self.roots.iter().rev().map(|root| (root.clone(), false)).collect();
        while let Some((function, is_done)) = stack.pop() {
            if is_done {
                order.push(function);
            } else if entered.insert(function.clone()) {
                let callees = self.callees.remove(&function).unwrap_or_default();
                stack.push((function, true));
                stack.extend(callees.into_iter().rev().map(|callee| (callee, false)));
            }
        }
        order
    }
}

fn call_site(unit: &Unit, lines: &Lines, name: &SyntaxNode) -> CallSite {
    let call =
        name.parent().filter(|it| it.kind() == SyntaxKind::CALL_EXPR).unwrap_or(name.clone());
    let text = call.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    CallSite { file: unit.path.clone(), line: lines.at(span(&call).start), text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_first_with_their_call_sites() {
        let text = "unsafe fn top() { even(1); safe(); }
            fn safe() { unsafe { leaf() } }
            unsafe fn even(n: u8) { odd(n); }
            unsafe fn odd(n: u8) { even(n
                - 1); }
            unsafe fn leaf() {}
            fn clean() {}
            #[test] fn test() { unsafe { top() } }";
        let targets = targets(&Files::from([("src/lib.rs".into(), text.into())]));
        let names: Vec<&str> = targets.iter().map(|target| target.name.as_str()).collect();
        assert_eq!(names, ["odd", "even", "leaf", "safe", "top"]);
        let sites: Vec<_> = targets[1].call_sites.iter().map(|it| (it.line, &*it.text)).collect();
        assert_eq!(sites, [(1, "even(1)"), (4, "even(n - 1)")]);
    }
}
