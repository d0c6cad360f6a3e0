"""A model's reply in each of four API formats, whole or as a stream of events."""

from __future__ import annotations

import base64
import json
import struct
import uuid
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Step:
    """What the mock says: some text, and each tool's name and arguments."""

    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)


@dataclass
class Usage:
    """Tokens. `sent` includes those read from the cache and those written to it."""

    sent: int
    cached: int = 0
    written: int = 0
    for_an_hour: bool = False
    output: int = 100


@dataclass
class Reply:
    step: Step
    usage: Usage
    stream: bool
    # It signs the thinking that comes first. Without it there is none.
    signature: str | None = None


def anthropic(reply: Reply) -> Json | list[Json]:
    step, used = reply.step, reply.usage
    lifetime = "ephemeral_1h_input_tokens" if used.for_an_hour else "ephemeral_5m_input_tokens"
    usage = {
        "input_tokens": used.sent - used.cached - used.written,
        "cache_read_input_tokens": used.cached,
        "cache_creation_input_tokens": used.written,
        "cache_creation": {lifetime: used.written},
        "output_tokens": used.output,
    }
    reason = "tool_use" if step.calls else "end_turn"
    message = {
        "id": fresh("msg"),
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
    }
    # Each block, the field that a stream fills in later, and the event that does so.
    blocks: list[tuple[Json, Json, Json]] = []
    if reply.signature:
        block: Json = {"type": "thinking", "thinking": "", "signature": reply.signature}
        delta = {"type": "signature_delta", "signature": reply.signature}
        blocks.append((block, {"signature": ""}, delta))
    if step.text:
        delta = {"type": "text_delta", "text": step.text}
        blocks.append(({"type": "text", "text": step.text}, {"text": ""}, delta))
    for name, arguments in step.calls:
        block = {"type": "tool_use", "id": fresh("toolu"), "name": name, "input": arguments}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        blocks.append((block, {"input": {}}, delta))
    if not reply.stream:
        content = [block for block, _, _ in blocks]
        return {**message, "content": content, "stop_reason": reason, "usage": usage}
    events: list[Json] = [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    ]
    for index, (block, empty, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(reply: Reply) -> Json | list[Json]:
    step, used = reply.step, reply.usage
    usage = {
        "input_tokens": used.sent,
        "input_tokens_details": {"cached_tokens": used.cached},
        "output_tokens": used.output,
        "total_tokens": used.sent + used.output,
    }
    items: list[Json] = []
    if step.text:
        content = [{"type": "output_text", "text": step.text}]
        items += [{"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}]
    for name, arguments in step.calls:
        item = {"type": "function_call", "id": fresh("fc"), "call_id": fresh("call"), "name": name}
        items.append({**item, "arguments": json.dumps(arguments)})
    response = {
        "id": fresh("resp"),
        "model": "mock",
        "status": "completed",
        "output": items,
        "usage": usage,
    }
    if not reply.stream:
        return response
    events: list[Json] = [{"type": "response.created", "response": {"id": response["id"]}}]
    if step.text:
        events += [
            {"type": "response.output_item.added", "item": {**items[0], "content": []}},
            {"type": "response.output_text.delta", "delta": step.text},
        ]
    events += [{"type": "response.output_item.done", "item": item} for item in items]
    return [*events, {"type": "response.completed", "response": response}]


def completions(reply: Reply) -> Json | list[Json]:
    step, used = reply.step, reply.usage
    usage = {
        "prompt_tokens": used.sent,
        "prompt_tokens_details": {"cached_tokens": used.cached},
        "completion_tokens": used.output,
        "total_tokens": used.sent + used.output,
    }
    message: Json = {"role": "assistant", "content": step.text}
    for index, (name, arguments) in enumerate(step.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": index, "id": fresh("call"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    reason = "tool_calls" if step.calls else "stop"
    choice = {"index": 0, "delta" if reply.stream else "message": message, "finish_reason": reason}
    completion = {"id": fresh("chat"), "model": "mock", "choices": [choice], "usage": usage}
    return [completion] if reply.stream else completion


def gemini(reply: Reply) -> Json | list[Json]:
    step, used = reply.step, reply.usage
    usage = {
        "promptTokenCount": used.sent,
        "cachedContentTokenCount": used.cached,
        "candidatesTokenCount": used.output // 2,
        "thoughtsTokenCount": used.output - used.output // 2,
        "totalTokenCount": used.sent + used.output,
    }
    parts: list[Json] = [{"text": step.text}] if step.text else []
    parts += [{"functionCall": {"name": name, "args": args}} for name, args in step.calls]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    response = {"candidates": [candidate], "usageMetadata": usage}
    return [response] if reply.stream else response


Format = Callable[[Reply], Json | list[Json]]

# How the path of a request ends. Bedrock and Vertex AI have their own for Anthropic's format.
FORMATS: dict[str, Format] = {
    "/messages": anthropic,
    "/invoke": anthropic,
    "/invoke-with-response-stream": anthropic,
    "awPredict": anthropic,
    "/responses": responses,
    "/chat/completions": completions,
    "enerateContent": gemini,
}


def server_sent(events: list[Json]) -> bytes:
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    return "".join(f"{name}data: {json.dumps(it)}\n\n" for name, it in zip(names, events)).encode()


def amazon_event_stream(events: list[Json]) -> bytes:
    """Bedrock's binary frames: two lengths, headers and a payload, with two checksums."""
    headers = b""
    for name, value in [(b":event-type", b"chunk"), (b":message-type", b"event")]:
        headers += bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
    frames = b""
    for event in events:
        chunk = base64.b64encode(json.dumps(event).encode()).decode()
        payload = json.dumps({"bytes": chunk}).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
        frames += frame + struct.pack(">I", zlib.crc32(frame))
    return frames


def fresh(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"
