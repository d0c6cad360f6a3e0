#!/usr/bin/env python3
"""A finished port against its C on every `[[bench]]` input, by turns and with no sandbox.

Each input counts by its best of five runs, and the two programs must print the same.
"""

import argparse
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import tomllib
from fuzz_common import copy

ROUNDS = 5


def timed(command: str, cwd: Path) -> tuple[float, bytes]:
    started = time.monotonic()
    done = subprocess.run(
        command, shell=True, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return time.monotonic() - started, done.stdout


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("project", type=Path, help="a folder with a ferry.toml and rust/")
    project = arguments.parse_args().project.resolve()
    config = tomllib.loads((project / "ferry.toml").read_text())
    program, totals = config["program"], [0.0, 0.0]
    with tempfile.TemporaryDirectory() as scratch:
        built, target = copy(project, Path(scratch, "c")), Path(scratch, "target")
        subprocess.run(program["build"], shell=True, cwd=built, capture_output=True, check=True)
        cargo = ["cargo", "build", "--quiet", "--release", "--target-dir", str(target)]
        subprocess.run(cargo, cwd=project / "rust", check=True)
        binaries = [built / program["binary"], target / "release" / program["name"]]
        for bench in config["bench"]:
            for file in sorted(built.glob(bench["files"])):
                commands = [
                    bench["run"].format(bin=shlex.quote(str(binary)), file=shlex.quote(str(file)))
                    for binary in binaries
                ]
                cwd = built / bench.get("cwd", "")
                laps = [[timed(command, cwd) for command in commands] for _ in range(ROUNDS)]
                if any(c[1] != rust[1] for c, rust in laps):
                    raise SystemExit(f"the two print different things on {file.name}")
                c, rust = (min(lap[side][0] for lap in laps) for side in (0, 1))
                totals = [totals[0] + c, totals[1] + rust]
                print(f"{file.name}: {rust:.3f} s against {c:.3f} s, {rust / c:.2f}")
    print(f"in all: {totals[1]:.2f} s against {totals[0]:.2f} s, {totals[1] / totals[0]:.2f}")


if __name__ == "__main__":
    main()
