//! All that Ferry has to show in one file, in lines and bytes of the text that the editor has.

mod behind;
mod c;
mod cases;
mod config;
mod counterparts;
mod evidence;
mod header;
mod offers;
mod pages;
mod rust;
mod threads;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ferry_engine::view::{LineMap, Place, Snapshot, Source, Spot, Text};
use ferry_model::escalation::Escalation;
use ferry_model::review::Author;
use ferry_model::{Digest, LevelId};
use serde::Serialize;

pub(crate) use config::level_lines;
pub(crate) use counterparts::Paired;

use crate::command::{Action, Command};
use crate::migration::Migration;

/// Every line of a file.
const ANYWHERE: Range<usize> = 0..usize::MAX;

/// All that there is to show in one file.
#[derive(Debug, Default)]
pub(crate) struct Annotations {
    pub marks: Vec<Mark>,
    /// Code lenses, each with its line.
    pub lenses: Vec<(usize, Action)>,
    /// Code actions, each with the lines on which it is offered.
    pub offers: Vec<(Range<usize>, Action)>,
    /// Hovers in Markdown, each with the bytes that it covers.
    pub hovers: Vec<(Range<usize>, String)>,
    /// Inlay hints, each with the line at whose end it stands.
    pub hints: Vec<(usize, String)>,
    /// The functions here that have counterparts. One that has several stands once for each.
    pub counterparts: Vec<Paired>,
    /// The bytes whose hover shows a counterpart's text, with that counterpart's index.
    pub excerpts: Vec<(Range<usize>, usize)>,
}

/// A diagnostic, with the actions that deal with it.
#[derive(Debug)]
pub(crate) struct Mark {
    pub code: Code,
    pub lines: Range<usize>,
    pub message: String,
    pub fixes: Vec<Action>,
}

/// A diagnostic's `code`, with its `data`.
#[derive(Debug, Serialize)]
#[serde(tag = "code", rename_all = "kebab-case")]
pub(crate) enum Code {
    Proposal {
        level: LevelId,
        proposal: Option<Digest>,
    },
    Hunk {
        level: LevelId,
        proposal: Option<Digest>,
        hunk: String,
    },
    Comment {
        level: LevelId,
        author: Author,
    },
    Escalation {
        id: u32,
        level: LevelId,
    },
    Finding {
        level: LevelId,
        rule: String,
    },
    Failing {
        case: String,
    },
    Divergence {
        case: String,
    },
    Flaky {
        case: String,
    },
    Weak {
        case: String,
    },
    Behind {
        name: String,
    },
    Uncovered,
    NotRun,
    LevelInHand {
        level: LevelId,
    },
    LaterLevel {
        level: LevelId,
    },
    Config {
        #[serde(skip)]
        is_fatal: bool,
    },
    Run,
}

impl Annotations {
    /// The annotations of a file that is open in the editor.
    pub(crate) fn of_open(
        migration: &Migration,
        snapshot: &Snapshot,
        place: &Place,
        source: &Source,
    ) -> Self {
        Annotator::run(migration, snapshot, place, source, true)
    }

    /// What a list of problems should say of a file that is not open.
    pub(crate) fn of_closed(
        migration: &Migration,
        snapshot: &Snapshot,
        place: &Place,
        source: &Source,
    ) -> Self {
        Annotator::run(migration, snapshot, place, source, false)
    }
}

/// Collects the annotations of one file.
struct Annotator<'a> {
    migration: &'a Migration,
    snapshot: &'a Snapshot,
    place: &'a Place,
    source: &'a Source,
    text: &'a Text,
    is_open: bool,
    /// Maps from the lines of earlier versions of the file to those of `text`, by the version's
    /// address. The version is kept alive, so that no other can be given that address.
    maps: HashMap<*const Source, (Arc<Source>, LineMap)>,
    annotations: Annotations,
}

impl<'a> Annotator<'a> {
    fn run(
        migration: &'a Migration,
        snapshot: &'a Snapshot,
        place: &'a Place,
        source: &'a Source,
        is_open: bool,
    ) -> Annotations {
        let mut this = Self {
            migration,
            snapshot,
            place,
            source,
            text: &source.text,
            is_open,
            maps: HashMap::new(),
            annotations: Annotations::default(),
        };
        match place {
            Place::Config => this.config(),
            Place::Plan => this.plan(),
            Place::Rust(file) | Place::Base(_, file) | Place::Result(_, file) => this.rust(file),
            Place::Reduced(_, file) => this.c(file),
            Place::Other(file) => {
                this.c(file);
                this.cases(file);
            }
            Place::Diff(language, level) => this.diff(*language, *level),
            Place::Summary(level) | Place::SinceReview(level) => this.proposal_page(*level),
            Place::Status => this.status_page(),
            Place::Suspects => this.suspects_page(),
            Place::Escalation(id) => this.escalation_page(*id),
            Place::Draft(_) => this.draft(),
        }
        this.conversation();
        this.behind();
        if matches!(place, Place::Other(_) | Place::Rust(_) | Place::Result(..)) {
            for (escalation, spot) in snapshot.escalated.iter().filter(|(_, it)| it.place == *place)
            {
                let line = this.line_of(spot);
                this.escalation(escalation, line);
            }
        }
        this.annotations
    }

    fn path(&self) -> PathBuf {
        self.migration.path(self.place)
    }

    fn map(&mut self, origin: &Arc<Source>) -> &LineMap {
        let between = || (Arc::clone(origin), LineMap::between(&origin.text, self.text));
        &self.maps.entry(Arc::as_ptr(origin)).or_insert_with(between).1
    }

    fn line_of(&mut self, spot: &Spot) -> usize {
        self.map(&spot.origin).lines(spot.line..spot.line).start
    }

    fn mark(&mut self, code: Code, line: usize, message: String, fixes: Vec<Action>) {
        let line = line.min(self.text.height() - 1);
        self.annotations.marks.push(Mark { code, lines: line..line + 1, message, fixes });
    }

    fn lenses(&mut self, line: usize, actions: impl IntoIterator<Item = Action>) {
        let line = line.min(self.text.height() - 1);
        self.annotations.lenses.extend(actions.into_iter().map(|action| (line, action)));
    }

    fn offer(&mut self, lines: Range<usize>, actions: impl IntoIterator<Item = Action>) {
        self.annotations.offers.extend(actions.into_iter().map(|action| (lines.clone(), action)));
    }

    fn hover_on_line(&mut self, line: usize, markdown: String) {
        self.annotations.hovers.push((self.bytes_of_line(line), markdown));
    }

    fn bytes_of_line(&self, line: usize) -> Range<usize> {
        let start = self.text.start_of(line);
        start..start + self.text.line(line).len()
    }

    fn escalation(&mut self, escalation: &Escalation, line: usize) {
        let Escalation { id, level, question, recommended, .. } = escalation;
        let message = format!("Escalation {id}: {question} Recommended: {recommended}.");
        let mut fixes = Vec::new();
        if *self.place != Place::Escalation(*id) {
            fixes.push(Command::ShowEscalation { id: *id }.titled(format!("Show escalation {id}")));
        }
        fixes.extend(offers::answers(escalation));
        self.mark(Code::Escalation { id: *id, level: *level }, line, message, fixes);
    }
}
