//! The files that turn a port's static library into what the C's build installs.

use std::collections::BTreeMap;
use std::fmt::Write;

use ferry_model::Files;

use crate::Interface;

/// The member of a library's workspace that holds its C interface.
pub const CAPI: &str = "capi";

/// Where in a workspace [`Package::files`] go.
pub const PACKAGE: &str = "capi/ferry";

/// A library as its callers find it installed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Package {
    /// What follows `-l` to link it.
    pub link_name: String,
    /// The name under which it is loaded.
    pub soname: String,
    /// Its name for pkg-config.
    pub module: String,
    /// Its version for pkg-config.
    pub version: String,
    /// The public headers, by the names that callers include.
    pub headers: Files,
    /// What it exports.
    pub interface: Interface,
}

impl Package {
    /// `build.sh` and all that it reads. Ferry's own builds run the same script.
    pub fn files(&self) -> Files {
        let word = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let names = format!("name={} soname={}", word(&self.link_name), word(&self.soname));
        let mut files = Files::from([
            ("build.sh".into(), include_str!("build.sh").replace("@NAMES@", &names).into_bytes()),
            ("exports.map".into(), self.version_script().into_bytes()),
            (format!("pkgconfig/{}.pc", self.module), self.description().into_bytes()),
        ]);
        let headers = self.headers.iter();
        files.extend(headers.map(|(name, text)| (format!("include/{name}"), text.clone())));
        files
    }

    /// Tells the linker to export the C's symbols and no others, each with its version.
    fn version_script(&self) -> String {
        let mut versions = BTreeMap::<_, Vec<&str>>::new();
        for export in &self.interface.exports {
            versions.entry(export.version.as_deref()).or_default().push(&export.name);
        }
        // A linker leaves a symbol with no version only if no rule matches it. So with both kinds,
        // `build.sh` cannot hide all others by `*`, and hides those of Rust by their manglings.
        let is_mixed = versions.len() > 1 && versions.remove(&None).is_some();
        let hidden = if is_mixed { "_ZN*; _R*; __*; rust_*; ferry_*; *_ferry_va" } else { "*" };
        let mut script = String::new();
        for (index, (version, names)) in versions.into_iter().enumerate() {
            let _ = writeln!(script, "{} {{\n  global:", version.unwrap_or_default());
            for name in names {
                let _ = writeln!(script, "    {name};");
            }
            if index == 0 {
                let _ = writeln!(script, "  local:\n    {hidden};");
            }
            script += "};\n";
        }
        script.trim_start().to_owned()
    }

    fn description(&self) -> String {
        let Self { link_name, module, version, .. } = self;
        format!(
            "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
             Name: {module}\nDescription: The library {link_name}, ported to Rust\nVersion: {version}\n\
             Libs: -L${{libdir}} -l{link_name}\nLibs.private: -lpthread -ldl -lm\n\
             Cflags: -I${{includedir}}\n"
        )
    }
}
