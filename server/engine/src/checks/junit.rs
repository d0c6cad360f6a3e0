//! What `check` found, as the JUnit XML that CI services read.

use std::collections::BTreeMap;
use std::path::Path;

use ferry_model::Result;
use ferry_model::gate::Finding;
use ferry_model::text::printable;
use ferry_store::folder;

use super::Checked;
use crate::omissions::Omission;

impl Checked {
    /// Writes a test for each case, and one for the audit and the build together. Waived and
    /// set-aside cases are skipped tests, and the suite's output lists every omission.
    pub fn write_junit(&self, file: &Path) -> Result<()> {
        folder::write(file, self.junit().as_bytes())
    }

    fn junit(&self) -> String {
        let mut by_case = BTreeMap::<_, Vec<_>>::new();
        for finding in &self.findings {
            by_case.entry(finding.case.as_deref()).or_default().push(finding);
        }
        let failure = |case| by_case.get(&case).map(|findings| Test::Failed(findings));
        // After a failed build or too many hangs, a case with no finding may not have run.
        let all_ran = self.failed <= by_case.keys().flatten().count();
        let otherwise = if all_ran { Test::Passed } else { Test::Skipped("the check ended early") };

        let mut tests = vec![("audit and build", failure(None).unwrap_or(Test::Passed))];
        let cases = self.cases.iter().map(String::as_str);
        tests.extend(cases.map(|case| (case, failure(Some(case)).unwrap_or(otherwise))));
        tests.extend(self.waived.iter().map(|case| (case.as_str(), Test::Skipped("waived"))));
        let set_aside = Test::Skipped("set aside: the C is no sound judge of it");
        tests.extend(self.set_aside.iter().map(|case| (case.as_str(), set_aside)));

        let failures = tests.iter().filter(|(_, test)| matches!(test, Test::Failed(_))).count();
        let skipped = tests.iter().filter(|(_, test)| matches!(test, Test::Skipped(_))).count();
        let counts =
            format!(r#"tests="{}" failures="{failures}" skipped="{skipped}""#, tests.len());
        let elements: String = tests.iter().map(|(name, test)| test.element(name)).collect();
        let in_full =
            |it: &Omission| format!("{}: {}\n{}", it.kind, it.summary, indent(&it.details));
        let omissions = escape(&self.omissions.iter().map(in_full).collect::<String>());
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n\
             <testsuite name=\"ferry check\" {counts}>\n{elements}\
             <system-out>{omissions}</system-out>\n</testsuite>\n</testsuites>\n"
        )
    }
}

#[derive(Clone, Copy)]
enum Test<'a> {
    Passed,
    Skipped(&'static str),
    Failed(&'a [&'a Finding]),
}

impl Test<'_> {
    fn element(self, name: &str) -> String {
        let inner = match self {
            Self::Passed => String::new(),
            Self::Skipped(why) => format!(r#"<skipped message="{why}"/>"#),
            Self::Failed(findings) => {
                let full =
                    |it: &&Finding| format!("{it}\n{}\n", it.detail.as_deref().unwrap_or(""));
                let message = escape(findings.first().map_or("", |first| &first.message));
                let text = escape(&findings.iter().map(full).collect::<String>());
                format!(r#"<failure message="{message}">{text}</failure>"#)
            }
        };
        format!("<testcase classname=\"ferry\" name=\"{}\">{inner}</testcase>\n", escape(name))
    }
}

fn indent(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// XML has no way to hold most control characters, or the last two of the first plane.
fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
