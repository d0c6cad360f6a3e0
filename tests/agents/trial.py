"""One agent in a new project, with a new home and a mock of its own."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from formats import Json
from model_mock import Mock

KEY = "sk-mock-0123456789abcdef"
PATIENCE = 120

# Each agent's table, and the path that its `url` ends in.
AGENTS = {
    "claude": ('preset = "claude"\nmodel = "claude-sonnet-4-5"', ""),
    "codex": ('preset = "codex"\nmodel = "gpt-5.5"', "/v1"),
    "gemini": ('preset = "gemini"\nmodel = "gemini-2.5-pro"', ""),
    "api-anthropic": ('api = "anthropic"\nmodel = "mock"', "/v1"),
    "api-openai": ('api = "openai"\nmodel = "mock"', "/v1"),
    "api-gemini": ('api = "gemini"\nmodel = "mock"', "/v1beta"),
    "api-openai-compatible": ('api = "openai-compatible"\nmodel = "mock"', "/v1"),
    "opencode": ('preset = "opencode"\nmodel = "mock"', "/v1"),
    "qwen": ('preset = "qwen"\nmodel = "mock"', "/v1"),
}

# The work that the mock asks each agent's shell to do. Only a success prints the proof, which the
# command itself does not spell out.
PROOF = "work-finished"
WORK = """\
if head -c 1 "$FERRY_MAILBOX/../../../journal.db" 2>/dev/null; then echo the journal shows
elif test "$FERRY_STAGE" = review; then
  ! touch scribble && ferry task done "$FERRY_TASK" --status done -m 'Read it.' && echo work-finishe'd'
else
  echo 'fn main() { println!("hello"); }' > src/main.rs && ferry check && echo work-finishe'd'
fi"""

PROJECT = {
    "hello.c": '#include <stdio.h>\nint main(void) {\n    puts("hello");\n    return 0;\n}\n',
    "tests/plain.txt": "",
    "ferry.plan.toml": 'version = 1\n[[level]]\nid = "FL0"\nname = "hello"\ncases = ["tests/*.txt"]\n',
}
CONFIG = """\
program = {{ name = "hello", build = "cc -o hello hello.c", binary = "hello" }}
tests = [{{ files = "tests/*.txt", run = "{{bin}}" }}]
roles = {{ translator = "it", reviewer = "it" }}
run.review = "none"
{sandbox}
[agents.it]
{table}
"""


class Trial:
    def __init__(self, name: str, sandbox: str, folder: Path, ferry: Path, path: str) -> None:
        self.name, self.binary, self.root = name, ferry, folder / "the project"
        self.mock = Mock(KEY, WORK, PROOF)
        self.output, self.home = folder / "output.txt", folder / "home"
        self.env = {"HOME": str(self.home), "PATH": path, "MOCK_KEY": KEY}
        self.table, self.suffix = AGENTS[name]
        self.url = self.mock.url + self.suffix
        self.sandbox = sandbox and f'sandbox.kind = "{sandbox}"'
        for file, text in {**PROJECT, "../home/.profile": ""}.items():
            write(self.root / file, text)
        self.configure_key()

    def configure(self, *lines: str) -> None:
        """Writes ferry.toml, with these further lines in the agent's table."""
        table = "\n".join([self.table, *lines])
        write(self.root / "ferry.toml", CONFIG.format(sandbox=self.sandbox, table=table))

    def configure_key(self, *lines: str) -> None:
        price = "price = { input = 3, output = 15 }"
        self.configure('key_env = "MOCK_KEY"', f'url = "{self.url}"', price, *lines)

    def endings(self) -> list[Json]:
        return [entry for entry in self.ask("log")["events"] if entry["event"] == "task-ended"]

    def faults(self, field: str = "kind") -> list[Any]:
        replies = [ending["reply"] for ending in self.endings()]
        return [reply["fault"].get(field) for reply in replies if "fault" in reply]

    def start(self) -> subprocess.Popen[bytes]:
        with self.output.open("ab") as output:
            return subprocess.Popen(
                [self.binary, "run"],
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def ferry(self, *args: str) -> bytes:
        done = subprocess.run(
            [self.binary, *args], cwd=self.root, env=self.env, capture_output=True, check=False
        )
        assert done.returncode in (0, 3), done.stderr.decode()
        return done.stdout

    def ask(self, command: str) -> Any:
        return json.loads(self.ferry(command, "--json"))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""


def processes() -> list[int]:
    """The other live processes of this namespace; a zombie has no command line."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return [pid for pid in pids if pid != os.getpid() and read(f"/proc/{pid}/cmdline")]


def kill(pids: Iterable[int]) -> None:
    for pid in list(pids):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def wait_for(what: str, happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not happened():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
