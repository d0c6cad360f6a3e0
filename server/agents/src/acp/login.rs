//! Lending an agent the user's login without harming it.
//!
//! A subscription's refresh token works once. If a copy used it, the user and every other role
//! would be logged out. So the copy holds only the access token, and is made anew for each task.

use std::fs;
use std::path::{Path, PathBuf};

use ferry_model::{Context, Error, Result};
use serde_json::Value;

use crate::files;
use crate::secrets::Secrets;

/// The files and folders, in a home folder, whose refresh tokens are known to work once.
const SINGLE_USE: [&str; 5] = [
    ".aws/sso/cache",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".local/share/opencode/auth.json",
    ".qwen/oauth_creds.json",
];
const REFRESH_KEYS: [&str; 3] = ["refresh", "refreshToken", "refresh_token"];
/// How Google's and GitHub's tokens begin. opencode keeps those too, and using them changes nothing.
const REUSABLE: [&str; 3] = ["1//", "gho_", "ghu_"];

/// What a person is told when a server rejects such a login.
pub(super) const EXPIRES: &str = "Ferry never renews your login, since that would log you out. \
    Start the agent's own program once to renew it. For a long run, use a key or a long-lived \
    token, such as `claude setup-token` makes.";

/// A file that is copied from the user's home to the agent's.
pub(super) struct Login {
    original: PathBuf,
    /// Its place in a home folder.
    path: String,
}

impl Login {
    pub(super) fn find(user_home: &Path, path: &str) -> Result<Self> {
        let original = user_home.join(path);
        if !original.is_file() {
            return Err(Error::usage(format!("the login file ~/{path} does not exist"))
                .hint("log in with the agent's own program first, or correct `login`"));
        }
        Ok(Self { original, path: path.to_owned() })
    }

    pub(super) fn is_single_use(&self) -> bool {
        SINGLE_USE.iter().any(|known| Path::new(&self.path).starts_with(known))
    }

    /// Puts the login in the agent's `home`, and its tokens among the `secrets`.
    pub(super) fn lend(&self, home: &Path, secrets: &mut Secrets) -> Result<()> {
        let path = &self.path;
        let mut bytes = fs::read(&self.original).cannot(format_args!("read ~/{path}"))?;
        secrets.add_tokens_in(&bytes);
        let copy = home.join(path);
        let changed = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        if self.is_single_use() {
            // The parser's message could quote a token.
            let mut login: Value = serde_json::from_slice(&bytes).map_err(|_| {
                Error::usage(format!("the login file ~/{path} is damaged")).hint("log in again")
            })?;
            blank_refresh_tokens(&mut login);
            bytes = login.to_string().into_bytes();
        } else if changed(&copy) >= changed(&self.original) {
            // The agent renews the tokens in its copy, which then is the better one.
            secrets.add_tokens_in(&files::read(&copy, 1 << 20).unwrap_or_default());
            return Ok(());
        }
        files::write_under(home, path, &bytes).cannot(format_args!("copy ~/{path}"))
    }
}

/// The keys stay, since Codex refuses a login that lacks one.
fn blank_refresh_tokens(value: &mut Value) {
    let Value::Object(fields) = value else { return };
    for (key, field) in fields {
        match field {
            Value::String(token)
                if REFRESH_KEYS.contains(&key.as_str())
                    && !REUSABLE.iter().any(|start| token.starts_with(start)) =>
            {
                token.clear();
            }
            _ => blank_refresh_tokens(field),
        }
    }
}
