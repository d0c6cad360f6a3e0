//! From evidence, counterparts and suspects to their payloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferry_engine::evidence;
use ferry_engine::view::{Cause, LevelCrate, LineMap, Spot};
use tower_lsp::lsp_types::Location;

use super::{path, root};
use crate::annotations::Paired;
use crate::document::Documents;
use crate::migration::Migration;
use crate::{ext, to_proto};

pub(crate) fn counterparts(
    documents: &Documents,
    migration: &Migration,
    all: &[Paired],
) -> Vec<ext::Counterpart> {
    // Many counterparts lie in one file, which is compared with its present text only once.
    let mut maps = BTreeMap::new();
    let mut counterpart = |paired: &Paired| {
        let Spot { place, origin, line } = &paired.spot;
        let file = migration.path(place);
        let map = maps.entry((place.clone(), Arc::as_ptr(origin))).or_insert_with(|| {
            Some(LineMap::between(&origin.text, &documents.current_text(&file)?))
        });
        let lines = map.as_ref()?.lines(*line..line + paired.height);
        Some(ext::Counterpart {
            range: to_proto::lines(paired.lines.clone()),
            language: paired.language,
            name: paired.name.clone(),
            location: Location::new(to_proto::uri(&file).ok()?, to_proto::lines(lines)),
            is_part: paired.is_part,
        })
    };
    all.iter().filter_map(&mut counterpart).collect()
}

pub(crate) fn coverage(migration: &Migration, level_crate: &LevelCrate) -> Option<ext::Coverage> {
    let measured = level_crate.measured()?;
    let files = measured.lines.iter().map(|(file, lines)| ext::FileCoverage {
        path: path(migration, &level_crate.place(file)),
        lines: lines.iter().map(|(line, cases)| (line - 1, *cases)).collect(),
    });
    Some(ext::Coverage { level: level_crate.level, cases: measured.cases, files: files.collect() })
}

pub(crate) fn suspects(migration: &Migration, Cause { found, spots }: &Cause) -> ext::Suspects {
    let location = |spot: &Option<Spot>| {
        let spot = spot.as_ref()?;
        to_proto::location(&migration.path(&spot.place), spot.line).ok()
    };
    let suspect = |(suspect, (rust, c)): (&evidence::Suspect, &(_, _))| ext::Suspect {
        name: suspect
            .rust
            .iter()
            .chain(&suspect.c)
            .map(|it| it.name.clone())
            .next()
            .unwrap_or_default(),
        text: suspect.to_string(),
        rust: location(rust),
        c: location(c),
    };
    ext::Suspects {
        root: root(migration),
        case: found.case.clone(),
        basis: found.basis(),
        suspects: found.suspects.iter().zip(spots).map(suspect).collect(),
        debug: found.debug.clone(),
    }
}

pub(super) fn state(level_crate: &LevelCrate) -> ext::EvidenceState {
    match level_crate.measured() {
        _ if level_crate.awaits_evidence => ext::EvidenceState::Pending,
        Some(_) => ext::EvidenceState::Measured,
        None => ext::EvidenceState::Failed,
    }
}
