//! The file that the runtime maps into memory, laid out as its `struct map`. It is made once, and
//! whatever a program leaves in it is only data.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ferry_model::case::Outcome;
use ferry_model::trace::{Mark, Miss, Operands, Trace, Tracing};

/// The workspace's folder for the map. The view does not know of it, and so leaves it alone.
const FOLDER: &str = "guide";
const NAME: &str = "map";

const PLACES: usize = 1 << 16;
const MAX_MARKS: usize = 1 << 15;
const MAX_MISSES: usize = 1 << 12;
const MAX_TEXT: usize = 28;
const MARK_BYTES: usize = 8;
const MISS_BYTES: usize = 8 + 2 * MAX_TEXT;

/// Where each field starts.
const FUEL: usize = 0;
const WORK: usize = 8;
const WANTS_MISSES: usize = 16;
const MARK_COUNT: usize = 20;
const MISS_COUNT: usize = 24;
const COUNTS: usize = 32;
const MISSED: usize = COUNTS + PLACES;
const MARKS: usize = MISSED + PLACES;
const MISSES: usize = MARKS + MAX_MARKS * MARK_BYTES;
const END: usize = MISSES + MAX_MISSES * MISS_BYTES;

#[derive(Debug)]
pub(super) struct Map {
    file: File,
    /// The start of the map as a run finds it: zeros, but for the orders.
    blank: Vec<u8>,
    /// The start of the map as the last run left it.
    head: Vec<u8>,
}

impl Map {
    pub(super) fn create(workspace: &Path) -> io::Result<Self> {
        fs::create_dir(workspace.join(FOLDER))?;
        let file = File::create_new(workspace.join(FOLDER).join(NAME))?;
        file.set_len(END as u64)?;
        Ok(Self { file, blank: vec![0; MARKS], head: vec![0; MISSED] })
    }

    /// The map's path for a program that finds the workspace at `inside`.
    pub(super) fn path_within(&self, inside: &Path) -> String {
        inside.join(FOLDER).join(NAME).to_string_lossy().into_owned()
    }

    pub(super) fn reset(&mut self, tracing: Tracing) -> io::Result<()> {
        self.blank[FUEL..WORK].copy_from_slice(&tracing.fuel.unwrap_or(u64::MAX).to_ne_bytes());
        self.blank[WANTS_MISSES..MARK_COUNT].fill(tracing.misses.into());
        self.file.write_all_at(&self.blank[..if tracing.misses { MARKS } else { MISSED }], 0)
    }

    /// The trace of the run that had `outcome`. `is_changed` takes an address in the program.
    pub(super) fn read(
        &mut self,
        outcome: Outcome,
        is_changed: impl Fn(u32) -> bool,
    ) -> io::Result<Trace> {
        self.file.read_exact_at(&mut self.head, 0)?;
        let count = |at| u32::from_ne_bytes(field(&self.head, at)) as usize;
        let marks = self.records(MARKS, count(MARK_COUNT).min(MAX_MARKS) * MARK_BYTES)?;
        let misses = self.records(MISSES, count(MISS_COUNT).min(MAX_MISSES) * MISS_BYTES)?;
        let mark = |&[p0, p1, b0, b1, a0, a1, a2, a3]: &[u8; MARK_BYTES]| {
            let place = u16::from_ne_bytes([p0, p1]);
            Mark {
                place,
                count: self.head[COUNTS + usize::from(place)],
                is_block: b0 | b1 != 0,
                is_changed: is_changed(u32::from_ne_bytes([a0, a1, a2, a3])),
            }
        };
        Ok(Trace {
            outcome,
            marks: marks.as_chunks().0.iter().map(mark).collect(),
            work: u64::from_ne_bytes(field(&self.head, WORK)),
            misses: misses.as_chunks().0.iter().map(miss).collect(),
        })
    }

    fn records(&self, start: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, start as u64)?;
        Ok(bytes)
    }
}

fn miss(record: &[u8; MISS_BYTES]) -> Miss {
    let [p0, p1, kind, is_constant, first_length, second_length, ..] = *record;
    let (first, second) = record[8..].split_at(MAX_TEXT);
    let text = |bytes: &[u8], length: u8| bytes[..MAX_TEXT.min(length.into())].to_vec();
    let integer = |bytes| i64::from_ne_bytes(field(bytes, 0));
    let float = |bytes| f64::from_ne_bytes(field(bytes, 0));
    let operands = match kind {
        0 => Operands::Integers(integer(first), integer(second)),
        1 => Operands::Floats(float(first), float(second)),
        _ => Operands::Texts(text(first, first_length), text(second, second_length)),
    };
    Miss { place: u16::from_ne_bytes([p0, p1]), is_constant: is_constant != 0, operands }
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}
