//! Reading lines into groups.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;

use crate::glob;
use crate::group::Group;
use crate::kit::ctype::{isspace, until_nul};
use crate::kit::printf::sprintf;
use crate::kit::stdio;
use crate::kit::strerror::strerror;
use crate::kit::strto::{Parsed, strtod};
use crate::options::{MAX_FIELDS, Options};

const MAX_KEY: usize = 40;

pub struct Tally<'a> {
    pub options: &'a Options,
    pub groups: Vec<Group>,
    pub total: Group,
    pub key_title: Vec<u8>,
    pub bad_input: bool,
    positions: HashMap<Vec<u8>, usize>,
}

impl<'a> Tally<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            groups: Vec::new(),
            total: Group::new(b"total"),
            key_title: b"key".to_vec(),
            bad_input: false,
            positions: HashMap::new(),
        }
    }

    pub fn read_file(&mut self, name: &[u8]) {
        let read = if name == b"-" {
            self.read_lines(io::stdin().lock(), name)
        } else {
            let file = File::open(OsStr::from_bytes(name));
            file.and_then(|file| self.read_lines(BufReader::new(file), name))
        };
        if let Err(error) = read {
            stdio::err(sprintf("tally: %s: %s\n", &[name.into(), (&strerror(&error)).into()]));
            self.bad_input = true;
        }
    }

    fn read_lines(&mut self, reader: impl BufRead, name: &[u8]) -> io::Result<()> {
        for (line, number) in reader.split(b'\n').zip(1_u64..) {
            let line = line?;
            let line = until_nul(line.strip_suffix(b"\r").unwrap_or(&line));
            if line.is_empty() || line.starts_with(b"#") {
                continue;
            }
            if let Err(problem) = self.read_line(line, number) {
                let args = [name.into(), number.into(), (&problem).into()];
                stdio::err(sprintf("tally: %s:%ld: %s\n", &args));
                self.bad_input = true;
            }
        }
        Ok(())
    }

    fn read_line(&mut self, line: &[u8], number: u64) -> Result<(), Vec<u8>> {
        let options = self.options;
        let fields = split(line, options);
        let value_text = match options.value_field {
            0 => Some(&b"1"[..]),
            number => field(&fields, number),
        };
        let (key, value_text) =
            field(&fields, options.key_field).zip(value_text).ok_or(b"too few fields")?;
        let mut key = key[..key.len().min(MAX_KEY)].to_vec();
        if options.header && number == 1 {
            self.key_title = key;
            return Ok(());
        }
        if options.fold {
            key.make_ascii_lowercase();
        }
        if options.glob.as_ref().is_some_and(|pattern| !glob::matches(pattern, &key)) {
            return Ok(());
        }
        let value = parse_value(value_text)
            .ok_or_else(|| sprintf("not a number: %.20s", &[value_text.into()]))?;
        let position = *self.positions.entry(key).or_insert_with_key(|key| {
            self.groups.push(Group::new(key));
            self.groups.len() - 1
        });
        let line_hash = hash(line);
        self.groups[position].add(value, line_hash);
        self.total.add(value, line_hash);
        Ok(())
    }
}

fn split(line: &[u8], options: &Options) -> Vec<Vec<u8>> {
    let separates = |byte| options.delimiter.map_or(isspace(byte), |delimiter| byte == delimiter);
    let mut bytes = line.iter().copied().peekable();
    let mut fields = Vec::new();
    let mut more = true;
    while more && fields.len() < MAX_FIELDS as usize {
        if options.delimiter.is_none() {
            while bytes.next_if(|&byte| isspace(byte)).is_some() {}
            if bytes.peek().is_none() {
                break;
            }
        }
        let (mut field, mut inside) = (Vec::new(), false);
        more = loop {
            match bytes.next() {
                None => break false,
                Some(b'"') if options.quoted => match bytes.next_if(|&next| inside && next == b'"')
                {
                    Some(quote) => field.push(quote),
                    None => inside = !inside,
                },
                Some(byte) if !inside && separates(byte) => break true,
                Some(byte) => field.push(byte),
            }
        };
        fields.push(field);
    }
    fields
}

/// Fields count from 1, or from -1 at the end.
fn field(fields: &[Vec<u8>], number: i32) -> Option<&[u8]> {
    let index = if number < 0 { fields.len() as i32 + number } else { number - 1 };
    fields.get(usize::try_from(index).ok()?).map(Vec::as_slice)
}

fn parse_value(text: &[u8]) -> Option<f64> {
    let Parsed { value, used, .. } = strtod(text);
    let (value, rest) = match &text[used..] {
        [b'k', rest @ ..] => (value * 1e3, rest),
        [b'M', rest @ ..] => (value * 1e6, rest),
        [b'G', rest @ ..] => (value * 1e9, rest),
        [b'%', rest @ ..] => (value / 100.0, rest),
        rest => (value, rest),
    };
    (used > 0 && rest.iter().all(|&byte| isspace(byte)) && value.abs() <= 1e100).then_some(value)
}

fn hash(text: &[u8]) -> u32 {
    text.iter().fold(5381, |state, &byte| state.wrapping_mul(33).wrapping_add(byte as i8 as u32))
}
