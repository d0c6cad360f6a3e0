//! What C programs take from the system and from common libraries, and the crates that offer the
//! same behind a safe interface.

/// Something that a C program gets from outside. Each list of names is separated by spaces.
pub(super) struct Service {
    pub(super) what: &'static str,
    /// The functions by which it is known. One that ends in `*` stands for all that start so.
    pub(super) symbols: &'static str,
    /// The shared libraries that hold it, unless the C library does.
    pub(super) libraries: &'static str,
    /// The crates that Ferry proposes, each with the version that the advice was checked against.
    pub(super) crates: &'static [(&'static str, &'static str)],
    /// Further crates with which a port is taken to have it.
    pub(super) others: &'static str,
    /// A faithful port can often do with `std` alone.
    pub(super) std_may_do: bool,
    /// What an agent has to know.
    pub(super) advice: &'static str,
}

/// The service for which `std` is enough if the C goes on to run another program.
pub(super) const NEW_PROCESSES: &str = "new processes";

pub(super) const SERVICES: &[Service] = &[
    Service {
        what: NEW_PROCESSES,
        symbols: "fork vfork daemon",
        libraries: "",
        crates: &[("fork", "0.11"), ("nix", "0.32")],
        others: "",
        std_may_do: false,
        advice: "Where the child only runs another program, `std::process::Command` does. \
            Otherwise use `fork::fork`, since the one in nix is unsafe, and \
            `nix::sys::wait`. Fork before any other thread starts, so not under the \
            kit's `stack::run`.",
    },
    Service {
        what: "signals",
        symbols: "signal sigaction sigset sigprocmask pthread_sigmask sigsuspend sigwait kill \
            killpg raise alarm pause",
        libraries: "",
        crates: &[("signal-hook", "0.4"), ("nix", "0.32")],
        others: "signal-hook-registry ctrlc rustix",
        std_may_do: false,
        advice: "`signal_hook::flag` or its `iterator` stands for a handler, and \
            `low_level::emulate_default_handler` for the default action. nix sends, \
            blocks and waits for signals, and sets alarms; its `sigaction` is unsafe. \
            Neither can safely set `SIG_IGN`: register a flag that nothing reads.",
    },
    Service {
        what: "time zones",
        symbols: "localtime localtime_r mktime tzset ctime ctime_r strptime",
        libraries: "",
        crates: &[("jiff", "1")],
        others: "chrono tz-rs time",
        std_may_do: false,
        advice: "`TimeZone::system` reads `TZ` and the system's zones. Give what \
            `to_offset_info` says to the kit's `strftime.rs`, which prints as glibc \
            does.",
    },
    Service {
        what: "terminal settings",
        symbols: "tcgetattr tcsetattr cfmakeraw tcflush tcdrain tcgetpgrp tcsetpgrp ttyname \
            ttyname_r openpty",
        libraries: "",
        crates: &[("rustix", "1")],
        others: "nix crossterm rustyline termion",
        std_may_do: false,
        advice: "See `rustix::termios` and `rustix::pty`. `std::io::IsTerminal` stands for \
            `isatty`.",
    },
    Service {
        what: "device control",
        symbols: "ioctl",
        libraries: "",
        crates: &[("rustix", "1")],
        others: "nix crossterm terminal_size",
        std_may_do: false,
        advice: "rustix has a safe function for each common request, such as \
            `termios::tcgetwinsize`.",
    },
    Service {
        what: "users and groups",
        symbols: "getuid geteuid getgid getegid setuid setgid seteuid setegid getgroups \
            getpwnam getpwnam_r getpwuid getpwuid_r getgrnam getgrnam_r getgrgid \
            getgrgid_r",
        libraries: "",
        crates: &[("nix", "0.32")],
        others: "rustix uzers",
        std_may_do: false,
        advice: "See `nix::unistd`, with its `User` and `Group`.",
    },
    Service {
        what: "sessions and limits",
        symbols: "setsid getpgid getrlimit setrlimit getrusage uname gethostname syslog chroot",
        libraries: "",
        crates: &[("nix", "0.32")],
        others: "rustix fork",
        std_may_do: false,
        advice: "See `nix::unistd`, `sys::resource`, `sys::utsname` and `syslog`.",
    },
    Service {
        what: "special files",
        symbols: "mkfifo mknod statvfs poll select",
        libraries: "",
        crates: &[("nix", "0.32")],
        others: "rustix",
        std_may_do: false,
        advice: "See `nix::unistd`, `sys::stat`, `sys::statvfs`, `poll` and `sys::select`.",
    },
    Service {
        what: "descriptors and modes",
        symbols: "dup2 fcntl umask access mkstemp mkdtemp utimensat",
        libraries: "",
        crates: &[("nix", "0.32")],
        others: "rustix tempfile",
        std_may_do: true,
        advice: "std has `Stdio`, `File::set_times`, `File::lock` and permissions, which \
            often do. nix has the calls themselves, such as `unistd::dup2_stdout` and \
            `sys::stat::umask`.",
    },
    Service {
        what: "mapped files",
        symbols: "mmap",
        libraries: "",
        crates: &[],
        others: "",
        std_may_do: true,
        advice: "Mapping a file is unsafe in every crate. Read it, or use `FileExt::read_at`.",
    },
    Service {
        what: "regular expressions",
        symbols: "regcomp regexec re_compile_pattern re_search pcre_* pcre2_*",
        libraries: "libpcre libpcre2-8",
        crates: &[("regex", "1")],
        others: "regex-lite regex-automata fancy-regex pcre2",
        std_may_do: false,
        advice: "Use `regex::bytes`, and rewrite the pattern for it. It has no \
            back-references, and takes the first alternative that matches where POSIX \
            takes the longest.",
    },
    Service {
        what: "file name patterns",
        symbols: "glob fnmatch",
        libraries: "",
        crates: &[("glob", "0.3")],
        others: "globset",
        std_may_do: true,
        advice: "It takes only UTF-8, and has no backslash escapes. `fnmatch` is short enough \
            to write over bytes.",
    },
    Service {
        what: "character sets",
        symbols: "iconv iconv_open",
        libraries: "libiconv",
        crates: &[("encoding_rs", "0.8")],
        others: "",
        std_may_do: true,
        advice: "It has the encodings of the web, in which Latin-1 means windows-1252. std \
            converts UTF-8 and UTF-16.",
    },
    Service {
        what: "character widths",
        symbols: "wcwidth wcswidth",
        libraries: "",
        crates: &[("unicode-width", "0.2")],
        others: "",
        std_may_do: true,
        advice: "Its widths follow Unicode, and differ from glibc's for a few characters.",
    },
    Service {
        what: "zlib",
        symbols: "deflate* inflate* gzopen gzdopen gzread gzwrite gzgets gzclose compress \
            compress2 compressBound uncompress crc32 crc32_z adler32 zlibVersion",
        libraries: "libz",
        crates: &[("flate2", "1")],
        others: "zlib-rs miniz_oxide crc32fast adler2",
        std_may_do: false,
        advice: "Its default backend is safe Rust and reads any stream, but compresses to \
            other bytes than zlib does. Where those bytes are output, turn on its \
            feature `zlib`, which links the C library.",
    },
    Service {
        what: "bzip2",
        symbols: "BZ2_*",
        libraries: "libbz2",
        crates: &[("bzip2", "0.6")],
        others: "",
        std_may_do: false,
        advice: "Its default backend is a port of libbzip2 to Rust.",
    },
    Service {
        what: "xz",
        symbols: "lzma_*",
        libraries: "liblzma",
        crates: &[("lzma-rust2", "0.27")],
        others: "liblzma xz2",
        std_may_do: false,
        advice: "It reads and writes xz, lzma and lzip in Rust. It may compress to other \
            bytes than liblzma does.",
    },
    Service {
        what: "zstd",
        symbols: "ZSTD_*",
        libraries: "libzstd",
        crates: &[("ruzstd", "0.9")],
        others: "zstd",
        std_may_do: false,
        advice: "It reads any stream in Rust, but compresses to other bytes than libzstd \
            does.",
    },
    Service {
        what: "line editing",
        symbols: "readline add_history using_history read_history write_history rl_* el_init \
            el_gets",
        libraries: "libreadline libedit libhistory",
        crates: &[("rustyline", "19")],
        others: "reedline",
        std_may_do: false,
        advice: "Use it only on a terminal. Elsewhere, write what the C's library does, which \
            may echo the prompt and the line.",
    },
    Service {
        what: "the screen",
        symbols: "initscr newterm endwin setupterm tgetent tgetstr tputs tigetstr",
        libraries: "libncurses libncursesw libtinfo libtermcap",
        crates: &[("crossterm", "0.29")],
        others: "termion terminfo ratatui",
        std_may_do: false,
        advice: "It sends ANSI sequences and reads no terminfo, so its bytes are not those of \
            curses.",
    },
    Service {
        what: "digests",
        symbols: "SHA1* SHA224* SHA256* SHA384* SHA512* MD5* EVP_Digest* EVP_sha* EVP_md5",
        libraries: "",
        crates: &[("sha2", "0.11"), ("sha1", "0.11"), ("md-5", "0.11")],
        others: "",
        std_may_do: false,
        advice: "Take only those that the C uses.",
    },
    Service {
        what: "SQLite",
        symbols: "sqlite3_*",
        libraries: "libsqlite3",
        crates: &[("rusqlite", "0.44")],
        others: "",
        std_may_do: false,
        advice: "It is a safe interface that links the C library.",
    },
    Service {
        what: "loading code",
        symbols: "dlopen dlsym",
        libraries: "",
        crates: &[],
        others: "",
        std_may_do: false,
        advice: "No crate makes this safe. If the names that can be loaded are few and known, \
            use a table; otherwise the feature is `infeasible`.",
    },
];
