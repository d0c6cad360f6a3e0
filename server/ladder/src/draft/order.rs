//! Putting features in an order in which their cases can run.
//!
//! An atom arrives with a case that runs it, and that case needs other features too. If all its
//! cases need one that comes later, the atom is late, and its feature is smeared over two levels.

use std::collections::BTreeSet;

use super::atom::Usage;

/// A case may bring this many lines of a later feature, rather than wait for it.
const BAGGAGE: usize = 12;

/// Keeping all cases waiting for a level is as bad as this share of a feature being late.
const WAITING: f64 = 0.3;

/// For each atom, the turn at which it may arrive.
pub(super) fn turns(usage: &Usage, features: &[Vec<usize>]) -> Vec<usize> {
    let mut homes = vec![0; usage.atoms.len()];
    for (feature, atoms) in features.iter().enumerate() {
        atoms.iter().for_each(|&atom| homes[atom] = feature);
    }
    let problem = Problem::new(usage, &homes, features.len());
    let order = problem.solve();
    let places = places(&order);

    let mut turns: Vec<usize> = homes.iter().map(|&feature| places[feature]).collect();
    for (turn, &feature) in order.iter().enumerate() {
        for &atom in &features[feature] {
            let baggage = |case: usize| usage.of_case[case].iter().filter(|&&it| turns[it] > turn);
            let weight =
                |&&case: &&usize| baggage(case).map(|&it| usage.atoms[it].lines).sum::<usize>();
            let is_ready =
                |&&case: &&usize| problem.needs[case].iter().all(|&it| places[it] <= turn);
            let lightest = usage.atoms[atom].users.iter().filter(is_ready).min_by_key(weight);
            if let Some(&case) = lightest.filter(|case| weight(case) <= usage.atoms[atom].lines) {
                usage.of_case[case].iter().for_each(|&it| turns[it] = turns[it].min(turn));
            }
        }
    }
    turns
}

/// Where each feature is in `order`.
fn places(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &feature)| places[feature] = place);
    places
}

struct Problem {
    /// For each case, the features that it has to wait for.
    needs: Vec<BTreeSet<usize>>,
    /// The atoms that can be late.
    risks: Vec<Risk>,
    /// For each feature, the share of the cases that wait for it.
    demand: Vec<f64>,
    /// What it costs, in late lines, to keep all cases waiting for one level.
    scale: f64,
}

struct Risk {
    feature: usize,
    lines: usize,
    /// It is on time if all the features in one of these come first.
    ways: Vec<Vec<usize>>,
}

impl Problem {
    fn new(usage: &Usage, homes: &[usize], features: usize) -> Self {
        let needs = usage.of_case.iter().map(|atoms| {
            let mut lines = vec![0; features];
            atoms.iter().for_each(|&atom| lines[homes[atom]] += usage.atoms[atom].lines);
            (0..features).filter(|&feature| lines[feature] > BAGGAGE).collect()
        });
        let needs: Vec<BTreeSet<usize>> = needs.collect();

        let risks = usage.atoms.iter().zip(homes).map(|(atom, &feature)| {
            let mut all: Vec<&BTreeSet<usize>> =
                atom.users.iter().map(|&case| &needs[case]).collect();
            all.sort_by_key(|needs| needs.len());
            let mut ways: Vec<Vec<usize>> = Vec::new();
            for needs in all {
                if !ways.iter().any(|way| way.iter().all(|other| needs.contains(other))) {
                    ways.push(needs.iter().copied().filter(|&other| other != feature).collect());
                }
            }
            Risk { feature, lines: atom.lines, ways }
        });
        let risks = risks.filter(|risk| risk.ways.iter().all(|way| !way.is_empty())).collect();

        let (mut demand, all) = (vec![0.0; features], usage.weights.iter().sum::<f64>());
        for (needs, weight) in needs.iter().zip(&usage.weights) {
            needs.iter().for_each(|&feature| demand[feature] += weight / all);
        }
        let lines: usize = usage.atoms.iter().map(|atom| atom.lines).sum();
        Self { needs, risks, demand, scale: WAITING * lines as f64 / features.max(1) as f64 }
    }

    /// Starts from the order of demand, and moves one feature at a time while that helps.
    fn solve(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.demand.len()).collect();
        order.sort_by(|&a, &b| self.demand[b].total_cmp(&self.demand[a]));
        let mut cost = self.cost(&order);
        loop {
            let before = cost;
            for from in 0..order.len() {
                for to in 0..order.len() {
                    let mut moved = order.clone();
                    let feature = moved.remove(from);
                    moved.insert(to, feature);
                    let new_cost = self.cost(&moved);
                    if new_cost < cost {
                        (order, cost) = (moved, new_cost);
                    }
                }
            }
            if cost >= before {
                return order;
            }
        }
    }

    /// The lines that are late, and a charge for keeping cases waiting.
    fn cost(&self, order: &[usize]) -> f64 {
        let places = places(order);
        let is_late = |risk: &&Risk| {
            let is_blocked =
                |way: &Vec<usize>| way.iter().any(|&it| places[it] > places[risk.feature]);
            risk.ways.iter().all(is_blocked)
        };
        let late: usize = self.risks.iter().filter(is_late).map(|risk| risk.lines).sum();
        let waiting = self.demand.iter().zip(&places).map(|(demand, &place)| demand * place as f64);
        late as f64 + self.scale * waiting.sum::<f64>()
    }
}
