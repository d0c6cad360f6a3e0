//! Finding a command that builds the project, and the program that it builds.

use std::cmp::Reverse;
use std::collections::VecDeque;

use ferry_model::config::{InsidePath, Program};
use ferry_model::text::list;
use ferry_model::{Error, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::Overlay;

use super::{Known, Workbench, family, plain, split};

/// Follows a build, and prints the size and path of each executable that it made.
const LIST_PROGRAMS: &str = r#"printf '\0programs\0'
find . -type f -perm -u+x -newer "$HOME/start" ! -name '*.so' ! -name '*.so.*' \
    ! -path '*/CMakeFiles/*' ! -path '*/meson-private/*' ! -path '*/.libs/*' \
    -exec sh -c '[ "$(head -c 4 "$1" | tail -c 3)" = ELF ]' sh {} ';' -printf '%s %P\0'"#;

/// The program, and the other binaries of its build.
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
        match programs(bench, &build)? {
            Ok(made) => return choose(bench, build, made, known.binary.as_deref()),
            Err(error) => {
                // Only the manual needs makeinfo, and the program does not need the manual.
                let lacks_makeinfo = error.hint.as_ref().is_some_and(|it| it.contains("makeinfo"));
                if lacks_makeinfo && known.build.is_none() && build.ends_with("make") {
                    commands.push_front(format!("{build} MAKEINFO=true"));
                }
                first_error = first_error.or(Some(error));
            }
        }
    }
    Err(first_error.unwrap_or_else(library))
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

/// The programs that a clean build makes, largest first, or why there is none.
fn programs(bench: &Workbench<'_>, command: &str) -> Result<Result<Vec<String>>> {
    // The binary's name is not known yet, so this build always "fails", and its log is the answer.
    let probe = Program {
        name: "probe".into(),
        build: format!(": >\"$HOME/start\"; (\n{command}\n) || exit\n{LIST_PROGRAMS}"),
        binary: inside(".ferry-probe")?,
    };
    let built = c::build(&bench.sandbox, &probe, &bench.root, &Overlay::new(), Flavor::Quick)?;
    let Err(failure) = built else { return Ok(Err(library())) };
    let Some((_, listing)) = failure.log.rsplit_once("\0programs\0") else {
        let Error { message, hint, .. } = failure.error;
        let hint = hint.filter(|hint| hint.starts_with("install")).unwrap_or_else(|| {
            "name a command that works without the network, as in `ferry init --build 'make tool'`".into()
        });
        return Ok(Err(Error::usage(format!("`{command}`: {message}")).hint(hint)));
    };
    let sized = listing.split('\0').filter_map(|line| line.split_once(' '));
    let mut made: Vec<_> =
        sized.map(|(size, path)| (Reverse(size.parse::<u64>().ok()), path)).collect();
    made.sort_unstable();
    let made: Vec<_> = made.into_iter().map(|(_, path)| path.to_owned()).collect();
    Ok(if made.is_empty() { Err(library()) } else { Ok(made) })
}

fn choose(
    bench: &Workbench<'_>,
    build: String,
    mut made: Vec<String>,
    wanted: Option<&str>,
) -> Result<(Program, Vec<String>)> {
    let project = binary_name(&bench.name);
    let is_test = |path: &str| {
        let (folder, name) = split(path);
        name.starts_with("test")
            || name.ends_with("test")
            || name.ends_with("tests")
            || folder.split('/').any(|part| part != "test_case" && family::is_for_tests(part))
    };
    made.sort_by_key(|path| (split(path).1 != project, is_test(path)));
    let index = match wanted.map(|path| path.trim_start_matches("./")) {
        Some(wanted) => made.iter().position(|path| path == wanted).ok_or_else(|| {
            Error::usage(format!("`{build}` made no {wanted}"))
                .hint(format!("it built {}", list(&made, 5)))
        })?,
        None if split(&made[0]).1 != project && is_test(&made[0]) => {
            let message = format!("the build makes only tests and examples: {}", list(&made, 5));
            return Err(Error { message, ..library() });
        }
        None => 0,
    };
    let binary = made.remove(index);
    let name = match split(&binary).1 {
        "a.out" | "main" => project,
        name => binary_name(name),
    };
    Ok((Program { name, build, binary: inside(&binary)? }, made))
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

fn inside(path: &str) -> Result<InsidePath> {
    InsidePath::try_from(path.to_owned()).map_err(Error::usage)
}

fn library() -> Error {
    Error::usage("this looks like a library: it builds no program").hint(
        "Ferry migrates programs. Add a driver: a small main.c that calls the library as its \
         arguments or stdin say, and prints the results. Then run `ferry init` again, with \
         --build and --binary if need be",
    )
}
