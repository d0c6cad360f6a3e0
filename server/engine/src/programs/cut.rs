//! Building a level's C where the project's build runs the program, and so runs into a cut.

use std::fs;

use ferry_ladder::{STUB_HEADER, mentions_stub};
use ferry_model::{Context, Result};
use ferry_oracle::Artifacts;
use ferry_oracle::c::{Failure, Flavor, Variant};
use ferry_oracle::tree::Overlay;

use super::Oracle;

/// The folder in which a second attempt finds the sources that the original's build generated.
const GENERATED: &str = ".ferry-generated";

impl Oracle<'_> {
    /// The program after all, if the build of `changes` failed only for running code that is cut.
    pub(super) fn despite_cuts(
        &self,
        changes: &Overlay,
        flavor: Flavor,
        failure: Failure,
    ) -> Result<Result<Artifacts, Failure>> {
        let is_cut = changes.keys().any(|path| path.rsplit('/').next() == Some(STUB_HEADER));
        if !is_cut || failure.transient {
            return Ok(Err(failure));
        }
        // The build went on to test the program, and the level's cases will do that instead.
        if let Some(binary) = failure.binary {
            return Ok(Ok(binary));
        }
        let generated = self.recording.summary.sources.iter().filter(|source| source.generated);
        if !mentions_stub(&failure.log) || generated.clone().next().is_none() {
            return Ok(Err(failure));
        }

        // A first stage of the program was to generate a source. The original has done that.
        let mut changes = changes.clone();
        for source in generated {
            let path = &source.path;
            let bytes = fs::read(self.recording.stage().join(path));
            let bytes = bytes.cannot(format_args!("read {path}"))?;
            changes.insert(format!("{GENERATED}/{path}"), Some(bytes));
        }
        let variant = Variant { program: self.program, overlay: &changes, flavor, script: twice };
        let built = self.extra_builds.rebuilder.build(self.sandbox, self.recording, variant)?;
        Ok(match built {
            Ok(build) => Ok(build.binary),
            Err(Failure { binary: Some(binary), .. }) => Ok(binary),
            Err(_) => Err(failure),
        })
    }
}

/// A script that runs `build` again if it fails, with the generated sources in place and up to date.
fn twice(build: &str) -> String {
    format!(
        "(\n{build}\n) >/dev/null 2>&1 && exit\n\
         (cd {GENERATED} && find . -type f -exec cp {{}} ../{{}} ';')\n\
         (cd {GENERATED} && find . -type f -exec touch -d tomorrow ../{{}} ';')\n{build}"
    )
}
