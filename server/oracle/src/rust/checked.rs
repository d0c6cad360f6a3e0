//! The build of a library in which its interface can be read, and its use of memory watched.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_boundary::{CAPI, Described, Interface, Linkage, unmangled_symbols};
use ferry_model::gate::Finding;
use ferry_model::{Context, Result};
use ferry_sandbox::Sandbox;

use super::{CargoBuild, Crate, Toolchain, Wrapper, by_member};
use crate::files;
use crate::tree::{self, Kind};

/// Rust's default allocator happens to be `malloc`, which hides a port that mixes the two. This one
/// shifts every address, so that AddressSanitizer objects when either frees the other's memory.
const ALLOCATOR: &str = "
mod ferry_allocator {
    use std::alloc::{GlobalAlloc, Layout, System};

    struct Shifted;

    #[global_allocator]
    static SHIFTED: Shifted = Shifted;

    fn widened(layout: Layout) -> (Layout, usize) {
        let shift = layout.align().max(16);
        (unsafe { Layout::from_size_align_unchecked(layout.size() + shift, layout.align()) }, shift)
    }

    unsafe impl GlobalAlloc for Shifted {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let (layout, shift) = widened(layout);
            let start = unsafe { System.alloc(layout) };
            if start.is_null() { start } else { start.wrapping_add(shift) }
        }

        unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
            let (layout, shift) = widened(layout);
            unsafe { System.dealloc(address.wrapping_sub(shift), layout) }
        }
    }
}
";

/// A library that was built with debug information and AddressSanitizer.
#[derive(Debug)]
pub struct Checked {
    /// The shared object. Only a program of [`Flavor::Sanitized`](crate::c::Flavor::Sanitized) can
    /// load it.
    pub library: Arc<[u8]>,
    /// What it exports.
    pub interface: Interface,
    /// Every symbol with a C name that `capi/` defines, whether or not the shared object shows it.
    pub symbols: BTreeSet<String>,
}

/// Builds a library's workspace for the gates on its boundary. The inner error is why it does not
/// build.
pub fn checked(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
) -> Result<Result<Checked, Vec<Finding>>> {
    // The programs are safe Rust, and have no boundary.
    let mut policy = krate.policy.clone();
    policy.products.iter_mut().for_each(|products| products.programs.clear());
    let cargo = match CargoBuild::enter(sandbox, toolchain, Crate { policy: &policy, ..krate })? {
        Ok(cargo) => cargo,
        Err(findings) => return Ok(Err(findings)),
    };
    cargo.add_allocator()?;
    let compiled = cargo.run("build", Wrapper::Checked)?;
    if !compiled.succeeded {
        return Ok(Err(compiled.findings));
    }
    let (archive, library) = match (cargo.archive()?, cargo.link(Wrapper::Checked)?) {
        (Ok(archive), Ok(library)) => (archive, library),
        (Err(finding), _) | (_, Err(finding)) => return Ok(Err(vec![finding])),
    };
    let archive = fs::read(archive).cannot("read the built library")?;
    let library = fs::read(library).cannot("read the built library")?;
    let exports = Linkage::of(&library).unwrap_or_default().exports;
    let mut described = Described::default();
    // Every struct that a variadic function's C mentions is as the header has it.
    described.read(&library, &exports, &|_| true)?;
    let name = cargo.capi.as_ref().map_or("", |capi| &capi.krate);
    Ok(Ok(Checked {
        interface: described.into_interface(exports),
        symbols: unmangled_symbols(&archive, name),
        library: library.into(),
    }))
}

/// The name and the text of the script that stands in for rustc.
pub(super) fn wrapper() -> (String, String) {
    // Optimising would merge the functions of `capi/` that are alike, and drop their parameters.
    // Red zones around globals would change the size of each exported variable.
    let level = by_member("0", "1");
    let text = format!(
        r#"#!/bin/sh
rustc=$1
shift
RUSTC_BOOTSTRAP=1 exec "$rustc" -C debug-assertions=off "$@" -C opt-level={level} --cap-lints allow \
    -C debuginfo=2 -C strip=none -C force-frame-pointers=yes -Z sanitizer=address -Z external-clangrt \
    -C llvm-args=-asan-globals=0
"#
    );
    ("checked".to_owned(), text)
}

impl CargoBuild<'_> {
    /// Adds [`ALLOCATOR`] to the copy of `capi/`, unless the workspace chooses an allocator itself.
    fn add_allocator(&self) -> Result<()> {
        let copy = self.root.join("crate");
        let entries = tree::list_crate(&copy)?.into_iter();
        let sources = entries.filter(|entry| matches!(entry.kind, Kind::File(_)));
        let sources: Vec<_> = sources.map(|entry| copy.join(entry.path)).collect();
        let chooses =
            |file| fs::read(file).is_ok_and(|text| text.contains_str("#[global_allocator]"));
        let Some(capi) = self.capi.as_ref().filter(|_| !sources.iter().any(chooses)) else {
            return Ok(());
        };
        let root = files::normalize(&copy.join(CAPI).join(&capi.root));
        let Some(root) = root.filter(|root| sources.contains(root)) else { return Ok(()) };
        let append = || fs::write(&root, [fs::read(&root)?, ALLOCATOR.into()].concat());
        append().cannot("copy the crate")
    }
}
