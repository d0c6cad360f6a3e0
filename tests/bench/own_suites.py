"""Measures whether ordinary projects get their own suites as cases, with no edit to ferry.toml.

    cargo build --release --workspace --bin ferry
    python3 tests/bench/own_suites.py [--ferry PATH] [--keep DIR] [NAME...]

Each project gets `ferry init` and `ferry record`. A second copy is built with --coverage and runs its
suite without Ferry, and gcov counts the lines. The two are compared over the program's hand-written
files. Ferry's figure leaves out the case that runs the whole suite, which would match by itself.
Loose inputs can take Ferry past the suite, which counts as within. Exits with 1 if fewer than 11 in 12
come within 3 points.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree, which

import ladder_programs

POINTS = 3.0


@dataclass
class Result:
    tables: str
    cases: int
    by_ferry: float
    by_suite: float
    seconds: float

    def is_close(self) -> bool:
        return self.by_ferry >= self.by_suite - POINTS


def lines_run_by_suite(
    name: str, project: Path
) -> tuple[set[tuple[str, int]], set[tuple[str, int]]]:
    """The lines that the project's suite runs and those that it could run, according to gcov."""
    shims = project.with_name("shims")
    shims.mkdir()
    for compiler in ["cc", "gcc"]:
        flags = "-O0 --coverage -fprofile-abs-path -w"
        (shims / compiler).write_text(f'#!/bin/sh\nexec {which(compiler)} "$@" {flags}\n')
        (shims / compiler).chmod(0o755)
    env = {"PATH": f"{shims}:{os.defpath}", "HOME": str(project.parent), "LC_ALL": "C"}

    def run(command: str, check: bool) -> None:
        subprocess.run(
            ["sh", "-c", command],
            cwd=project,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=check,
        )

    build, suite = ladder_programs.OWN_SUITES[name]
    run(build, check=True)
    for counters in project.rglob("*.gcda"):
        counters.unlink()
    run(suite, check=False)

    executed, executable = set(), set()
    for notes in project.rglob("*.gcno"):
        report = ladder_programs.output(
            "gcov", "--json-format", "--stdout", str(notes), cwd=project
        )
        for file in json.loads(report)["files"] if report.strip() else []:
            path = os.path.relpath(os.path.realpath(project / file["file"]), project)
            executable |= {(path, line["line_number"]) for line in file["lines"]}
            executed |= {(path, line["line_number"]) for line in file["lines"] if line["count"]}
    return executed, executable


def measure(name: str, ferry: str, scratch: Path) -> Result:
    project = scratch / name
    ladder_programs.own_suite(name, project)
    plain = copytree(project, scratch / "plain" / name, symlinks=True)

    started = time.monotonic()
    setup = json.loads(ladder_programs.output(ferry, "init", "--json", cwd=project))
    record = json.loads(ladder_programs.output(ferry, "record", "--json", cwd=project))
    seconds = time.monotonic() - started
    tables = [setup["suite"]["capture"]] if setup["suite"] else []
    tables += [f"{table['files']} as {table['run']}" for table in setup["tests"]]

    _, summary = json.loads((project / ".ferry/recording/summary.json").read_text())
    written = [source for source in summary["sources"] if not source["generated"]]
    own_files = {source["path"] for source in written}
    executed, executable = lines_run_by_suite(name, plain.resolve())
    run, could_run = (sum(path in own_files for path, _ in it) for it in (executed, executable))
    by_ferry = record["coverage_without_suites"]
    return Result("; ".join(tables), record["cases"], by_ferry, 100 * run / could_run, seconds)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(ladder_programs.OWN_SUITES))
    parser.add_argument("--ferry", default="target/release/ferry")
    parser.add_argument("--keep", type=Path, help="a new folder in which the projects are kept")
    options = parser.parse_args()
    ferry = str(Path(options.ferry).resolve())

    print("| Project | What `init` wrote | Cases | Its cases | Its suite | Seconds | Within 3 |")
    print("|---|---|--:|--:|--:|--:|---|")
    close = 0
    for name in options.names:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = options.keep / name if options.keep else Path(temporary)
            try:
                result = measure(name, ferry, scratch)
            except subprocess.CalledProcessError as error:
                print(f"| {name} | `{' '.join(error.cmd[1:])}` failed | | | | | no |", flush=True)
                print(error.stderr[-2000:], file=sys.stderr)
                continue
        close += result.is_close()
        print(
            f"| {name} | `{result.tables}` | {result.cases} | {result.by_ferry:.1f}% "
            f"| {result.by_suite:.1f}% | {result.seconds:.0f} "
            f"| {'yes' if result.is_close() else 'no'} |",
            flush=True,
        )
    print(f"\n{close} of {len(options.names)} are within {POINTS:.0f} points.")
    return 0 if close * 12 >= len(options.names) * 11 else 1


if __name__ == "__main__":
    sys.exit(main())
