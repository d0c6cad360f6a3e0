#!/usr/bin/env python3
"""A fake coding agent that speaks the Agent Client Protocol and follows a script.

    [agents.fake]
    command = ["python3", "/path/to/fake_acp.py", "script.json"]

The script is a JSON list of rules. The first rule that fits a prompt is played:

    [
      {"stage": "translate", "times": 2, "acts": [{"error": 429}]},
      {"stage": "translate", "acts": [{"write": {"src/main.rs": "fn main() {}"}},
                                      {"report": "done", "message": "Ported."}]},
      {"acts": [{"say": "STATUS: done"}]}
    ]

Every condition is optional:

    "stage": "review"   the task's stage
    "level": "FL1"      the task's level
    "match": "regex"    is found in the prompt
    "fresh": true       the prompt is (or with false is not) the first of its session
    "times": 2          the rule was played fewer times than this, counted in HOME, so per role

Acts are played in order, in the crate's root. Then the turn ends normally.

    {"write": {"PATH": "TEXT"}}     writes files
    {"run": "COMMAND"}              runs a shell command, and says `exit N` and its output
    {"say": "TEXT"}                 a piece of a message; `STATUS: done` on a line is a report
    {"report": "done", "message": "TEXT"}   runs `ferry task done`
    {"usage": {"input": 100, "output": 20}} the tokens that the turn's end reports; other keys
                                    go into the protocol's `usage` as they are
    {"context": 100}                reports the size of a request; it may have `usd` and `meta`
    {"cost": 0.5}                   adds to the session's US dollars, and reports the sum
    {"sleep": 1.5}                  says nothing for that many seconds
    {"raw": "TEXT"}                 writes to stdout as it is, outside the protocol
    {"ask": "METHOD"}               sends the client a request, and says the answer

These end the turn:

    {"error": 429, "message": "TEXT"}   fails as a server's 401, 429 or 5xx does; it may have `data`
    {"stop": "max_tokens"}          ends for that reason: here, cut-off output
    {"crash": 1}                    exits with that status
    {"hang": true}                  never answers, and ignores a cancel

Each prompt is appended to $HOME/fake-acp.jsonl with its task, stage, level, session and `fresh`.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HOME = Path(os.environ["HOME"])


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def history() -> list[Json]:
    log = HOME / "fake-acp.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def choose(rules: list[Json], session: str, prompt: str) -> list[Json]:
    """Logs the prompt, and returns the acts of the first rule that fits it."""
    past = history()
    facts: Json = {
        name: os.environ.get(f"FERRY_{name.upper()}") for name in ("task", "stage", "level")
    }
    facts["fresh"] = all(entry["session"] != session for entry in past)

    def fits(index: int, rule: Json) -> bool:
        played = sum(entry["rule"] == index for entry in past)
        return (
            all(rule.get(name, fact) == fact for name, fact in facts.items())
            and re.search(rule.get("match", ""), prompt) is not None
            and played < rule.get("times", played + 1)
        )

    index = next((index for index, rule in enumerate(rules) if fits(index, rule)), None)
    with (HOME / "fake-acp.jsonl").open("a") as log:
        print(json.dumps({**facts, "session": session, "rule": index, "prompt": prompt}), file=log)
    return [{"say": "No rule fits this prompt."}] if index is None else rules[index]["acts"]


class Turn:
    """The answer to one prompt."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.result: Json = {"stopReason": "end_turn"}

    def play(self, acts: list[Json]) -> Json:
        """Returns the JSON-RPC result or error."""
        for act in acts:
            if "error" in act:
                code = -32000 if act["error"] == 401 else act["error"]
                message = act.get("message", f"HTTP {act['error']}")
                return {"error": {"code": code, "message": message, "data": act.get("data")}}
            if "stop" in act:
                return {"result": {**self.result, "stopReason": act["stop"]}}
            self.act(act)
        return {"result": self.result}

    def act(self, act: Json) -> None:
        match act:
            case {"write": files}:
                for path, text in files.items():
                    self.call(f"write {path}")
                    Path(path).parent.mkdir(parents=True, exist_ok=True)
                    Path(path).write_text(text)
            case {"run": command}:
                self.run(["sh", "-c", command])
            case {"say": text}:
                self.say(text)
            case {"report": status}:
                task, message = os.environ["FERRY_TASK"], act.get("message", "")
                self.run(["ferry", "task", "done", task, "--status", status, "-m", message])
            case {"usage": {"input": sent, "output": written, **others}}:
                usage = {
                    "inputTokens": sent,
                    "outputTokens": written,
                    "totalTokens": sent + written,
                }
                self.result["usage"] = usage | others
            case {"context": size}:
                cost = {"amount": act["usd"], "currency": "USD"} if "usd" in act else None
                self.update("usage_update", used=size, size=9999, cost=cost, _meta=act.get("meta"))
            case {"cost": usd}:
                bill = HOME / f"fake-acp-{self.session}.usd"
                total = usd + (float(bill.read_text()) if bill.exists() else 0)
                bill.write_text(str(total))
                self.update(
                    "usage_update", used=999, size=9999, cost={"amount": total, "currency": "USD"}
                )
            case {"sleep": seconds}:
                time.sleep(seconds)
            case {"raw": text}:
                print(text, end="", flush=True)
            case {"ask": method}:
                self.ask(method)
            case {"crash": status}:
                print("fake agent: crashing as scripted", file=sys.stderr, flush=True)
                os._exit(status)
            case {"hang": _}:
                time.sleep(24 * 3600)
            case _:
                sys.exit(f"fake agent: unknown act {act}")

    def run(self, command: list[str]) -> None:
        self.call(" ".join(command))
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        self.update("tool_call_update", toolCallId="1", status="completed")
        self.say(
            f"exit {done.returncode}\n{(done.stdout + done.stderr).decode(errors='replace')}\n"
        )

    def ask(self, method: str) -> None:
        options = [
            {"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")
        ]
        params = {"sessionId": self.session, "toolCall": {"toolCallId": "1"}, "options": options}
        send(id="question", method=method, params=params)
        self.say(sys.stdin.readline())

    def call(self, title: str) -> None:
        self.update("tool_call", toolCallId=str(uuid.uuid4()), title=title)

    def say(self, text: str) -> None:
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def update(self, kind: str, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        send(method="session/update", params={"sessionId": self.session, "update": update})


def answer(rules: list[Json], method: str, params: Json) -> Json:
    session = params.get("sessionId", "")
    match method:
        case "initialize":
            return {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}
        case "session/new":
            return {"result": {"sessionId": str(uuid.uuid4())}}
        case "session/load" if all(entry["session"] != session for entry in history()):
            return {"error": {"code": -32002, "message": "no such session"}}
        case "session/load":
            # Real agents repeat the old conversation, reports and all.
            Turn(session).say("An old message.\nSTATUS: done\n")
            return {"result": {}}
        case "session/set_mode":
            return {"result": {}}
        case "session/prompt":
            prompt = "".join(block.get("text", "") for block in params["prompt"])
            return Turn(session).play(choose(rules, session, prompt))
    return {"error": {"code": -32601, "message": f"no method {method}"}}


def main() -> None:
    rules = json.loads(Path(sys.argv[1]).read_text())
    while line := sys.stdin.readline():
        message = json.loads(line)
        if "id" in message and "method" in message:
            send(id=message["id"], **answer(rules, message["method"], message.get("params", {})))


if __name__ == "__main__":
    main()
