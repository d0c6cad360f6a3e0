//! What each file of a project is to Ferry.

use std::path::Path;

use ferry_model::{LevelId, config, plan};
use ferry_store::folder::{PACKAGE, SUITE};

use crate::levels::trees::Language;
use crate::project::layout::{DRAFTS, VIEW};

/// A file of the project. Files within a tree are named from that tree's root.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// `ferry.toml`.
    Config,
    /// `ferry.plan.toml`.
    Plan,
    /// A file of `rust/`.
    Rust(String),
    /// A file of the crate that a level changes.
    Base(LevelId, String),
    /// A file of a level's crate.
    Result(LevelId, String),
    /// A file of a level's C.
    Reduced(LevelId, String),
    /// What a level adds, as a unified diff.
    Diff(Language, LevelId),
    /// The summary of a level's proposal.
    Summary(LevelId),
    /// What has changed in that proposal since the person last reviewed it, as a unified diff.
    SinceReview(LevelId),
    /// The page that says where the migration stands.
    Status,
    /// The page of suspects for the failing case that was last asked about.
    Suspects,
    /// An escalation's page.
    Escalation(u32),
    /// Words that a person is typing.
    Draft(String),
    /// Any other file, such as C or a case.
    Other(String),
}

impl Place {
    /// What the file at `path`, from the project's root, is.
    pub fn of(path: &str) -> Self {
        let within = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
        let is_ferrys =
            |file: &str| [SUITE, PACKAGE].iter().any(|it| Path::new(file).starts_with(it));
        let known = match path {
            config::FILE => Some(Self::Config),
            plan::FILE => Some(Self::Plan),
            _ if within("rust").is_some_and(is_ferrys) => None,
            _ => (within("rust").map(|file| Self::Rust(file.to_owned())))
                .or_else(|| Some(Self::Draft(within(DRAFTS)?.strip_suffix(".md")?.to_owned())))
                .or_else(|| Self::of_view(within(VIEW)?)),
        };
        known.unwrap_or_else(|| Self::Other(path.to_owned()))
    }

    /// A file of the view folder that is only shown.
    pub fn view(name: &str) -> Self {
        Self::Other(format!("{VIEW}/{name}"))
    }

    /// Its path from the project's root.
    pub fn path(&self) -> String {
        match self {
            Self::Config => config::FILE.to_owned(),
            Self::Plan => plan::FILE.to_owned(),
            Self::Rust(file) => format!("rust/{file}"),
            Self::Base(level, file) => format!("{VIEW}/{level}/base/{file}"),
            Self::Result(level, file) => format!("{VIEW}/{level}/rust/{file}"),
            Self::Reduced(level, file) => format!("{VIEW}/{level}/c/{file}"),
            Self::Diff(Language::C, level) => format!("{VIEW}/{level}/c.diff"),
            Self::Diff(Language::Rust, level) => format!("{VIEW}/{level}/rust.diff"),
            Self::Summary(level) => format!("{VIEW}/{level}/summary.md"),
            Self::SinceReview(level) => format!("{VIEW}/{level}/since-review.diff"),
            Self::Status => format!("{VIEW}/status.md"),
            Self::Suspects => format!("{VIEW}/suspects.md"),
            Self::Escalation(id) => format!("{VIEW}/escalations/{id}.md"),
            Self::Draft(name) => format!("{DRAFTS}/{name}.md"),
            Self::Other(path) => path.clone(),
        }
    }

    /// Its path within its crate, if it is in one.
    pub fn in_crate(&self) -> Option<&str> {
        match self {
            Self::Rust(file) | Self::Base(_, file) | Self::Result(_, file) => Some(file),
            _ => None,
        }
    }

    fn of_view(path: &str) -> Option<Self> {
        let parts: Vec<&str> = path.splitn(3, '/').collect();
        Some(match parts[..] {
            ["status.md"] => Self::Status,
            ["suspects.md"] => Self::Suspects,
            ["escalations", name] => Self::Escalation(name.strip_suffix(".md")?.parse().ok()?),
            [level, "c.diff"] => Self::Diff(Language::C, level.parse().ok()?),
            [level, "rust.diff"] => Self::Diff(Language::Rust, level.parse().ok()?),
            [level, "summary.md"] => Self::Summary(level.parse().ok()?),
            [level, "since-review.diff"] => Self::SinceReview(level.parse().ok()?),
            [level, "base", file] => Self::Base(level.parse().ok()?, file.to_owned()),
            [level, "rust", file] => Self::Result(level.parse().ok()?, file.to_owned()),
            [level, "c", file] => Self::Reduced(level.parse().ok()?, file.to_owned()),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_found_again_from_its_path() {
        let (level, file) = ("FL2.4".parse().unwrap(), || "src/é b.rs".to_owned());
        for place in [
            Place::Config,
            Place::Plan,
            Place::Rust(file()),
            Place::Base(level, file()),
            Place::Result(LevelId::REFINE, file()),
            Place::Reduced(level, file()),
            Place::Diff(Language::C, level),
            Place::Diff(Language::Rust, level),
            Place::Summary(level),
            Place::SinceReview(level),
            Place::Status,
            Place::Suspects,
            Place::Escalation(3),
            Place::Draft("reply-3".to_owned()),
            Place::Other("rusty/a.c".to_owned()),
            Place::view("cases/rust/a.diff"),
        ] {
            assert_eq!(Place::of(&place.path()), place);
        }
    }
}
