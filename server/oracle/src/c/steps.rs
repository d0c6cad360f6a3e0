//! Finding the configure step in a build command.

use std::sync::LazyLock;

use regex::Regex;

/// Programs that prepare a build and compile none of the project's program.
const CONFIGURERS: &str = "configure configure.sh Configure config autogen.sh bootstrap \
    bootstrap.sh buildconf autoreconf aclocal autoconf autoheader automake libtoolize";

/// Commands that change the shell, and so have to run again before the rest of the build.
const SETTINGS: &str = "cd export unset set umask";

/// Commands that change only files.
const CHORES: &str = "mkdir chmod touch cp ln mv rm true";

/// A plain command and the `&&`, `;` or line end after it. It has no pipe, group or substitution.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    let part = r#"[<>]&\d|[^\n;&|()'"`\\#]|'[^']*'|"[^"\\`(]*""#;
    Regex::new(&format!(r"^\s*((?:{part})+)(&&|;|\n)")).expect("the pattern is valid")
});

/// A build command, cut after the last configure step at its start.
#[derive(Debug)]
pub(super) struct Steps<'a> {
    /// The command up to there.
    pub(super) configure: &'a str,
    /// The steps in it that change the shell, each with its separator.
    settings: String,
    /// What follows, from the separator on.
    rest: &'a str,
}

impl<'a> Steps<'a> {
    /// `None` if the command has no configure step, or one after a step that is not understood.
    pub(super) fn of(command: &'a str) -> Option<Self> {
        let mut found = None;
        let mut settings = String::new();
        let mut start = 0;
        while let Some(step) = STEP.captures(&command[start..]) {
            let (whole, [text, separator]) = step.extract();
            let end = start + whole.len() - separator.len();
            let Some(words) = shlex::split(text).filter(|_| !text.contains("<<")) else { break };
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let first = words.iter().position(|word| !word.contains('=')).unwrap_or(words.len());
            match &words[first..] {
                [] => settings.push_str(whole),
                [name, ..] if is_among(name, SETTINGS) => settings.push_str(whole),
                [name, ..] if is_among(name, CHORES) => {}
                call if configures(call) => {
                    let (configure, rest) = command.split_at(end);
                    found = Some(Self { configure, settings: settings.clone(), rest });
                }
                _ => break,
            }
            start += whole.len();
        }
        found
    }

    /// The command that does the rest, as the whole would after [`Self::configure`] ended so.
    pub(super) fn rest(&self, status: i32) -> String {
        format!("{} (exit {status}) {}", self.settings, self.rest)
    }
}

fn configures(call: &[&str]) -> bool {
    let does_more = |word: &&str| is_among(word, "--build --install --workflow -E -P");
    match call {
        ["sh" | "bash", script @ ..] => configures(script),
        ["cmake", arguments @ ..] => !arguments.iter().any(does_more),
        ["meson", "setup", ..] => true,
        [path, ..] => is_among(path.rsplit('/').next().unwrap_or(path), CONFIGURERS),
        [] => false,
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_cut_after_its_last_configure_step() {
        for (command, configure, rest) in [
            ("./configure && make", "./configure ", "(exit 0) && make"),
            (
                "cd 'a b' && autoreconf -fi && CC=\"cc -m64\" sh ./configure >log 2>&1; make | cat",
                "cd 'a b' && autoreconf -fi && CC=\"cc -m64\" sh ./configure >log 2>&1",
                "cd 'a b' && (exit 0) ; make | cat",
            ),
            (
                "set -e\nmkdir b\ncd b\ncmake ..\ncmake --build .\n",
                "set -e\nmkdir b\ncd b\ncmake ..",
                "set -e\ncd b\n (exit 0) \ncmake --build .",
            ),
            (
                "X=1; meson setup b && cd b && ninja",
                "X=1; meson setup b ",
                "X=1; (exit 0) && cd b && ninja",
            ),
        ] {
            let steps = Steps::of(command).unwrap();
            assert_eq!((steps.configure, steps.rest(0).trim()), (configure, rest));
        }
    }

    #[test]
    fn a_command_that_is_not_plain_stays_whole() {
        for command in [
            "make",
            "./configure",
            "make -C lib && ./configure && make",
            ". ./env && ./configure && make",
            "./configure || ./configure -x && make",
            "(cd a && ./configure) && make",
            "./configure --x=$(a && b) && make",
            "./configure 'a && make'",
            "./configure # && make",
            "./configure <<END\ny\nEND\nmake",
            "if true; then ./configure; fi; make",
        ] {
            assert!(Steps::of(command).is_none(), "{command}");
        }
    }
}
