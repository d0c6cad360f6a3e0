//! Sets of lines in one bit to a line, so that the traces of a large suite fit in memory.

use ferry_model::coverage::{Coverage, Function};

const BITS: u32 = u64::BITS;

/// A [`Coverage`] in a small part of its room.
#[derive(Debug, Clone, Default)]
pub struct PackedCoverage(Vec<(Box<str>, PackedLines)>);

/// The lines of one file.
#[derive(Debug, Clone)]
pub struct PackedLines(Box<[u64]>);

impl From<&Coverage> for PackedCoverage {
    fn from(coverage: &Coverage) -> Self {
        let mut files = Vec::with_capacity(coverage.0.len());
        for (path, lines) in &coverage.0 {
            let Some(last) = lines.last() else { continue };
            let mut words = vec![0; (last / BITS) as usize + 1];
            for line in lines {
                words[(line / BITS) as usize] |= 1 << (line % BITS);
            }
            files.push((path.as_str().into(), PackedLines(words.into())));
        }
        Self(files)
    }
}

impl PackedCoverage {
    /// How many lines the set holds.
    pub fn lines(&self) -> usize {
        let words = self.0.iter().flat_map(|(_, lines)| &lines.0);
        words.map(|word| word.count_ones() as usize).sum()
    }

    /// Those of one file, if it has any.
    pub fn of(&self, path: &str) -> Option<&PackedLines> {
        let index = self.0.binary_search_by(|(known, _)| (**known).cmp(path)).ok()?;
        Some(&self.0[index].1)
    }

    /// Each file that has a line, in order of path.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &PackedLines)> {
        self.0.iter().map(|(path, lines)| (&**path, lines))
    }
}

impl PackedLines {
    /// Whether one of them is in `function`.
    pub fn enters(&self, function: &Function) -> bool {
        let last = function.last_line.max(function.first_line);
        self.starting_at(function.first_line).next().is_some_and(|line| line <= last)
    }

    /// Those from line `first` on, in order.
    pub(crate) fn starting_at(&self, first: u32) -> impl Iterator<Item = u32> {
        let mut next = first;
        std::iter::from_fn(move || {
            loop {
                let rest = self.0.get((next / BITS) as usize)? >> (next % BITS);
                if rest != 0 {
                    next += rest.trailing_zeros() + 1;
                    return Some(next - 1);
                }
                next += BITS - next % BITS;
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn packing_keeps_the_lines(
            lines in prop::collection::btree_set(1..200_u32, 1..30),
            first_line in 1..220_u32,
            last_line in 1..220_u32,
        ) {
            let coverage = Coverage([("a.c".into(), [].into()), ("m.c".into(), lines.clone())].into());
            let packed = PackedCoverage::from(&coverage);
            prop_assert!(packed.of("a.c").is_none() && packed.lines() == lines.len());
            let file = packed.of("m.c").unwrap();
            prop_assert!(file.starting_at(0).eq(lines));
            let function = Function { name: String::new(), first_line, last_line };
            prop_assert_eq!(file.enters(&function), coverage.enters("m.c", &function));
        }
    }
}
