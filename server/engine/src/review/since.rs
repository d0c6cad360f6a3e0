//! What has changed in a proposal since a person last decided, commented or asked on an earlier one.

use ferry_model::hunk::{self, Hunk};
use ferry_model::state::State;
use ferry_model::{Digest, Error, Files, LevelId, Result, TreeId};
use ferry_store::{Repo, merge};

/// The difference between the proposal that a person last read and the present one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SinceReview {
    /// The hash of the proposal that they read.
    pub read: Digest,
    /// Its crate, with what has changed in the levels below merged in.
    pub before: TreeId,
    /// The crate that is proposed now.
    pub after: TreeId,
    /// The difference between the two.
    changes: Vec<Hunk>,
}

impl SinceReview {
    /// Whether `hunk`, of the present proposal, is new or has changed.
    pub fn has_changed(&self, hunk: &Hunk) -> bool {
        self.changes.iter().any(|change| touches(change, hunk))
    }

    /// The difference as a unified diff.
    pub(crate) fn diff(&self, repo: &Repo) -> Result<String> {
        Ok(hunk::unified(&repo.read(&self.before)?, &repo.read(&self.after)?))
    }
}

/// What has changed in the level's proposal; `None` if nothing has, or no earlier one was read.
pub(crate) fn of(repo: &Repo, state: &State, level: LevelId) -> Result<Option<SinceReview>> {
    let work = state.work(level)?;
    let (Some(read), Some(now)) = (&work.last_read, &work.proposal) else { return Ok(None) };
    let before = if read.base == now.base {
        read.result.clone()
    } else {
        let files =
            restacked(&repo.read(&read.base)?, &repo.read(&now.base)?, &repo.read(&read.result)?)?;
        repo.write(&files)?
    };
    if before == now.result {
        return Ok(None);
    }
    let changes = hunk::between(&repo.read(&before)?, &repo.read(&now.result)?);
    Ok(Some(SinceReview { read: read.hash(), before, after: now.result.clone(), changes }))
}

/// The same, or the reason why there is nothing to show.
pub(crate) fn required(repo: &Repo, state: &State, level: LevelId) -> Result<SinceReview> {
    state.proposal(level, None)?;
    let reason = match state.work(level)?.last_read {
        Some(_) => format!("{level} has not changed since you last reviewed it"),
        None => format!("you have reviewed no earlier proposal for {level}"),
    };
    let hint = format!("`ferry diff rust {level}` shows the whole proposal");
    of(repo, state, level)?.ok_or_else(|| Error::refused(reason).hint(hint))
}

/// `read`, as if it had been written on `new_base`. A file in which the two collide stays as it was
/// read, so that the way in which the collision was resolved shows as a change.
fn restacked(old_base: &Files, new_base: &Files, read: &Files) -> Result<Files> {
    let mut merged = merge(old_base, new_base, read)?;
    for conflict in merged.conflicts {
        merged.files.remove(&conflict.file);
        merged.files.extend(read.get(&conflict.file).map(|bytes| (conflict.file, bytes.clone())));
    }
    Ok(merged.files)
}

/// Whether two hunks that lead to the same tree share a line there. One that only removes text has
/// no line, and touches what stands on either side of it.
fn touches(one: &Hunk, other: &Hunk) -> bool {
    let start = one.new.start.max(other.new.start);
    let end = one.new.end.min(other.new.end);
    let has_no_line = one.new.is_empty() || other.new.is_empty();
    one.path == other.path && (start < end || (has_no_line && start == end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> Files {
        Files::from([("a.rs".to_owned(), text.into())])
    }

    #[test]
    fn what_came_from_below_is_no_change_unless_it_collided() {
        let (old_base, read) = (file("a\nb\nc\n"), file("a\nb\nc\nd\n"));
        assert_eq!(restacked(&old_base, &file("A\nb\nc\n"), &read).unwrap(), file("A\nb\nc\nd\n"));
        assert_eq!(restacked(&old_base, &file("a\nb\nc\nD\n"), &read).unwrap(), read);
    }

    #[test]
    fn a_hunk_has_changed_if_it_gained_changed_or_lost_a_line() {
        let base = file("1\n2\n3\n");
        let now = file("a\nb\n1\n2\n3\nc\n");
        let changed = |read: &str| -> Vec<bool> {
            let changes = hunk::between(&file(read), &now);
            let is_changed = |hunk| changes.iter().any(|change| touches(change, hunk));
            hunk::between(&base, &now).iter().map(is_changed).collect()
        };
        assert_eq!(changed("a\nb\n1\n2\n3\n"), [false, true]);
        assert_eq!(changed("a\nB\n1\n2\n3\nc\n"), [true, false]);
        assert_eq!(changed("a\nb\ngone\n1\n2\n3\nc\n"), [true, false]);
    }
}
