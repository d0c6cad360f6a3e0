"""What the vendors document of their servers: a cache of prefixes, and thinking bound to them.

The mock has no tokenizer. It counts a token for every four bytes of a request's JSON.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import time
from dataclasses import dataclass

from formats import Json, Usage

BYTES_PER_TOKEN = 4
SHORTEST_CACHED = 1024
MOST_MARKS = 4
# How many blocks before a mark Anthropic's server looks for what it has cached.
LOOK_BACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}


class BadRequest(Exception):
    """The server answers it with a 400."""


@dataclass
class Block:
    """One part of a request, with the hash and the tokens of all up to its end."""

    role: str
    content: Json
    prefix: str
    tokens: int
    mark: Json | None


def blocks(request: Json) -> list[Block]:
    """A request of any format in the order in which a model reads it."""
    parts = [("tools", tool) for tool in request.get("tools") or []]
    for key in ("system", "instructions", "systemInstruction"):
        parts += [("system", part) for part in listed(request.get(key))]
    for message in request.get("messages") or request.get("input") or request.get("contents") or []:
        role = message.get("role", "item")
        is_plain = set(message) <= {"role", "content"}
        parts += [(role, part) for part in (listed(message["content"]) if is_plain else [message])]
    result, digest, size = [], hashlib.sha256(), 0
    for role, part in parts:
        content = {key: value for key, value in part.items() if key != "cache_control"}
        text = json.dumps([role, content], sort_keys=True, ensure_ascii=False).encode()
        digest.update(text)
        size += len(text)
        mark = part.get("cache_control")
        result.append(Block(role, content, digest.hexdigest(), size // BYTES_PER_TOKEN, mark))
    return result


def listed(content: str | Json | list[Json] | None) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [content] if isinstance(content, dict) else content or []


def check_thinking(request: list[Block]) -> None:
    """The mock signs thinking with the hash of all that came before it."""
    for before, block in itertools.pairwise(request):
        if block.content.get("type") == "thinking" and block.content["signature"] != before.prefix:
            raise BadRequest(
                "Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation."
            )


def check_results(request: list[Block]) -> None:
    def named(kind: str, key: str) -> list[str]:
        return sorted(it.content[key] for it in request if it.content.get("type") == kind)

    if named("tool_use", "id") != named("tool_result", "tool_use_id"):
        raise BadRequest("Each `tool_use` block must have a `tool_result` block.")


class Cache:
    """The prefixes that the server holds, with how long each lives and when it was last used."""

    def __init__(self) -> None:
        self.held: dict[str, tuple[int, float]] = {}

    def by_marks(self, request: list[Block]) -> Usage:
        """Anthropic's server writes only at a mark, and reads only near one."""
        marks = [index for index, block in enumerate(request) if block.mark]
        if len(marks) > MOST_MARKS:
            raise BadRequest(f"A maximum of {MOST_MARKS} blocks with cache_control may be provided")
        near = [it for mark in marks for it in request[max(mark - LOOK_BACK + 1, 0) : mark + 1]]
        usage = Usage(request[-1].tokens, cached=self.read(near))
        for block in (request[mark] for mark in marks):
            lifetime = (block.mark or {}).get("ttl", "5m")
            if self.write(block, LIFETIMES[lifetime]):
                usage.written = max(block.tokens - usage.cached, 0)
                usage.for_an_hour = lifetime == "1h"
        return usage

    def unasked(self, request: list[Block], body: Json) -> Usage:
        """The other servers cache every request, unless it asks to place the marks itself."""
        if body.get("prompt_cache_options", {}).get("mode") == "explicit":
            return Usage(request[-1].tokens)
        usage = Usage(request[-1].tokens, cached=self.read(request))
        self.write(request[-1], LIFETIMES["5m"])
        return usage

    def read(self, candidates: list[Block]) -> int:
        for block in sorted(candidates, key=lambda block: -block.tokens):
            lifetime, used = self.held.get(block.prefix, (0, 0.0))
            if time.monotonic() < used + lifetime:
                self.write(block, lifetime)
                return block.tokens
        return 0

    def write(self, block: Block, lifetime: int) -> bool:
        if block.tokens >= SHORTEST_CACHED:
            self.held[block.prefix] = (lifetime, time.monotonic())
        return block.tokens >= SHORTEST_CACHED
