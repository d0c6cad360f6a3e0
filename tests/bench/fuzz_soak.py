#!/usr/bin/env python3
"""One long `ferry fuzz`: its false alarms, the C that it reaches, and its rate against bare spawns.

With a faithful port every divergence is a false alarm or a real bug. An example has its own port,
and so does a folder with `c/` and `port/`. With none, the C is compared with itself. The bare loop
runs the project's cases one after another, before and after the search.
"""

import os
import shlex
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

import tomllib
from fuzz_common import REPO, copy, example, ferry, load, parser, port


def bare_rate(project: Path, seconds: float) -> float:
    """How often in a second a plain loop runs the C program on a case, with no sandbox."""
    config = tomllib.loads((project / "ferry.toml").read_text())
    program, suite = config["program"], config["tests"][0]
    with tempfile.TemporaryDirectory() as scratch:
        built = copy(project, Path(scratch, "built"))
        subprocess.run(program["build"], shell=True, cwd=built, capture_output=True, check=True)
        binary, cwd = built / program["binary"], built / suite.get("cwd", "")
        env = {"PATH": f"{binary.parent}:{os.defpath}"}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        runs, started = 0, time.monotonic()
        for file in cycle(sorted(built.glob(suite["files"]))):
            command = shlex.split(suite["run"].format(bin=binary, file=file))
            subprocess.run(command, cwd=cwd, env=env, check=False, **quiet)
            runs += 1
            if time.monotonic() - started > seconds:
                break
        return runs / (time.monotonic() - started)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", help="skiff, tally, or a folder with a ferry.toml or with c/")
    arguments.add_argument("--port", type=Path)
    arguments.add_argument("--seconds", type=int, default=600)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory(prefix="soak-") as scratch:
        to = Path(scratch, "project")
        bundled = options.project in os.listdir(REPO / "examples")
        folder = Path(options.project)
        if bundled:
            project = example(options.project, to)
            crate = options.port or port(options.project, Path(scratch, "port"))
        elif (folder / "port").is_dir():
            project = copy(folder / "c", to)
            crate = options.port or copy(folder / "port", Path(scratch, "port"))
        else:
            project = copy(folder, to)
            crate = options.port
        subject = ["--rust", crate.resolve()] if crate else ["--c-only"]
        search = ["--seconds", options.seconds, "--seed", options.seed]
        before = bare_rate(project, 3)
        result = ferry(options.ferry, project, "fuzz", *subject, *search)
        bare = (before + bare_rate(project, 3)) / 2
    rate = result["executed"] / result["seconds"]
    print(f"{result['executed']} inputs, {result['compared']} compared; {load()}")
    print(f"{rate:.0f} inputs a second against {bare:.0f} bare runs: {rate / bare:.2f}")
    print(f"unreached lines of C: {result['unreached_before']} before, {result['unreached']} after")
    for bug in result["bugs_in_c"]:
        print(f"bug in the C: {bug['report']}")
    for divergence in result["divergences"]:
        print(f"{divergence['message']}\n{divergence['detail']}")
    print(f"{len(result['divergences'])} divergences")


if __name__ == "__main__":
    main()
