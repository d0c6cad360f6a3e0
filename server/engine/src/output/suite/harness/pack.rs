//! A pack is a list of records. Each is a line with a key and the length of each of its values,
//! and then those values, each with a newline after it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

pub fn load(name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ferry").join(name);
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn records(mut pack: &[u8]) -> Vec<(&str, Vec<&[u8]>)> {
    let mut records = Vec::new();
    while let Some(end) = pack.iter().position(|byte| *byte == b'\n') {
        let mut take = |length: usize| {
            let (value, rest) = pack.split_at(length);
            pack = &rest[1..];
            value
        };
        let mut words = text(take(end)).split(' ');
        let key = words.next().unwrap_or_default();
        let lengths = words.map(|length| length.parse::<usize>().expect("the pack is whole"));
        records.push((key, lengths.map(take).collect()));
    }
    records
}

pub fn text(value: &[u8]) -> &str {
    std::str::from_utf8(value).expect("the pack is whole")
}

pub fn number<T: FromStr>(value: &[u8]) -> T {
    text(value).parse().ok().expect("the pack is whole")
}

pub fn path(value: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(value))
}
