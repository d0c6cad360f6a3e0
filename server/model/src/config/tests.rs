use super::*;

const PROGRAM: &str = "[program]\nname = \"awk\"\nbuild = \"make\"\nbinary = \"./a.out\"\n";

#[track_caller]
fn check(rest: &str, message: &str, hint: &str) {
    let error = Config::parse(&format!("{PROGRAM}{rest}")).unwrap_err();
    assert_eq!((error.to_string().as_str(), error.hint.unwrap().as_str()), (message, hint));
}

#[test]
fn a_program_table_is_enough() {
    let config = Config::parse(PROGRAM).unwrap();
    assert_eq!(config.program.binary.as_str(), "a.out");
    assert_eq!(config.run.review, ReviewMode::Later);
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest_key() {
    check(
        "[[tests]]\nfiles = \"t\"\nrun = \"x\"\ntimout = \"1s\"\n",
        "ferry.toml:8: unknown key `timout`",
        "did you mean `timeout`?",
    );
    check("[[test]]\n", "ferry.toml:5: unknown key `test`", "did you mean `tests`?");
    check("[run]\nreview = \"eahc\"", "ferry.toml:6: unknown value `eahc`", "did you mean `each`?");
}

#[test]
fn bad_values_are_refused_on_their_line() {
    check(
        "[[tests]]\nfiles = \"t\"\nrun = \"x\"\ncwd = \"../up\"\n",
        "ferry.toml:8: \"../up\" must be a relative path inside the project",
        "correct that line and try again",
    );
    check("[[tests]]\nfiles = \"t\"\n", "ferry.toml:5: the key `run` is missing", "add `run` here");
    check(
        "[[tests]]\nfiles = \"t\"\nrun = \"x\"\numask = \"089\"\n",
        "ferry.toml:8: \"089\" is not a umask in octal, such as \"077\"",
        "correct that line and try again",
    );
}

#[test]
fn a_signal_has_both_its_names() {
    let table = "[[tests]]\nfiles = 't'\nrun = 'x'\nsignals = ['TERM', 'SIGTERM']";
    let config = Config::parse(&format!("{PROGRAM}{table}")).unwrap();
    assert_eq!(config.tests[0].signals, [crate::caller::Signal::Term; 2]);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = format!("# café\r\n{}", PROGRAM.replace('\n', "\r\n"));
    let utf16 = [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let latin1 = text.chars().map(|c| u8::try_from(c).unwrap());
    for bytes in [format!("\u{FEFF}{text}").into_bytes(), utf16.collect(), latin1.collect()] {
        assert_eq!(decode(&bytes), text);
    }
    assert_eq!(Config::parse(&text), Config::parse(PROGRAM));
}

#[test]
fn a_table_has_either_capture_or_files() {
    let config = Config::parse(&format!("{PROGRAM}[[tests]]\ncapture = 'make check'")).unwrap();
    assert_eq!(config.tests[0].capture.as_deref(), Some("make check"));
    let correct = "correct that line and try again";
    check(
        "[[tests]]\ncapture = 'a'\n[[tests]]\ncapture = 'b'\nrun = 'x'",
        "ferry.toml:7: a table with `capture` takes no `run`",
        correct,
    );
    check("[[tests]]\nrun = 'x'", "ferry.toml:5: the key `files` is missing", "add `files` here");
    check(
        "[[bench]]\ncapture = 'a'",
        "ferry.toml:5: a [[bench]] table takes `files` and `run`, not `capture`",
        correct,
    );
}

#[test]
fn a_stride_is_auto_or_a_number_of_levels() {
    let stride = |rest: &str| Config::parse(&format!("{PROGRAM}{rest}")).map(|it| it.run.stride);
    assert_eq!(stride(""), Ok(Stride::SINGLE));
    assert_eq!(stride("[run]\nstride = 'auto'"), Ok(Stride::Auto));
    assert_eq!(stride("[run]\nstride = 4"), Ok(Stride::Levels(4.try_into().unwrap())));
    for bad in ["0", "-1", "1.5", "'fast'"] {
        check(
            &format!("[run]\nstride = {bad}"),
            "ferry.toml:6: expected \"auto\", or a number of levels from 1",
            "correct that line and try again",
        );
    }
}
