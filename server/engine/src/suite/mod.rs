//! The suite: the cases of a finished migration, as a `cargo test` that needs no Ferry.
//!
//! It lives in [`folder::SUITE`] and is no part of the crate's tree. `harness/` is its source,
//! which is compiled there and not here.

mod pack;
mod readme;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use ferry_model::case::{Case, Outcome};
use ferry_model::gate::Verdict;
use ferry_model::state::State;
use ferry_model::{Context, Digest, Error, Files, Result, TreeId};
use ferry_oracle::compare;
use ferry_store::folder;

use self::pack::Pack;
use crate::gates::{Inspection, Standard};
use crate::status::Status;
use crate::{Lab, Observer, Project};

/// The first file to be written. It tells Ferry's folder from a person's of the same name.
const MARK: (&str, &str) = (".gitattributes", "# Written by Ferry.\n*.pack -text\n");

const HARNESS: [(&str, &str); 4] = [
    ("main.rs", include_str!("harness/main.rs")),
    ("case.rs", include_str!("harness/case.rs")),
    ("pack.rs", include_str!("harness/pack.rs")),
    ("workspace.rs", include_str!("harness/workspace.rs")),
];

/// The cases that the suite does not run, waived ones apart, each with the reason.
type LeftOut = BTreeMap<String, String>;

impl Project {
    /// Writes the suite if a decision has finished the migration. A run does that by itself. The
    /// decision stands whatever happens here, so a failure is a warning.
    pub fn refresh_suite(&self, observer: &dyn Observer) {
        let refresh = || match self.status()? {
            Status { done: true, running: false, .. } if !self.has_suite() => {
                Lab::open(self, observer)?.write_suite()
            }
            _ => Ok(()),
        };
        refresh().unwrap_or_else(|error| observer.warning(&error));
    }

    /// Removes the suite, when what it says of the migration may no longer hold.
    pub(crate) fn remove_suite(&self) -> Result<()> {
        let dir = self.suite();
        if self.has_suite() {
            fs::remove_dir_all(&dir).cannot(format_args!("remove {}", dir.display()))?;
            // `tests` goes too, unless the crate has tests of its own.
            let _ = fs::remove_dir(dir.parent().unwrap_or(&dir));
        }
        Ok(())
    }

    fn suite(&self) -> PathBuf {
        self.paths.rust().join(folder::SUITE)
    }

    fn has_suite(&self) -> bool {
        fs::read(self.suite().join(MARK.0))
            .is_ok_and(|mark| mark.starts_with(b"# Written by Ferry"))
    }
}

impl Lab<'_> {
    pub(crate) fn write_suite(&self) -> Result<()> {
        let (state, dir) = (self.project.state()?, self.project.suite());
        let old = folder::read(&dir)?;
        if !old.is_empty() && !self.project.has_suite() {
            return Err(Error::refused(format!("rust/{} is not Ferry's", folder::SUITE))
                .hint("rename it, and `ferry run` writes the cases there as a `cargo test`"));
        }
        self.reporter.progress("writing the cases into rust/", 0, 0);
        let standard = self.standard(&state, None)?;
        let set_aside = self.recording.summary.set_aside.iter();
        let mut left_out: LeftOut =
            set_aside.map(|it| (it.case.clone(), it.reason.clone())).collect();
        let generated = self.generated_results(&state, &standard, &mut left_out)?;
        let given =
            standard.cases.iter().map(|it| Ok((it.case.clone(), self.recording.expected(it)?)));

        let (mut cases, mut count) = (Pack::default(), 0);
        for result in given.chain(generated.into_iter().map(Ok::<_, Error>)) {
            let (case, expected) = result?;
            match cases.case(&case, &expected) {
                Ok(()) => count += 1,
                Err(reason) => drop(left_out.insert(case.name, reason.to_owned())),
            }
        }
        let named = standard.cases.iter().flat_map(|it| &it.inputs).map(String::as_str).collect();
        let (project, omitted) = Pack::project(&self.recording.stage(), &named)?;
        left_out.extend(omitted.into_iter().map(|file| (file, "the file is too large".to_owned())));

        let (name, binary) = (&self.config.program.name, self.config.program.binary.as_str());
        let program = format!(
            "//! The program under test.\n\npub const NAME: &str = {name:?};\n\
             pub const PLACE: &str = {binary:?};\n\
             pub const BUILT: &str = env!(\"CARGO_BIN_EXE_{name}\");\n"
        );
        let readme = self.readme(&state, &old, count, &left_out)?;
        let texts =
            HARNESS.into_iter().chain([MARK, ("program.rs", &program), ("README.md", &readme)]);
        let mut files: Files = texts.map(|(name, text)| (name.to_owned(), text.into())).collect();
        files.extend([("cases.pack".into(), cases.0), ("project.pack".into(), project.0)]);
        // A person may have taken a decision back meanwhile.
        if self.project.state()?.is_done() { folder::update(&dir, &old, &files) } else { Ok(()) }
    }

    /// The kept cases that hold the Rust to all that the C does, each with what that is.
    fn generated_results(
        &self,
        state: &State,
        standard: &Standard<'_>,
        left_out: &mut LeftOut,
    ) -> Result<Vec<(Case, Outcome)>> {
        let (mut kept, waived) = (self.kept_cases()?, state.waived_cases());
        kept.retain(|case| !waived.contains(case.name.as_str()));
        if kept.is_empty() {
            return Ok(Vec::new());
        }
        let build = self.build(&self.project.rust_files()?, &standard.policy)?;
        let rust = build.binary.ok_or_else(|| {
            Error::refused("rust/ does not build").hint("`ferry check` shows why")
        })?;
        let verdict = Verdict::new(TreeId::empty(), Digest::of(""));
        let mut inspection = Inspection { verdict, binary: Some(rust.clone()), transient: false };
        let judged = self.run_kept(standard, None, &mut inspection)?;
        let findings = inspection.verdict.findings;

        let (c, mut results) = (self.recording.binary()?, Vec::new());
        for mut case in kept {
            if !judged.contains(&case.name) {
                left_out.insert(case.name, "the C is no sound judge of it".to_owned());
                continue;
            }
            case.timeout = case.timeout.max(ferry_model::case::DEFAULT_TIMEOUT);
            let expected = self.runner.run(&c, &case)?.outcome;
            let differs =
                compare(&case, &expected, &self.runner.run(&rust, &case)?.outcome).is_some();
            if differs && !findings.iter().any(|it| it.case.as_ref() == Some(&case.name)) {
                left_out.insert(case.name, "it differs in a quirk that is allowed".to_owned());
            } else {
                results.push((case, expected));
            }
        }
        Ok(results)
    }
}
