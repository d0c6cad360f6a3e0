//! Crates as text and functions. What several trees share is read and parsed once.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use ferry_model::hunk::Hunk;
use ferry_model::{Digest, Files, Result, TreeId};
use ferry_store::Repo;
use ferry_syntax::rust::Item;

use super::Text;
use crate::evidence::Assessment;
use crate::hunks::Cut;

/// One version of one file.
#[derive(Debug)]
pub struct Source {
    /// Its text.
    pub text: Text,
    outline: OnceLock<(Vec<Item>, Vec<RustFunction>)>,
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
        Self { text, outline: OnceLock::new() }
    }

    /// Its functions, taking it for Rust.
    pub fn functions(&self) -> &[RustFunction] {
        &self.outline().1
    }

    /// The pool may be busy with cases for minutes, so nothing waits for it to parse a file.
    fn parse_ahead(self: &Arc<Self>) {
        let source = Arc::downgrade(self);
        ferry_pool::ahead(move || {
            if let Some(source) = source.upgrade() {
                source.outline();
            }
        });
    }

    fn outline(&self) -> &(Vec<Item>, Vec<RustFunction>) {
        self.outline.get_or_init(|| {
            let (items, functions) = ferry_syntax::rust::items_and_functions(self.text.as_str());
            let describe = |function: ferry_syntax::rust::Function| RustFunction {
                name: function.qualified_name(),
                aliases: function.aliases,
                lines: self.text.lines_of(&function.range),
                name_range: function.name_range,
            };
            (items, functions.into_iter().map(describe).collect())
        })
    }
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
    /// The ids that the hunks which go by item would have had as plain runs of lines.
    split: Vec<String>,
    files: [Files; 2],
    assessment: OnceLock<Assessment>,
}

impl Change {
    /// What the text alone says about the hunks.
    pub(super) fn assessment(&self) -> &Assessment {
        let [old, new] = &self.files;
        self.assessment.get_or_init(|| Assessment::of_text(old, new, &self.hunks))
    }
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
        match self.crates.get(tree) {
            Some(known) => Ok(known),
            None => Ok(self.tree_with(tree, &repo.read(tree)?)),
        }
    }

    /// The same for a caller that has read the tree's `files`.
    fn tree_with(&mut self, tree: &TreeId, files: &Files) -> Arc<Crate> {
        self.crates.get(tree).unwrap_or_else(|| {
            let sources = self.of_files(files);
            self.crates.put(tree.clone(), sources)
        })
    }

    /// The change between two trees, of whose hunks `decided` have been decided.
    pub(super) fn change(
        &mut self,
        repo: &Repo,
        trees: (TreeId, TreeId),
        decided: &BTreeMap<String, bool>,
    ) -> Result<Arc<Change>> {
        let change = match self.changes.get(&trees) {
            Some(known) => known,
            None => {
                let change = self.read_change(repo, &trees, &BTreeMap::new())?;
                self.changes.put(trees.clone(), change)
            }
        };
        // Only an earlier release can have decided a hunk that is split today.
        if change.split.iter().any(|id| decided.contains_key(id)) {
            return self.read_change(repo, &trees, decided).map(Arc::new);
        }
        Ok(change)
    }

    fn read_change(
        &mut self,
        repo: &Repo,
        (base, result): &(TreeId, TreeId),
        decided: &BTreeMap<String, bool>,
    ) -> Result<Change> {
        let (old, new) = (repo.read(base)?, repo.read(result)?);
        let base = self.tree_with(base, &old);
        let result = self.tree_with(result, &new);
        for (path, source) in result.iter() {
            if path.ends_with(".rs") && old.get(path) != new.get(path) {
                source.parse_ahead();
            }
        }
        // The lenses need the same parse. It serves here too, unless decoding has changed the text.
        let items = |path: &str| {
            let source = result.get(path).filter(|it| it.text.as_str().as_bytes() == new[path])?;
            Some(source.outline().0.as_slice())
        };
        let Cut { hunks, split, .. } = Cut::with_items(&old, &new, decided, items);
        Ok(Change { base, result, hunks, split, files: [old, new], assessment: OnceLock::new() })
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
