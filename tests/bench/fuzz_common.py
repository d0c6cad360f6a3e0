"""What the benchmarks of `ferry fuzz` share."""

import argparse
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parents[2]
BUGS = REPO / "tests/bench/fuzz_bugs"
EXAMPLES = ("skiff", "tally")


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--ferry", type=Path, default=REPO / "target/release/ferry")
    arguments.add_argument("--seed", type=int, default=1)
    return arguments


def ferry(program: Path, project: Path, *args: object) -> dict[str, Any]:
    """The JSON that a command prints, whatever its verdict."""
    command = [str(word) for word in (program.resolve(), "-C", project, "--json", *args)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def copy(source: Path, to: Path) -> Path:
    shutil.rmtree(to, ignore_errors=True)
    return shutil.copytree(source, to, ignore=shutil.ignore_patterns(".ferry", "target", "rust"))


def example(name: str, to: Path) -> Path:
    """A copy of an example. The port of skiff does without `native`, as in the demo."""
    project = copy(REPO / "examples" / name, to)
    if name == "skiff":
        with (project / "ferry.toml").open("a") as config:
            config.write('\n[fuzz]\nwaive = ["builtin_native"]\n')
    return project


def port(name: str, to: Path) -> Path:
    """A copy of an example's faithful port. That of skiff is what the demo ends with."""
    if name != "skiff":
        return copy(REPO / "tests/ports" / name, to)
    tape = (REPO / "examples/skiff/migration.tape").read_text()
    files: dict[str, list[str]] = {}
    for entry in re.split(r"(?m)^(?=step |file |gone )", tape)[1:]:
        head, _, diff = entry.partition("\n")
        word, _, text = head.partition(" ")
        value = json.loads(text)
        if word == "step" and "cue" in value:
            # The remaining steps answer a person's comments.
            break
        if word == "file":
            files[value] = patched(files.get(value, []), diff)
        elif word == "gone":
            del files[value]
    for path, lines in files.items():
        (to / path).parent.mkdir(parents=True, exist_ok=True)
        (to / path).write_text("".join(lines))
    return to


def patched(old: list[str], diff: str) -> list[str]:
    new: list[str] = []
    done = 0
    for line in diff.splitlines(keepends=True):
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (0 if header[2] else 1)
            new += old[done:start]
            done = start
        elif line[0] == "+":
            new.append(line[1:])
        elif line[0] == "-":
            done += 1
        else:
            new.append(old[done])
            done += 1
    return new + old[done:]


def forget(project: Path) -> None:
    """Drops the corpus and the kept cases, so that no trial learns from another."""
    for entry in project.glob(".ferry/*"):
        if entry.name in ("fuzz", "repo"):
            shutil.rmtree(entry)
        elif entry.name.startswith("journal.db"):
            entry.unlink()


def load() -> str:
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
