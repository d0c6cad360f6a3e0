"""A mock of a model's server, in four API formats. It is a script, not a model.

Offered a shell tool, it calls it once with a fixed command; shown that command's output, it says
that it is done. Agents make side requests in no fixed order, so it goes by content alone.
"""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

Json = dict[str, Any]
Mode = Literal["serve", "401", "429", "stall"]

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100
# Each agent's name for its shell tool, and for the command.
SHELLS = {
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
    "shell": "command",
    "shell_command": "command",
}


@dataclass
class Step:
    """What the mock says: a call of `tool` if there is one, else `text`."""

    text: str = ""
    tool: str | None = None
    arguments: Json | None = None


def anthropic(step: Step, stream: bool) -> Json | list[Json]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    reason = "tool_use" if step.tool else "end_turn"
    message = {
        "id": fresh("msg"),
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
    }
    block: Json = {"type": "text", "text": step.text}
    empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": step.text}
    if step.tool:
        block = {
            "type": "tool_use",
            "id": fresh("toolu"),
            "name": step.tool,
            "input": step.arguments,
        }
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    if not stream:
        return {**message, "content": [block], "stop_reason": reason, "usage": usage}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step: Step, stream: bool) -> Json | list[Json]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    content = [{"type": "output_text", "text": step.text}]
    item: Json = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}
    if step.tool:
        item = {
            "type": "function_call",
            "id": fresh("fc"),
            "call_id": fresh("call"),
            "name": step.tool,
        }
        item["arguments"] = json.dumps(step.arguments)
    response = {
        "id": fresh("resp"),
        "model": "mock",
        "status": "completed",
        "output": [item],
        "usage": usage,
    }
    if not stream:
        return response
    text: list[Json] = [
        {"type": "response.output_item.added", "item": {**item, "content": []}},
        {"type": "response.output_text.delta", "delta": step.text},
    ]
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        *([] if step.tool else text),
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def completions(step: Step, stream: bool) -> Json | list[Json]:
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    message: Json = {"role": "assistant", "content": step.text}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": fresh("call"), "type": "function", "function": function}
        ]
    reason = "tool_calls" if step.tool else "stop"
    choice = {"index": 0, "delta" if stream else "message": message, "finish_reason": reason}
    completion = {"id": fresh("chat"), "model": "mock", "choices": [choice], "usage": usage}
    return [completion] if stream else completion


def gemini(step: Step, stream: bool) -> Json | list[Json]:
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    part = (
        {"functionCall": {"name": step.tool, "args": step.arguments}}
        if step.tool
        else {"text": step.text}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    response = {"candidates": [candidate], "usageMetadata": usage}
    return [response] if stream else response


FORMATS: dict[str, Callable[[Step, bool], Json | list[Json]]] = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": completions,
    "enerateContent": gemini,
}


def fresh(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def shell_tool(request: Json) -> str | None:
    for tool in request.get("tools") or []:
        for function in tool.get("functionDeclarations") or [tool.get("function", tool)]:
            if function.get("name") in SHELLS:
                return str(function["name"])
    return None


class Mock(ThreadingHTTPServer):
    """`mode` says how it answers; `stall` never answers a request that shows `proof`."""

    def __init__(self, key: str, command: str, proof: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.key, self.command, self.proof = key, command, proof
        self.mode: Mode = "serve"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = 0
        self.stalled = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Killed agents drop their connections."""


class Handler(BaseHTTPRequestHandler):
    server: Mock

    def do_POST(self) -> None:
        mock = self.server
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request, path = json.loads(body), self.path.partition("?")[0]
        render = next((render for end, render in FORMATS.items() if path.endswith(end)), None)
        if render is None:
            return self.refuse(404, "not_found_error", "NOT_FOUND", "No such endpoint")
        if mock.mode == "401" or mock.key not in str(self.headers):
            # Real servers quote the key too, if only in part.
            return self.refuse(
                401, "authentication_error", "UNAUTHENTICATED", f"Invalid API key {mock.key}"
            )
        if mock.mode == "429":
            return self.refuse(429, "rate_limit_error", "RESOURCE_EXHAUSTED", "Rate limit reached")

        tool = shell_tool(request)
        if tool is None:
            step = Step("A side request.")
        elif mock.proof not in body:
            mock.calls += 1
            step = Step(tool=tool, arguments={SHELLS[tool]: mock.command})
        elif mock.mode == "stall":
            mock.stalled.set()
            self.rfile.read()
            return None
        else:
            step = Step("Ported.\nSTATUS: done")
        return self.answer(200, render(step, request.get("stream", False) or "stream" in path))

    def refuse(self, status: int, kind: str, google: str, message: str) -> None:
        error = {"type": kind, "code": status, "status": google, "message": message}
        self.answer(status, {"type": "error", "error": error})

    def answer(self, status: int, content: Json | list[Json]) -> None:
        if isinstance(content, list):
            names = [f"event: {event['type']}\n" if "type" in event else "" for event in content]
            text = "".join(
                f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, content)
            )
        else:
            text = json.dumps(content)
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/event-stream" if isinstance(content, list) else "application/json"
        )
        self.send_header("Content-Length", str(len(text)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Says nothing."""
