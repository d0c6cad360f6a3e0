//! What each preset is handed. A script stands in for the agent, and shows what it finds.

use super::*;

const SHOW: &str = r#"#!/bin/sh
{ env; cat ~/.codex/* ~/.claude/.cred* ~/.gemini/* ~/.qwen/* ~/.aws/sso/cache/* \
    "$SSL_CERT_FILE" "$AWS_SHARED_CREDENTIALS_FILE" "$GOOGLE_APPLICATION_CREDENTIALS"; } > seen"#;

fn project(vars: &[(&str, &str)]) -> Project {
    let programs = ["claude-agent-acp", "codex-acp", "gemini", "opencode", "qwen"];
    let mut project = Project::with_programs(&programs.map(|name| (name, SHOW)));
    vars.iter().for_each(|(name, value)| project.export(name, value));
    project
}

/// Checks that the agent finds each of `present`, and none of `absent`.
#[track_caller]
fn sees(project: &Project, name: &str, table: &str, present: &[&str], absent: &[&str]) {
    let mut agent = project.connect(name, &format!("[agents.{name}]\n{table}")).unwrap();
    agent.work(&project.job, &mut watch(|_| true)).unwrap();
    let seen = fs::read_to_string(project.job.dir.join("seen")).unwrap();
    present.iter().for_each(|text| assert!(seen.contains(text), "no `{text}` in:\n{seen}"));
    absent.iter().for_each(|text| assert!(!seen.contains(text), "`{text}` in:\n{seen}"));
}

#[track_caller]
fn refused(project: &Project, name: &str, table: &str, words: &str) {
    let error = project.connect(name, &format!("[agents.{name}]\n{table}")).err().unwrap();
    assert!(format!("{error:?}").contains(words), "{error:?}");
}

#[test]
fn a_login_is_lent_without_the_token_that_works_once() {
    let project = project(&[]);
    for (name, path, login) in [
        ("claude", ".claude/.credentials.json", r#"{"o": {"accessToken": "#, "refreshToken"),
        ("codex", ".codex/auth.json", r#"{"tokens": {"access_token": "#, "refresh_token"),
    ]
    .map(|(name, path, start, key)| (name, path, format!(r#"{start}"NOW", "{key}": "once"}}}}"#)))
    {
        for access in ["first-access", "renewed-by-the-user"] {
            let text = login.replace("NOW", access);
            let original = project.write(&format!("user/{path}"), &text);
            sees(&project, name, &format!("login = ['{path}']"), &[access], &["once"]);
            assert_eq!(fs::read_to_string(original).unwrap(), text);
        }
    }
}

#[test]
fn a_subscriptions_token_is_passed_under_its_own_name() {
    refused(&project(&[]), "claude", "", "claude setup-token");
    let project = project(&[("CLAUDE_CODE_OAUTH_TOKEN", "a"), ("CODEX_ACCESS_TOKEN", "b")]);
    sees(&project, "claude", "", &["CLAUDE_CODE_OAUTH_TOKEN=a"], &["API_KEY", "CODEX"]);
    sees(&project, "codex", "", &["CODEX_ACCESS_TOKEN=b"], &["API_KEY", "model_provider"]);
}

#[test]
fn a_gateways_key_goes_only_to_the_gateway() {
    let mut project = project(&[("ANTHROPIC_AUTH_TOKEN", "of-gateway"), ("OPENAI_API_KEY", "k")]);
    refused(&project, "claude", "", "no gateway is named");
    refused(&project, "claude", "key_env = 'ANTHROPIC_AUTH_TOKEN'", "no gateway is named");
    refused(&project, "opencode", "url = 'http://gw.test'\nkey_env = 'TEST_KEY'", "`model`");
    project.export("ANTHROPIC_API_KEY", "of-vendor");
    project.export("ANTHROPIC_CUSTOM_HEADERS", "x-key: of-gateway");
    sees(&project, "claude", "", &["of-vendor"], &["of-gateway"]);

    project.export("ANTHROPIC_BASE_URL", "http://gw.test");
    project.export("OPENAI_BASE_URL", "http://gw.test/v1");
    let present = ["ANTHROPIC_AUTH_TOKEN=of-gateway", "BASE_URL=http://gw.test", "x-key"];
    sees(&project, "claude", "", &present, &["of-vendor"]);
    sees(&project, "codex", "", &["base_url = \"http://gw.test/v1\""], &["openai.com"]);
    for api in ["anthropic", "openai"] {
        let config = config(&format!("[agents.it]\napi = '{api}'\nmodel = 'm'")).unwrap();
        let sandbox = Sandbox::detect(&config.sandbox).unwrap();
        let line = crate::check("it", &config, &sandbox, &project.host).unwrap();
        assert!(line.ends_with("at http://gw.test/v1"), "{line}");
    }
}

#[test]
fn a_key_that_is_exported_beside_a_gateway_goes_to_no_other_server() {
    let mut project = project(&[
        ("ANTHROPIC_BASE_URL", "http://gw.test"),
        ("ANTHROPIC_AUTH_TOKEN", "of-gateway"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-key: of-gateway"),
        ("OPENAI_BASE_URL", "http://gw.test/v1"),
        ("OPENAI_API_KEY", "of-gateway"),
    ]);
    let other = "url = 'http://other.test'\nmodel = 'm'";
    let built_in = |api| format!("api = '{api}'\n{other}");
    for (name, table) in [
        ("claude", other.to_owned()),
        ("codex", other.to_owned()),
        ("qwen", other.to_owned()),
        ("it", built_in("anthropic")),
        ("it", built_in("openai")),
    ] {
        refused(&project, name, &table, "but `url` names another server");
    }
    sees(&project, "claude", "cloud = 'bedrock'", &[], &["of-gateway"]);
    sees(&project, "claude", "url = 'http://gw.test/eu'", &["TOKEN=of-gateway", "x-key"], &[]);
    sees(&project, "codex", &format!("{other}\nkey_env = 'OPENAI_API_KEY'"), &["of-gateway"], &[]);

    project.export("ANTHROPIC_API_KEY", "of-vendor");
    sees(&project, "claude", other, &["of-vendor"], &["of-gateway"]);
}

#[test]
fn qwen_needs_a_model_and_a_server() {
    let project = project(&[("OPENAI_API_KEY", "k")]);
    refused(&project, "qwen", "", "`model` is missing");
    refused(&project, "qwen", "model = 'm'", "`url` is missing");
}

#[test]
fn qwens_shell_may_run_for_as_long_as_qwen_allows() {
    let table = "model = 'm'\nurl = 'http://gw.test'";
    sees(
        &project(&[("OPENAI_API_KEY", "k")]),
        "qwen",
        table,
        &["\"defaultTimeoutMs\":600000"],
        &[],
    );
}

#[test]
fn bedrock_gets_the_narrowest_credentials() {
    let mut project = project(&[("AWS_REGION", "eu-west-1"), ("ANTHROPIC_API_KEY", "of-vendor")]);
    project.write("user/.aws/credentials", "of-profile");
    project.write(
        "user/.aws/sso/cache/a.json",
        r#"{"accessToken": "of-sso", "refreshToken": "once"}"#,
    );
    let table = "cloud = 'bedrock'";
    sees(&project, "claude", "", &[], &["AWS", "of-profile"]);
    refused(&project, "gemini", table, "no way to sign in to bedrock");
    project.export("AWS_BEARER_TOKEN_BEDROCK", "of-bedrock");
    sees(&project, "codex", table, &["of-bedrock", "amazon-bedrock"], &["of-profile", "of-sso"]);
    project.export("AWS_BEARER_TOKEN_BEDROCK", "");
    let present = ["CLAUDE_CODE_USE_BEDROCK=1", "eu-west-1", "of-profile", "of-sso"];
    sees(&project, "claude", table, &present, &["once", "of-vendor"]);
}

#[test]
fn vertex_gets_the_project_and_the_default_credentials() {
    let mut project = project(&[]);
    project.write("user/.config/gcloud/application_default_credentials.json", "of-gcloud");
    refused(&project, "gemini", "cloud = 'vertex'", "GOOGLE_CLOUD_PROJECT");
    project.export("GOOGLE_CLOUD_PROJECT", "mine");
    sees(&project, "gemini", "cloud = 'vertex'", &["vertex-ai", "PROJECT=mine", "of-gcloud"], &[]);
}

#[test]
fn a_proxy_and_its_certificates_are_passed() {
    let options = "--require /elsewhere/debug.js --use-openssl-ca";
    let vars =
        [("ALL_PROXY", "http://proxy.test"), ("NODE_OPTIONS", options), ("SSL_CERT_FILE", "~/ca")];
    let project = project(&vars);
    project.write("user/ca", "of-company");
    let present = ["ALL_PROXY=http://proxy.test", "NODE_OPTIONS=--use-openssl-ca\n", "of-company"];
    sees(&project, "claude", "key_env = 'TEST_KEY'", &present, &[]);
}
