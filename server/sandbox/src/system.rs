//! The parts of the machine that every confined process may read.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::SYSTEM_PATH;

/// Where NixOS and Guix keep what other systems have in `/usr`.
const PROFILES: [&str; 2] = ["/run/current-system/sw", "/run/current-system/profile"];

const FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store \
    /sys/devices/system/cpu";

/// The rest of `/etc` can hold keys, and settings that would make two machines differ. On NixOS,
/// the links in these folders lead through `static`.
const SETTINGS: &str = "alternatives ca-certificates crypto-policies gai.conf group host.conf \
    hosts ld.so.cache ld.so.conf ld.so.conf.d localtime nsswitch.conf os-release passwd \
    pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols resolv.conf services ssl/cert.pem \
    ssl/certs ssl/openssl.cnf static terminfo";

pub(crate) fn paths() -> impl Iterator<Item = PathBuf> {
    let settings = SETTINGS.split_whitespace().map(|name| format!("/etc/{name}").into());
    FOLDERS.split_whitespace().chain(PROFILES).map(PathBuf::from).chain(settings)
}

/// The `PATH` of this system's own programs: [`SYSTEM_PATH`], and more where they are elsewhere.
pub fn system_path() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let present = PROFILES.into_iter().filter(|profile| Path::new(profile).is_dir());
        present.fold(SYSTEM_PATH.to_owned(), |path, profile| format!("{path}:{profile}/bin"))
    });
    &PATH
}
