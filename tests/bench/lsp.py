"""Measures the language server beside clangd, on one C file of a project.

    cargo build --release
    python3 tests/bench/lsp.py PATH/TO/awk run.c

With `--crate LINES`, a generated crate of that size waits for review meanwhile. The time until its
hunks show is then measured too, against the earlier program that `--before` names.

The project needs a ferry.toml, and is copied first. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import tomllib
from lsp_proposal import propose

Json = dict[str, Any]

ROUNDS = 7
SECONDS_OF_REQUESTS = 3
TARGETS = {"open to diagnostics, ms": 0.25, "peak memory, MB": 0.5, "request latency, ms": 2.0}


class Server:
    """A language server that has been initialized, and has one file open."""

    def __init__(self, command: list[str], root: Path, file: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.document = {"uri": file.as_uri()}
        self.last_id = 0
        self.has_shown_hunks = False
        self.request("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
        text = file.read_text(errors="replace")
        started = time.perf_counter()
        self.send({"method": "initialized", "params": {}})
        item = {**self.document, "languageId": "c", "version": 1, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": item}})
        published = self.until(lambda it: it.get("params", {}).get("version") == 1)
        self.milliseconds = 1000 * (time.perf_counter() - started)
        self.diagnostics = published["params"]["diagnostics"]

    def send(self, message: Json) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def until(self, holds: Callable[[Json], bool]) -> Json:
        stdout = self.process.stdout
        assert stdout
        while True:
            length = int(stdout.readline().split(b":")[1])
            while stdout.readline().strip():
                pass
            body = stdout.read(length)
            self.has_shown_hunks |= b'"code":"hunk"' in body
            if holds(message := json.loads(body)):
                return message

    def request(self, method: str, params: Json) -> Any:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        return self.until(lambda it: it.get("id") == self.last_id and "method" not in it)["result"]

    def await_evidence(self) -> None:
        while self.request("ferry/status", {})[0]["proposals"][0]["evidence"] == "pending":
            time.sleep(0.2)

    def latencies(self) -> list[float]:
        """Milliseconds for the lenses of the file, and a hover and the actions at one of them."""
        document, samples = {"textDocument": self.document}, []
        end = time.monotonic() + SECONDS_OF_REQUESTS
        while time.monotonic() < end:
            started = time.perf_counter()
            lenses = self.request("textDocument/codeLens", document)
            at = lenses[len(samples) % len(lenses)]["range"]
            self.request("textDocument/hover", {**document, "position": at["start"]})
            self.request(
                "textDocument/codeAction", {**document, "range": at, "context": {"diagnostics": []}}
            )
            samples.append(1000 * (time.perf_counter() - started))
            time.sleep(0.02)
        return samples

    def close(self) -> float:
        """Ends it, and returns the most memory that it held, in MB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.kill()
        self.process.wait()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Ferry:
    """The command line, in one project."""

    def __init__(self, program: str, root: Path) -> None:
        self.command = [program, "-C", str(root), "--json"]

    def __call__(self, *arguments: str, check: bool = True) -> Json:
        done = subprocess.run(
            [*self.command, *arguments], capture_output=True, text=True, check=False
        )
        if check and done.returncode:
            sys.exit(f"ferry {' '.join(arguments)}: {done.stdout}{done.stderr}")
        return json.loads(done.stdout) if done.returncode == 0 else {}

    def keep_busy(self, working: threading.Event, stop: threading.Event) -> None:
        """Plays an agent that always edits and never succeeds, so that the gates run all the time."""
        while not stop.is_set():
            if task := self("task", "next", "--wait", "1", check=False):
                main = f'fn main() {{\n    println!("{task["id"]}");\n}}\n'
                if task["role"] == "translator":
                    Path(task["dir"], "src/main.rs").write_text(main)
                self("task", "done", str(task["id"]), "--status", "done", check=False)
                working.set()
            for escalation in self("status")["escalations"]:
                self("answer", str(escalation["id"]), "--accept")


