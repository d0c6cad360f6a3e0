//! The command line.

use crate::group::Column;
use crate::kit::getopt::{Found, Getopt};
use crate::kit::printf::sprintf;
use crate::kit::stdio;
use crate::kit::strto::atoi;

pub const MAX_FIELDS: i32 = 16;
const MAX_WIDTH: i32 = 200;

#[derive(Clone, Copy, Default)]
pub enum Order {
    #[default]
    FirstSeen,
    Key,
    By(Column),
}

#[derive(Default)]
pub struct Options {
    pub delimiter: Option<u8>,
    pub quoted: bool,
    pub fold: bool,
    pub header: bool,
    pub reverse: bool,
    pub units: bool,
    pub with_total: bool,
    pub key_field: i32,
    pub value_field: i32,
    pub rows: Option<usize>,
    pub precision: Option<usize>,
    pub key_width: usize,
    pub bar_width: i32,
    pub glob: Option<Vec<u8>>,
    pub columns: Vec<Column>,
    pub order: Order,
    pub files: Vec<Vec<u8>>,
}

impl Options {
    pub fn parse(argv: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut options = Self { key_field: 1, key_width: 12, ..Self::default() };
        let mut columns = None;
        let mut getopt = Getopt::new(argv, "Hb:d:f:g:ik:n:o:p:qrs:tuw:");
        for found in &mut getopt {
            match found {
                Found::Flag(b'H') => options.header = true,
                Found::Flag(b'i') => options.fold = true,
                Found::Flag(b'q') => options.quoted = true,
                Found::Flag(b'r') => options.reverse = true,
                Found::Flag(b't') => options.with_total = true,
                Found::Flag(_) => options.units = true,
                Found::Value(b'o', letters) => columns = Some(parse_columns(&letters)),
                Found::Value(letter, text) => options.set(letter, text),
                Found::Error(message) => {
                    stdio::err(message);
                    fail("usage", b"tally [OPTION] FILE")
                }
            }
        }
        let usual: &[u8] = if options.value_field == 0 { b"n" } else { b"nsa" };
        options.columns = columns.unwrap_or_else(|| parse_columns(usual));
        options.files = getopt.operands();
        if options.files.is_empty() {
            options.files.push(b"-".to_vec());
        }
        options
    }

    fn set(&mut self, letter: u8, text: Vec<u8>) {
        match letter {
            b'b' => self.bar_width = between(&text, 0, MAX_WIDTH),
            b'd' if text == b"\\t" => self.delimiter = Some(b'\t'),
            b'd' => self.delimiter = text.first().copied(),
            b'f' => self.value_field = between(&text, -MAX_FIELDS, MAX_FIELDS),
            b'g' => self.glob = Some(text),
            b'k' => self.key_field = between(&text, -MAX_FIELDS, MAX_FIELDS),
            b'n' => self.rows = usize::try_from(atoi(&text)).ok(),
            b'p' => self.precision = Some(between(&text, 0, 17) as usize),
            b's' => self.order = parse_order(&text),
            _ => self.key_width = between(&text, 1, MAX_WIDTH) as usize,
        }
    }
}

fn parse_columns(letters: &[u8]) -> Vec<Column> {
    let column = |at: usize| {
        Column::named(letters[at]).unwrap_or_else(|| fail("no such column", &letters[at..]))
    };
    (0..letters.len()).map(column).collect()
}

fn parse_order(text: &[u8]) -> Order {
    match text.first() {
        None => Order::FirstSeen,
        Some(b'k') => Order::Key,
        Some(&letter) => {
            Order::By(Column::named(letter).unwrap_or_else(|| fail("no such column", text)))
        }
    }
}

fn between(text: &[u8], low: i32, high: i32) -> i32 {
    let number = atoi(text);
    if !(low..=high).contains(&number) {
        fail("out of range", text);
    }
    number
}

fn fail(message: &str, detail: &[u8]) -> ! {
    stdio::err(sprintf("tally: %s: %.20s\n", &[message.into(), detail.into()]));
    stdio::exit(2)
}
