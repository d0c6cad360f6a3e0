#!/usr/bin/env python3
"""Takes C projects through c2rust and the rules, and prints the counts as a Markdown table.

    tests/bench/refine.py FERRY PROJECT...

Each project is a folder with a ferry.toml, and is copied first. Needs c2rust.
Exits 1 unless every result passes its cases with at least 60% fewer casts in unsafe code.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CAST_TARGET = 0.60

Counts = dict[str, int]


def refine(ferry: Path, project: Path) -> tuple[Counts, Counts]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, project.name)
        shutil.copytree(project, copy, symlinks=True, ignore=shutil.ignore_patterns(".ferry"))
        command = [ferry, "-C", copy, "refine", "--agent=none", "--review=none", "--json"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{project.name} was not refined")
    result = json.loads(done.stdout)
    return result["before"], result["after"]


def cell(before: int, after: int) -> str:
    return f"{before} → {after}" + (f" ({after / before - 1:+.1%})" if before != after else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferry", type=Path)
    parser.add_argument("projects", type=Path, nargs="+")
    arguments = parser.parse_args()
    results = [refine(arguments.ferry.resolve(), path.resolve()) for path in arguments.projects]

    print("| Count |", " | ".join(path.resolve().name for path in arguments.projects), "|")
    print("|---" * (len(results) + 1) + "|")
    for name in results[0][0]:
        print(f"| {name} |", " | ".join(cell(old[name], new[name]) for old, new in results), "|")
    met = all(
        new["unsafe_casts"] <= (1 - CAST_TARGET) * old["unsafe_casts"] for old, new in results
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
