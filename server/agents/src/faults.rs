//! What an error of an agent or its server means.
//!
//! The error's own kind decides, then its HTTP status, and its wording only where those say too little.

use std::time::SystemTime;

use ferry_model::task::{Fault, FaultKind};

use crate::reset;

/// Why a server does no work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The key or the login is not accepted.
    Key,
    /// The account is empty or closed, and waiting does not change that.
    Account,
    /// The model or the address does not exist.
    Model,
    /// The server's certificate is not trusted.
    Certificate,
    /// A rate limit, an overload or no connection.
    Outage,
}

/// The names that Claude Code, Codex and the vendors' servers give to kinds of error.
const KINDS: &[(Cause, &[&str])] = &[
    (
        Cause::Key,
        &[
            "API_KEY_INVALID",
            "authentication_error",
            "authentication_failed",
            "cloud_credential_error",
            "invalid_api_key",
            "oauth_org_not_allowed",
            "PERMISSION_DENIED",
            "permission_error",
            "UNAUTHENTICATED",
            "unauthorized",
        ],
    ),
    (
        Cause::Account,
        &["account_on_hold", "billing_error", "insufficient_quota", "verification_required"],
    ),
    (Cause::Model, &["model_not_found", "NOT_FOUND", "not_found_error"]),
    (
        Cause::Outage,
        &[
            "api_error",
            "internalServerError",
            "overloaded",
            "overloaded_error",
            "rate_limit",
            "rate_limit_error",
            "rate_limit_exceeded",
            "rateLimitExceeded",
            "RESOURCE_EXHAUSTED",
            "server_error",
            "serverOverloaded",
            "UNAVAILABLE",
            "usageLimitExceeded",
        ],
    ),
];

/// What cannot heal comes first, since such a message often names an outage too.
const WORDING: &[(Cause, &[&str])] = &[
    (
        Cause::Certificate,
        &[
            "certificate has expired",
            "certificate verification failed",
            "certificate verify failed",
            "invalid peer certificate",
            "self signed certificate",
            "self-signed certificate",
            "unable to get local issuer certificate",
            "unable to verify the first certificate",
        ],
    ),
    (
        Cause::Account,
        &[
            "credit balance is too low",
            "insufficient_quota",
            "out of credits",
            "quota exceeded. check your plan",
            "upgrade to plus",
        ],
    ),
    (
        Cause::Key,
        &[
            "api key not valid",
            "authentication required",
            "authentication_error",
            "could not load the default credentials",
            "incorrect api key",
            "invalid api key",
            "invalid x-api-key",
            "invalid_api_key",
            "invalid_grant",
            "token could not be refreshed",
        ],
    ),
    (
        Cause::Model,
        &[
            "model_not_found",
            "does not exist or you do not have access",
            "is not found for api version",
            "was not found or your project does not have access",
        ],
    ),
    (
        Cause::Outage,
        &[
            "an internal error has occurred",
            "bad gateway",
            "connection error",
            "connection failed",
            "connection refused",
            "currently unavailable",
            "econnrefused",
            "econnreset",
            "enotfound",
            "exceeded retry limit",
            "experiencing high demand",
            "fetch failed",
            "internal error encountered",
            "model is at capacity",
            "overloaded",
            "rate limit",
            "rate_limit",
            "request timed out",
            "resource_exhausted",
            "server_error",
            "service unavailable",
            "stream disconnected",
            "too many requests",
            "usage limit",
        ],
    ),
];

const TRUST_THE_PROXY: &str =
    "Behind a proxy, name its certificates in SSL_CERT_FILE and NODE_EXTRA_CA_CERTS.";

/// The words after which agents quote an HTTP status.
const BEFORE_STATUS: [&str; 3] = ["api error: ", "last status: ", "unexpected status "];

