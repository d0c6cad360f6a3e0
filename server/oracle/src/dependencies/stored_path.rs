//! A path that JSON can hold, whatever its bytes.

use std::borrow::Borrow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};
use serde::{Deserialize, Serialize};

/// A path from the project's root, which is stored with odd bytes escaped.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct StoredPath(pub(super) PathBuf);

impl Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl From<String> for StoredPath {
    fn from(escaped: String) -> Self {
        Self(OsString::from_vec(Vec::unescape_bytes(escaped)).into())
    }
}

impl From<StoredPath> for String {
    fn from(path: StoredPath) -> Self {
        path.0.as_os_str().as_encoded_bytes().escape_bytes().to_string()
    }
}
