"""The ways to sign in. Each trial ends once the agent has run a tool for the mock."""

from __future__ import annotations

import base64
import json
import ssl
import subprocess
import time
from pathlib import Path

from trial import KEY, PATIENCE, Trial, wait_for, write

GATEWAYS = {
    "claude": ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
    "codex": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "qwen": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "api-anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
    "api-openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
}


def works(trial: Trial) -> None:
    trial.mock.mode, trial.mock.command = "stall", "echo work-finishe'd'"
    run = trial.start()
    wait_for("a tool to run", lambda: trial.mock.stalled.is_set() or run.poll() is not None)
    assert trial.mock.stalled.is_set(), trial.faults("message")


def gateway(trial: Trial) -> None:
    """Only the variables that the user's own agent goes by are set."""
    trial.env |= dict(zip(GATEWAYS[trial.name], (trial.url, KEY)))
    trial.configure()
    works(trial)


def login(trial: Trial) -> None:
    """A login that is due for renewal is asked about, and only the user's own program renews it."""
    mock, token = trial.mock, trial.mock.refresh_token
    trial.env[GATEWAYS[trial.name][0]] = trial.url
    # Codex hears of the mock as an organisation's rules would tell it.
    rules = f'chatgpt_base_url = "{mock.url}"\nfeatures.enable_request_compression = false\n'
    write(Path("/etc/codex/config.toml"), rules)
    renewal = f'env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = "{mock.url}/token"'
    trial.configure(f'login = ["{log_in(trial, "expired", days_ago=30)}"]', renewal)
    mock.command = "echo work-finishe'd'"
    run = trial.start()
    wait_for("the agent to end", lambda: bool(trial.endings()) or mock.refresh_token != token)
    assert mock.refresh_token == token, "the user has been logged out"
    assert run.wait(PATIENCE) == 3 and "never renews" in trial.faults("message")[0]

    log_in(trial, KEY, days_ago=0)
    trial.ferry("answer", "1", "--accept")
    works(trial)


def log_in(trial: Trial, access: str, days_ago: int) -> str:
    """Writes the user's login file, and returns its path in a home folder."""
    refresh, made = trial.mock.refresh_token, int(time.time()) - days_ago * 24 * 3600
    if trial.name == "claude":
        path = ".claude/.credentials.json"
        tokens = {"accessToken": access, "refreshToken": refresh, "scopes": ["user:inference"]}
        content = {"claudeAiOauth": tokens | {"expiresAt": (made + 8 * 3600) * 1000}}
    else:
        path = ".codex/auth.json"
        claims = {"email": "a@b.test", "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
        identity = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        tokens = {"id_token": f"e30.{identity}.x", "access_token": access, "refresh_token": refresh}
        renewed = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(made))
        content = {"tokens": tokens | {"account_id": "a"}, "last_refresh": renewed}
    write(trial.home / path, json.dumps(content))
    return path


def bedrock(trial: Trial) -> None:
    trial.env |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    # A signed request names the key's id, and that is what the mock looks for.
    profile = f"[default]\naws_access_key_id = {KEY}\naws_secret_access_key = mock-secret\n"
    write(trial.home / ".aws/credentials", profile)
    trial.configure('cloud = "bedrock"', f'url = "{trial.url}"')
    works(trial)


def vertex(trial: Trial) -> None:
    source = {"type": "json", "subject_token_field_name": "token"}
    credentials = {
        "type": "external_account",
        "audience": "mock",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{trial.mock.url}/token",
        "credential_source": {"url": f"{trial.mock.url}/identity", "format": source},
    }
    path = trial.home / ".config/gcloud/application_default_credentials.json"
    write(path, json.dumps(credentials))
    trial.env |= dict.fromkeys(("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"), "mock")
    trial.env |= dict.fromkeys(("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"), "us-east5")
    alone = 'env.METADATA_SERVER_DETECTION = "none"'
    trial.configure('cloud = "vertex"', f'url = "{trial.url}"', alone)
    works(trial)


def proxy(trial: Trial) -> None:
    """The server is behind a proxy that signs for it with the company's own certificate."""
    put_behind_proxy(trial)
    trial.env |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), f"{trial.home}/ca.pem")
    works(trial)


def untrusted_proxy(trial: Trial) -> None:
    put_behind_proxy(trial)
    run = trial.start()
    wait_for("a fault", lambda: bool(trial.faults()))
    assert "certificate is not trusted" in trial.faults("message")[0], trial.faults("message")
    assert run.wait(PATIENCE) == 3, "it is asked at once"


def put_behind_proxy(trial: Trial) -> None:
    def certify(name: str, *more: str) -> None:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN={name}"]
        command = ["openssl", "req", "-x509", *key, *files, *more]
        subprocess.run(command, cwd=trial.home, check=True, capture_output=True)

    certify("ca")
    names = ["-addext", "subjectAltName=DNS:server.test", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", "-CA", "ca.pem", "-CAkey", "ca.key", *names)
    trial.mock.certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trial.mock.certificate.load_cert_chain(trial.home / "server.pem", trial.home / "server.key")
    trial.env["HTTPS_PROXY"] = trial.mock.url
    trial.url = f"https://server.test{trial.suffix}"
    trial.configure_key()
