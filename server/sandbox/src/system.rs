//! The parts of the machine that every confined process may read.

use std::path::PathBuf;

const FOLDERS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store \
    /sys/devices/system/cpu";

/// The rest of `/etc` can hold keys, and settings that would make two machines differ.
const SETTINGS: &str = "alternatives ca-certificates crypto-policies gai.conf group host.conf \
    hosts ld.so.cache ld.so.conf ld.so.conf.d localtime nsswitch.conf os-release passwd \
    pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols resolv.conf services ssl/cert.pem \
    ssl/certs ssl/openssl.cnf terminfo";

pub(crate) fn paths() -> impl Iterator<Item = PathBuf> {
    let settings = SETTINGS.split_whitespace().map(|name| format!("/etc/{name}").into());
    FOLDERS.split_whitespace().map(PathBuf::from).chain(settings)
}
