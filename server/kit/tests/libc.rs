//! The kit against the C library that it imitates.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code, clippy::unwrap_used, clippy::undocumented_unsafe_blocks)]

#[path = "libc/streams.rs"]
mod streams;
#[path = "libc/times.rs"]
mod times;

use std::ffi::{CStr, CString, c_char, c_int};
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;
use std::ptr::null_mut;

use ferry_kit::getopt::{Found, Getopt};
use ferry_kit::printf::sprintf;
use ferry_kit::strto::{self, Parsed};
use ferry_kit::{ctype, rand::Random, stack, stdio, strerror::strerror};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

unsafe extern "C" {
    fn random() -> i64;
    static mut optind: c_int;
    static mut opterr: c_int;
    static optarg: *const c_char;
}

macro_rules! c_sprintf {
    ($format:expr, $($arg:expr),*) => {{
        let (format, mut buffer) = (CString::new($format).unwrap(), vec![0_u8; 4096]);
        let length = unsafe {
            libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr(), $($arg),*)
        };
        buffer[..length as usize].escape_ascii().to_string()
    }};
}

macro_rules! same_text {
    ($format:expr, $($arg:expr),*) => {
        let ours = sprintf($format, &[$($arg.into()),*]).escape_ascii().to_string();
        assert_eq!(ours, c_sprintf!($format, $($arg),*), "{}", $format);
    };
}

fn c_parse<T>(text: &str, parse: impl Fn(*const c_char, *mut *mut c_char) -> T) -> Parsed<T> {
    let (text, mut end) = (CString::new(text).unwrap(), null_mut());
    unsafe { *libc::__errno_location() = 0 };
    let value = parse(text.as_ptr(), &raw mut end);
    let out_of_range = io::Error::last_os_error().raw_os_error() == Some(libc::ERANGE);
    Parsed { value, used: end.addr() - text.as_ptr().addr(), out_of_range }
}

fn doubles() -> impl Strategy<Value = f64> {
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits),
        prop::num::f64::ANY,
        (-99_999..99_999, -9..9).prop_map(|(n, power)| f64::from(n) * 10_f64.powi(power)),
        (-999..999, -9..9).prop_map(|(n, power)| f64::from(n) * 2_f64.powi(power)),
    ]
}

