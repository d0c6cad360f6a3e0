//! Finding a command that builds the project, and what it builds.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use ferry_model::config::{InsidePath, Program};
use ferry_model::text::list;
use ferry_model::{Error, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::Overlay;

use super::library::{self, is_the_point};
use super::{Known, Workbench, family, plain, split};

/// Follows a build, and prints the size and path of each executable and library that it made.
const LIST_MADE: &str = r#"printf '\0made\0'
find . -type f -perm -u+x -newer "$HOME/start" ! -name '*.so' ! -name '*.so.*' \
    ! -path '*/CMakeFiles/*' ! -path '*/meson-private/*' \
    -exec sh -c '[ "$(head -c 4 "$1" | tail -c 3)" = ELF ]' sh {} ';' -printf 'program %s %P\0'
find . -type f -newer "$HOME/start" '(' -name '*.so' -o -name '*.so.*[0-9]' -o -name '*.a' ')' \
    -printf 'library %s %P\0'"#;

/// Tools that only a project's documentation needs.
const FOR_DOCUMENTS: [&str; 5] = ["xmlto", "asciidoc", "a2x", "doxygen", "pandoc"];

/// What a clean build makes. Programs and libraries are largest first.
#[derive(Default)]
pub(super) struct Made {
    pub(super) programs: Vec<String>,
    pub(super) libraries: Vec<String>,
    /// The headers that it installs, if that was tried.
    pub(super) headers: Vec<String>,
    /// The names of the programs that it installs, likewise.
    pub(super) installed: Vec<String>,
}

/// What is to be ported, and the other programs and libraries of its build.
pub(super) fn find(bench: &Workbench<'_>, known: &Known) -> Result<(Program, Vec<String>)> {
    if !bench.files.iter().any(|file| file.ends_with(".c")) {
        return Err(Error::usage("there is no C file here")
            .hint("run `ferry init` at the root of a C project; `ferry demo` shows an example"));
    }
    let commands = known.build.clone().map_or_else(|| commands(bench), |command| vec![command]);
    let mut first_error = None;
    let mut commands = VecDeque::from(commands);
    while let Some(build) = commands.pop_front() {
        bench.progress(format!("trying `{build}`"), 0, 0);
        match probe(bench, &build, "")? {
            Ok(made) if known.library || known.binary.is_none() && is_the_point(bench, &made) => {
                return library::find(bench, &build, known.build.is_some(), known.library);
            }
            Ok(mut made) => {
                made.programs.retain(|path| !path.contains(".libs/"));
                if !made.programs.is_empty() {
                    return choose(bench, build, made, known.binary.as_deref());
                }
            }
            Err(error) => {
                // Only the manual needs makeinfo, and the program does not need the manual.
                let lacks_makeinfo = error.hint.as_ref().is_some_and(|it| it.contains("makeinfo"));
                if lacks_makeinfo && known.build.is_none() && build.ends_with("make") {
                    commands.push_front(format!("{build} MAKEINFO=true"));
                }
                let lacks = |tool: &&str| error.hint.as_ref().is_some_and(|it| it.contains(tool));
                if FOR_DOCUMENTS.iter().any(lacks)
                    && known.build.is_none()
                    && build.ends_with("make")
                {
                    commands.push_front(format!("{build} -k || true"));
                }
                first_error = first_error.or(Some(error));
            }
        }
    }
    Err(first_error.unwrap_or_else(nothing_to_port))
}

/// The likely commands, best first. The build files may be one folder down.
fn commands(bench: &Workbench<'_>) -> Vec<String> {
    let mut folders: Vec<_> = bench.files.iter().map(|file| split(file).0).collect();
    folders.retain(|folder| !folder.contains('/'));
    folders.retain(|folder| *folder == "test_case" || !family::is_for_tests(folder));
    folders.sort_unstable();
    folders.dedup();
    let mut systems = folders.into_iter().map(|folder| systems_in(bench, folder));
    let mut commands = systems.find(|commands| !commands.is_empty()).unwrap_or_default();
    commands.extend(plain::command(bench));
    commands
}

fn systems_in(bench: &Workbench<'_>, folder: &str) -> Vec<String> {
    let has = |name: &str| bench.root.join(folder).join(name).is_file();
    let libtool =
        has("ltmain.sh") || bench.read(&format!("./{folder}/configure.ac")).contains("LT_INIT");
    let configure =
        format!("./configure{} && make", if libtool { " --disable-shared" } else { "" });
    let cmake =
        "cmake -B build -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF && cmake --build build";
    let meson =
        "meson setup build --buildtype=release --default-library=static && meson compile -C build";
    let makefile = bench.read(&format!("./{folder}/Makefile"));
    let is_for_bsd_make =
        makefile.lines().any(|it| it.starts_with(".include") || it.starts_with(".if"));
    let systems = [
        (has("configure"), configure.clone()),
        (has("configure.ac") || has("configure.in"), format!("autoreconf -fi && {configure}")),
        // A makefile that CMake wrote works only where it was written.
        (
            ["GNUmakefile", "makefile", "Makefile"].into_iter().any(has)
                && !has("cmake_install.cmake"),
            "make".into(),
        ),
        (is_for_bsd_make, "bmake".into()),
        (has("CMakeLists.txt"), cmake.into()),
        (has("meson.build"), meson.into()),
    ];
    let enter = if folder.is_empty() { String::new() } else { format!("cd {} && ", quote(folder)) };
    systems
        .into_iter()
        .filter(|(found, _)| *found)
        .map(|(_, run)| format!("{enter}{run}"))
        .collect()
}

/// What a clean build makes, or why it fails. The shell text `then` can list more.
pub(super) fn probe(bench: &Workbench<'_>, command: &str, then: &str) -> Result<Result<Made>> {
    // The binary's name is not known yet, so this build always "fails", and its log is the answer.
    let build = format!(": >\"$HOME/start\"; (\n{command}\n) || exit\n{LIST_MADE}\n{then}");
    let probe = Program::new("probe".into(), build, inside(".ferry-probe")?);
    let built = c::build(&bench.sandbox, &probe, &bench.root, &Overlay::new(), Flavor::Quick)?;
    let Err(failure) = built else { return Ok(Err(nothing_to_port())) };
    let Some((_, listing)) = failure.log.rsplit_once("\0made\0") else {
        let Error { message, hint, .. } = failure.error;
        let hint = hint.filter(|hint| hint.starts_with("install")).unwrap_or_else(|| {
            "name a command that works without the network, as in `ferry init --build 'make tool'`".into()
        });
        return Ok(Err(Error::usage(format!("`{command}`: {message}")).hint(hint)));
    };
    let listed = |kind: &str| -> Vec<&str> {
        listing.split('\0').filter_map(|line| line.strip_prefix(kind)?.strip_prefix(' ')).collect()
    };
    let by_size = |kind: &str| {
        let mut sized: Vec<_> =
            listed(kind).into_iter().filter_map(|it| it.split_once(' ')).collect();
        sized.sort_unstable_by_key(|(size, path)| (Reverse(size.parse::<u64>().ok()), *path));
        sized.into_iter().map(|(_, path)| path.to_owned()).collect()
    };
    let by_name = |kind: &str| {
        let names: BTreeSet<&str> = listed(kind).into_iter().collect();
        names.into_iter().map(str::to_owned).collect()
    };
    Ok(Ok(Made {
        programs: by_size("program"),
        libraries: by_size("library"),
        headers: by_name("header"),
        installed: by_name("installed"),
    }))
}

/// Whether a program is a test or an example, by its path.
pub(super) fn is_test(path: &str) -> bool {
    let (folder, name) = split(path);
    name.starts_with("test")
        || name.ends_with("test")
        || name.ends_with("tests")
        || folder.split('/').any(|part| part != "test_case" && family::is_for_tests(part))
}

fn choose(
    bench: &Workbench<'_>,
    build: String,
    Made { programs: mut made, libraries, .. }: Made,
    wanted: Option<&str>,
) -> Result<(Program, Vec<String>)> {
    let project = binary_name(&bench.name);
    made.sort_by_key(|path| (split(path).1 != project, is_test(path)));
    let index = match wanted.map(|path| path.trim_start_matches("./")) {
        Some(wanted) => made.iter().position(|path| path == wanted).ok_or_else(|| {
            Error::usage(format!("`{build}` made no {wanted}"))
                .hint(format!("it built {}", list(&made, 5)))
        })?,
        None if split(&made[0]).1 != project && is_test(&made[0]) => {
            let message = format!("the build makes only tests and examples: {}", list(&made, 5));
            return Err(Error { message, ..nothing_to_port() });
        }
        None => 0,
    };
    let binary = made.remove(index);
    let name = match split(&binary).1 {
        "a.out" | "main" => project,
        name => binary_name(name),
    };
    made.extend(libraries);
    Ok((Program::new(name, build, inside(&binary)?), made))
}

/// The nearest name that a Rust binary can have, without a version: `lua` for `lua-5.4`.
pub(super) fn binary_name(name: &str) -> String {
    let version = name.match_indices('-').map(|(at, _)| at).find(|at| {
        name[at + 1..].trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
    });
    let name = name[..version.unwrap_or(name.len())]
        .trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    match name.trim_end_matches('-') {
        "" => "program".into(),
        name => name.into(),
    }
}

pub(super) fn inside(path: &str) -> Result<InsidePath> {
    InsidePath::try_from(path.to_owned()).map_err(Error::usage)
}

fn nothing_to_port() -> Error {
    Error::usage("this builds no program and no library").hint(
        "name a command that does, as in `ferry init --build 'make tool'`; for a library with no \
         build files, `--build 'cc -c *.c && ar rc libname.a *.o'`",
    )
}
