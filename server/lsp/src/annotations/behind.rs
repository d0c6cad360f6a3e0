//! Marks on the C that has changed since it was ported, and on the Rust that ports it.

use ferry_engine::status::Behind;
use ferry_engine::view::{Place, Spot};
use ferry_model::upstream::{Difference, Fate};

use super::{Annotator, Code, offers};

impl Annotator<'_> {
    pub(super) fn behind(&mut self) {
        let snapshot = self.snapshot;
        for behind in &snapshot.status.behind {
            match self.place {
                Place::Other(file) => self.behind_in_c(file, behind),
                Place::Rust(file) => self.behind_in_rust(file, behind),
                _ => {}
            }
        }
    }

    fn behind_in_c(&mut self, shown: &str, behind: &Behind) {
        let Difference { name, change, file, line, .. } = &behind.difference;
        if file != shown || *change == Fate::Removed {
            return;
        }
        let mut message = format!("The Rust is behind: {name} was {change} after it was ported.");
        if let Some(rust) = behind.rust.first() {
            message += &format!(" Its Rust is {}, in {}.", rust.name, rust.file);
        }
        self.mark_behind(name, (*line as usize).saturating_sub(1), message);
    }

    fn behind_in_rust(&mut self, shown: &str, behind: &Behind) {
        let Difference { name, change, file, line, .. } = &behind.difference;
        let Some(origin) = self.snapshot.rust.get(shown) else { return };
        for rust in behind.rust.iter().filter(|rust| rust.file == shown) {
            let saved_line = (rust.line as usize).saturating_sub(1);
            let spot = Spot { place: self.place.clone(), origin: origin.clone(), line: saved_line };
            let message = format!("This is behind the C: {name} was {change} at {file}:{line}.");
            let line = self.line_of(&spot);
            self.mark_behind(name, line, message);
        }
    }

    fn mark_behind(&mut self, name: &str, line: usize, message: String) {
        let fixes = offers::follow_the_c(&self.snapshot.status).into_iter().collect();
        self.mark(Code::Behind { name: name.to_owned() }, line, message, fixes);
    }
}
