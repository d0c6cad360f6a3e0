"""A mock of a model's server, in four API formats. It is a script, not a model.

Offered a shell tool, it calls it once with a fixed command; shown that command's output, it says
that it is done. Agents make side requests in no fixed order, so it goes by content alone.

It holds requests to `rules.py`. It is also a server of tokens, and a proxy that answers for any host.
"""

from __future__ import annotations

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

import formats
import rules
from formats import Json, Reply, Step, Usage

Mode = Literal["serve", "401", "404", "429", "stall"]

# Each agent's name for its shell tool, and for the command.
SHELLS = {
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
    "shell": "command",
    "shell_command": "command",
}


def tools(request: Json) -> list[Json]:
    """Tools come in groups, and Codex lists them among the input for some models."""
    found = []
    for tool in [*(request.get("tools") or []), *request.get("input", [])]:
        if "tools" in tool:
            found += tools(tool)
        elif "call_id" not in tool:
            found += tool.get("functionDeclarations") or [tool.get("function", tool)]
    return found


def shell(request: Json, command: str) -> Step | None:
    """A call of the request's shell tool, if it has one."""
    names = [tool["name"] for tool in tools(request) if tool.get("name") in SHELLS]
    return Step(calls=[(names[0], {SHELLS[names[0]]: command})]) if names else None


class Mock(ThreadingHTTPServer):
    """`mode` says how it answers; `stall` never answers a request that shows `proof`."""

    def __init__(self, key: str, command: str = "", proof: str = "", port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.key, self.command, self.proof = key, command, proof
        self.mode: Mode = "serve"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = 0
        self.connections = 0
        self.stalled = threading.Event()
        # Until this time, in seconds since 1970, a subscription is at its limit.
        self.resets_at = 0
        # The one refresh token that works. Using it replaces it.
        self.refresh_token = formats.fresh("refresh")
        # What it shows as a proxy.
        self.certificate: ssl.SSLContext | None = None
        # It signs its thinking, as Anthropic's newer models do.
        self.thinks = False
        self.cache = rules.Cache()
        self.served: list[Usage] = []
        self.suggestions = 0
        self.offered: set[str] = set()
        self.bad_requests: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def decide(self, request: Json) -> Step | None:
        """The reply, or `None` to stall."""
        call = shell(request, self.command)
        if call is None:
            return Step("A side request.")
        if self.proof not in json.dumps(request):
            self.calls += 1
            return call
        return None if self.mode == "stall" else Step("Ported.\nSTATUS: done")

    def get_request(self) -> tuple[Any, Any]:
        self.connections += 1
        return super().get_request()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Killed agents drop their connections."""


class Handler(BaseHTTPRequestHandler):
    server: Mock

    def do_CONNECT(self) -> None:
        assert self.server.certificate, "only a mock with a certificate is a proxy"
        self.send_response(200)
        self.end_headers()
        with self.server.certificate.wrap_socket(self.connection, server_side=True) as inside:
            Handler(inside, self.client_address, self.server)

    def do_GET(self) -> None:
        if "Upgrade" in self.headers:
            # Codex takes this as the sign to go on without a WebSocket.
            self.protocol_version = "HTTP/1.1"
            return self.answer(426, {})
        if self.path == "/identity":
            return self.answer(200, {"token": "who-this-machine-is"})
        return self.refuse(404, "not_found_error", "NOT_FOUND", "No such endpoint")

    def do_POST(self) -> None:
        mock = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        if path.endswith("/token"):
            return self.issue_token(body)
        render = next((it for end, it in formats.FORMATS.items() if path.endswith(end)), None)
        if render is None or mock.mode == "404":
            is_google = render is formats.gemini
            message = "models/x is not found for API version v1beta" if is_google else "model: x"
            return self.refuse(404, "not_found_error", "NOT_FOUND", message)
        if mock.mode == "401" or mock.key not in str(self.headers):
            # Real servers quote the key too, if only in part.
            message = f"Invalid API key {mock.key}"
            return self.refuse(401, "authentication_error", "UNAUTHENTICATED", message)
        if mock.mode == "429":
            wait = {"Retry-After": "1"}
            return self.refuse(429, "rate_limit_error", "RESOURCE_EXHAUSTED", "Rate limit", wait)
        if time.time() < mock.resets_at:
            return self.refuse_until_reset(render)
        try:
            return self.reply(json.loads(body), render, "stream" in path)
        except rules.BadRequest as error:
            mock.bad_requests.append(str(error))
            return self.refuse(400, "invalid_request_error", "INVALID_ARGUMENT", str(error))

    def reply(self, request: Json, render: formats.Format, streams: bool) -> None:
        mock = self.server
        blocks = rules.blocks(request)
        if render is formats.anthropic:
            rules.check_thinking(blocks)
            rules.check_results(blocks)
            usage = mock.cache.by_marks(blocks)
        else:
            usage = mock.cache.unasked(blocks, request)
        mock.offered.update(tool.get("name", "") for tool in tools(request))
        mock.suggestions += "SUGGESTION MODE" in json.dumps(blocks[-1].content)
        step = mock.decide(request)
        if step is None:
            mock.stalled.set()
            self.rfile.read()
            return
        mock.served.append(usage)
        signature = blocks[-1].prefix if mock.thinks else None
        self.answer(
            200, render(Reply(step, usage, streams or request.get("stream", False), signature))
        )

    def issue_token(self, body: str) -> None:
        mock = self.server
        if "token-exchange" not in body:
            if mock.refresh_token not in body:
                return self.answer(401, {"error": {"code": "refresh_token_reused"}})
            mock.refresh_token = formats.fresh("refresh")
        tokens = {"access_token": mock.key, "refresh_token": mock.refresh_token}
        return self.answer(200, {**tokens, "token_type": "Bearer", "expires_in": 3600})

    def refuse_until_reset(self, render: formats.Format) -> None:
        resets_at = self.server.resets_at
        if render is formats.responses:
            error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at}
            return self.answer(429, {"error": error})
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": str(resets_at),
            "Retry-After": str(resets_at - int(time.time())),
        }
        return self.refuse(429, "rate_limit_error", "RESOURCE_EXHAUSTED", "Rate limit", headers)

    def refuse(
        self, status: int, kind: str, google: str, message: str, headers: Json | None = None
    ) -> None:
        error = {"type": kind, "code": status, "status": google, "message": message}
        self.answer(status, {"type": "error", "error": error}, headers)

    def answer(self, status: int, content: Json | list[Json], headers: Json | None = None) -> None:
        if isinstance(content, dict):
            kind, body = "application/json", json.dumps(content).encode()
        elif self.path.endswith("/invoke-with-response-stream"):
            kind, body = "application/vnd.amazon.eventstream", formats.amazon_event_stream(content)
        else:
            kind, body = "text/event-stream", formats.server_sent(content)
        self.send_response(status)
        usual = {"Content-Type": kind, "Content-Length": str(len(body))}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Says nothing."""
