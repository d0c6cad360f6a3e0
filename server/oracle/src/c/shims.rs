//! Scripts that stand first on `PATH` under the compilers' names, to log each call and add flags.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::{Context, Error, Result};
use ferry_sandbox::{Sandbox, system_path};
use regex::Regex;

use super::Flavor;
use crate::shell::quote;
use crate::slot::PROJECT;
use crate::{debug, files, guide};

/// Precedes the number of a call in whatever that call compiled, so that a binary tells which calls
/// went into it.
const MARK: &str = "ferry-call-";

/// The lines of a shim for a call in which warnings are errors. It may be a probe, so it must not fail
/// for a warning that only Ferry's flags bring about. Source on stdin is saved for each attempt.
const STRICT_CALLS: &str = r#"case " $* " in *" -Werror"* | *" -pedantic-errors "*)
    saved= before=
    for word; do
        [ "$word" = - ] && [ "$before" != -o ] && saved=$workspace/calls/$call.stdin
        before=$word
    done
    [ -z "$saved" ] || cat >"$saved"
    rewind() { [ -z "$saved" ] || exec <"$saved"; }
    rewind
    (with_flags "$@") 2>/dev/null && exit
    rewind
    "$real" "$@" || exit
    rewind
    set -- "$@" -w
esac
"#;

/// The lines of a shim that keep the sources' true paths in the compiler's notes. `__FILE__` stays
/// as the project wants it.
const TRUE_PATHS: &str = r#"case $* in *-prefix-map=* | *-compilation-dir=*)
    for word; do
        shift
        case $word in
        -ffile-prefix-map=*) word=-fmacro-prefix-map=${word#*=} ;;
        -fmacro-prefix-map=*) ;;
        -f*-prefix-map=* | -f*-compilation-dir=*) continue ;;
        esac
        set -- "$@" "$word"
    done
esac
"#;

/// One call of a compiler.
pub(super) struct Call {
    pub(super) compiler: String,
    /// As the build saw it.
    pub(super) cwd: String,
    pub(super) arguments: Vec<String>,
}

impl Call {
    /// The name under which a shim stands for its compiler.
    pub(super) fn name(&self) -> &str {
        self.compiler.rsplit('/').next().unwrap_or_default()
    }
}

/// Writes the shims into the workspace, and returns the build's `PATH`. They add `more_flags` to the
/// flavor's own.
pub(super) fn install(
    sandbox: &Sandbox,
    workspace: &Path,
    flavor: Flavor,
    more_flags: &str,
) -> Result<String> {
    let folders = folders(sandbox);
    let compilers = compilers(&folders);
    if compilers.is_empty() {
        return Err(Error::usage("there is no C compiler").hint(
            "install gcc or clang; if it is outside /usr, put it on PATH and its folder in sandbox.read",
        ));
    }
    let inside = sandbox.inside(workspace).to_string_lossy().into_owned();
    let write = || {
        fs::create_dir(workspace.join("shims"))?;
        fs::create_dir(workspace.join("calls"))?;
        let mark = format!(
            "#ifndef __ASSEMBLER__\n__asm__(\".ident \\\"{MARK}\" FERRY_CALL \"\\\"\");\n#endif\n"
        );
        fs::write(workspace.join("mark.h"), mark)?;
        fs::write(workspace.join("disturb.c"), Flavor::Disturbed.linked_source())?;
        compilers.iter().try_for_each(|(name, real)| {
            let script = script(&quote(&inside), real, flavor, more_flags);
            files::write(&workspace.join("shims").join(name), script.as_bytes(), true)
        })
    };
    write().cannot("write the compiler shims")?;
    Ok(format!("{inside}/shims:{}", folders.join(":")))
}

/// The folders in which a build finds its programs, in the order of the user's `PATH`.
pub(crate) fn folders(sandbox: &Sandbox) -> Vec<String> {
    let users = std::env::var("PATH").unwrap_or_default();
    let mut folders = sandbox.shown_folders(&format!("{users}:{}", system_path()));
    // A compiler cache has nothing to add, and would hide which compiler it stands for.
    folders.retain(|folder| !folder.contains("ccache"));
    folders
}

/// Whether the workspace still has what a build needs beside the project.
pub(super) fn are_installed(workspace: &Path) -> bool {
    ["shims", "calls", "mark.h"].iter().all(|name| workspace.join(name).exists())
}

/// The calls that went into a binary built for coverage.
pub(super) fn calls(workspace: &Path, binary: &[u8]) -> Vec<Call> {
    let numbers = (binary.find_iter(MARK)).filter_map(|at| {
        binary[at + MARK.len()..].split_str("\0").next()?.to_str().ok()?.parse().ok()
    });
    read_calls(workspace, numbers.collect())
}

