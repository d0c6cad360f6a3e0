#!/usr/bin/env python3
"""The mock as a relay: it hands each request over as a file, and waits for a file with the reply.

    tests/agents/relay.py DIR --port 8100

Give an agent `url = "http://127.0.0.1:8100"` (with `/v1` for the built-in one) and the key `relay-key`.
For request 7 the relay writes `7.json`, and `7.txt` with the parts that no earlier request held. Whoever
plays the model moves a file to `7.reply`, with any text, and then each call and its arguments:

    I will look at the C.
    === read
    --- path
    ../c/main.c

`usage.json` has the tokens so far, and how many of them `rules.py` found in its cache.
"""

from __future__ import annotations

import argparse
import itertools
import json
import re
import time
from pathlib import Path

import rules
from formats import Json, Step
from model_mock import Mock, tools


class Relay(Mock):
    def __init__(self, folder: Path, port: int) -> None:
        super().__init__("relay-key", port=port)
        self.folder, self.thinks = folder, True
        self.numbers = itertools.count(1)
        self.seen: set[str] = set()

    def decide(self, request: Json) -> Step:
        stem = self.folder / str(next(self.numbers))
        blocks = [block for block in rules.blocks(request) if block.prefix not in self.seen]
        self.seen.update(block.prefix for block in blocks)
        stem.with_suffix(".json").write_text(json.dumps(request, indent=1))
        stem.with_suffix(".part").write_text("".join(map(readable, blocks)))
        stem.with_suffix(".part").rename(stem.with_suffix(".txt"))
        while not stem.with_suffix(".reply").exists():
            time.sleep(0.1)
        return parse(stem.with_suffix(".reply").read_text(), request)

    def write_usage(self) -> None:
        usage = {
            "requests": len(self.served),
            "input_tokens": sum(usage.sent for usage in self.served),
            "cached_tokens": sum(usage.cached for usage in self.served),
            "bad_requests": self.bad_requests,
        }
        (self.folder / "usage.json").write_text(json.dumps(usage) + "\n")


def readable(block: rules.Block) -> str:
    if block.role == "assistant":
        return ""
    content = block.content.get("text") or block.content.get("content") or block.content
    if isinstance(content, list):
        content = "\n".join(part.get("text") or json.dumps(part) for part in content)
    text = content if isinstance(content, str) else json.dumps(content)
    return f"[{block.role} {block.content.get('type', '')}]\n{text}\n"


def parse(reply: str, request: Json) -> Step:
    """An argument ends before its last newline, and is JSON unless its tool takes a string."""
    text, *calls = re.split(r"^=== ", reply, flags=re.MULTILINE)
    step = Step(text.strip())
    for call in calls:
        name, *arguments = re.split(r"^--- ", call, flags=re.MULTILINE)
        tool = next((tool for tool in tools(request) if tool.get("name") == name.strip()), {})
        known = (tool.get("input_schema") or tool.get("parameters") or {}).get("properties", {})
        values = {}
        for argument in arguments:
            key, _, value = argument.removesuffix("\n").partition("\n")
            is_text = known.get(key, {}).get("type", "string").lower() == "string"
            values[key] = value if is_text else json.loads(value)
        step.calls.append((name.strip(), values))
    return step


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--port", type=int, default=8100)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if any(options.folder.iterdir()):
        parser.error(f"{options.folder} is not empty, and old replies would answer new requests")
    relay = Relay(options.folder, options.port)
    while True:
        relay.write_usage()
        time.sleep(1)


if __name__ == "__main__":
    main()
