"""What the benchmarks of `ferry fuzz` share."""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

REPO = Path(__file__).resolve().parents[2]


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


def forget(project: Path) -> None:
    """Drops the corpus and the kept cases, so that no trial learns from another."""
    shutil.rmtree(project / ".ferry/fuzz", ignore_errors=True)


def load() -> str:
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
