//! What to do about a machine on which bubblewrap does not work.
//!
//! `bwrap` words one cause in several ways, so this goes by the machine's settings.

use std::fs;

const INSTALL: &str = "install the package bubblewrap";

const ALLOW_NAMESPACES: &str = "user namespaces are turned off: with sysctl, set \
    user.max_user_namespaces above 0, and kernel.unprivileged_userns_clone to 1 where it exists";

const OPEN_THE_CONTAINER: &str = "a container has to allow namespaces and a /proc of their own: \
    start it with `--security-opt` for each of seccomp=unconfined, apparmor=unconfined and \
    systempaths=unconfined";

const LOAD_THE_PROFILE: &str = "AppArmor keeps user namespaces from programs without a profile; \
    to give /usr/bin/bwrap its own, run `sudo apt install apparmor-profiles && sudo cp \
    /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo \
    apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`";

const TRY_IT: &str = "see whether `bwrap --unshare-all --ro-bind / / --proc /proc true` works; it \
    cannot start inside Landlock, nor inside most other sandboxes";

pub(crate) fn for_bubblewrap() -> String {
    choose(crate::bubblewrap::find().is_ok(), |path| fs::read_to_string(path).ok())
}

fn choose(is_installed: bool, read: impl Fn(&str) -> Option<String>) -> String {
    let is = |setting: &str, value: &str| {
        read(&format!("/proc/sys/{setting}")).is_some_and(|text| text.trim() == value)
    };
    let mut steps = Vec::new();
    if !is_installed {
        steps.push(INSTALL);
    }
    if is("user/max_user_namespaces", "0") || is("kernel/unprivileged_userns_clone", "0") {
        steps.push(ALLOW_NAMESPACES);
    }
    if read("/.dockerenv").is_some() || read("/run/.containerenv").is_some() {
        steps.push(OPEN_THE_CONTAINER);
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        steps.push(LOAD_THE_PROFILE);
    }
    if steps.is_empty() { TRY_IT.to_owned() } else { steps.join("; also, ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_obstacle_has_its_own_remedy() {
        let apparmor = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
        for (is_installed, file, text, remedy) in [
            (false, "", "", INSTALL.to_owned()),
            (true, apparmor, "0\n", TRY_IT.to_owned()),
            (true, apparmor, "1\n", LOAD_THE_PROFILE.to_owned()),
            (false, apparmor, "1\n", format!("{INSTALL}; also, {LOAD_THE_PROFILE}")),
            (true, "/proc/sys/user/max_user_namespaces", "0\n", ALLOW_NAMESPACES.to_owned()),
            (true, "/.dockerenv", "", OPEN_THE_CONTAINER.to_owned()),
        ] {
            assert_eq!(choose(is_installed, |path| (path == file).then(|| text.into())), remedy);
        }
    }
}
