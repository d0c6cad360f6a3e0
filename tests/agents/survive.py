"""Takes each agent through one level with `ferry run`, past a 401, a 429 and two kills.

Start it with `run`, which gives it namespaces of its own: it sees no network but a loopback, and
no process that it did not start.
"""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from model_mock import Json, Mock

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
USUAL = [name for name in AGENTS if name not in ("opencode", "qwen")]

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
key_env = "MOCK_KEY"
price = {{ input = 3, output = 15 }}
url = "{url}"
{table}
"""


class Trial:
    """One agent, in a new project with a new home."""

    def __init__(self, name: str, sandbox: str, folder: Path, ferry: Path, path: str) -> None:
        self.binary, self.root = ferry, folder / "the project"
        self.mock = Mock(KEY, WORK, PROOF)
        self.output = folder / "output.txt"
        self.env = {"HOME": str(folder / "home"), "PATH": path, "MOCK_KEY": KEY}
        table, suffix = AGENTS[name]
        self.is_program = "preset" in table
        sandbox = sandbox and f'sandbox.kind = "{sandbox}"'
        config = CONFIG.format(sandbox=sandbox, url=self.mock.url + suffix, table=table)
        for file, text in {**PROJECT, "ferry.toml": config, "../home/.profile": ""}.items():
            (self.root / file).parent.mkdir(parents=True, exist_ok=True)
            (self.root / file).write_text(text)

    def play(self) -> None:
        self.rejected_key()
        run = self.rate_limit()
        if self.is_program:
            self.killed_agent()
        self.killed_ferry(run)
        self.finish()

    def rejected_key(self) -> None:
        self.mock.mode = "401"
        assert self.start().wait(PATIENCE) == 3, "a rejected key waits for a person"
        assert self.faults() == ["unauthorized"], "it is raised at once"
        (escalation,) = self.ask("status")["escalations"]
        self.ferry("answer", str(escalation["id"]), "--accept")

    def rate_limit(self) -> subprocess.Popen[bytes]:
        self.mock.mode = "429"
        run = self.start()
        wait_for("a fault", lambda: len(self.faults()) > 1)
        self.mock.mode = "stall"
        assert self.faults()[1] == "unavailable"
        wait_for("the work to be done", self.mock.stalled.is_set)
        return run

    def killed_agent(self) -> None:
        # An agent writes its transcript in the background, and cannot resume from what is not there.
        wait_for("the agent to save its work", self.has_saved)
        self.mock.stalled.clear()
        kill(pid for pid in processes() if b"FERRY_TASK=" in read(f"/proc/{pid}/environ"))
        wait_for("the agent to come back", self.mock.stalled.is_set)
        assert self.faults()[-1] == "crashed"

    def has_saved(self) -> bool:
        """Whether two seconds pass in which no transcript grows."""

        def sizes() -> list[tuple[Path, int]]:
            return sorted((file, file.stat().st_size) for file in self.root.rglob("*.jsonl"))

        before = sizes()
        time.sleep(2)
        return sizes() == before

    def killed_ferry(self, run: subprocess.Popen[bytes]) -> None:
        run.kill()
        run.wait()
        wait_for("every child to end", lambda: not processes())

    def finish(self) -> None:
        self.mock.mode = "serve"
        assert self.start().wait(PATIENCE) == 0
        status = self.ask("status")
        assert status["done"] and not status["escalations"], status
        assert 'println!("hello")' in (self.root / "rust/src/main.rs").read_text()
        assert self.mock.calls == 2, "translator and reviewer each worked once: a kill lost nothing"
        review = self.endings()[-1]
        assert review["reply"] == {"report": {"status": "done", "message": "Read it."}}, review
        assert review["spend"]["tokens"] >= 1100 and review["spend"]["usd"] > 0, review
        assert not processes(), "nothing outlives the run"
        # An agent's own transcripts, in its private home, are not Ferry's to edit.
        homes = [profile.parent for profile in self.root.rglob(".ferry-bin")]
        for file in [self.output, *self.root.rglob("*")]:
            if file.is_file() and not any(file.is_relative_to(home) for home in homes):
                assert KEY.encode() not in file.read_bytes(), f"the key is in {file}"

    def endings(self) -> list[Json]:
        return [entry for entry in self.ask("log")["events"] if entry["event"] == "task-ended"]

    def faults(self) -> list[str]:
        return [it["reply"]["fault"]["kind"] for it in self.endings() if "fault" in it["reply"]]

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


def isolate() -> None:
    """Brings up the loopback, and hides any agent that is installed for the whole machine."""
    assert os.getpid() == 1, "start this with tests/agents/run"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    for folder in ("/usr/local/bin", "/usr/local/lib/node_modules", "/usr/lib/node_modules"):
        if Path(folder).is_dir():
            subprocess.run(["mount", "-t", "tmpfs", "empty", folder], check=True)


def attempt(name: str, sandbox: str, folder: Path, ferry: Path, path: str) -> bool:
    label, started = f"{name} {sandbox}".strip(), time.monotonic()
    trial = Trial(name, sandbox, folder / label, ferry, path)
    try:
        trial.play()
    except (AssertionError, subprocess.TimeoutExpired):
        print(f"FAILED {label}\n{trial.output.read_text()}", flush=True)
        sys.excepthook(*sys.exc_info())
        return False
    finally:
        kill(processes())
    print(f"ok {label} ({time.monotonic() - started:.0f} s)", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/agents/run", description=__doc__)
    for option in ("--ferry", "--agents", "--rust"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(AGENTS))
    options = parser.parse_args()
    if unknown := set(options.names) - set(AGENTS):
        parser.error(f"no agent is called {unknown.pop()}; choose from {', '.join(AGENTS)}")
    names = options.names or (list(AGENTS) if options.all else USUAL)
    sandboxes = ["", "landlock"] if options.all else [""]

    isolate()
    with tempfile.TemporaryDirectory(prefix="ferry-agents-") as folder:
        ferry = Path(shutil.copy(options.ferry, Path(folder) / "ferry"))
        path = f"{options.agents}:{options.rust}/bin:/usr/bin:/bin"
        passed = [
            attempt(name, it, Path(folder), ferry, path) for it in sandboxes for name in names
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
