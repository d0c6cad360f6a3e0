//! Taking things back: one decision, or whole levels. A person's own edits to `rust/` stay.

use ferry_model::event::Event;
use ferry_model::review::Anchor;
use ferry_model::{Error, LevelId, Result, TreeId};
use ferry_store::{folder, merge};

use crate::Project;

impl Project {
    /// Takes back the latest decision that still stands, and says what it was.
    pub fn undo(&self) -> Result<String> {
        let mut what = String::new();
        self.journal.transact(|state| {
            let decision = state.decisions.last().ok_or_else(|| {
                Error::refused("there is nothing to undo")
                    .hint("`ferry log` shows what has happened")
            })?;
            if let Some((before, after)) = &decision.rust {
                self.rewind(after, before)?;
            }
            self.remove_suite()?;
            what.clone_from(&decision.what);
            Ok(Event::Undone { decision: decision.seq })
        })?;
        Ok(what)
    }

    /// Goes back to the end of `level`, or with `redo` to its start. The Rust of the levels after
    /// that point is discarded, and the next run translates them anew. Returns the first of them.
    pub fn rollback(&self, level: LevelId, redo: bool) -> Result<LevelId> {
        let mut first = level;
        self.journal.transact(|state| {
            state.level(level)?;
            let later =
                state.levels.iter().skip_while(|it| it.id != level).skip(usize::from(!redo));
            let discarded: Vec<_> =
                later.filter_map(|it| Some((it.id, it.work.as_ref()?))).collect();
            let Some(&(id, work)) = discarded.first() else {
                let error = Error::refused(format!("no level after {level} has any Rust"));
                return Err(
                    error.hint(format!("`ferry rollback {level} --redo` discards {level} itself"))
                );
            };
            first = id;
            let landed = state.landed.clone().unwrap_or_else(TreeId::empty);
            let (before, tree) = match discarded.iter().any(|(_, work)| work.landed.is_some()) {
                true => self.rewind(&landed, &work.base)?,
                false => (landed.clone(), landed),
            };
            self.remove_suite()?;
            Ok(Event::RolledBack { level: id, before, tree })
        })?;
        Ok(first)
    }

    /// Makes in `rust/` the change that leads from `from` to `to`. Returns what it held, and holds.
    fn rewind(&self, from: &TreeId, to: &TreeId) -> Result<(TreeId, TreeId)> {
        let on_disk = self.rust_files()?;
        let merged = merge(&self.repo.read(from)?, &on_disk, &self.repo.read(to)?)?;
        if let Some(Anchor { file, .. }) = merged.conflicts.first() {
            let error = Error::refused(format!("that would lose your own edits to rust/{file}"));
            return Err(error.hint("take them back or move them aside, and try again"));
        }
        self.spare_unsaved_rust(&on_disk, &merged.files)?;
        let trees = (self.repo.write(&on_disk)?, self.repo.write(&merged.files)?);
        folder::update(&self.paths.rust(), &on_disk, &merged.files)?;
        Ok(trees)
    }
}
