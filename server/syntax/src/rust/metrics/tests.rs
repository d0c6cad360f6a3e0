use super::*;

fn total(text: &str) -> Counts {
    metrics(&Files::from([("lib.rs".into(), text.into())])).total
}

/// The five published counts: declarations, dereferences, lines, calls, casts.
#[track_caller]
fn check(text: &str, expected: [u32; 5]) {
    assert_eq!(total(text).named().map(|(_, count)| count)[..5], expected, "{text}");
}

#[test]
fn fields_statics_and_foreign_declarations_are_no_declarations() {
    check(
        "struct S { p: *mut u8 } static mut P: *mut u8 = 0 as *mut u8;
         extern \"C\" { fn free(p: *mut u8); } trait T { unsafe fn f(p: *mut u8); }",
        [0; 5],
    );
}

#[test]
fn types_are_followed_through_aliases_fields_casts_and_returns() {
    check(
        "type Link = *mut Node;
         struct Node { next: Link, names: [*const u8; 2], visit: Option<unsafe fn() -> Link> }
         extern \"C\" { fn first() -> Link; }
         unsafe fn walk(node: Link, count: &mut i32) {
             let next = (*node).next;
             let name = (*(*first()).next).names[0].offset(1);
             let ref mut slot = (*next).next;
             *slot = (*(*node).visit.expect(\"set\")()).next;
             *count = *name as i32 + *(node as *mut i32);
         }",
        [3, 8, 7, 4, 2],
    );
}

#[test]
fn a_binding_ends_with_its_block() {
    check("unsafe fn f(p: &u8) { { let p = &raw const *p; *p; } *p; }", [1, 1, 1, 0, 0]);
}

#[test]
fn nested_spans_count_once_and_methods_count() {
    check(
        "struct S(*mut u8);
         impl S {
             /// Not a line of the span.
             #[inline]
             unsafe fn get(&self) -> u8 {
                 unsafe { *self.0.add(1 as usize) }
             }
             fn safe(&self) -> u32 { g(unsafe { self.get() }, unsafe { 0 }) as u32 }
         }",
        [0, 1, 4, 2, 1],
    );
}

#[test]
fn a_macro_hides_nothing() {
    check("unsafe fn f(p: *mut u8) { println!(\"{}\", *p as i32); }", [1, 1, 1, 0, 1]);
    check(
        "macro_rules! peek { ($p:expr) => { unsafe { *$p.add(1) } }; }
         fn f(p: *mut u8) { peek!(p); peek!(p); }",
        [1, 2, 2, 2, 0],
    );
    check("macro_rules! again { () => { again!() }; } fn f() { again!(); }", [0; 5]);
}

#[test]
fn a_pointer_kept_in_an_integer_or_a_static_is_counted() {
    let counts = total(
        "static mut AT: usize = 0; static LIMIT: usize = 9;
         unsafe fn f() {
             static mut CALLS: u8 = 0;
             CALLS += *(AT as *mut u8) + *std::mem::transmute::<usize, *mut u8>(LIMIT);
             let none = 0 as i32 as *mut u8;
         }",
    );
    assert_eq!((counts.static_mut_uses, counts.int_to_pointer_casts), (2, 2));
}

#[test]
fn each_file_has_its_own_names_and_imports_the_rest() {
    let files = Files::from([
        ("a.rs".into(), b"pub struct U { pub x: &'static u8 }".into()),
        ("b.rs".into(), b"pub struct U { pub x: *mut u8 }".into()),
        ("c.rs".into(), b"use crate::b::{U};\nunsafe fn f(u: U) { *u.x; }".into()),
    ]);
    let [f] = &metrics(&files).functions[..] else { panic!("expected one function") };
    assert_eq!((f.file.as_str(), f.line, f.counts.raw_pointer_derefs), ("c.rs", 2, 1));
}

#[test]
fn safety_is_the_sum_of_the_falls() {
    let own = Counts { raw_pointer_decls: 2, unsafe_lines: 10, ..Counts::default() };
    let before = Counts { raw_pointer_decls: 50, unsafe_lines: 900, ..Counts::default() };
    let after = Counts { raw_pointer_decls: 48, unsafe_lines: 895, unsafe_casts: 1, ..before };
    assert_eq!(own.safety_gain(&before, &after), 1.0 + 0.5 - 1.0);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn broken_code_has_no_more_unsafe_lines_than_lines(
        text in "(unsafe |fn f|type T = T;|impl Self|let p|: \\*mut T|\\*p| as T|[(){};é\n]){0,30}"
    ) {
        assert!(total(&text).unsafe_lines as usize <= text.lines().count());
    }
}
