//! How alike two features are: in who uses them, what those cases are called, and their code.

use std::collections::{BTreeMap, BTreeSet};

use super::feature::{Feature, Usage};
use super::words;
use crate::program::{NodeId, Program};

/// Something that features can have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Case(usize),
    Family(String),
    Word(String),
    /// A function or a global that the feature is part of, uses, or is used by.
    Code(NodeId),
    File(usize),
}

type Profile = BTreeMap<Trait, f64>;

/// For each two features, a figure from 0 for unrelated up to 1.
pub(super) fn matrix(program: &Program, usage: &Usage, features: &[Feature]) -> Vec<Vec<f64>> {
    let aspects = [
        (0.3, features.iter().map(|feature| users(program, usage, feature)).collect()),
        (0.3, case_names(program, usage, features)),
        (0.4, code(program, features)),
    ];
    let mut matrix = vec![vec![0.0; features.len()]; features.len()];
    for (share, profiles) in aspects {
        let mut holders: BTreeMap<Trait, Vec<(usize, f64)>> = BTreeMap::new();
        for (feature, profile) in profiles.into_iter().enumerate() {
            let length = profile.values().map(|value| value * value).sum::<f64>().sqrt();
            for (shared, value) in profile.into_iter().filter(|(_, value)| *value > 0.0) {
                holders.entry(shared).or_default().push((feature, value / length));
            }
        }
        for holders in holders.values() {
            for &(a, in_a) in holders {
                holders.iter().for_each(|&(b, in_b)| matrix[a][b] += share * in_a * in_b);
            }
        }
    }
    matrix
}

/// The cases that run the feature's most used landmark.
fn cases<'a>(usage: &'a Usage, feature: &Feature) -> &'a [usize] {
    let users = feature.nodes.iter().map(|&node| &usage.users[node]);
    users.max_by_key(|users| users.len()).map_or(&[], Vec::as_slice)
}

/// A case that uses everything says little about what belongs together.
fn users(_: &Program, usage: &Usage, feature: &Feature) -> Profile {
    let weight = |case: usize| usage.weights[case].sqrt() / usage.landmarks[case].len() as f64;
    cases(usage, feature).iter().map(|&case| (Trait::Case(case), weight(case))).collect()
}

fn case_names(program: &Program, usage: &Usage, features: &[Feature]) -> Vec<Profile> {
    let traits = |name: &str| -> BTreeSet<Trait> {
        let family = Trait::Family(words::family(name).to_owned());
        words::split(name).into_iter().map(Trait::Word).chain([family]).collect()
    };
    let traits: Vec<_> = program.cases.iter().map(|case| traits(&case.name)).collect();
    let count = |cases: &mut dyn Iterator<Item = usize>| {
        let mut counts: BTreeMap<&Trait, f64> = BTreeMap::new();
        cases.flat_map(|case| &traits[case]).for_each(|it| *counts.entry(it).or_default() += 1.0);
        counts
    };
    let (totals, all) = (count(&mut (0..traits.len())), traits.len() as f64);
    let profile = |feature| {
        let counts = count(&mut cases(usage, feature).iter().copied());
        let telling = counts.into_iter().filter(|(it, _)| (2.0..all / 5.0).contains(&totals[it]));
        telling.map(|(it, count)| (it.clone(), count * count / totals[it])).collect()
    };
    features.iter().map(profile).collect()
}

fn code(program: &Program, features: &[Feature]) -> Vec<Profile> {
    let item = |node: NodeId| program.function_of(node).map_or(node, |it| it.definition);
    let mut profiles = vec![Profile::new(); features.len()];
    let mut home = BTreeMap::new();
    for (index, feature) in features.iter().enumerate() {
        home.extend(feature.nodes.iter().map(|&node| (node, index)));
    }
    let mut note = |feature: usize, shared: Trait, amount: f64| {
        *profiles[feature].entry(shared).or_default() += amount;
    };
    for (&id, &feature) in &home {
        let node = &program.nodes[id];
        let Some(function) = program.function_of(id) else { continue };
        let lines = node.lines as f64;
        note(feature, Trait::Code(function.definition), lines);
        note(feature, Trait::File(node.file), lines / 2.0);
        for word in words::split(&function.name) {
            note(feature, Trait::Word(word), lines / 2.0);
        }
        for &need in node.needs.iter().filter(|&&need| item(need) != function.definition) {
            note(feature, Trait::Code(item(need)), 2.0);
            let callee = program.function_of(need).and_then(|it| home.get(&it.code));
            if let Some(&callee) = callee {
                note(callee, Trait::Code(function.definition), 2.0);
            }
        }
    }
    // What many features have in common tells them apart least.
    let mut spread: BTreeMap<Trait, f64> = BTreeMap::new();
    for shared in profiles.iter().flat_map(Profile::keys) {
        *spread.entry(shared.clone()).or_default() += 1.0;
    }
    for profile in &mut profiles {
        profile.retain(|shared, _| spread[shared] > 1.0);
        for (shared, value) in profile {
            *value = value.sqrt() * (features.len() as f64 / spread[shared]).ln();
        }
    }
    profiles
}
