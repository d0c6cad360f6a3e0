#!/usr/bin/env python3
"""Draws mutants of the examples' ports from cargo-mutants, for `fuzz_planted.py examples mutants`.

A seed shuffles all the mutants, and the first that build and pass the given cases are written to
fuzz_bugs/. Those that fuzz_bugs/equivalent.toml lists are left out. The ported code has fewer than
60 such mutants, so its own come first, and those of the port's copy of the kit fill the rest.
cargo-mutants only lists them: an unoptimised, incremental rustc builds each, and its cases stop at
the first failure.
"""

import argparse
import json
import random
import re
import resource
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib
from fuzz_common import BUGS, EXAMPLES, REPO, port

Outcome = tuple[int, bytes, bytes] | None


@dataclass
class Mutant:
    example: str
    name: str
    file: str
    old: str
    new: str

    def is_listed(self, equivalent: dict[str, dict[str, str]]) -> bool:
        line = int(self.name.split(":")[1])
        for key in (*equivalent["both"], *equivalent[self.example]):
            lines = re.fullmatch(r"(.*):(\d+)-(\d+)", key)
            if lines and lines[1] == self.file and int(lines[2]) <= line <= int(lines[3]):
                return True
            if self.name.startswith(key):
                return True
        return False


class Port:
    """A copy of an example's port, which is mutated in place."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.name = name
        self.crate = port(name, scratch / name)
        self.binary = scratch / "bin" / name
        self.binary.parent.mkdir(exist_ok=True)
        self.project = REPO / "examples" / name
        self.suite = tomllib.loads((self.project / "ferry.toml").read_text())["tests"][0]
        if not self.build():
            raise SystemExit(f"the port of {name} does not build")
        files = sorted(self.project.glob(self.suite["files"]))
        self.expected = [(file, self.run(file)) for file in files]

    def mutants(self) -> list[Mutant]:
        command = ["cargo", "mutants", "--list", "--json"]
        listed = subprocess.run(command, cwd=self.crate, capture_output=True, check=True).stdout
        return [self.mutant(entry) for entry in json.loads(listed)]

    def mutant(self, entry: dict[str, Any]) -> Mutant:
        """The change, with as many whole lines around it as make it occur once."""
        text = (self.crate / entry["file"]).read_text()
        lines = text.splitlines(keepends=True)
        start, end = entry["span"]["start"], entry["span"]["end"]
        first, last = start["line"] - 1, end["line"]
        old = "".join(lines[first:last])
        before, after = lines[first][: start["column"] - 1], lines[last - 1][end["column"] - 1 :]
        new = before + entry["replacement"] + after
        while text.count(old) > 1:
            first -= 1
            old, new = lines[first] + old, lines[first] + new
        return Mutant(self.name, entry["name"], entry["file"], old, new)

    def passes(self, mutant: Mutant) -> bool:
        path = self.crate / mutant.file
        text = path.read_text()
        path.write_text(text.replace(mutant.old, mutant.new))
        built = self.build()
        path.write_text(text)
        return built and all(self.run(file) == outcome for file, outcome in self.expected)

    def build(self) -> bool:
        flags = ["-Cdebug-assertions=off", f"-Cincremental={self.crate}/incremental", "-Awarnings"]
        command = ["rustc", "--edition=2024", *flags, "-o", str(self.binary), "src/main.rs"]
        done = subprocess.run(command, cwd=self.crate, capture_output=True, check=False)
        return done.returncode == 0

    def run(self, file: Path) -> Outcome:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
            resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

        stdin = file.with_suffix(".in")
        command = self.suite["run"].format(bin=self.binary, file=file.relative_to(self.project))
        done = subprocess.run(
            shlex.split(command),
            cwd=self.project,
            env={"PATH": f"{self.binary.parent}:/usr/bin:/bin"},
            input=stdin.read_bytes() if stdin.exists() else b"",
            capture_output=True,
            preexec_fn=limit,
            check=False,
        )
        return done.returncode, done.stdout, done.stderr


def write(name: str, mutants: list[Mutant], seed: int) -> None:
    text = f"# Drawn by fuzz_mutants.py with seed {seed}.\n"
    for mutant in mutants:
        text += f"\n[{json.dumps(mutant.name)}]\n"
        for key in ("file", "old", "new"):
            text += f"{key} = {json.dumps(getattr(mutant, key), ensure_ascii=False)}\n"
    (BUGS / f"{name}-mutants.toml").write_text(text)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--count", type=int, default=60)
    arguments.add_argument("--cache", type=Path, help="a file that remembers which mutants pass")
    options = arguments.parse_args()
    equivalent = tomllib.loads((BUGS / "equivalent.toml").read_text())
    has_cache = options.cache and options.cache.exists()
    passes: dict[str, bool] = json.loads(options.cache.read_text()) if has_cache else {}
    drawn: list[Mutant] = []
    with tempfile.TemporaryDirectory() as scratch:
        ports = {name: Port(name, Path(scratch)) for name in EXAMPLES}
        mutants = [mutant for name in EXAMPLES for mutant in ports[name].mutants()]
        random.Random(options.seed).shuffle(mutants)
        mutants.sort(key=lambda mutant: "/kit/" in mutant.file)
        for tried, mutant in enumerate(mutants, 1):
            key = json.dumps([mutant.example, mutant.file, mutant.old, mutant.new])
            if mutant.is_listed(equivalent):
                continue
            if key not in passes:
                passes[key] = ports[mutant.example].passes(mutant)
                if options.cache:
                    options.cache.write_text(json.dumps(passes))
            if passes[key]:
                drawn.append(mutant)
                print(f"{tried} of {len(mutants)}: {mutant.example}: {mutant.name}", flush=True)
            if len(drawn) == options.count:
                break
    for name in EXAMPLES:
        write(name, [mutant for mutant in drawn if mutant.example == name], options.seed)
    print(f"{len(drawn)} mutants drawn")


if __name__ == "__main__":
    main()
