//! Content hashes, which name stored data and key caches.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A 128-bit BLAKE3 hash in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(String);

impl Digest {
    /// The hash of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).to_hex()[..32].to_owned())
    }

    /// The hash of a sequence. Moving bytes from one part to the next changes it.
    pub fn of_all<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(blake3::hash(part.as_ref()).as_bytes());
        }
        Self::of(hasher.finalize().as_bytes())
    }

    /// The hash of a value's JSON.
    ///
    /// # Panics
    /// If the value has no JSON form, as a map with keys that are not strings has none.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).expect("hashed values have a JSON form"))
    }

    /// Enough of the hash for a person to type.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }

    /// The whole hash.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