def during_a_run(ferry: Ferry, server: Server) -> list[float]:
    working, stop = threading.Event(), threading.Event()
    agent = threading.Thread(target=ferry.keep_busy, args=(working, stop))
    ferry("run", "--agent", "external", "--review", "later", "--detach")
    agent.start()
    try:
        if not working.wait(600):
            sys.exit("the run gave the agent no task")
        return server.latencies()
    finally:
        stop.set()
        agent.join()
        ferry("stop")


def time_to_hunks(program: str, root: Path, file: Path) -> float:
    """Milliseconds from a server's start until it has shown a proposal's hunks."""
    started = time.perf_counter()
    server = Server([program, "lsp"], root, file)
    if not server.has_shown_hunks:
        server.until(lambda _: server.has_shown_hunks)
    server.close()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("file")
    parser.add_argument("--ferry", default="target/release/ferry")
    parser.add_argument("--clangd", default="clangd")
    parser.add_argument("--crate", type=int, metavar="LINES")
    parser.add_argument("--before", type=os.path.abspath, metavar="FERRY")
    options = parser.parse_args()
    program = os.path.abspath(options.ferry)
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = (
            Path(shutil.copytree(options.project, Path(scratch, name), symlinks=True))
            for name in "ab"
        )
        ferry = Ferry(program, ours)
        if options.crate:
            propose(Ferry(options.before or program, ours), ours, options.crate)
        else:
            ferry("run", "--until", "reduce")
        if options.crate and options.before:
            earlier = Path(shutil.copytree(ours, Path(scratch, "c"), symlinks=True))
            ferry("status")
            sides = ((program, ours), (options.before, earlier))
            times = [
                [time_to_hunks(it, root, root / options.file) for it, root in sides]
                for _ in range(ROUNDS)
            ]
            now, before = map(median, zip(*times))
            print(
                f"{'start to hunks, ms':25} {now:8.1f}; before {before:.1f}; ratio {now / before:.2f}"
            )
        # clangd needs the headers that the build generates.
        build = tomllib.loads((theirs / "ferry.toml").read_text())["program"]["build"]
        subprocess.run(build, shell=True, cwd=theirs, check=True, capture_output=True)
        (theirs / "compile_flags.txt").write_text("-I.\n")

        def start_ours() -> Server:
            return Server([program, "lsp"], ours, ours / options.file)

        server = start_ours()
        if options.crate:
            started = time.monotonic()
            measuring = median(server.latencies())
            server.await_evidence()
            seconds = time.monotonic() - started
            print(f"measuring took {seconds:.0f} s and {server.close():.0f} MB")
            print(f"{'latency meanwhile, ms':25} {measuring:8.1f}")
            server = start_ours()
        idle, busy = [], []
        for _ in range(3):
            idle += server.latencies()
            busy += during_a_run(ferry, server)
        server.close()
        rounds = []
        for _ in range(ROUNDS):
            server = start_ours()
            assert server.diagnostics, "Ferry had nothing to say of the file"
            figures = (server.milliseconds, server.close())
            server = Server(
                [options.clangd, "--background-index=false"], theirs, theirs / options.file
            )
            rounds.append((*figures, server.milliseconds, server.close()))

    our_time, our_memory, their_time, their_memory = map(median, zip(*rounds))
    pairs = [(our_time, their_time), (our_memory, their_memory), (median(busy), median(idle))]
    against = ["clangd", "clangd", "with no run"]
    missed = False
    for (name, target), (figure, base), other in zip(TARGETS.items(), pairs, against):
        missed |= figure / base > target
        print(
            f"{name:25} {figure:8.1f}; {other} {base:.1f}; ratio {figure / base:.2f}, target {target}"
        )
    slow_busy, slow_idle = (sorted(it)[len(it) * 95 // 100] for it in (busy, idle))
    print(
        f"{'  95th percentile':25} {slow_busy:8.1f}; with no run {slow_idle:.1f}; load {os.getloadavg()[0]:.1f}"
    )
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
