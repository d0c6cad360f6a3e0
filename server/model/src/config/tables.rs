//! Which keys of a `[[tests]]` or `[[bench]]` table go together.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Suite;

/// Reads the `[[tests]]` tables.
pub(super) fn tests<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Suite>, D::Error> {
    let tables = Vec::<Checked>::deserialize(deserializer)?;
    Ok(tables.into_iter().map(|Checked(suite)| suite).collect())
}

/// Reads the `[[bench]]` tables.
pub(super) fn bench<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Suite>, D::Error> {
    let tables = tests(deserializer)?;
    if tables.iter().any(|table| table.capture.is_some()) {
        return Err(Error::custom("a [[bench]] table takes `files` and `run`, not `capture`"));
    }
    Ok(tables)
}

struct Checked(Suite);

impl<'de> Deserialize<'de> for Checked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor)
    }
}

/// An error gets the table's own line only if it arises while the table is visited.
struct TableVisitor;

impl<'de> Visitor<'de> for TableVisitor {
    type Value = Checked;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Checked, A::Error> {
        let mut table = NotingTable { map, keys: Vec::new() };
        let suite = Suite::deserialize(MapAccessDeserializer::new(&mut table))?;
        let has = |key: &&str| table.keys.iter().any(|written| written == key);
        let Some(command) = &suite.capture else {
            return match ["files", "run"].into_iter().find(|key| !has(key)) {
                Some(key) => Err(Error::missing_field(key)),
                None => Ok(Checked(suite)),
            };
        };
        if command.trim().is_empty() {
            return Err(Error::custom("`capture` needs a command, such as \"make check\""));
        }
        let others = ["files", "run", "stdin", "split", "expect", "terminal", "signals"];
        match others.into_iter().find(has) {
            Some(key) => Err(Error::custom(format!("a table with `capture` takes no `{key}`"))),
            None => Ok(Checked(suite)),
        }
    }
}

/// A table that notes its keys as they are read, since an absent key gets a default.
struct NotingTable<A> {
    map: A,
    keys: Vec<String>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for NotingTable<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        self.map.next_key_seed(NotingKey { seed, keys: &mut self.keys })
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

struct NotingKey<'a, K> {
    seed: K,
    keys: &'a mut Vec<String>,
}

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for NotingKey<'_, K> {
    type Value = K::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<K::Value, D::Error> {
        let key = String::deserialize(deserializer)?;
        self.keys.push(key.clone());
        self.seed.deserialize(key.into_deserializer())
    }
}