fn number_texts() -> impl Strategy<Value = String> {
    prop_oneof![
        "[ \t\x0B]?[-+]?[0-9]{0,22}\\.?[0-9]{0,22}([eE][-+]?[0-9]{0,3})?[x.]?",
        "-?0[xX][0-9a-fA-F]{0,18}\\.?[08f]{0,18}([pP][-+]?(10[2-9][0-9]|[0-9]{0,22}))?",
        "[-+]?(inf|INFINITY|infin|nan|NaN)(\\([a_1 ]{0,2}\\)?)?",
        "-?(922337203685477580|1844674407370955161)[4-9]",
        "[-+ .0179exXz]{0,6}",
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn floats_print_alike(
        format in "a%[-+ #0]{0,3}([1-9][0-9]?)?(\\.[0-2]?[0-9]?)?[eEfFgGaA]%%",
        value in doubles(),
    ) {
        same_text!(format.as_str(), value);
    }

    #[test]
    fn integers_print_alike(
        format in "%[-+ #0]{0,3}([1-9][0-9]?)?(\\.[0-2]?[0-9]?)?((hh|h|l|ll|z)?[diouxX]|c)",
        value in prop_oneof![any::<i64>(), -2_i64..3, Just(i64::MIN)],
    ) {
        same_text!(format.as_str(), value);
    }

    #[test]
    fn strings_and_stars_print_alike(width in -9_i32..9, precision in -2_i32..9, text in "[aé\0]{0,6}") {
        let terminated = format!("{text}\0");
        let ours = sprintf("%*.*s", &[width.into(), precision.into(), (&text).into()]);
        let theirs = c_sprintf!("%*.*s", width, precision, terminated.as_ptr());
        assert_eq!(ours.escape_ascii().to_string(), theirs);
    }

    #[test]
    fn doubles_parse_alike(text in number_texts()) {
        let theirs = c_parse(&text, |text, end| unsafe { libc::strtod(text, end) });
        let ours = strto::strtod(text.as_bytes());
        assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
        assert_eq!(ours.value.is_sign_negative(), theirs.value.is_sign_negative());
    }

    #[test]
    fn integers_parse_alike(text in number_texts(), base in prop::sample::select(&[0, 8, 10, 16, 36])) {
        let (bytes, radix) = (text.as_bytes(), base as u32);
        let signed = c_parse(&text, |text, end| unsafe { libc::strtol(text, end, base) });
        let unsigned = c_parse(&text, |text, end| unsafe { libc::strtoul(text, end, base) });
        assert_eq!((strto::strtol(bytes, radix), strto::strtoul(bytes, radix)), (signed, unsigned));
        assert_eq!(strto::atoi(bytes), c_parse(&text, |text, end| unsafe {
            *end = text.cast_mut();
            libc::atoi(text)
        }).value);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn doubles_truncate_as_the_processor_does(value in doubles()) {
        use std::arch::x86_64::{_mm_cvttsd_si32, _mm_cvttsd_si64, _mm_set_sd};
        let register = unsafe { _mm_set_sd(value) };
        let theirs = unsafe { (_mm_cvttsd_si32(register), _mm_cvttsd_si64(register)) };
        assert_eq!((strto::to_int(value), strto::to_long(value)), theirs);
    }

    #[test]
    fn random_numbers_are_the_same(seed in prop_oneof![any::<u32>(), 0_u32..2, Just(i32::MAX as u32)]) {
        let mut ours = Random::new(seed);
        unsafe { libc::srand(seed) };
        for _ in 0..20 {
            assert_eq!(ours.random(), unsafe { libc::rand() });
            assert_eq!(i64::from(ours.random()), unsafe { random() });
        }
    }

    #[test]
    fn options_parse_alike(
        words in vec("-{0,2}[abn:]{0,3}", 0..5),
        letters in prop::sample::select(&["an:b", "+an:"]),
    ) {
        let words = [vec!["prog".to_owned()], words].concat();
        let mut ours = Getopt::new(words.iter().map(|word| word.clone().into_bytes()), letters);
        let words: Vec<_> = words.into_iter().map(|word| CString::new(word).unwrap()).collect();
        let mut argv: Vec<_> = words.iter().map(|word| word.as_ptr().cast_mut()).collect();
        let letters = CString::new(letters).unwrap();
        let bytes = |text| unsafe { CStr::from_ptr(text) }.to_bytes().to_vec();
        unsafe { (optind, opterr) = (0, 0) };
        loop {
            let letter = unsafe { libc::getopt(argv.len() as c_int, argv.as_mut_ptr(), letters.as_ptr()) };
            match ours.next() {
                None => break assert_eq!(letter, -1),
                Some(Found::Error(_)) => assert_eq!(letter, b'?'.into()),
                Some(Found::Flag(flag)) => assert_eq!(letter, flag.into()),
                Some(Found::Value(flag, value)) => {
                    assert_eq!((letter, bytes(unsafe { optarg })), (flag.into(), value));
                }
            }
        }
        let operands = argv[unsafe { optind } as usize..].iter().map(|word| bytes(*word));
        assert_eq!(ours.operands(), operands.collect::<Vec<_>>());
    }
}

#[test]
fn very_long_precisions_print_alike() {
    same_text!("%.1200f %.1200e %#.1200g", 5e-324, 0.1, 0.1);
    assert_eq!(sprintf("%.70000f", &[1.0.into()]).len(), 70_002);
}

#[test]
fn bytes_are_classed_alike() {
    for byte in 0..=u8::MAX {
        let ours = [ctype::isspace, ctype::isblank, ctype::isprint].map(|class| class(byte));
        let theirs = [libc::isspace, libc::isblank, libc::isprint];
        assert_eq!(ours, theirs.map(|class| unsafe { class(byte.into()) } != 0), "{byte}");
    }
    assert_eq!(ctype::until_nul(b"a\0b"), b"a");
}

#[test]
fn errors_are_worded_alike() {
    for errno in 0..140 {
        let theirs = unsafe { CStr::from_ptr(libc::strerror(errno)) }.to_str().unwrap();
        assert_eq!(strerror(&io::Error::from_raw_os_error(errno)), theirs);
    }
}

#[test]
fn a_stream_flushes_when_glibc_does() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["ours", "theirs"].map(|name| folder.path().join(name));
    let sizes = || paths.each_ref().map(|path| fs::metadata(path).unwrap().len());
    let lengths = [0, 1, 4095, 4096, 4097, 100, 9000];
    let mut dice = Random::default();
    for _ in 0..50 {
        let mut ours = stdio::Stream::new(File::create(&paths[0]).unwrap());
        let path = CString::new(paths[1].to_str().unwrap()).unwrap();
        let theirs = unsafe { libc::fopen(path.as_ptr(), c"w".as_ptr()) };
        for _ in 0..10 {
            let bytes = vec![b'\n'; lengths[dice.random() as usize % lengths.len()]];
            ours.write_all(&bytes).unwrap();
            unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), theirs) };
            assert_eq!(sizes()[0], sizes()[1]);
        }
        drop(ours);
        unsafe { libc::fclose(theirs) };
        assert_eq!(sizes()[0], sizes()[1]);
    }
}

