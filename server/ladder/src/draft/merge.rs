//! Merging small features with their likes, until each is worth a level.

use std::collections::{BTreeMap, BTreeSet};

use super::feature::Feature;
use super::{MAX_FEATURE_LEVELS, Sizes};

struct Cluster {
    features: Vec<usize>,
    lines: usize,
    /// The clusters that must come before it, directly or not.
    needs: BTreeSet<usize>,
}

/// The features of each level, lowest first. The first feature stays alone.
pub(super) fn merge(
    features: &[Feature],
    mut likeness: Vec<Vec<f64>>,
    sizes: Sizes,
) -> Vec<Vec<usize>> {
    let mut clusters: BTreeMap<usize, Cluster> = BTreeMap::new();
    for (index, feature) in features.iter().enumerate().skip(1) {
        let direct = feature.needs.iter().filter_map(|need| clusters.get_key_value(need));
        let needs = direct.flat_map(|(key, it)| it.needs.iter().chain([key])).copied().collect();
        clusters.insert(index, Cluster { features: vec![index], lines: feature.lines, needs });
    }
    // With sums weighted by size, the likeness of two clusters is the sum of their parts'.
    let weight = |feature: usize| (features[feature].lines as f64 + 1.0).sqrt();
    for (a, row) in likeness.iter_mut().enumerate() {
        row.iter_mut().enumerate().for_each(|(b, value)| *value *= weight(a) * weight(b));
    }
    while let Some((kept, gone)) = best_pair(&clusters, &likeness, sizes) {
        join(&mut clusters, kept, gone);
        for row in &mut likeness {
            row[kept] += row[gone];
        }
        let added = likeness[gone].clone();
        likeness[kept].iter_mut().zip(added).for_each(|(value, added)| *value += added);
    }

    let mut levels = vec![vec![0]];
    let mut done = BTreeSet::new();
    while let Some((&key, _)) = clusters.iter().find(|(_, it)| it.needs.is_subset(&done)) {
        done.insert(key);
        levels.extend(clusters.remove(&key).map(|cluster| cluster.features));
    }
    levels
}

fn best_pair(
    clusters: &BTreeMap<usize, Cluster>,
    likeness: &[Vec<f64>],
    sizes: Sizes,
) -> Option<(usize, usize)> {
    let is_crowded = clusters.len() > MAX_FEATURE_LEVELS;
    let mut pairs = Vec::new();
    for (&a, first) in clusters {
        for (&b, second) in clusters.range(a + 1..) {
            let (smaller, sum) = (first.lines.min(second.lines), first.lines + second.lines);
            let cosine = likeness[a][b] / (likeness[a][a] * likeness[b][b]).sqrt().max(1e-9);
            let is_due = is_crowded || smaller < sizes.least;
            if is_due && sum <= sizes.most {
                let fit = if sum <= sizes.usual { 1.0 } else { 0.1 };
                pairs.push((fit * (cosine + 0.001) / (smaller as f64 + 20.0).sqrt(), a, b));
            }
        }
    }
    let mut pairs: std::collections::BinaryHeap<_> =
        pairs.into_iter().map(|(score, a, b)| (score.to_bits(), a, b)).collect();
    let is_between = |low: usize, high: usize| {
        clusters[&high].needs.iter().any(|middle| clusters[middle].needs.contains(&low))
    };
    let best_first = std::iter::from_fn(|| pairs.pop());
    best_first.map(|(_, a, b)| (a, b)).find(|&(a, b)| !is_between(a, b) && !is_between(b, a))
}

fn join(clusters: &mut BTreeMap<usize, Cluster>, kept: usize, gone: usize) {
    let Some(mut joined) = clusters.remove(&gone) else { return };
    if let Some(other) = clusters.remove(&kept) {
        joined.features.extend(other.features);
        joined.lines += other.lines;
        joined.needs.extend(other.needs);
    }
    joined.features.sort_unstable();
    joined.needs.retain(|&need| need != kept && need != gone);
    for cluster in clusters.values_mut() {
        if cluster.needs.remove(&gone) || cluster.needs.contains(&kept) {
            cluster.needs.extend(joined.needs.iter().chain([&kept]));
        }
    }
    clusters.insert(kept, joined);
}