impl Cause {
    /// The fault, with `text` as the agent or its server said it.
    pub(crate) fn fault(self, text: &str) -> Fault {
        let (what, remedy) = match self {
            Self::Key => ("its key or login was rejected", "Set a valid key, or log in again."),
            Self::Account => ("its account cannot be used", "Look at its credit and its standing."),
            Self::Model => ("its server has no such model", "Correct `model` or `url`."),
            Self::Certificate => ("its server's certificate is not trusted", TRUST_THE_PROXY),
            Self::Outage => {
                let retry_after = reset::seconds_in(text, SystemTime::now());
                let mut message = text.to_owned();
                // Gemini CLI drops the reason why a request failed.
                if text.contains("fetch failed") {
                    message += "\nAn untrusted certificate looks the same. ";
                    message += TRUST_THE_PROXY;
                }
                return Fault { retry_after, ..Fault::new(FaultKind::Unavailable, message) };
            }
        };
        Fault::new(FaultKind::Unauthorized, format!("{what}\n{remedy}\n\n{text}"))
    }

    /// What an error shows, if the server or the way to it is at fault. `kinds` are the names that
    /// it gives itself, the most exact first.
    pub(crate) fn of(kinds: &[&str], status: Option<u16>, text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let of_kind = |kind: &&str| KINDS.iter().find(|(_, names)| names.contains(kind));
        let stated = kinds.iter().find_map(of_kind).map(|(cause, _)| *cause);
        let stated = stated.or_else(|| Self::of_status(status.or_else(|| status_in(&text))?));
        let worded = WORDING.iter().find(|(_, phrases)| phrases.iter().any(|it| text.contains(it)));
        match (stated, worded.map(|(cause, _)| *cause)) {
            // Agents file an empty account under limits, and a bad certificate under outages.
            (None | Some(Self::Outage), Some(worded)) => Some(worded),
            _ => stated,
        }
    }

    fn of_status(status: u16) -> Option<Self> {
        match status {
            401 | 403 | 407 => Some(Self::Key),
            402 => Some(Self::Account),
            // Redirects are not followed, since they would carry the key elsewhere.
            300..=399 | 404 | 405 => Some(Self::Model),
            408 | 429 | 500..=599 => Some(Self::Outage),
            _ => None,
        }
    }
}

fn status_in(text: &str) -> Option<u16> {
    BEFORE_STATUS.iter().find_map(|lead| text.split_once(lead)?.1.get(..3)?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::Cause::{self, Account, Certificate, Key, Model, Outage};

    #[test]
    fn the_kind_outranks_the_status_and_the_wording() {
        for (kind, status, text, cause) in [
            ("cloud_credential_error", None, "Could not load credentials", Key),
            ("oauth_org_not_allowed", None, "", Key),
            ("model_not_found", None, "There's an issue with the selected model", Model),
            ("billing_error", None, "rate limit", Account),
            ("insufficient_quota", Some(429), "", Account),
            ("API_KEY_INVALID", Some(400), "", Key),
            ("overloaded", None, "", Outage),
            ("new_kind", Some(404), "", Model),
            ("new_kind", Some(529), "", Outage),
        ] {
            assert_eq!(Cause::of(&[kind], status, text), Some(cause), "{kind}");
        }
    }

    #[test]
    fn what_cannot_heal_is_no_outage_whatever_its_kind() {
        for (kind, text, cause) in [
            (
                "server_error",
                "Unable to connect to API: Self-signed certificate detected",
                Certificate,
            ),
            ("usageLimitExceeded", "Quota exceeded. Check your plan and billing details.", Account),
            ("usageLimitExceeded", "Your workspace is out of credits.", Account),
            ("usageLimitExceeded", "You've hit your usage limit. Try again at 3:00 PM.", Outage),
            ("RESOURCE_EXHAUSTED", "Quota exceeded for metric: requests per minute", Outage),
        ] {
            assert_eq!(Cause::of(&[kind], None, text), Some(cause), "{text}");
        }
    }

    #[test]
    fn a_failed_request_with_no_reason_mentions_certificates() {
        assert!(Outage.fault("fetch failed sending request").message.contains("SSL_CERT_FILE"));
        assert_eq!(Outage.fault("overloaded").message, "overloaded");
    }

    #[test]
    fn wording_is_the_last_resort() {
        for (text, cause) in [
            ("Selected model is at capacity. Please try a different model.", Some(Outage)),
            ("request timed out", Some(Outage)),
            ("Connection failed: error sending request", Some(Outage)),
            ("unexpected status 404 Not Found: no such model", Some(Model)),
            ("unexpected status 503", Some(Outage)),
            ("I fixed lines 401 and 429", None),
        ] {
            assert_eq!(Cause::of(&[], None, text), cause, "{text}");
        }
    }
}