/// Runs itself again as the process that is to end.
#[test]
fn exit_flushes_and_a_closed_pipe_ends_the_process() {
    match std::env::var("ENDING").as_deref() {
        Ok("exit") => {
            stdio::out("buffered");
            stdio::exit(7)
        }
        Ok(_) => {
            let (_, writer) = io::pipe().unwrap();
            let mut stream = stdio::Stream::new(std::os::fd::OwnedFd::from(writer).into());
            let _ = stream.write_all(&[0; 5000]);
        }
        Err(_) => {
            let run = |ending| {
                let mut command = Command::new(std::env::current_exe().unwrap());
                command.arg("exit_flushes").env("ENDING", ending).output().unwrap()
            };
            let exit = run("exit");
            assert_eq!((exit.status.code(), exit.stdout.ends_with(b"buffered")), (Some(7), true));
            assert_eq!(run("pipe").status.code(), Some(141));
        }
    }
}

#[test]
fn the_stack_outlasts_the_usual_one() {
    fn depth(left: u32) -> u32 {
        let frame = std::hint::black_box([1_u8; 1024]);
        if left == 0 { 0 } else { depth(left - 1) + u32::from(frame[0]) }
    }
    assert_eq!(stack::run(|| depth(20_000)), 20_000);
}

#[test]
fn each_file_builds_alone_and_unused_without_warnings() {
    let folder = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let mut main = String::from("#![forbid(unsafe_code)]\nfn main() {}\n");
    for (index, entry) in fs::read_dir(source).unwrap().enumerate() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let beside = match path.file_stem().and_then(|stem| stem.to_str()) {
                Some("scanf") => format!("#[path = \"{source}/strto.rs\"] mod strto;"),
                Some("file") => format!("#[path = \"{source}/stdio.rs\"] mod stdio;"),
                _ => String::new(),
            };
            main += &format!("mod alone{index} {{ #[path = {path:?}] mod copy; {beside} }}\n");
        }
    }
    fs::write(folder.path().join("main.rs"), main).unwrap();
    for edition in ["2021", "2024"] {
        let mut rustc = Command::new("rustc");
        rustc.args(["-Dwarnings", "--emit=metadata", "--edition", edition, "main.rs"]);
        let output = rustc.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
