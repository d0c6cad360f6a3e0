//! What a file's name says about its kind.

use std::path::Path;

const C: [&str; 13] =
    ["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "inc", "inl", "def", "y", "l", "re"];

/// Whether the file holds C, or something as near to it as a grammar.
pub(super) fn is_c(path: &Path) -> bool {
    has_extension(path, &C)
}

/// Whether the file is code or a build script. A build can find these by a wildcard or an implicit
/// rule, and can go by their times without opening them.
pub(super) fn is_source(path: &Path) -> bool {
    is_c(path)
        || is_makefile(path)
        || has_extension(path, &["s", "S", "asm", "ac", "m4", "cmake"])
        || ["CMakeLists.txt", "meson.build", "configure"].contains(&name(path))
}

/// Whether the file has rules for make, or is the template of such a file.
pub(super) fn is_makefile(path: &Path) -> bool {
    has_extension(path, &["mk", "mak", "am"])
        || ["Makefile", "makefile", "GNUmakefile"].contains(&name(path).trim_end_matches(".in"))
}

/// Whether the file is a copy that an editor or a merge left beside another.
pub(super) fn is_backup(path: &Path) -> bool {
    name(path).ends_with(['~', '#'])
        || has_extension(path, &["bak", "old", "orig", "rej", "save", "swp", "tmp"])
}

/// The last part of the path, or nothing if that is not UTF-8.
pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The folder that holds the file, which is the empty path at the root.
pub(super) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}
