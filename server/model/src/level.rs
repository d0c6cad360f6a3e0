//! A level's id and the states it passes through.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A level's name for life: `FL2`, or `FL2.4` for one inserted between `FL2` and `FL3`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LevelId {
    whole: u16,
    thousandths: u16,
}

impl LevelId {
    /// Stands for the tree search's result, which is reviewed like a level. It is spelled `refine`.
    pub const REFINE: Self = Self { whole: u16::MAX, thousandths: 1000 };

    /// The id `FL<whole>`.
    pub const fn new(whole: u16) -> Self {
        Self { whole, thousandths: 0 }
    }

    /// The next id with no fraction.
    #[must_use]
    pub const fn next(self) -> Self {
        Self::new(self.whole.saturating_add(1))
    }
}

impl FromStr for LevelId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "refine" {
            return Ok(Self::REFINE);
        }
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let parse = || {
            let number = text.strip_prefix("FL").or_else(|| text.strip_prefix("fl"))?;
            let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
            (digits(whole) && digits(fraction) && fraction.len() <= 3).then_some(())?;
            let thousandths = format!("{fraction:0<3}").parse().ok()?;
            Some(Self { whole: whole.parse().ok()?, thousandths })
        };
        parse().ok_or_else(|| Error::usage(format!("`{text}` is not a level id like FL3 or FL2.4")))
    }
}

impl fmt::Display for LevelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::REFINE {
            return f.pad("refine");
        }
        let decimal = format!("FL{}.{:03}", self.whole, self.thousandths);
        f.pad(decimal.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for LevelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for LevelId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<LevelId> for String {
    fn from(id: LevelId) -> Self {
        id.to_string()
    }
}

/// How far a level has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LevelState {
    /// In the plan, with no C of its own yet.
    Planned,
    /// Its C builds and passes its cases.
    Reduced,
    /// With the agents.
    Translating,
    /// Passed the gates, and waits for a person.
    InReview,
    /// In `rust/`.
    Accepted,
}

crate::text::display_as_in_json!(LevelState);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_print_as_they_parse() {
        for text in ["FL0", "FL10", "FL100", "FL2.4", "FL2.05", "FL20.125"] {
            assert_eq!(text.parse::<LevelId>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn fractions_sort_as_decimals() {
        let ids =
            ["FL2", "FL2.25", "FL2.4", "FL3", "FL10"].map(|id| id.parse::<LevelId>().unwrap());
        assert!(ids.is_sorted());
    }

    #[test]
    fn malformed_ids_are_refused() {
        for text in ["", "FL", "3", "FL-1", "FL+1", "FL1.", "FL1.2345", "FL99999999", "FL1.2.3"] {
            assert!(text.parse::<LevelId>().is_err(), "{text}");
        }
    }
}
