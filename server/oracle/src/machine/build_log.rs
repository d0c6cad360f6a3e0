//! Reading a failed build's log for signs that the machine is to blame.

use std::path::Path;
use std::sync::LazyLock;

use ferry_model::case::Exit;
use ferry_model::text::{clip, printable};
use ferry_model::{Error, Result};
use regex::{Regex, RegexSet};

use super::Room;

/// A fault of the machine, as compilers, linkers, make and cargo report it.
struct Fault {
    /// Matches a whole message of such a tool, so that the same words in a program do not.
    pattern: &'static str,
    cause: &'static str,
    hint: &'static str,
}

const KILLED: Fault = Fault {
    pattern: concat!(
        r"^\S+: (fatal|internal compiler) error: (Killed|Terminated)\b",
        r"|^\S+: error: unable to execute command: (Killed|Terminated)",
        r"|^collect2: .* terminated with signal (9|15)\b",
        r"|\(signal: (9, SIGKILL|15, SIGTERM)[^)]*\)$|failed: signal: (9|15) ",
        r"|^(g?make\S*: \*\*\* .*\] )?(Killed|Terminated)$",
    ),
    cause: "a compiler was killed",
    hint: "if the machine ran out of memory, free some or lower --jobs; then run the command again",
};

const FAULTS: [Fault; 5] = [
    Fault {
        pattern: r"[:'] ?(No space left on device|Dis[ck] quota exceeded)'?( \(os error \d+\))?$|^ *No space left on device \(os error",
        cause: "the disk is full",
        hint: "free some disk space, in the temporary folder too, and run the command again",
    },
    Fault {
        pattern: concat!(
            r"^\S+: out of memory allocating \d|^virtual memory exhausted|^LLVM ERROR: out of memory",
            r"|^memory allocation of \d+ bytes failed|: Cannot allocate memory( \(os error \d+\))?$",
        ),
        cause: "the machine is out of memory",
        hint: "free some memory or lower --jobs, and run the command again",
    },
    Fault {
        pattern: r": Input/output error( \(os error \d+\))?$",
        cause: "the disk has failed",
        hint: "check the disk, and run the command again",
    },
    Fault {
        pattern: concat!(
            r"^error: linker `(cc|gcc|clang|rust-lld)` not found",
            r"|\bcollect2: fatal error: cannot find .ld.",
            r"|\bfatal error: cannot execute .(cc1|as|collect2).",
            r"|\bld(\.\w+)?: (error: )?cannot (find|open) S?crt[1in]\.o",
        ),
        cause: "the linker or another part of the C toolchain is missing",
        hint: "install gcc or clang, binutils and the C library's development files; if they are \
               outside /usr, add their folder to sandbox.read in ferry.toml",
    },
    KILLED,
];

/// Fails if the machine is why a build in `folder` failed, with this exit and log.
pub(crate) fn check_failed_build(folder: &Path, exit: Exit, log: &str) -> Result<()> {
    Room::of(folder).require()?;
    let (fault, evidence) = match first_fault(log) {
        Some((fault, line)) => (fault, clip(&printable(line.trim()), 200)),
        None if matches!(exit, Exit::Signal(9 | 15) | Exit::Code(137)) => {
            (&KILLED, exit.to_string())
        }
        None => return Ok(()),
    };
    let message = format!("cannot build in {}: {} ({evidence})", folder.display(), fault.cause);
    Err(Error::system(message).hint(fault.hint))
}

fn first_fault(log: &str) -> Option<(&'static Fault, &str)> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(FAULTS.map(|fault| fault.pattern)).expect("the patterns are valid")
    });
    // Compilers quote the source after a gutter, and repeat the text of some directives.
    static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[ 0-9+]*\||#(error|warning|pragma)|:[0-9]+: (error|warning|note): ")
            .expect("the pattern is valid")
    });
    let mut messages = log.lines().filter(|line| !QUOTATION.is_match(line));
    messages.find_map(|line| Some((&FAULTS[PATTERNS.matches(line).iter().next()?], line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_own_complaints_are_the_machines_faults() {
        for (line, cause) in [
            ("w.c:9:1: fatal error: error writing to /tmp/c.s: No space left on device", "disk"),
            ("/usr/bin/ld: final link failed: No space left on device", "disk"),
            ("error: failed to write `a.rmeta`: Disk quota exceeded (os error 122)", "disk"),
            ("cc1: out of memory allocating 65536 bytes after a total of 9 bytes", "memory"),
            ("gcc: fatal error: Killed signal terminated program cc1", "killed"),
            ("make[1]: *** [Makefile:3: w] Killed", "killed"),
            ("  process didn't exit successfully: `rustc` (signal: 9, SIGKILL: kill)", "killed"),
            ("error: linker `cc` not found", "linker"),
            ("  = note: collect2: fatal error: cannot find 'ld'", "linker"),
            ("/usr/bin/ld: cannot find Scrt1.o: No such file or directory", "linker"),
        ] {
            assert!(first_fault(line).is_some_and(|(it, _)| it.cause.contains(cause)), "{line}");
        }
    }

    #[test]
    fn a_programs_words_are_not() {
        for line in [
            r#"   12 |     die("out of memory", nothing);"#,
            "   12 |     x = y; // write: No space left on device",
            r#"    die("write: No space left on device", SIGKILL);"#,
            "w.c:1:2: error: #error malloc: Cannot allocate memory",
            "w.c:3:5: error: 'SIGKILL' undeclared (first use in this function)",
            "/usr/bin/ld: cannot find -lmissing: No such file or directory",
        ] {
            assert!(first_fault(line).is_none(), "{line}");
        }
    }
}
