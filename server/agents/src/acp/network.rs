//! What an agent needs to reach its server from behind a proxy.

use crate::Environment;
use crate::agent_sandbox::AgentSandbox;

/// A proxy's address can hold a password.
const PROXIES: [&str; 6] =
    ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "all_proxy", "http_proxy", "https_proxy"];
const SWITCHES: [&str; 4] = ["NO_PROXY", "no_proxy", "NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA"];
const CERTIFICATES: [&str; 5] = [
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
/// The rest of `NODE_OPTIONS` can load files that the sandbox does not show, such as a debugger.
const NODE_OPTIONS: [&str; 4] =
    ["--use-bundled-ca", "--use-env-proxy", "--use-openssl-ca", "--use-system-ca"];

pub(super) fn open(place: &mut AgentSandbox, host: &Environment) {
    place.network = true;
    for name in PROXIES {
        place.pass_secret(host, name);
    }
    for name in SWITCHES {
        place.pass(host, name);
    }
    for name in CERTIFICATES {
        place.pass_path(host, name);
    }
    let options = host.var("NODE_OPTIONS").unwrap_or_default().split_whitespace();
    let options: Vec<&str> = options.filter(|option| NODE_OPTIONS.contains(option)).collect();
    if !options.is_empty() {
        place.set("NODE_OPTIONS", &options.join(" "));
    }
}
