//! Writing and reading the words of shell commands.

use std::fmt::Write;

/// `word` as one word of a shell command, whatever bytes it holds.
pub fn quote(word: impl AsRef<[u8]>) -> String {
    let word = word.as_ref();
    let mut quoted = String::new();
    for chunk in word.utf8_chunks() {
        if chunk.valid().chars().all(is_plain) {
            quoted.push_str(chunk.valid());
        } else {
            write!(quoted, "'{}'", chunk.valid().replace('\'', r"'\''")).ok();
        }
        for byte in chunk.invalid() {
            write!(quoted, r#""$(printf '\{byte:o}')""#).ok();
        }
    }
    if word.is_empty() { "''".to_owned() } else { quoted }
}

/// The words of a command that needs nothing of a shell but splitting and unquoting.
pub fn simple_words(command: &str) -> Option<Vec<String>> {
    let mut characters = command.trim().chars();
    while let Some(character) = characters.next() {
        match character {
            '\'' => characters.find(|&next| next == '\'')?,
            '\\' => characters.next().filter(|&next| next == '\'')?,
            _ if character == ' ' || is_plain(character) => character,
            _ => return None,
        };
    }
    shlex::split(command)
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "_-./,:=+@%".contains(character)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn commands_that_need_a_shell_are_not_simple() {
        for command in ["a | b", "a $x", "a *", "a\nb", "a \"$x\"", "a >f", "a #b", "a ~", "a 'b"] {
            assert_eq!(simple_words(command), None, "{command}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_shell_reads_back_any_bytes(word in prop::collection::vec(1..=255_u8, 0..24)) {
            let command = format!("printf %s {}", quote(&word));
            prop_assert_eq!(Command::new("sh").args(["-c", &command]).output()?.stdout, word);
        }

        #[test]
        fn quoted_text_is_simple(words in prop::collection::vec("[ -~é\n]{0,8}", 1..4)) {
            let command: Vec<_> = words.iter().map(quote).collect();
            prop_assert_eq!(simple_words(&command.join(" ")), Some(words));
        }
    }
}
