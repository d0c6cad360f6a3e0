//! `scanf.rs` and `file.rs` against glibc.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};

use ferry_kit::file::CFile;
use ferry_kit::rand::Random;
use ferry_kit::scanf::{Value, fscanf, sscanf};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::number_texts;

/// What the C's variables hold before a call.
const UNTOUCHED: u8 = 0xAA;

#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(align(8))]
struct Variable([u8; 128]);

/// What C's variable for `conversion` holds once `value` is stored in it.
fn stored(conversion: &str, value: &Value) -> Variable {
    let size = [("hh", 1), ("h", 2), ("l", 8)].into_iter().find(|(it, _)| conversion.contains(it));
    let size = size.map_or(4, |(_, size)| size);
    let bytes = match value {
        Value::Int(value) => value.to_le_bytes()[..size].to_vec(),
        Value::Unsigned(value) => value.to_le_bytes()[..size].to_vec(),
        Value::Float(value) if size == 8 => value.to_le_bytes().to_vec(),
        Value::Float(value) => (*value as f32).to_le_bytes().to_vec(),
        Value::Text(text) if conversion.trim_end().ends_with('c') => text.clone(),
        Value::Text(text) => [text, &[0][..]].concat(),
    };
    let mut variable = Variable([UNTOUCHED; 128]);
    variable.0[..bytes.len()].copy_from_slice(&bytes);
    variable
}

/// Compares the result, the variables, and how much of the stream is taken.
fn scans_alike(conversions: &[String], text: &str) {
    let format = conversions.concat();
    let c_format = CString::new(format.as_str()).unwrap();
    let mut theirs = [Variable([UNTOUCHED; 128]); 3];
    let [first, second, third] = theirs.each_mut().map(std::ptr::from_mut);
    let (count, taken) = unsafe {
        let stream = libc::fmemopen(text.as_ptr().cast_mut().cast(), text.len(), c"r".as_ptr());
        let count = libc::fscanf(stream, c_format.as_ptr(), first, second, third);
        let taken = libc::ftell(stream);
        libc::fclose(stream);
        (count, taken as usize)
    };

    let mut rest = text.as_bytes();
    let scanned = fscanf(&mut rest, &format);
    let storing = conversions.iter().filter(|conversion| !conversion.contains('*'));
    let mut ours: Vec<_> =
        storing.zip(&scanned.values).map(|(it, value)| stored(it, value)).collect();
    ours.resize(3, Variable([UNTOUCHED; 128]));
    assert_eq!((scanned.count, text.len() - rest.len()), (count, taken), "{format:?} on {text:?}");
    assert!(ours == theirs, "{format:?} on {text:?}: {scanned:?}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbers_scan_alike(
        conversion in "%([1-9]|2[0-9])?((hh|h|l|ll)?[diuoxX]|l?[aefG])",
        text in number_texts(),
    ) {
        scans_alike(&[conversion], &text);
    }

    #[test]
    fn formats_scan_alike(
        conversions in prop::collection::vec(
            "( |,|%%|a )?%\\*?[1-3]?([dfscn]|\\[\\^?\\]?[-a-c1]{1,4}\\]) ?", 1..4,
        ),
        text in "[-ab1.,% \\]\n]{0,9}",
    ) {
        scans_alike(&conversions, &text);
    }
}

#[test]
fn a_string_ends_at_its_nul_and_values_have_their_types_range() {
    let scanned = sscanf("-1 255 x\0y", "%hhu %hhd %s %s");
    let expected = vec![Value::Unsigned(255), Value::Int(-1), Value::Text(b"x".into())];
    assert_eq!((scanned.count, scanned.values), (3, expected));
}

