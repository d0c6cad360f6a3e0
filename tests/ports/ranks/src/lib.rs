//! Players and their scores, from the highest score to the lowest. Model-written.

use std::cmp::Reverse;
use std::ffi::{CStr, CString};
use std::io::Write;

/// The most bytes in a name.
pub const NAME_MAX: usize = 15;

const MOST_PLAYERS: usize = 1000;

/// Why a table refuses a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    BadName,
    Full,
    NotFound,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Player {
    pub name: CString,
    pub score: i32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Summary {
    pub players: usize,
    pub total: i64,
    pub lowest: i32,
    pub highest: i32,
    pub mean: f64,
}

/// A table of players.
#[derive(Debug)]
pub struct Ranks {
    players: Vec<Player>,
    capacity: usize,
}

impl Ranks {
    /// `None` unless `capacity` is from 1 to 1000.
    #[doc(alias = "ranks_new")]
    pub fn new(capacity: usize) -> Option<Self> {
        (1..=MOST_PLAYERS).contains(&capacity).then(|| Self { players: Vec::new(), capacity })
    }

    /// The players by rank. Those with one score go by their names.
    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// Adds to a player's score, which starts at 0 and stops at the limits of its type.
    #[doc(alias = "ranks_add")]
    pub fn add(&mut self, name: &CStr, points: i32) -> Result<(), Error> {
        if name.is_empty() || name.count_bytes() > NAME_MAX || name.to_bytes().contains(&b' ') {
            return Err(Error::BadName);
        }
        match self.index_of(name) {
            Ok(index) => {
                let score = &mut self.players[index].score;
                *score = score.saturating_add(points);
            }
            Err(_) if self.players.len() == self.capacity => return Err(Error::Full),
            Err(_) => self.players.push(Player { name: name.to_owned(), score: points }),
        }
        self.players.sort_by(|a, b| (Reverse(a.score), &a.name).cmp(&(Reverse(b.score), &b.name)));
        Ok(())
    }

    #[doc(alias = "ranks_remove")]
    pub fn remove(&mut self, name: &CStr) -> Result<Player, Error> {
        Ok(self.players.remove(self.index_of(name)?))
    }

    #[doc(alias = "ranks_score")]
    pub fn score(&self, name: &CStr) -> Result<i32, Error> {
        Ok(self.players[self.index_of(name)?].score)
    }

    #[doc(alias = "ranks_summarise")]
    pub fn summary(&self) -> Summary {
        let (Some(first), Some(last)) = (self.players.first(), self.players.last()) else {
            return Summary::default();
        };
        let players = self.players.len();
        let total: i64 = self.players.iter().map(|player| i64::from(player.score)).sum();
        let mean = total as f64 / players as f64;
        Summary { players, total, lowest: last.score, highest: first.score, mean }
    }

    /// A line for each player.
    #[doc(alias = "ranks_format")]
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for (rank, player) in (1..).zip(&self.players) {
            let _ = write!(text, "{rank}. ");
            text.extend(player.name.as_bytes());
            let _ = writeln!(text, " {}", player.score);
        }
        text
    }

    #[doc(alias = "find")]
    fn index_of(&self, name: &CStr) -> Result<usize, Error> {
        self.players.iter().position(|player| *player.name == *name).ok_or(Error::NotFound)
    }
}
