//! `strftime.rs` against glibc.

use std::ffi::{CStr, CString};

use ferry_kit::strftime::{Tm, strftime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn c_gmtime(seconds: i64) -> libc::tm {
    let mut time = unsafe { std::mem::zeroed() };
    assert!(!unsafe { libc::gmtime_r(&raw const seconds, &raw mut time) }.is_null());
    time
}

fn c_strftime(format: &str, time: &libc::tm) -> String {
    let format = CString::new(format).unwrap();
    let mut buffer = [0_u8; 512];
    let length = unsafe { libc::strftime(buffer.as_mut_ptr().cast(), 512, format.as_ptr(), time) };
    buffer[..length].escape_ascii().to_string()
}

/// Any time, and above all those around a new year.
fn seconds() -> impl Strategy<Value = i64> {
    let new_year = |year| Tm { year, mday: 1, ..Tm::default() }.timegm();
    prop_oneof![
        -100_000_000_000..400_000_000_000_i64,
        0..2_000_000_000_i64,
        (0..250, -400_000..400_000_i64).prop_map(move |(year, by)| new_year(year) + by),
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
    fn times_print_alike(
        format in "a%([-_0^#]{0,2}([1-9][0-2]?)?[aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYzZq%]|E[cCxXyY]|O[deHImMSuUVwWy])b%?",
        seconds in seconds(),
        offset in -50_000..50_000_i32,
        isdst in -1..2,
    ) {
        let ours = Tm { isdst, ..Tm::local(seconds, offset, false, "Zone") };
        let theirs = libc::tm {
            tm_isdst: isdst,
            tm_gmtoff: offset.into(),
            tm_zone: c"Zone".as_ptr(),
            ..c_gmtime(seconds + i64::from(offset))
        };
        let printed = strftime(&format, &ours).escape_ascii().to_string();
        assert_eq!(printed, c_strftime(&format, &theirs), "{format}");
    }

    #[test]
    fn fields_out_of_range_add_up_alike(fields in prop::array::uniform6(-500..500_i32)) {
        let [sec, min, hour, mday, mon, year] = fields;
        let mut theirs = libc::tm {
            tm_sec: sec, tm_min: min, tm_hour: hour, tm_mday: mday, tm_mon: mon, tm_year: year,
            ..c_gmtime(0)
        };
        let seconds = Tm { sec, min, hour, mday, mon, year, ..Tm::default() }.timegm();
        assert_eq!(seconds, unsafe { libc::timegm(&raw mut theirs) });

        let mut buffer = [0; 64];
        let text = unsafe { CStr::from_ptr(libc::asctime_r(&raw const theirs, buffer.as_mut_ptr())) };
        assert_eq!(Tm::utc(seconds).asctime(), text.to_bytes());
    }

    #[test]
    fn seconds_since_1970_print_alike(format in "%[-_0]?(1[0-4])?s", seconds in -99_999..2_000_000_000_i64) {
        let mut theirs = c_gmtime(0);
        unsafe { libc::localtime_r(&raw const seconds, &raw mut theirs) };
        let ours = Tm::local(seconds, theirs.tm_gmtoff as i32, false, "");
        assert_eq!(strftime(&format, &ours).escape_ascii().to_string(), c_strftime(&format, &theirs));
    }
}