/// Does one thing at random to both files. Like a correct C program, it seeks between reading and
/// writing.
fn act_alike(ours: &mut CFile, theirs: *mut libc::FILE, dice: &mut Random) {
    let mut pick = |choices: &[i64]| choices[dice.random() as usize % choices.len()];
    let size = pick(&[1, 2, 7, 100, 4096, 5000]) as usize;
    let mut buffer = vec![0_u8; size];
    let seek = |ours: &mut CFile, target, by, whence| {
        assert_eq!(ours.seek(target).is_ok(), unsafe { libc::fseek(theirs, by, whence) } == 0);
    };
    match pick(&[0, 1, 2, 3, 4, 5, 6]) {
        0 => {
            let byte = ours.getc();
            assert_eq!(byte.map_or(-1, i32::from), unsafe { libc::fgetc(theirs) });
            if byte.is_some() {
                ours.ungetc(b'?');
                unsafe { libc::ungetc(b'?'.into(), theirs) };
            }
        }
        1 => {
            let line = unsafe { libc::fgets(buffer.as_mut_ptr().cast(), size as i32, theirs) };
            let text = (!line.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(line) });
            let until_nul = |line: Vec<u8>| ferry_kit::ctype::until_nul(&line).to_vec();
            assert_eq!(ours.gets(size).map(until_nul), text.map(|it| it.to_bytes().to_vec()));
        }
        2 => {
            let mut own = buffer.clone();
            let length = unsafe { libc::fread(buffer.as_mut_ptr().cast(), 1, size, theirs) };
            assert_eq!((ours.fread(&mut own), own), (length, buffer));
        }
        3 => {
            seek(ours, SeekFrom::Current(0), 0, libc::SEEK_CUR);
            buffer.fill(b'w');
            let length = unsafe { libc::fwrite(buffer.as_ptr().cast(), 1, size, theirs) };
            assert_eq!(ours.write(&buffer).unwrap_or(0), length);
            assert_eq!(ours.stream_position().unwrap() as i64, unsafe { libc::ftell(theirs) });
            seek(ours, SeekFrom::Current(0), 0, libc::SEEK_CUR);
        }
        4 => seek(ours, SeekFrom::Start(size as u64), size as i64, libc::SEEK_SET),
        5 => {
            seek(ours, SeekFrom::Current(0), 0, libc::SEEK_CUR);
            let by = pick(&[-99_999, -3, 0, 2]);
            seek(ours, SeekFrom::End(by), by, libc::SEEK_END);
        }
        _ => {
            ours.rewind().unwrap();
            unsafe { libc::rewind(theirs) };
        }
    }
}

#[test]
fn files_are_read_written_and_sought_alike() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["ours", "theirs"].map(|name| folder.path().join(name));
    let c_path = CString::new(paths[1].to_str().unwrap()).unwrap();
    let text: String = (0..1500).map(|number| format!("{number}\n")).collect();
    let mut dice = Random::default();
    for mode in ["r", "rb+", "w", "w+", "a", "a+"].repeat(40) {
        paths.iter().for_each(|path| fs::write(path, &text).unwrap());
        let mut ours = CFile::open(&paths[0], mode).unwrap();
        let theirs = unsafe { libc::fopen(c_path.as_ptr(), CString::new(mode).unwrap().as_ptr()) };
        for _ in 0..20 {
            act_alike(&mut ours, theirs, &mut dice);
            let position = ours.stream_position().unwrap() as i64;
            let state = unsafe {
                (libc::ftell(theirs), libc::feof(theirs) != 0, libc::ferror(theirs) != 0)
            };
            assert_eq!((position, ours.eof(), ours.error()), state, "{mode}");
        }
        drop(ours);
        unsafe { libc::fclose(theirs) };
        assert!(fs::read(&paths[0]).unwrap() == fs::read(&paths[1]).unwrap(), "{mode}");
    }
    let errors = ["wx", "q"].map(|mode| CFile::open(&paths[0], mode).unwrap_err().raw_os_error());
    assert_eq!(errors, [Some(libc::EEXIST), Some(libc::EINVAL)]);
}

#[test]
fn what_was_read_ahead_is_left_for_the_next_reader() {
    let mut file: File = tempfile::tempfile().unwrap();
    file.write_all(b"12 rest").unwrap();
    file.rewind().unwrap();
    let scanned = fscanf(&mut CFile::new(file.try_clone().unwrap(), "r").unwrap(), "%d");
    let mut rest = String::new();
    file.read_to_string(&mut rest).unwrap();
    assert_eq!((scanned.values, rest.as_str()), (vec![Value::Int(12)], " rest"));
}
