//! Gathering atoms into features: the most alike first, until each is worth a level.

use super::Sizes;
use super::atom::Atom;

/// Clusters this alike are one feature, even if each is large enough for a level.
const AKIN: f64 = 0.2;

#[derive(Default)]
struct Cluster {
    atoms: Vec<usize>,
    lines: usize,
    /// Its say in the likeness of a merged cluster.
    weight: f64,
}

/// The atoms of each feature.
pub(super) fn merge(atoms: &[Atom], mut likeness: Vec<Vec<f64>>, sizes: Sizes) -> Vec<Vec<usize>> {
    let single = |(index, atom): (usize, &Atom)| Cluster {
        atoms: vec![index],
        lines: atom.lines,
        weight: (atom.lines as f64).sqrt(),
    };
    let mut clusters: Vec<Cluster> = atoms.iter().enumerate().map(single).collect();
    let mut alive: Vec<usize> = (0..clusters.len()).collect();
    while let Some((kept, gone)) = best_pair(&clusters, &alive, &likeness, sizes) {
        alive.retain(|&cluster| cluster != gone);
        let Cluster { atoms, lines, weight } = std::mem::take(&mut clusters[gone]);
        let share = weight / (weight + clusters[kept].weight);
        for &other in &alive {
            let mean = likeness[kept][other] * (1.0 - share) + likeness[gone][other] * share;
            (likeness[kept][other], likeness[other][kept]) = (mean, mean);
        }
        clusters[kept].atoms.extend(atoms);
        clusters[kept].lines += lines;
        clusters[kept].weight += weight;
    }
    clusters.into_iter().map(|cluster| cluster.atoms).filter(|atoms| !atoms.is_empty()).collect()
}

fn best_pair(
    clusters: &[Cluster],
    alive: &[usize],
    likeness: &[Vec<f64>],
    sizes: Sizes,
) -> Option<(usize, usize)> {
    let mut best: Option<(f64, (usize, usize))> = None;
    for (index, &a) in alive.iter().enumerate() {
        for &b in &alive[index + 1..] {
            let (first, second) = (clusters[a].lines, clusters[b].lines);
            let is_due = first.min(second) < sizes.least || likeness[a][b] >= AKIN;
            if is_due && first + second <= sizes.usual {
                // Large clusters have to be more alike, or they would swallow all the rest.
                let score =
                    (likeness[a][b] + 1e-4) / ((first + second + sizes.least) as f64).powf(0.2);
                if best.is_none_or(|(top, _)| score > top) {
                    best = Some((score, (a, b)));
                }
            }
        }
    }
    best.map(|(_, pair)| pair)
}