/// Every call of the build, roughly in order.
pub(super) fn all_calls(workspace: &Path) -> Vec<Call> {
    let logs = fs::read_dir(workspace.join("calls")).into_iter().flatten().flatten();
    read_calls(workspace, logs.filter_map(|log| log.file_name().to_str()?.parse().ok()).collect())
}

fn read_calls(workspace: &Path, numbers: BTreeSet<u64>) -> Vec<Call> {
    let read = |number: u64| {
        let log = fs::read(workspace.join(format!("calls/{number}"))).ok()?;
        let log = log.to_str_lossy();
        let mut fields = log.split_terminator('\0').map(str::to_owned);
        Some(Call { compiler: fields.next()?, cwd: fields.next()?, arguments: fields.collect() })
    };
    numbers.into_iter().filter_map(read).collect()
}

fn compilers(folders: &[impl AsRef<Path>]) -> BTreeMap<String, PathBuf> {
    let names = Regex::new(r"(?-u)^([\w-]+-)?(cc|gcc|clang|c\+\+|g\+\+|clang\+\+)(-[\d.]+)?$")
        .expect("the pattern is valid");
    let mut found = BTreeMap::new();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let likely = ["cc", "clang", "++"].iter().any(|part| name.contains(part));
        let is_compiler = |real: PathBuf| real.is_file() && !real.ends_with("ccache");
        if likely && names.is_match(&name) && entry.path().canonicalize().is_ok_and(is_compiler) {
            found.entry(name).or_insert_with(|| entry.path());
        }
    }
    found
}

