//! Folders that are built into the binary.

use ferry_model::Files;
use include_dir::{Dir, include_dir};

static KIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../kit/src");
static PROMPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../prompts");
static EXAMPLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../examples/skiff");

/// The files that a port may copy in.
pub(crate) fn kit() -> Files {
    files_of(&KIT)
}

/// Whether a crate's file at `path` is a file of the kit, unchanged.
pub(crate) fn is_in_kit(path: &str, bytes: &[u8]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    KIT.get_file(name).is_some_and(|file| file.contents() == bytes)
}

/// The templates of the prompts.
pub(crate) fn prompts() -> Files {
    files_of(&PROMPTS)
}

/// The C project of the demo, with its tape.
pub(crate) fn example() -> Files {
    files_of(&EXAMPLE)
}

fn files_of(dir: &Dir<'_>) -> Files {
    let own = dir
        .files()
        .map(|file| (file.path().to_string_lossy().into_owned(), file.contents().to_vec()));
    own.chain(dir.dirs().flat_map(files_of)).collect()
}
