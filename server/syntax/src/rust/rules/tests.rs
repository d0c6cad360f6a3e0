use super::*;

const PRELUDE: &str = "use core::ffi::{c_char, c_int};
    extern \"C\" {
        fn puts(s: *const c_char) -> c_int;
        fn printf(s: *const c_char, ...) -> c_int;
        fn keep(p: *mut c_int);
        fn fabs(x: f64) -> f64;
        fn sqrt(x: f64) -> f64;
        fn __ctype_b_loc() -> *mut *const u16;
    }
    const START: u32 = 2;\n";

fn simplified(sources: &[(&str, &str)]) -> Vec<String> {
    let mut files: Files = sources.iter().map(|&(path, text)| (path.into(), text.into())).collect();
    files.insert("Cargo.toml".into(), b"[package]\nedition = \"2021\"".into());
    let (files, _) = simplify(&files, &|_| true);
    sources.iter().map(|(path, _)| words(str::from_utf8(&files[*path]).unwrap())).collect()
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(before: &str, after: &str) {
    let [result] = &simplified(&[("src/main.rs", &format!("{PRELUDE}{before}"))])[..] else {
        panic!()
    };
    assert_eq!(result[words(PRELUDE).len()..].trim(), words(after));
}

#[track_caller]
fn unchanged(code: &str) {
    check(code, code);
}

/// Statements in a function that stays unsafe whatever becomes of them.
#[track_caller]
fn check_body(before: &str, after: &str) {
    let function = |body| {
        format!(
            "unsafe fn f(mut p: *mut u8, mut n: c_int, w: u64, b: bool, s: i8) {{ {body} *p; }}"
        )
    };
    check(&function(before), &function(after));
}

#[track_caller]
fn unchanged_body(body: &str) {
    check_body(body, body);
}

#[test]
fn constants_lose_their_casts() {
    check_body("n = -(1 as c_int); p = p.offset(2 as c_int as isize);", "n = -1; p = p.offset(2);");
    check_body("*p = 0x1ff as c_int as u8; *p = 'a' as i32 as u8;", "*p = 0xff; *p = b'a';");
    check_body("g(-(1 as c_int) as u32, 3 as c_int as f64);", "g(4294967295u32, 3.0f64);");
    check_body("p = 0 as *mut u8;", "p = ::core::ptr::null_mut::<u8>();");
}

#[test]
fn a_suffix_stays_where_the_type_would_change() {
    check_body("printf(F, 1 as c_int, 1 as u64);", "printf(F, 1, 1u64);");
    check_body("g(((1 as u64) << n) as f64);", "g((1u64 << n) as f64);");
    check_body("g((2 as u8).wrapping_mul(*p), w + 1 as u64);", "g(2u8.wrapping_mul(*p), w + 1);");
    check_body("g(200 as u8 + 1 as u8 > 2 as u8);", "g(200u8 + 1u8 > 2u8);");
}

#[test]
fn casts_that_convert_nothing_go() {
    check_body("g(n as i32, START as c_int as u32, s as c_int as i64);", "g(n, START, s as i64);");
    check_body(
        "keep(&raw mut n as *mut c_int); g(p as isize as *mut i8);",
        "keep(&raw mut n); g(p as *mut i8);",
    );
    check_body("puts(b\"hi\\n\\0\" as *const u8 as *const c_char);", "puts(c\"hi\\n\".as_ptr());");
}

#[test]
fn cs_truth_values_and_promotions_go() {
    check_body("g(1 as c_int != 0, 2 as c_int == 0);", "g(true, false);");
    check_body(
        "w = (if b { START as c_int } else { s as c_int }) as u64;",
        "w = (if b { START as u64 } else { s as u64 });",
    );
}

#[test]
fn casts_that_convert_stay() {
    unchanged_body("g(s as u8 as c_int, n as u32 as u64, w as u8 as f64, n as f32 as c_int);");
    unchanged_body("g(p as u32 as *mut u8, &mut (n as c_int), unknown() as c_int);");
    unchanged_body("puts(b\"a\\0b\\0\" as *const u8 as *const c_char);");
}

#[test]
fn comparisons_are_narrowed_only_where_no_value_changes() {
    check_body("g(*p as c_int == '#' as i32, b as c_int == 0 as c_int);", "g(*p == b'#', !b);");
    check_body("g((s as c_int) < s as c_int, *p as c_int != '\\0' as i32);", "g(s < s, *p != 0);");
    unchanged_body(
        "g(*p as c_int == -1, s as c_int == 200, (s as u32) < 5, s as c_int == *p as c_int);",
    );
}

#[test]
fn std_replaces_libc_only_where_nobody_can_tell() {
    check(
        "unsafe fn f(x: f64) -> f64 { sqrt(fabs(x)) }",
        "fn f(x: f64) -> f64 { f64::sqrt(f64::abs(x)) }",
    );
    unchanged("extern \"C\" { fn perror(); } unsafe fn f(x: f64) -> f64 { sqrt(x) }");

    let test = |class| format!("*(*__ctype_b_loc()).offset(n as isize) as c_int & {class} != 0");
    check_body(&format!("g({});", test("_ISalpha")), "g((n as u8).is_ascii_alphabetic());");
    unchanged(&format!(
        "extern \"C\" {{ fn setlocale(); }} unsafe fn f(n: c_int) {{ {}; }}",
        test("_ISalpha")
    ));
}

#[test]
fn arrays_are_indexed_unless_c_may_go_past_their_end() {
    let code = |place: &str| {
        format!(
            "struct S {{ a: [u8; 4], z: [u8; 4] }} unsafe fn f(s: *mut S, i: c_int) {{ g({place}); }}"
        )
    };
    check(&code("*(&raw mut (*s).a as *mut u8).offset(i as isize)"), &code("(*s).a[i as usize]"));
    unchanged(&code("*(&raw mut (*s).z as *mut u8).offset(i as isize)"));
    unchanged(&code("&raw mut *(&raw mut (*s).a as *mut u8).offset(i as isize)"));
    unchanged(&code("*(&raw mut (*s).a as *mut u16).offset(i as isize)"));
}

#[test]
fn temporaries_go_unless_order_matters() {
    check_body("let t = p; p = p.offset(1); *t = 7;", "*p = 7; p = p.offset(1);");
    check_body("let ref mut t = *p.offset(1); *t = 7;", "*p.offset(1) = 7;");
    unchanged_body("let t = p; p = p.offset(1); *t = *p;");
    unchanged_body("g(&raw mut p); let t = p; p = p.offset(1); *t = 7;");
    unchanged_body("let t = p; p = p.offset(n as isize); n = *t as c_int;");
    unchanged_body("let ref mut t = *p; *t = g();");
}

#[test]
fn variables_are_declared_with_their_first_value() {
    let declared = |rest| format!("let mut q: *mut u8 = ::core::ptr::null_mut(); {rest}");
    check_body(&declared("if b { q = p; g(q); }"), "if b { let q: *mut u8 = p; g(q); }");
    check_body(&declared(""), "");
    unchanged_body(&declared("if b { q = p; } g(q);"));
    unchanged_body(&declared("loop { g(q); q = p; }"));
    unchanged_body(&declared("if b { q = p; g(&raw mut q); }"));
    unchanged_body(&declared("println!(\"{q:?}\"); q = p;"));
}

#[test]
fn only_a_static_that_cannot_be_written_becomes_immutable() {
    check(
        "static mut T: [u8; 2] = [1, 2]; unsafe fn f() -> u8 { T[1] }",
        "static T: [u8; 2] = [1, 2]; fn f() -> u8 { T[1] }",
    );
    for code in ["T[1] += 1", "g(&raw const T)", "T.fill(0)", "m!(T)", "let ref mut t = T"] {
        unchanged(&format!("static mut T: [u8; 2] = [1, 2]; unsafe fn f() {{ {code}; }}"));
    }
    unchanged("#[no_mangle] static mut T: u8 = 1; static mut P: *const u8 = NULL;");
}

#[test]
fn a_pointer_without_an_alias_becomes_a_reference() {
    check(
        "unsafe extern fn bump(p: *mut c_int) { *p += 1; } unsafe fn f(mut n: c_int) { bump(&raw mut n); }",
        "extern fn bump(p: &mut c_int) { *p += 1; } fn f(mut n: c_int) { bump(&mut n); }",
    );
    for calls in [
        "add(&raw mut n, &raw mut n)",
        "keep(&raw mut n); add(&raw mut n, q)",
        "add(&raw mut n, q); add(q, q)",
        "add(&raw mut n, q); g(add)",
        "add(&raw mut GLOBAL, q)",
    ] {
        unchanged(&format!(
            "#[no_mangle] static mut GLOBAL: c_int = 0; unsafe fn add(p: *mut c_int, q: *mut c_int) {{ *p += *q; }}
             unsafe fn f(mut n: c_int, q: *mut c_int) {{ {calls}; }}"
        ));
    }
    unchanged(
        "unsafe fn lend(p: *mut c_int) { keep(p); } unsafe fn f(mut n: c_int) { lend(&raw mut n); }",
    );
}

#[test]
fn a_function_with_a_precondition_stays_unsafe() {
    unchanged("unsafe fn get(p: *mut u8) -> u8 { *p }");
    unchanged("static mut N: u8 = 0; unsafe fn bump() { N += 1; }");
    unchanged("union U { a: u8 } unsafe fn get(u: U) -> u8 { u.a }");
    unchanged("impl V { unsafe fn set_len(&mut self, n: usize) { self.len = n; } }");
    unchanged("unsafe fn set_len(v: &mut V, n: usize) { v.len = n; }");
    unchanged("/// # Safety\n/// Call it once.\nunsafe fn start() {}");
}

#[test]
fn unsafe_blocks_shrink() {
    check(
        "fn f() { unsafe { let a = 1; keep(P); a + 1 }; }",
        "fn f() { { let a = 1; unsafe { keep(P); } a + 1 }; }",
    );
    check("static T: [u8; 2] = unsafe { [1, g()] };", "static T: [u8; 2] = [1, unsafe { g() }];");
    unchanged("fn f() -> u8 { unsafe { let a = g(); a + 1 } }");
}

#[test]
fn modules_are_linked_where_their_types_agree() {
    let cell = "#[repr(C)] pub struct Cell { pub n: u8 }";
    let a = format!(
        "{cell} #[no_mangle] pub unsafe extern \"C\" fn get(c: *mut Cell) {{ *c; }}
         #[no_mangle] pub unsafe extern \"C\" fn odd(c: *mut Cell) {{ *c; }}"
    );
    let b = format!("extern \"C\" {{ fn get(_: *mut Cell); fn odd(_: u8); }} {cell}");
    let c = "#[repr(C)] pub struct Cell { pub n: u16 }";
    let result =
        simplified(&[("src/a.rs", &a), ("src/b.rs", &b), ("src/c.rs", c), ("src/main.rs", "")]);
    assert_eq!(result[0], words(&a.replacen("#[no_mangle]", "", 1)));
    assert_eq!(
        result[1],
        "use crate::a::get; extern \"C\" { fn odd(_: u8); } pub use crate::a::Cell;"
    );
    assert_eq!(result[2], c);
}

#[test]
fn a_vetoed_rewrite_and_a_latin_1_file_are_left_alone() {
    let files = Files::from([
        ("a.rs".into(), b"const A: u8 = 1 as u8; const B: u8 = 2 as u8;".into()),
        ("b.rs".into(), b"// \xe9\nconst C: u8 = 3 as u8;".into()),
    ]);
    let (result, made) = simplify(&files, &|rewrite| rewrite.item != "A");
    assert_eq!(result["a.rs"], b"const A: u8 = 1 as u8; const B: u8 = 2;");
    assert_eq!(result["b.rs"], files["b.rs"]);
    assert_eq!(made, [Rewrite { rule: "drop-casts", file: "a.rs".into(), item: "B".into() }]);
}
