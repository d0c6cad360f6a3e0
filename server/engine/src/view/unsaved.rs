//! The files that have unsaved edits in this editor.

use ferry_model::Result;

use super::Place;
use crate::project::Project;
use crate::project::unsaved::UnsavedList;

/// One editor's list of unsaved files. It counts for as long as that editor lives.
#[derive(Debug, Default)]
pub struct Buffers(UnsavedList);

impl Buffers {
    /// Tells the project's other processes that just these files have unsaved edits here.
    pub fn declare(&mut self, project: &Project, places: &[Place]) -> Result<()> {
        self.0.set(&project.paths, places.iter().map(Place::path).collect())
    }
}
