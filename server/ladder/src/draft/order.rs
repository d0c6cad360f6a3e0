//! Putting features in an order in which their cases can run.

use super::atom::Usage;

/// An atom may always bring this many lines from other features, if its cases need them.
const BAGGAGE: usize = 12;

/// For each atom, the turn at which it may arrive.
///
/// The next feature is the one that is most used, and that can most fully arrive now: an atom
/// arrives with a case that runs it, and that case may need atoms of features that are still to come.
pub(super) fn turns(usage: &Usage, mut features: Vec<Vec<usize>>) -> Vec<usize> {
    let mut turns: Vec<Option<usize>> = vec![None; usage.atoms.len()];
    let lines = |atom: &usize| usage.atoms[*atom].lines;
    for turn in 0.. {
        features.iter_mut().for_each(|atoms| atoms.retain(|&atom| turns[atom].is_none()));
        features.retain(|atoms| !atoms.is_empty());
        let is_missing = |atom: &&usize| turns[**atom].is_none();
        let missing: Vec<usize> = usage
            .of_case
            .iter()
            .map(|atoms| atoms.iter().filter(is_missing).map(lines).sum())
            .collect();
        let offers = features.iter().map(|atoms| Offer::new(usage, atoms, &missing));
        let Some((best, offer)) = offers.enumerate().max_by(|a, b| a.1.score.total_cmp(&b.1.score))
        else {
            break;
        };
        let brought = offer.cases.iter().flat_map(|&case| &usage.of_case[case]);
        for &atom in brought.chain(&features[best]) {
            turns[atom].get_or_insert(turn);
        }
    }
    turns.into_iter().map(Option::unwrap_or_default).collect()
}

/// What taking a feature next would do.
struct Offer {
    score: f64,
    /// The cases that would bring its atoms.
    cases: Vec<usize>,
}

impl Offer {
    /// `missing` has the lines that each case still lacks.
    fn new(usage: &Usage, feature: &[usize], missing: &[usize]) -> Self {
        let atoms = || feature.iter().map(|&atom| &usage.atoms[atom]);
        let mut foreign = missing.to_vec();
        for atom in atoms() {
            atom.users.iter().for_each(|&case| foreign[case] -= atom.lines);
        }
        let (mut cases, mut arriving, mut baggage, mut demand) = (Vec::new(), 0, 0, 0.0);
        for atom in atoms() {
            let popularity: f64 = atom.users.iter().map(|&case| usage.weights[case]).sum();
            demand += popularity * atom.lines as f64;
            let lightest = atom.users.iter().min_by_key(|&&case| foreign[case]);
            if let Some(&case) = lightest.filter(|&&it| foreign[it] <= BAGGAGE.max(atom.lines / 2))
            {
                arriving += atom.lines;
                baggage += std::mem::take(&mut foreign[case]);
                cases.push(case);
            }
        }
        let lines = atoms().map(|atom| atom.lines).sum::<usize>() as f64;
        let fullness = (arriving as f64 + 1.0) / (lines + baggage as f64);
        Self { score: fullness.powi(4) * demand / lines, cases }
    }
}
