//! Which levels still have the names that Ferry drafted, and what the designer would call them.

use super::State;
use crate::LevelId;
use crate::event::Rung;
use crate::plan::{MAX_NAME, Renaming, UNTESTED};
use crate::task::Stage;

impl State {
    /// Whether the level still has the name that Ferry drafted, and so none of a person's.
    pub fn has_drafted_name(&self, level: LevelId) -> bool {
        self.drafted_names.contains_key(&level)
    }

    /// The names that the designer's reports give to such levels, in lines like `FL3 = regular
    /// expressions`. A name that is unfit, or that another level has, is passed over.
    pub fn renamings(&self) -> Vec<Renaming> {
        let works = self.levels.iter().filter_map(|level| level.work.as_ref());
        let rounds = works.flat_map(|work| &work.rounds).filter(|round| {
            let is_about_this_draft = round.task.id > self.drafted_at;
            round.task.stage == Stage::Design
                && is_about_this_draft
                && round.reply.status().is_some()
        });
        let mut renamings: Vec<Renaming> = Vec::new();
        for (level, name) in rounds.flat_map(|it| it.reply.message().lines()).filter_map(naming) {
            let Some(old) = self.drafted_names.get(&level) else { continue };
            let is_unmarked = old.starts_with(UNTESTED) && !name.starts_with(UNTESTED);
            let new = if is_unmarked { format!("{UNTESTED}{name}") } else { name.to_owned() };
            let is_taken = self.levels.iter().any(|it| it.name == new)
                || renamings.iter().any(|it| it.level == level || it.new == new);
            if !is_taken && new.chars().count() <= MAX_NAME {
                renamings.push(Renaming { level, old: old.clone(), new });
            }
        }
        renamings
    }

    pub(super) fn note_names(&mut self, rungs: &[Rung], is_drafted: bool) {
        if is_drafted {
            self.drafted_names = rungs.iter().map(|rung| (rung.id, rung.name.clone())).collect();
            self.drafted_at = self.tasks;
        }
        let is_kept = |id: &LevelId, name: &String| {
            rungs.iter().any(|rung| rung.id == *id && rung.name == *name)
        };
        self.drafted_names.retain(|id, name| is_kept(id, name));
    }
}

/// The level and the name on a line of a report, if the name is plain text.
fn naming(line: &str) -> Option<(LevelId, &str)> {
    let (level, name) = line.split_once('=')?;
    let level = level.trim().trim_start_matches("- ").parse().ok()?;
    let name = name.trim();
    let unquoted = |quote: char| name.strip_prefix(quote)?.strip_suffix(quote);
    let name = unquoted('"').or_else(|| unquoted('\'')).unwrap_or(name).trim();
    let is_plain = |it: char| it.is_alphanumeric() || it.is_ascii_graphic() || it == ' ';
    (name.chars().all(is_plain) && name.contains(char::is_alphanumeric)).then_some((level, name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Event;
    use crate::task::{Reply, Report, Spend, Status, Task};
    use crate::{Digest, TreeId};

    const DRAFT: [&str; 3] = ["core", "-k: sort", "untested: help"];

    fn plan(state: &mut State, names: [&str; 3], drafted: bool) {
        let rung =
            |(id, name): (u16, &str)| Rung { id: LevelId::new(id), name: name.into(), cases: 1 };
        state.apply(Event::Planned { levels: (0..).zip(names).map(rung).collect(), drafted });
    }

    /// A drafted ladder whose designer has said `message`.
    fn designed(message: &str) -> State {
        let mut state = State::default();
        plan(&mut state, DRAFT, true);
        let level = LevelId::new(0);
        let tree = TreeId::empty;
        let task = Task { id: 1, level, stage: Stage::Design, agent: "a".into(), fresh: true };
        let reply = Reply::Report(Report { status: Status::Done, message: message.into() });
        state.apply(Event::Started { level, base: tree(), tree: tree(), first: None });
        state.apply(Event::TaskOpened { task, prompt: Digest::of("") });
        state.apply(Event::TaskEnded { task: 1, reply, spend: Spend::default(), tree: tree() });
        state
    }

    fn renamed(state: &State) -> Vec<String> {
        state.renamings().iter().map(|it| format!("{} {}", it.level, it.new)).collect()
    }

    #[test]
    fn names_are_read_from_among_other_words() {
        let state = designed("FL0: holds a Vec.\nx = 1\n FL1 = \"sorting, a = b\"\r\n- FL2=usage");
        assert_eq!(renamed(&state), ["FL1 sorting, a = b", "FL2 untested: usage"]);
    }

    #[test]
    fn unfit_names_are_passed_over() {
        let long = format!("FL0 = {}", "a".repeat(MAX_NAME + 1));
        for message in [
            "",
            "FL0 =",
            "FL0 = \"\"",
            "FL9 = x",
            "FL0 = a\x1b[2J",
            "FL0 = a\u{202e}",
            "FL1 = core",
            &long,
        ] {
            assert!(designed(message).renamings().is_empty(), "{message}");
        }
        assert_eq!(renamed(&designed("FL0 = a\nFL1 = a\nFL0 = b")), ["FL0 a"]);
    }

    #[test]
    fn a_name_that_a_person_has_touched_is_theirs_for_good() {
        let mut state = designed("FL0 = a\nFL1 = b");
        plan(&mut state, ["core", "mine", "untested: help"], false);
        plan(&mut state, DRAFT, false);
        assert_eq!(renamed(&state), ["FL0 a"]);
    }

    #[test]
    fn a_later_draft_gets_none_of_the_names() {
        let mut state = designed("FL0 = a");
        plan(&mut state, DRAFT, true);
        assert!(state.renamings().is_empty());
    }
}
