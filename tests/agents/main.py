"""Tries agents against a mock of a model.

Start it with `run`, which gives it namespaces of its own: it sees no network but a loopback, and
no process that it did not start.
"""

from __future__ import annotations

import argparse
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import doctor
import limits
import sign_in
from survive import survive
from trial import AGENTS, Trial, kill, processes

Scenario = Callable[[Trial], None]

BUILT_IN = "api-anthropic api-openai api-gemini api-openai-compatible"
# Each scenario, with the agents that it is always tried on and those that `--all` adds.
SCENARIOS: list[tuple[Scenario, str, str]] = [
    (survive, f"claude codex gemini {BUILT_IN}", "opencode qwen"),
    (doctor.live, "codex api-anthropic", "claude gemini opencode qwen"),
    (limits.reset, "claude", "codex api-anthropic"),
    (limits.long_talk, "api-anthropic", "api-openai api-gemini api-openai-compatible"),
    (limits.budget, "", "claude codex gemini qwen api-anthropic"),
    (limits.unknown_model, "", "claude codex gemini qwen api-openai"),
    (sign_in.login, "codex", "claude"),
    (sign_in.gateway, "", " ".join(sign_in.GATEWAYS)),
    (sign_in.bedrock, "", "claude codex"),
    (sign_in.vertex, "", "claude gemini"),
    (sign_in.proxy, "", "claude codex gemini opencode qwen api-anthropic"),
    (sign_in.untrusted_proxy, "api-anthropic", "claude"),
]
# The folders in /etc where an organisation keeps its rules for agents.
POLICIES = ["claude-code", "codex", "gemini-cli", "opencode", "qwen-code"]


def isolate() -> None:
    """Brings up the loopback, and hides any agent that is installed for the whole machine."""
    assert os.getpid() == 1, "start this with tests/agents/run"
    set_flags, up = 0x8914, 0x1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    for folder in ("/usr/local/bin", "/usr/local/lib/node_modules", "/usr/lib/node_modules"):
        if Path(folder).is_dir():
            subprocess.run(["mount", "-t", "tmpfs", "empty", folder], check=True)
    # /etc becomes a folder of links, without the machine's rules and with room for a trial's.
    # Both stay in a tmpfs that ends with the namespace, so nothing ever deletes through the mount.
    subprocess.run(["mount", "-t", "tmpfs", "empty", "/media"], check=True)
    real, links = Path("/media/real-etc"), Path("/media/etc")
    real.mkdir()
    links.mkdir()
    subprocess.run(["mount", "--rbind", "/etc", real], check=True)
    for entry in real.iterdir():
        if entry.name not in POLICIES:
            (links / entry.name).symlink_to(entry.readlink() if entry.is_symlink() else entry)
    subprocess.run(["mount", "--bind", links, "/etc"], check=True)


def attempt(scenario: Scenario, trial: Trial, label: str) -> bool:
    started = time.monotonic()
    try:
        scenario(trial)
    except (AssertionError, subprocess.TimeoutExpired):
        print(f"FAILED {label}\n{trial.output.read_text()}", flush=True)
        sys.excepthook(*sys.exc_info())
        return False
    finally:
        kill(processes())
        for policy in POLICIES:
            shutil.rmtree(f"/etc/{policy}", ignore_errors=True)
    print(f"ok {label} ({time.monotonic() - started:.0f} s)", flush=True)
    return True


def main() -> int:
    names = [scenario.__name__ for scenario, _, _ in SCENARIOS]
    parser = argparse.ArgumentParser(prog="tests/agents/run", description=__doc__)
    for option in ("--ferry", "--agents", "--rust"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*AGENTS, *names]))
    options = parser.parse_args()
    if unknown := set(options.names) - {*AGENTS, *names}:
        parser.error(f"no agent or scenario is called {unknown.pop()}; see --help")
    agents = set(options.names) & set(AGENTS) or set(AGENTS)
    wanted = set(options.names) & set(names) or set(names)
    trials = [
        (scenario, agent, sandbox)
        for scenario, usual, others in SCENARIOS
        for sandbox in (["", "landlock"] if options.all and scenario is survive else [""])
        for agent in (f"{usual} {others}" if options.all or options.names else usual).split()
        if scenario.__name__ in wanted and agent in agents
    ]

    isolate()
    with tempfile.TemporaryDirectory(prefix="ferry-agents-") as name:
        folder = Path(name)
        ferry = Path(shutil.copy(options.ferry, folder / "ferry"))
        path = f"{options.agents}:{options.rust}/bin:/usr/bin:/bin"
        passed = []
        for scenario, agent, sandbox in trials:
            label = f"{scenario.__name__} {agent} {sandbox}".strip()
            trial = Trial(agent, sandbox, folder / label, ferry, path)
            passed.append(attempt(scenario, trial, label))
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
