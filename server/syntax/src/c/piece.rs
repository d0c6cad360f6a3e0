//! The parts of a file that can be cut.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

/// A file, as a tree of pieces.
#[derive(Debug, Clone, Default)]
pub struct Outline {
    /// In the order of the text, each after its parent. The first is the file itself.
    pub pieces: Vec<Piece>,
    /// The words that its macros expand to, which may name a local variable wherever they do.
    pub macro_words: BTreeSet<String>,
    /// The names that its macros can build with `##`.
    pub pastes: Vec<Paste>,
}

/// A macro joins one of its arguments to a prefix or a suffix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paste {
    /// The macro.
    pub by: String,
    /// What it puts before the argument.
    pub prefix: String,
    /// What it puts after the argument.
    pub suffix: String,
}

/// A part of a file.
#[derive(Debug, Clone)]
pub struct Piece {
    /// What it is.
    pub kind: Kind,
    /// The index of the piece around it. The file is its own parent.
    pub parent: usize,
    /// Its text: where it has its lines to itself, those whole lines and the comments above them.
    pub bytes: Range<usize>,
    /// Its text from its first token to its last.
    pub code: Range<usize>,
    /// The lines of its code. Those of a piece that runs are run only if it is.
    pub lines: RangeInclusive<u32>,
    /// The names that it introduces, or that a store assigns to. A member's starts with a dot.
    pub declares: Vec<String>,
    /// Those names are `static`.
    pub is_static: bool,
    /// It may fill a struct in the order of its members, without naming them.
    pub is_positional: bool,
    /// The names from outside its function that it uses, apart from those that its children use.
    /// A fine outline also has the members, each after a dot.
    pub mentions: BTreeSet<String>,
    /// The pieces that hold the local variables and the labels that it uses.
    pub needs: BTreeSet<usize>,
    /// For arms, the bytes of each label, which a cut leaves in place.
    pub labels: Vec<Range<usize>>,
}

impl Piece {
    /// Whether both are arms on lines of their own, and `next` starts where this ends.
    pub fn falls_into(&self, next: &Self) -> bool {
        let is_arm = |it: &Self| !it.labels.is_empty() && it.bytes != it.code;
        is_arm(self) && is_arm(next) && self.bytes.end == next.bytes.start
    }
}

/// What a [`Piece`] is, which decides what a cut leaves of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The whole file.
    File,
    /// From a top-level `#if` to its `#endif`.
    Conditional,
    /// A directive whose effect is not known, so that it must stay while its file does.
    Directive,
    /// Top-level text that may define anything.
    Unknown,
    /// A prototype, a global, a type or a macro.
    Declaration,
    /// An `#undef`, or a `#define` before a system header: either may be meant for the system.
    Setting,
    /// A function's definition.
    Function,
    /// A function's braces. A cut leaves a stub.
    Body,
    /// What an `if`, an `else` or a loop controls. A cut leaves a stub.
    Block,
    /// The rest of a block, after a statement that may jump away. A cut leaves a stub.
    Tail,
    /// Labels, and the statements up to the next. A cut leaves the labels and a stub.
    Arm,
    /// Neighbouring short arms. A cut leaves their labels and a stub.
    Siblings,
    /// The statements of an action in a grammar. A cut leaves a stub.
    Action,
    /// A declaration in a function that does nothing else. In a fine outline, a macro there too.
    Local,
    /// A table's row or a call, one of several alike, that may give a function a name.
    Entry,
    /// A member of a struct, other than the first. Only a fine outline has these.
    Member,
    /// A statement that only assigns to a global or a member. Only a fine outline has these.
    Store,
}

impl Kind {
    /// Whether it is code that runs, so that a cut has to leave a stub.
    pub fn runs(self) -> bool {
        matches!(
            self,
            Self::Body | Self::Block | Self::Tail | Self::Arm | Self::Siblings | Self::Action
        )
    }
}