fn script(workspace: &str, real: &Path, flavor: Flavor, more_flags: &str) -> String {
    let is_clang = real.canonicalize().is_ok_and(|path| path.to_string_lossy().contains("clang"));
    let sanitize = "-O1 -g -fsanitize=address,undefined -fno-omit-frame-pointer";
    let disturb = "-O2 -g1 -fsanitize=address -fno-omit-frame-pointer -fno-lto -U_FORTIFY_SOURCE";
    let trace = "-O0 -g0 -fno-lto";
    let count = format!(r#"-O0 --coverage -include {workspace}/mark.h -DFERRY_CALL="\"$call\"""#);
    let flags = match (flavor, is_clang) {
        (Flavor::Plain, _) => String::new(),
        (Flavor::Quick, _) => "-O0 -g0 -fno-lto".to_owned(),
        (Flavor::Debug, _) => {
            format!("-O0 -g3 -fno-lto -fdebug-prefix-map={workspace}/{PROJECT}=.")
        }
        (Flavor::Coverage, false) => format!("{count} -fno-lto"),
        (Flavor::Coverage, true) => format!("{count} -fno-lto -Xclang '-coverage-version=B11*'"),
        // Linked as two libraries, GCC's sanitizers ignore `log_path` in one of them.
        (Flavor::Sanitized, false) => format!("{sanitize} -static-libasan -static-libubsan"),
        (Flavor::Sanitized, true) => sanitize.to_owned(),
        (Flavor::Disturbed, false) => format!("{disturb} -static-libasan"),
        (Flavor::Disturbed, true) => disturb.to_owned(),
        (Flavor::Guided, false) => format!("{trace} -fsanitize-coverage=trace-pc,trace-cmp"),
        (Flavor::Guided, true) => {
            format!("{trace} -fsanitize-coverage=trace-pc,trace-cmp -fno-sanitize-link-runtime")
        }
    };
    let real = quote(real.as_os_str().as_encoded_bytes());
    let more_arguments = match flavor {
        Flavor::Disturbed => disturbing(workspace, &real),
        Flavor::Guided => guiding(workspace, &real),
        Flavor::Debug => format!("{TRUE_PATHS}{}", debugging(workspace, &real)),
        Flavor::Coverage => format!("{TRUE_PATHS}{}", flushing(workspace, &real)),
        _ => String::new(),
    };
    let (definitions, call) = match flavor {
        Flavor::Quick => (reusing(is_clang), "compile_or_reuse"),
        _ => (String::new(), r#"exec "$real""#),
    };
    let (responses, strict_calls) = match flavor {
        Flavor::Plain => ("", ""),
        _ => (include_str!("responses.sh"), STRICT_CALLS),
    };
    format!(
        r#"#!/bin/sh
real={real}
workspace={workspace}
# The compiler may be a wrapper that calls another by name, which must not be a shim again.
shims=$workspace/shims:
case $PATH in *"$shims"*) PATH=${{PATH%%"$shims"*}}${{PATH#*"$shims"}} ;; esac
{responses}
for word; do
    case $word in -E | -M | -MM | --version | -dump* | -print-*) exec {real} "$@" ;; esac
    # A configure step's probes must get the same answers in every flavor.
    case $word in conftest* | *cmTC_* | */meson-private/*) exec {real} "$@" ;; esac
done
[ $# -lt 2 ] && [ ! -f "${{1#@}}" ] && exec {real} "$@"
call=$$
while [ -e {workspace}/calls/$call ]; do call=${{call}}0; done
printf '%s\0' {real} "$PWD" "$@" >{workspace}/calls/$call
{definitions}
with_flags() {{
{more_arguments}{call} "$@" {flags} {more_flags}
}}
{strict_calls}with_flags "$@"
"#
    )
}

/// The lines of a shim that define `compile_or_reuse`.
fn reusing(is_clang: bool) -> String {
    // Without this, GCC does not list the files of a precompiled header.
    let list_all = if is_clang { "" } else { "-fpch-deps" };
    format!("list_all={list_all}\n{}", include_str!("reuse.sh"))
}

/// The lines of a shim that link the guide's runtime into a program or a shared library.
fn guiding(workspace: &str, real: &str) -> String {
    let runtime = format!("{workspace}/guide.o");
    let compile = guide::compiling_runtime(real, &runtime);
    let shared = format!("{workspace}/guide-shared.o");
    let compile_shared = guide::compiling_shared_runtime(real, &shared);
    let options = guide::LINKER_OPTIONS;
    format!(
        r#"links=program
for word; do
    case $word in -c | -S | -r) links=no && break ;; -shared) links=library ;; esac
done
if [ $links = program ]; then
{compile}set -- "$@" -Wl,{runtime},{options},--wrap=memcpy
elif [ $links = library ]; then
{compile_shared}set -- "$@" -Wl,{shared},{options},--wrap=memcpy
fi
"#
    )
}

/// The lines of a shim that keep the debug information, and link `debug.c` into a program.
fn debugging(workspace: &str, real: &str) -> String {
    let runtime = format!("{workspace}/debug.o");
    let compile = guide::compiling(debug::RUNTIME, real, &runtime);
    format!(
        r#"links=yes
for word; do
    shift
    case $word in -s | -Wl,-s | -Wl,--strip-*) continue ;; -c | -S | -r | -shared) links=no ;; esac
    set -- "$@" "$word"
done
if [ $links = yes ]; then
{compile}set -- "$@" -Wl,{runtime}
fi
"#
    )
}

/// The lines of a shim that link `flush.c` into a program.
fn flushing(workspace: &str, real: &str) -> String {
    let object = format!("{workspace}/flush.o");
    let compile = guide::compiling(Flavor::Coverage.linked_source(), real, &object);
    let wrapped = "_exit _Exit quick_exit raise kill execv execvp execve execvpe fexecve execl \
                   execlp execle sigaction signal __sysv_signal";
    let options = wrapped.replace(' ', ",--wrap=");
    format!(
        r#"links=yes
for word; do
    case $word in -c | -S | -r | -shared | -nostdlib) links=no ;; esac
done
if [ $links = yes ]; then
{compile}set -- "$@" -Wl,{object},--wrap={options}
fi
"#
    )
}

/// The lines of a shim that fill locals if the compiler can, and link `disturb.c` into a program.
fn disturbing(workspace: &str, real: &str) -> String {
    format!(
        r#"fill=-ftrivial-auto-var-init=pattern
{real} -Werror $fill -E -x c /dev/null >/dev/null 2>&1 && set -- "$@" $fill
links=yes
for word; do
    case $word in -c | -S | -r | -shared) links=no ;; esac
done
wrap=-Wl,--wrap=main,--wrap=__ctype_b_loc,--wrap=fwrite
[ $links = yes ] && set -- "$@" -x c {workspace}/disturb.c $wrap
"#
    )
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use super::*;

    #[test]
    fn a_link_to_ccache_is_no_compiler() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("ccache"), "").unwrap();
        symlink("ccache", folder.path().join("gcc")).unwrap();
        let found = compilers(&[folder.path().to_str().unwrap(), "/usr/bin"]);
        assert_eq!(found["gcc"], Path::new("/usr/bin/gcc"));
    }

    #[test]
    fn a_wrapper_that_calls_a_compiler_by_name_finds_no_shim() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = folder.path().to_str().unwrap();
        let wrapper = folder.path().join("wrapper");
        files::write(&wrapper, b"#!/bin/sh\ncommand -v gcc", true).unwrap();
        let shim = folder.path().join("shims/gcc");
        fs::create_dir(folder.path().join("shims")).unwrap();
        files::write(
            &shim,
            script(&quote(workspace), &wrapper, Flavor::Plain, "").as_bytes(),
            true,
        )
        .unwrap();
        let path = format!("/nowhere:{workspace}/shims:/usr/bin");
        let output = Command::new(shim).arg("--version").env("PATH", path).output().unwrap();
        assert_eq!(output.stdout, b"/usr/bin/gcc\n");
    }
}
