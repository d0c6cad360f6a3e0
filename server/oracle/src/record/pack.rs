//! One file that holds every case's outputs and coverage, so that they are read only when needed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use ferry_model::Digest;
use ferry_model::case::{Bytes, Exit, Outcome};
use ferry_model::coverage::{Calls, Coverage};
use ferry_model::effects::Effects;
use serde::{Deserialize, Serialize};

#[derive(Debug)]
pub(super) struct Pack(File);

/// Where some bytes are in the pack, how many, and their hash.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Span(u64, usize, Digest);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PackedOutcome {
    pub(super) exit: Exit,
    stdout: Span,
    stderr: Span,
    files: BTreeMap<String, Option<Span>>,
    /// An earlier release recorded none.
    #[serde(default)]
    pub(super) effects: Option<Span>,
}

impl PackedOutcome {
    pub(super) fn printed(&self) -> usize {
        self.stdout.1
    }

    /// A hash of the contents, wherever in the pack they are. Journals store it, and the effects are
    /// no part of it, so that observing more takes no accepted level back.
    pub(super) fn digest(&self) -> Digest {
        let files = self.files.iter().map(|(path, span)| (path, span.as_ref().map(|span| &span.2)));
        Digest::of_value(&(self.exit, &self.stdout.2, &self.stderr.2, files.collect::<Vec<_>>()))
    }
}

impl Pack {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        File::create_new(path).map(Self)
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    pub(super) fn add_outcome(&mut self, outcome: &Outcome) -> io::Result<PackedOutcome> {
        let mut files = BTreeMap::new();
        for (path, bytes) in &outcome.files {
            files.insert(path.clone(), bytes.as_ref().map(|bytes| self.add(bytes)).transpose()?);
        }
        let (stdout, stderr) = (self.add(&outcome.stdout)?, self.add(&outcome.stderr)?);
        let effects = Some(self.add_effects(&outcome.effects)?);
        Ok(PackedOutcome { exit: outcome.exit, stdout, stderr, files, effects })
    }

    pub(super) fn add_effects(&mut self, effects: &Effects) -> io::Result<Span> {
        self.add(&serde_json::to_vec(effects)?)
    }

    pub(super) fn outcome(&self, packed: &PackedOutcome) -> io::Result<Outcome> {
        let mut files = BTreeMap::new();
        for (path, span) in &packed.files {
            files.insert(path.clone(), span.as_ref().map(|span| self.read(span)).transpose()?);
        }
        let (stdout, stderr) = (self.read(&packed.stdout)?, self.read(&packed.stderr)?);
        let effects = match &packed.effects {
            Some(span) => serde_json::from_slice(&self.read(span)?)?,
            None => Effects { unsteady: vec![Bytes::default()], ..Effects::default() },
        };
        Ok(Outcome { exit: packed.exit, stdout, stderr, files, effects })
    }

    pub(super) fn add_coverage(&mut self, coverage: &Coverage) -> io::Result<Span> {
        self.add(&serde_json::to_vec(coverage)?)
    }

    pub(super) fn coverage(&self, span: &Span) -> io::Result<Coverage> {
        Ok(serde_json::from_slice(&self.read(span)?)?)
    }

    pub(super) fn add_calls(&mut self, calls: &Calls) -> io::Result<Span> {
        self.add(&serde_json::to_vec(calls)?)
    }

    pub(super) fn calls(&self, span: &Span) -> io::Result<Calls> {
        Ok(serde_json::from_slice(&self.read(span)?)?)
    }

    fn add(&mut self, bytes: &[u8]) -> io::Result<Span> {
        let start = self.0.stream_position()?;
        self.0.write_all(bytes)?;
        Ok(Span(start, bytes.len(), Digest::of(bytes)))
    }

    fn read(&self, Span(start, length, digest): &Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; *length];
        self.0.read_exact_at(&mut bytes, *start)?;
        if Digest::of(&bytes) != *digest {
            return Err(io::Error::other("it is damaged"));
        }
        Ok(bytes)
    }
}
