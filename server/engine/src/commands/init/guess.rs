//! The ways in which a family of files might be run.

use ferry_model::config::{Program, Sidecars};
use ferry_oracle::shell::quote;
use serde::Serialize;
use serde_json::Value;

use super::family::Family;
use super::{Workbench, split};

/// How many guesses at a family's data are tried.
const MAX_DATA: usize = 2;

/// A `[[tests]]` or `[[bench]]` table.
#[derive(Debug, Clone, Serialize)]
pub struct Table {
    /// The glob.
    pub files: String,
    /// Globs of files to leave out.
    pub exclude: Vec<String>,
    /// The folder that the command runs in; empty for the root.
    pub cwd: String,
    /// The command.
    pub run: String,
    /// The file for stdin.
    pub stdin: Option<String>,
    /// The project's own expectations.
    pub expect: Sidecars,
    /// How many files it matches.
    pub cases: usize,
    /// How many of them were tried.
    pub tried: usize,
    /// How many of those ended with status 0, or as the project expects.
    pub worked: usize,
}

impl Table {
    fn new(family: &Family<'_>, cwd: &str, run: &str) -> Self {
        Self {
            files: family.glob.clone(),
            exclude: family.exclude.clone(),
            cwd: cwd.into(),
            run: run.into(),
            stdin: family.stdin.clone(),
            expect: family.expect.clone(),
            cases: family.files.len(),
            tried: 0,
            worked: 0,
        }
    }

    /// Whether its files are shell scripts that call the program.
    pub(super) fn is_drivers(&self) -> bool {
        !self.run.starts_with("{bin}")
    }
}

/// The tables that could suit a family, plainest first.
pub(super) fn all(
    bench: &Workbench<'_>,
    program: &Program,
    family: &Family<'_>,
    sample: &[&str],
) -> Vec<Table> {
    let texts: Vec<_> = sample.iter().map(|file| bench.read(file)).collect();
    let most = |test: &dyn Fn(&str) -> bool| {
        texts.iter().filter(|text| test(text)).count() * 2 > texts.len()
    };
    let ends = |endings: &[&str]| endings.iter().any(|ending| family.glob.ends_with(ending));
    let is_beside_vectors =
        |file: &str| file.ends_with("/configuration.json") || file.contains("/resources/");
    let mut vectors = family.files.iter().filter(|file| !is_beside_vectors(file)).peekable();
    if ends(&[".json"])
        && vectors.peek().is_some()
        && vectors.all(|file| is_vector(&bench.read(file)))
    {
        return vec![Table::new(family, "", "{bin} {argv}")];
    }

    let shell = if texts.iter().any(|text| shebang(text).contains("bash")) { "bash" } else { "sh" };
    let drivers = [format!("{shell} {{file}}"), format!("{shell} {{file}} {{bin}}")];
    let mut runs = Vec::new();
    if ends(&[".sh", ".bash"]) || most(&|text| shebang(text).ends_with("sh")) {
        runs.extend(drivers);
        // The program may itself be a shell.
        runs.extend(program.name.ends_with("sh").then(|| "{bin} {file}".to_owned()));
    } else if let Some(other) = texts.first().and_then(|text| interpreter(text))
        && most(&|text| interpreter(text) == Some(other))
        && !program.name.contains(other)
    {
        runs.extend([format!("{other} {{file}}"), format!("{other} {{file}} {{bin}}")]);
    } else if ends(&[".args"]) {
        runs.push("xargs {bin} < {file}".into());
    } else {
        runs.extend(["{bin} {file}", "{bin} < {file}", "{bin} -f {file}"].map(String::from));
        let options = family.options.iter();
        runs.extend(options.map(|options| format!("{{bin}} {options} {{file}}")));
        let binary = split(program.binary.as_str()).1;
        if most(&|text| text.contains(binary) || text.contains(&program.name)) {
            runs.extend(drivers);
        }
    }
    let tables = ["", family.folder]
        .into_iter()
        .flat_map(|cwd| runs.iter().map(move |run| Table::new(family, cwd, run)));
    let with_data = family.data.iter().take(MAX_DATA).filter(|_| runs.len() > 2).flat_map(|data| {
        let data = data.iter().map(|file| quote(split(file).1)).collect::<Vec<_>>().join(" ");
        ["{bin} {file}", "{bin} -f {file}"]
            .map(|run| Table::new(family, family.folder, &format!("{run} {data}")))
    });
    tables.chain(with_data).collect()
}

/// Benchmarks are too slow to try, so they run as the cases with the same ending do.
pub(super) fn like(family: &Family<'_>, tests: &[Table]) -> Option<Table> {
    let model = tests.iter().find(|table| split(&table.files).1 == split(&family.glob).1)?;
    let cwd = if model.cwd.is_empty() { "" } else { family.folder };
    let names_data = !model.run.ends_with('}');
    (!names_data)
        .then(|| Table { expect: Sidecars::default(), ..Table::new(family, cwd, &model.run) })
}

/// The well-known interpreter that a script's first line asks for.
pub(super) fn interpreter(text: &str) -> Option<&'static str> {
    let name = shebang(text).rsplit(['/', ' ']).next()?;
    match name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') {
        "sh" | "dash" => Some("sh"),
        "bash" => Some("bash"),
        "perl" => Some("perl"),
        "python" => Some("python3"),
        "ruby" => Some("ruby"),
        _ => None,
    }
}

fn shebang(text: &str) -> &str {
    let line = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    line.split(" -").next().unwrap_or_default().trim()
}

fn is_vector(text: &str) -> bool {
    let json = serde_json::from_str::<Value>(text).unwrap_or_default();
    ["argv", "stdin", "stdout", "rc", "has_ub"].iter().any(|key| json.get(key).is_some())
}
