//! Finding a project's library, its public headers, and a build that also makes its tests.

use ferry_model::config::{Config, Executable, Library, Program};
use ferry_model::{Error, Result};

use super::build::{self, Made, binary_name, inside};
use super::{Workbench, family, render, split};

/// Follows a build and installs it out of the way. It prints each file of the build that was
/// installed as a header or as a program.
const LIST_INSTALLED: &str = r#"to=$HOME/installed
for way in "make -k install DESTDIR=$to PREFIX=$to prefix=$to" 'cmake --install build' \
    'meson install -C build --no-rebuild'; do
    [ -d "$to" ] || (ENTER DESTDIR=$to $way) >/dev/null 2>&1
done
find "$to" -type f -name '*.h' -exec sh -c 'find . -type f -name "${1##*/}" \
    -exec cmp -s "$1" {} ";" -printf "header %P\0" -quit' sh {} ';' 2>/dev/null
find "$to" -type f -path '*/bin/*' -printf 'installed %f\0' 2>/dev/null"#;

/// Whether the library among what a build has `made` is the point of the project.
pub(super) fn is_the_point(bench: &Workbench<'_>, made: &Made) -> bool {
    let project = binary_name(&bench.name);
    let is_namesake = |file: &String| is_named_after(&project, file);
    !made.libraries.is_empty()
        && made.programs.iter().all(|path| split(path).1 != project)
        && (made.libraries.iter().any(is_namesake)
            || made.programs.iter().all(|it| build::is_test(it)))
}

/// The library that `command` or a likely variant of it builds. With `has_programs`, the programs that
/// the project installs are ported too.
pub(super) fn find(
    bench: &Workbench<'_>,
    command: &str,
    is_given: bool,
    has_programs: bool,
) -> Result<(Program, Vec<String>)> {
    let enter = command.split_once(" && ").filter(|(first, _)| first.starts_with("cd "));
    let listing = LIST_INSTALLED
        .replace("ENTER", &enter.map_or_else(String::new, |(cd, _)| format!("{cd} &&")));
    let mut variants = if is_given { Vec::new() } else { variants(bench, command) };
    variants.push(command.to_owned());
    let mut last_error = None;
    for build in variants {
        bench.progress(format!("trying `{build}`"), 0, 0);
        match build::probe(bench, &build, &listing)? {
            Ok(made) if !made.libraries.is_empty() => {
                return describe(bench, build, made, has_programs);
            }
            Ok(_) => {}
            Err(error) => last_error = Some(error),
        }
    }
    Err(last_error.unwrap_or_else(|| {
        Error::usage(format!("`{command}` makes no library")).hint(
            "name a command that makes a `.so` or an `.a`, as in `ferry init --build 'make lib'`",
        )
    }))
}

/// Commands that would also make the shared object and the test programs, the likeliest first.
fn variants(bench: &Workbench<'_>, command: &str) -> Vec<String> {
    let shared = command
        .replace(" --disable-shared", "")
        .replace("BUILD_SHARED_LIBS=OFF", "BUILD_SHARED_LIBS=ON")
        .replace("default-library=static", "default-library=shared");
    let mut variants = Vec::new();
    if command.contains("./configure") && bench.files.iter().any(|it| it.ends_with("Makefile.am")) {
        variants.push(format!("{shared} && make check TESTS="));
    }
    variants.extend((shared != command).then_some(shared));
    variants
}

fn describe(
    bench: &Workbench<'_>,
    build: String,
    made: Made,
    has_programs: bool,
) -> Result<(Program, Vec<String>)> {
    let project = binary_name(&bench.name);
    let rank = |file: &&String| (!is_named_after(&project, file), file.ends_with(".a"));
    let file = made.libraries.iter().min_by_key(rank).map_or("", String::as_str);
    let mut library = Library {
        name: String::new(),
        build,
        file: inside(file)?,
        headers: Vec::new(),
        driver: None,
        leave_out: Vec::new(),
    };
    library.name = binary_name(library.link_name());
    let headers =
        if made.headers.is_empty() { likely_headers(bench, &library) } else { made.headers };
    if headers.is_empty() {
        return Err(Error::usage(format!("this is a library, {file}, with no public header")).hint(
            "write a header that declares what it offers, and run `ferry init` again; an agent can \
             then write its driver",
        ));
    }
    library.headers = headers.iter().map(|header| inside(header)).collect::<Result<_>>()?;

    let is_ported =
        |path: &String| has_programs && made.installed.iter().any(|it| it == split(path).1);
    let (mut ported, others): (Vec<_>, Vec<_>) = made.programs.into_iter().partition(is_ported);
    ported.sort_by_key(|path| split(path).1 != project);
    let executable =
        |path: &String| Ok(Executable { name: binary_name(split(path).1), binary: inside(path)? });
    let ported: Vec<_> = ported.iter().map(executable).collect::<Result<_>>()?;
    Ok((Config::parse(&render::library(&library, &ported))?.program, others))
}

/// The public headers of a project that installs none.
fn likely_headers(bench: &Workbench<'_>, library: &Library) -> Vec<String> {
    let is_for_tests = |file: &str| split(file).0.split('/').any(family::is_for_tests);
    let is_private = |file: &str| ["priv", "intern", "config"].iter().any(|it| file.contains(it));
    let all =
        bench.files.iter().filter(|it| it.ends_with(".h") && !is_for_tests(it) && !is_private(it));
    let name = library.link_name();
    let signs: [&dyn Fn(&&String) -> bool; 3] = [
        &|file| file.split('/').any(|part| part == "include"),
        &|file| split(file).1.trim_end_matches(".h").replace("lib", "").trim_matches('_') == name,
        &|_| true,
    ];
    let mut guesses =
        signs.iter().map(|sign| all.clone().filter(sign).cloned().collect::<Vec<_>>());
    guesses.find(|headers| !headers.is_empty()).unwrap_or_default()
}

/// Whether the library `file` has the name of the project, give or take a `lib`.
fn is_named_after(project: &str, file: &str) -> bool {
    let bare = |name: &str| binary_name(&name.to_lowercase().replace("lib", ""));
    bare(split(file).1.split('.').next().unwrap_or_default()) == bare(project)
}
