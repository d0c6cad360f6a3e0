//! The `.gcno` and `.gcda` files of GCC 8 and later, which Clang can write too.
//!
//! Both are a header and then tagged records; GCC's `gcov-io.h` describes them.

const FUNCTION: u32 = 0x0100_0000;
const BLOCKS: u32 = 0x0141_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;
const COUNTERS: u32 = 0x01a1_0000;

/// What the compiler noted about one object file.
#[derive(Debug)]
pub(super) struct Graph {
    pub(super) stamp: u32,
    /// Clang notes neither its folder nor, rightly, where a function ends.
    pub(super) cwd: Option<String>,
    pub(super) functions: Vec<Flow>,
}

/// A function's control flow. Block 0 is its entry and block 1 its exit.
#[derive(Debug, Default)]
pub(super) struct Flow {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) file: String,
    pub(super) first_line: u32,
    pub(super) last_line: u32,
    pub(super) blocks: usize,
    pub(super) arcs: Vec<Arc>,
    /// Block, file and line.
    pub(super) lines: Vec<(usize, String, u32)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Arc {
    pub(super) from: usize,
    pub(super) to: usize,
    /// It has a counter. The others form a spanning tree, and follow from these.
    pub(super) counted: bool,
}

/// What one run counted in one object file: its stamp, and the raw counters of each function.
pub(super) type Counts<'a> = (u32, Vec<(u32, &'a [[u8; 8]])>);

pub(super) fn graph(bytes: &[u8]) -> Option<Graph> {
    let (mut file, stamp) = Reader::open(bytes, *b"gcno")?;
    let cwd = if file.version >= 9 { file.string()? } else { String::new() };
    file.word()?;
    let mut functions: Vec<Flow> = Vec::new();
    while let Some((tag, mut record)) = file.record() {
        if tag == FUNCTION {
            let [id, _, _] = record.words()?;
            let (name, _artificial, file) = (record.string()?, record.word()?, record.string()?);
            let [first_line, _column, last_line] = record.words()?;
            functions.push(Flow { id, name, file, first_line, last_line, ..Flow::default() });
            continue;
        }
        let Some(flow) = functions.last_mut() else { continue };
        let blocks = flow.blocks;
        let block = |number: u32| Some(number as usize).filter(|&block| block < blocks);
        match tag {
            BLOCKS if blocks == 0 => flow.blocks = (record.word()? as usize).min(bytes.len()),
            ARCS => {
                let from = block(record.word()?)?;
                while let Some([to, flags]) = record.words() {
                    flow.arcs.push(Arc { from, to: block(to)?, counted: flags & 1 == 0 });
                }
            }
            LINES => {
                let (block, mut file) = (block(record.word()?)?, flow.file.clone());
                while let Some(line) = record.word() {
                    match line {
                        0 => file = record.string()?,
                        _ => flow.lines.push((block, file.clone(), line)),
                    }
                }
            }
            _ => {}
        }
    }
    Some(Graph { stamp, cwd: Some(cwd).filter(|cwd| cwd.starts_with('/')), functions })
}

pub(super) fn counts(bytes: &[u8]) -> Option<Counts<'_>> {
    let (mut file, stamp) = Reader::open(bytes, *b"gcda")?;
    let (mut functions, mut current) = (Vec::new(), None);
    while let Some((tag, mut record)) = file.record() {
        match tag {
            FUNCTION => current = record.word(),
            COUNTERS if !record.rest.is_empty() => {
                functions.push((current?, record.rest.as_chunks().0));
            }
            _ => {}
        }
    }
    Some((stamp, functions))
}

struct Reader<'a> {
    rest: &'a [u8],
    /// GCC's major version.
    version: u8,
}

impl<'a> Reader<'a> {
    fn open(bytes: &'a [u8], magic: [u8; 4]) -> Option<(Self, u32)> {
        let mut reader = Self { rest: bytes, version: 0 };
        let [found, version, stamp] = reader.words()?;
        let [tens @ b'A'..=b'J', ones @ b'0'..=b'9', ..] = version.to_be_bytes() else {
            return None;
        };
        reader.version = (tens - b'A') * 10 + (ones - b'0');
        if reader.version >= 12 {
            reader.word()?;
        }
        (found.to_be_bytes() == magic && reader.version >= 8).then_some((reader, stamp))
    }

    fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(u32::from_ne_bytes(*word))
    }

    fn words<const N: usize>(&mut self) -> Option<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.word()?;
        }
        Some(words)
    }

    /// Lengths are in bytes since GCC 12, and in words before. A negative one stands for zeros.
    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.word()?.cast_signed()).unwrap_or(0);
        self.rest.split_off(..length * if self.version >= 12 { 1 } else { 4 })
    }

    fn string(&mut self) -> Option<String> {
        let text = self.sized()?.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    fn record(&mut self) -> Option<(u32, Self)> {
        Some((self.word()?, Self { rest: self.sized()?, version: self.version }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// A case can write anything in place of its counters.
        #[test]
        fn damaged_counts_never_reach_past_the_file(
            words in prop::collection::vec(
                prop_oneof![Just(FUNCTION), Just(COUNTERS), 0..24_u32, any::<u32>()],
                0..40,
            ),
        ) {
            let header = [u32::from_be_bytes(*b"gcda"), u32::from_be_bytes(*b"B22*"), 7, 0];
            let bytes: Vec<u8> = header.iter().chain(&words).flat_map(|w| w.to_ne_bytes()).collect();
            if let Some((stamp, functions)) = counts(&bytes) {
                prop_assert_eq!(stamp, 7);
                prop_assert!(functions.iter().map(|(_, c)| c.len() * 2).sum::<usize>() <= words.len());
            }
        }
    }
}
