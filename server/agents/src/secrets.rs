//! Keeps keys out of everything that leaves this crate.

/// A shorter value is no key, and replacing it would garble ordinary words.
const SHORTEST: usize = 8;
/// In a login file, an unbroken word this long is taken for a token.
const SHORTEST_TOKEN: usize = 24;

/// The keys that an agent was given.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Longest first, so that a key that contains another is removed whole.
    values: Vec<String>,
}

impl Secrets {
    pub(crate) fn add(&mut self, value: &str) {
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST);
        self.values.extend(lines.map(str::to_owned));
        self.values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    }

    /// Adds every token in a login file, whatever its format.
    pub(crate) fn add_tokens_in(&mut self, file: &[u8]) {
        let separator = |c: char| !c.is_ascii_alphanumeric() && !"-_./+".contains(c);
        for word in String::from_utf8_lossy(file).split(separator) {
            if word.len() >= SHORTEST_TOKEN {
                self.add(word);
            }
        }
    }

    /// Call this before cutting a text: half a key is not recognised.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, value| text.replace(value, "[key]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_contains_another_is_removed_whole() {
        let mut secrets = Secrets::default();
        secrets.add("sk-12345678\n");
        secrets.add("sk-12345678-long");
        secrets.add("1");
        assert_eq!(secrets.redact("1 sk-12345678-long sk-12345678"), "1 [key] [key]");
    }

    #[test]
    fn tokens_of_a_login_file_are_keys() {
        let mut secrets = Secrets::default();
        secrets.add_tokens_in(br#"{"access_token": "abcdefghijkl.mnopqrstuvwxyz"}"#);
        assert_eq!(
            secrets.redact("access_token=abcdefghijkl.mnopqrstuvwxyz"),
            "access_token=[key]"
        );
    }
}
