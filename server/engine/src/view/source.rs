//! Crates as text and functions. What several trees share is read and parsed once.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use ferry_model::hunk::{self, Hunk};
use ferry_model::{Digest, Files, Result, TreeId};
use ferry_store::Repo;

use super::Text;

/// One version of one file.
#[derive(Debug)]
pub struct Source {
    /// Its text.
    pub text: Text,
    functions: OnceLock<Vec<RustFunction>>,
}

/// The files of a crate, by path from its root.
pub type Crate = BTreeMap<String, Arc<Source>>;

/// A Rust function that has a body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RustFunction {
    /// Its name; `Type::name` for a method.
    pub name: String,
    /// The C functions that it says it ports, with `#[doc(alias = "…")]`.
    pub aliases: Vec<String>,
    /// The bytes of its name.
    pub name_range: Range<usize>,
    /// Its lines, from its signature on.
    pub lines: Range<usize>,
}

impl Source {
    /// A file with this text.
    pub fn new(text: Text) -> Self {
        Self { text, functions: OnceLock::new() }
    }

    /// Its functions, taking it for Rust.
    pub fn functions(&self) -> &[RustFunction] {
        self.functions.get_or_init(|| {
            let functions = ferry_syntax::rust::functions(self.text.as_str()).into_iter();
            let describe = |function: ferry_syntax::rust::Function| RustFunction {
                name: function.qualified_name(),
                aliases: aliases(&self.text, function.range.start),
                lines: self.text.lines_of(&function.range),
                name_range: function.name_range,
            };
            functions.map(describe).collect()
        })
    }
}

/// The aliases among the attributes of the function whose signature is at `offset`.
fn aliases(text: &Text, offset: usize) -> Vec<String> {
    let line = text.line_at(offset);
    let above = (0..line).rev().map(|line| text.line(line).trim());
    let above = above.take_while(|line| line.starts_with("#[") || line.starts_with("//"));
    let beside = text.as_str()[text.start_of(line)..offset].trim();
    let docs = above.chain([beside]).filter_map(|line| line.strip_prefix("#[doc(alias"));
    docs.flat_map(|doc| doc.split('"').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// What a level does to the crate below it.
#[derive(Debug)]
pub struct Change {
    /// The crate before.
    pub base: Arc<Crate>,
    /// The crate after.
    pub result: Arc<Crate>,
    /// The difference.
    pub hunks: Vec<Hunk>,
}

/// Remembers files, crates and changes for as long as a snapshot holds them.
#[derive(Default)]
pub(super) struct Library {
    sources: Pool<Digest, Source>,
    crates: Pool<TreeId, Crate>,
    changes: Pool<(TreeId, TreeId), Change>,
}

impl Library {
    pub(super) fn of_files(&mut self, files: &Files) -> Crate {
        let mut source = |bytes: &Vec<u8>| {
            let digest = Digest::of(bytes);
            let known = self.sources.get(&digest);
            known.unwrap_or_else(|| self.sources.put(digest, Source::new(Text::decode(bytes))))
        };
        files.iter().map(|(path, bytes)| (path.clone(), source(bytes))).collect()
    }

    pub(super) fn tree(&mut self, repo: &Repo, tree: &TreeId) -> Result<Arc<Crate>> {
        if let Some(known) = self.crates.get(tree) {
            return Ok(known);
        }
        let sources = self.of_files(&repo.read(tree)?);
        Ok(self.crates.put(tree.clone(), sources))
    }

    pub(super) fn change(&mut self, repo: &Repo, trees: (TreeId, TreeId)) -> Result<Arc<Change>> {
        if let Some(known) = self.changes.get(&trees) {
            return Ok(known);
        }
        let hunks = hunk::between(&repo.read(&trees.0)?, &repo.read(&trees.1)?);
        let (base, result) = (self.tree(repo, &trees.0)?, self.tree(repo, &trees.1)?);
        Ok(self.changes.put(trees, Change { base, result, hunks }))
    }

    /// Drops the keys of what no snapshot holds any more.
    pub(super) fn tidy(&mut self) {
        self.sources.tidy();
        self.crates.tidy();
        self.changes.tidy();
    }
}

struct Pool<K, V>(HashMap<K, Weak<V>>);

impl<K, V> Default for Pool<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V> Pool<K, V> {
    fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.get(key)?.upgrade()
    }

    fn put(&mut self, key: K, value: V) -> Arc<V> {
        let value = Arc::new(value);
        self.0.insert(key, Arc::downgrade(&value));
        value
    }

    fn tidy(&mut self) {
        self.0.retain(|_, value| value.strong_count() > 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_belong_to_the_function_under_them() {
        let text = "#[doc(alias = \"a\")]\r\n/// Says \"b\".\r\n#[doc(alias(\"c\", \"d\"))]\r\nfn one() {}\r\n\
                    fn two() {}\r\n#[doc(alias = \"e\")] fn three() {}";
        let source = Source::new(Text::new(text.to_owned()));
        let aliases: Vec<_> = source.functions().iter().map(|it| it.aliases.join(" ")).collect();
        assert_eq!(aliases, ["c d a", "", "e"]);
    }
}
