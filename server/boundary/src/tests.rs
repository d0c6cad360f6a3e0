//! Interfaces that the real compilers describe.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;

const HEADER: &str = r#"
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
typedef struct handle handle;
typedef enum { LOW = -1, HIGH = 4 } level;
typedef int visit(void *data, const char *name);
typedef struct node {
    struct node *next;
    int type;
    int count;
    union { double real; struct { short x, y; } point; } as;
    unsigned flag : 1, mode : 3;
    struct timespec when;
    bool seen[3];
    visit *on_visit;
} node;
struct __attribute__((packed)) wire { char tag; int value; };
extern const unsigned char table[2][3];
handle *make(size_t size, level at, FILE *log);
long walk(node *first, visit *each, int *last);
void send(struct wire wire, int width, int height);
int say(handle *to, const char *format, ...);
"#;

const SOURCE: &str = r#"
#include "api.h"
struct handle { int secret; };
const unsigned char table[2][3] = {{1}};
handle *make(size_t size, level at, FILE *log) { return 0; }
long walk(node *first, visit *each, int *last) { return 0; }
void send(struct wire wire, int width, int height) {}
int say(handle *to, const char *format, ...) { return 0; }
"#;

fn run(dir: &Path, script: &str) {
    let output =
        Command::new("sh").args(["-c", script]).current_dir(dir).output().expect("sh runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn read(file: &Path) -> Interface {
    let bytes = fs::read(file).expect("the library was built");
    let exports = Linkage::of(&bytes).expect("it is ELF").exports;
    let mut described = Described::default();
    described.read(&bytes, &exports, &|path| path.ends_with("api.h")).expect("it has DWARF");
    described.into_interface(exports)
}

/// The C's interface, and that of its skeleton with each `from` replaced by its `to`.
fn built(edits: &[(&str, &str)]) -> (Interface, Interface) {
    let scratch = tempfile::tempdir().expect("there is a temporary folder");
    let dir = scratch.path();
    let write = |name: &str, bytes: &[u8]| {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("it is writable");
        fs::write(path, bytes).expect("it is writable");
    };
    write("api.h", HEADER.as_bytes());
    write("api.c", SOURCE.as_bytes());
    write("api.map", b"V1 { global: make; walk; send; table; local: *; }; V2 { global: say; };");
    run(dir, "cc -g -shared -fPIC api.c -Wl,--version-script=api.map -o libapi.so");
    let interface = read(&dir.join("libapi.so"));

    for (path, bytes) in skeleton(&interface, &["api.h"]) {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let text = edits.iter().fold(text, |text, (from, to)| text.replace(from, to));
        write(&format!("{CAPI}/{path}"), text.as_bytes());
    }
    let package = Package {
        link_name: "api".into(),
        soname: "libapi.so.1".into(),
        module: "api".into(),
        version: "1".into(),
        headers: [("api.h".into(), HEADER.into())].into(),
        interface,
    };
    package.files().iter().for_each(|(path, bytes)| write(&format!("{PACKAGE}/{path}"), bytes));
    let strict = if edits.is_empty() { "-D warnings" } else { "" };
    run(
        dir,
        &format!(
            "rustc --edition 2024 -g {strict} --crate-type staticlib capi/src/lib.rs -o capi.a && \
             CFLAGS=-g LDFLAGS= sh capi/ferry/build.sh out \"$PWD/capi.a\""
        ),
    );
    (package.interface, read(&dir.join("out/lib/libapi.so.1")))
}

fn messages(edits: &[(&str, &str)]) -> Vec<String> {
    let (c, rust) = built(edits);
    differences(&c, &rust).into_iter().map(|finding| finding.message).collect()
}

#[test]
fn the_skeleton_builds_without_warnings_and_has_the_interface_of_the_c() {
    let (c, rust) = built(&[]);
    assert_eq!(differences(&c, &rust), []);
    assert_eq!(c.exports.len(), 5);
    assert_eq!(rust.export("say").unwrap().version.as_deref(), Some("V2"));
    assert!(matches!(c.types["handle"], Definition::Opaque { .. }));
    let low = c.constants.iter().find(|constant| constant.name == "LOW").unwrap();
    assert_eq!((&low.value, low.of.as_deref()), (&Value::Integer(-1), Some("level")));
}

#[test]
fn other_spellings_of_the_same_interface_are_no_difference() {
    let edits = [
        ("first: *mut node", "first: Option<&mut std::mem::MaybeUninit<node>>"),
        ("last: *mut c_int", "last: Option<std::ptr::NonNull<i32>>"),
        ("-> *mut handle", "-> Option<Box<String>>"),
        ("pub count: c_int", "pub Count: std::num::Wrapping<i32>"),
        ("size: usize", "size: u64"),
    ];
    assert_eq!(messages(&edits), [""; 0]);
}

#[test]
fn each_wrong_signature_and_layout_is_named() {
    let edits = [
        ("size: usize", "size: u32"),
        ("pub type_: c_int,\n    pub count: c_int", "pub count: c_int,\n    pub type_: c_int"),
        ("width: c_int, height: c_int", "height: c_int, width: c_int"),
        ("[[c_uchar; 3]; 2]", "[[c_uchar; 3]; 3]"),
    ];
    let expected = [
        "`make` has a parameter 1, `size`, that is an unsigned integer of 32 bits, but the header \
         has an unsigned integer of 64 bits",
        "`send` takes `width` as parameter 3, but the C takes it as 2",
        "`table` takes 9 bytes, but the C's takes 6",
        "the struct `node` has the field `type` at byte 12, but the header has it at 8; check the \
         order of the fields, and `#[repr(C)]`",
    ];
    assert_eq!(messages(&edits), expected);
}

#[test]
fn a_missing_export_a_wrong_callback_and_a_hidden_layout_are_named() {
    let edits = [
        ("fn make(", "fn made("),
        ("*const c_char) -> c_int;", "*const c_char) -> i64;"),
        ("wire: wire", "wire: u64"),
    ];
    let said = messages(&edits).join("\n");
    assert!(said.contains("the export `make` is missing"), "{said}");
    assert!(
        said.contains("`each`, that is a callback that has a result that is a signed"),
        "{said}"
    );
    assert!(said.contains("but the header has `wire`, of 5 bytes"), "{said}");
}

#[test]
fn rusts_own_variadic_functions_match_dots_and_a_va_list() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path();
    let c = "#include <stdarg.h>\nvoid dots(int n, ...) {}\nvoid list(int n, va_list all) {}\n\
             void fixed(int n) {}\nvoid text(char *all) {}\n";
    let rust = "#![feature(c_variadic)]\nuse std::ffi::VaList;\n\
                #[no_mangle] unsafe extern \"C\" fn dots(n: i32, all: ...) {}\n\
                #[no_mangle] unsafe extern \"C\" fn list(n: i32, all: VaList) {}\n\
                #[no_mangle] unsafe extern \"C\" fn fixed(n: i32, all: ...) {}\n\
                #[no_mangle] unsafe extern \"C\" fn text(all: VaList) {}\n";
    fs::write(dir.join("c.c"), c).unwrap();
    fs::write(dir.join("capi.rs"), rust).unwrap();
    run(dir, "cc -g -shared -fPIC c.c -o libc_side.so");
    run(dir, "RUSTC_BOOTSTRAP=1 rustc --edition 2021 -g --crate-type cdylib capi.rs");
    let found = differences(&read(&dir.join("libc_side.so")), &read(&dir.join("libcapi.so")));
    let names: Vec<_> = found.iter().filter_map(|it| it.message.split('`').nth(1)).collect();
    assert_eq!(names, ["fixed", "text"], "{found:?}");
}
