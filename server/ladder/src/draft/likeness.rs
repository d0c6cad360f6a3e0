//! How alike two atoms are: in who uses them, what those cases are called, and in their code.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::atom::{Atom, Usage};
use super::words;
use crate::program::{NodeId, Program};

/// Functions within about this many lines are neighbours. People keep related code together.
const NEAR: u32 = 60;

/// Using a function or a global counts like holding this many of its lines.
const USE: f64 = 3.0;

/// Something that atoms can have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Case(usize),
    Word(String),
    /// A top-level piece that the atom is part of, uses, or is used by.
    Code(NodeId),
    /// A stretch of a file.
    Place(usize, u32),
}

type Profile = BTreeMap<Trait, f64>;

/// For each two atoms, a figure that is 0 if they are unrelated.
pub(super) fn matrix(program: &Program, usage: &Usage) -> Vec<Vec<f64>> {
    let atoms = &usage.atoms;
    // The less else a case needs, the more it says about an atom.
    let lines = |used: &Vec<usize>| used.iter().map(|&atom| atoms[atom].lines).sum::<usize>();
    let focus: Vec<f64> =
        usage.of_case.iter().map(|it| (lines(it) as f64 + 30.0).powi(-2)).collect();
    // Names count for most where people have filed their cases by feature.
    let folders = words::feature_folders(program);
    let names = case_names(program, &folders, &focus, atoms);
    let aspects = [
        (if folders.is_empty() { 0.1 } else { 0.8 }, cosines(names.into_iter())),
        (0.3, cosines(telling(code(program, atoms)).into_iter())),
        (0.15, cosines(atoms.iter().map(|atom| users(&focus, atom)))),
        (0.15, cosines(atoms.iter().map(|atom| places(program, atom)))),
    ];
    let mut matrix = vec![vec![0.0; atoms.len()]; atoms.len()];
    for (share, cosines) in aspects {
        // Squaring discounts the slight overlaps that any two atoms have by chance.
        let cosines = cosines.into_iter().flatten();
        matrix.iter_mut().flatten().zip(cosines).for_each(|(sum, it)| *sum += share * it * it);
    }
    matrix
}

/// A profile may have a trait for each case, so only one is held at a time.
fn cosines(profiles: impl ExactSizeIterator<Item = Profile>) -> Vec<Vec<f64>> {
    let mut cosines = vec![vec![0.0; profiles.len()]; profiles.len()];
    let mut holders: BTreeMap<Trait, Vec<(usize, f64)>> = BTreeMap::new();
    for (atom, profile) in profiles.enumerate() {
        let length = profile.values().map(|value| value * value).sum::<f64>().sqrt();
        for (shared, value) in profile.into_iter().filter(|(_, value)| *value > 0.0) {
            holders.entry(shared).or_default().push((atom, value / length));
        }
    }
    for holders in holders.values() {
        for &(a, in_a) in holders {
            holders.iter().for_each(|&(b, in_b)| cosines[a][b] += in_a * in_b);
        }
    }
    cosines
}

fn users(focus: &[f64], atom: &Atom) -> Profile {
    atom.users.iter().map(|&case| (Trait::Case(case), focus[case].sqrt())).collect()
}

/// The words in the names of an atom's cases, each by how much of its use the atom has.
fn case_names(
    program: &Program,
    folders: &BTreeSet<&str>,
    focus: &[f64],
    atoms: &[Atom],
) -> Vec<Profile> {
    let topics: Vec<_> =
        program.cases.iter().map(|case| words::topics(&case.name, folders)).collect();
    let mut totals: BTreeMap<&String, f64> = BTreeMap::new();
    topics.iter().flatten().for_each(|topic| *totals.entry(topic).or_default() += 1.0);
    let is_telling =
        |topic: &String| topic.ends_with('/') || totals[topic] < topics.len() as f64 / 5.0;
    let profile = |atom: &Atom| {
        let mut sums: BTreeMap<&String, (f64, f64)> = BTreeMap::new();
        for &case in &atom.users {
            for topic in topics[case].iter().filter(|topic| is_telling(topic)) {
                let (count, weight) = sums.entry(topic).or_default();
                // A folder is one voice, however many of its cases use the atom in passing.
                let is_filed = folders.contains(words::folder(&program.cases[case].name));
                *weight = if is_filed { weight.max(focus[case]) } else { *weight + focus[case] };
                *count += 1.0;
            }
        }
        let value = |(topic, (count, weight)): (&String, (f64, f64))| {
            (Trait::Word(topic.clone()), weight * count / (totals[topic] + 2.0))
        };
        sums.into_iter().map(value).collect()
    };
    atoms.iter().map(profile).collect()
}

fn code(program: &Program, atoms: &[Atom]) -> Vec<Profile> {
    let item = |node: NodeId| program.function_of(node).map_or(node, |it| it.definition);
    let nodes =
        atoms.iter().enumerate().flat_map(|(at, it)| it.nodes.iter().map(move |it| (*it, at)));
    let homes: HashMap<NodeId, usize> = nodes.clone().collect();
    let mut profiles = vec![Profile::new(); atoms.len()];
    let mut note = |atom: usize, shared: Trait, amount: f64| {
        *profiles[atom].entry(shared).or_default() += amount;
    };
    for (id, atom) in nodes {
        let (node, lines) = (&program.nodes[id], program.nodes[id].lines as f64);
        note(atom, Trait::Code(item(id)), lines);
        let name = program.function_of(id).map(|function| words::split(&function.name));
        name.into_iter().flatten().for_each(|word| note(atom, Trait::Word(word), lines));
        let needs: BTreeSet<NodeId> = node.needs.iter().map(|&need| item(need)).collect();
        for need in needs.into_iter().filter(|&need| need != item(id)) {
            note(atom, Trait::Code(need), USE);
            if let Some(&callee) = program.function_of(need).and_then(|it| homes.get(&it.code)) {
                note(callee, Trait::Code(item(id)), USE);
            }
        }
    }
    profiles
}

/// Weighs each trait by how rare it is. One that a single atom has only makes it unlike the rest.
fn telling(mut profiles: Vec<Profile>) -> Vec<Profile> {
    let mut spread: BTreeMap<Trait, f64> = BTreeMap::new();
    for shared in profiles.iter().flat_map(Profile::keys) {
        *spread.entry(shared.clone()).or_default() += 1.0;
    }
    let all = profiles.len() as f64;
    for profile in &mut profiles {
        for (shared, value) in profile {
            let discount = if spread[shared] > 1.0 { 1.0 } else { 0.3 };
            *value = value.sqrt() * (all / spread[shared]).ln() * discount;
        }
    }
    profiles
}

fn places(program: &Program, atom: &Atom) -> Profile {
    let mut profile = Profile::new();
    for &id in &atom.nodes {
        let (node, stretch) = (&program.nodes[id], program.piece(id).lines.start() * 2 / NEAR);
        for stretch in stretch..stretch + 3 {
            *profile.entry(Trait::Place(node.file, stretch)).or_default() +=
                node.lines as f64 + 0.5;
        }
    }
    profile
}
