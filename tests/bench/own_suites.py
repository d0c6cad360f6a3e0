"""Measures whether ordinary projects get their own suites as cases, and a ladder, as they come.

    cargo build --release --workspace --bin ferry
    python3 tests/bench/own_suites.py [--ferry PATH] [--keep DIR] [NAME...]

Each project gets `ferry init`, `ferry record` and `ferry run --until reduce`, with no edit to
ferry.toml. The last builds each level and runs its cases. A second copy is built with --coverage and
runs its suite without Ferry, and gcov counts the lines. The two are compared over the program's
hand-written files. Ferry's figure leaves out the case that runs the whole suite, which would match
by itself. Loose inputs can take Ferry past the suite, which counts as within. Exits with 1 unless 11
in 12 come within 3 points and get a ladder, and so do dash and Lua, which get the cases in own_cases.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree, which

import ladder_programs

POINTS = 3.0

# gcov alone loses the counts of a process that ends in _exit, as dash does.
COUNTING_EXIT = """void __gcov_dump(void), __gcov_reset(void), __real__exit(int);
void __wrap__exit(int status) { __gcov_dump(); __gcov_reset(); __real__exit(status); }
"""


@dataclass
class Result:
    tables: str
    cases: int
    by_ferry: float
    by_suite: float
    # The lines of C of each level, or nothing if reducing failed.
    ladder: list[int]
    # The levels that keep code which they fail without.
    backed_off: int

    def is_met(self) -> bool:
        return self.by_ferry >= self.by_suite - POINTS and len(set(self.ladder)) > 1


def lines_run_by_suite(
    name: str, project: Path
) -> tuple[set[tuple[str, int]], set[tuple[str, int]]]:
    """The lines that the project's suite runs and those that it could run, according to gcov."""
    shims = project.with_name("shims")
    shims.mkdir()
    (shims / "exit.c").write_text(COUNTING_EXIT)
    ladder_programs.output("cc", "-c", "-fPIC", "exit.c", cwd=shims)
    for compiler in ["cc", "gcc"]:
        flags = f"-O0 --coverage -fprofile-abs-path -w -Wl,{shims}/exit.o,--wrap=_exit"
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

    build, suite = ladder_programs.build_and_suite(name)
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

    setup = json.loads(ladder_programs.output(ferry, "init", "--json", cwd=project))
    record = json.loads(ladder_programs.output(ferry, "record", "--json", cwd=project))
    tables = [setup["suite"]["capture"]] if setup["suite"] else []
    tables += [f"{table['files']} as {table['run']}" for table in setup["tests"]]

    _, summary = json.loads((project / ".ferry/recording/summary.json").read_text())
    written = [source for source in summary["sources"] if not source["generated"]]
    own_files = {source["path"] for source in written}
    executed, executable = lines_run_by_suite(name, plain.resolve())
    run, could_run = (sum(path in own_files for path, _ in it) for it in (executed, executable))
    by_ferry = record["coverage_without_suites"]
    by_suite = 100 * run / could_run
    return Result("; ".join(tables), record["cases"], by_ferry, by_suite, *reduce(ferry, project))


def reduce(ferry: str, project: Path) -> tuple[list[int], int]:
    command = [ferry, "run", "--until", "reduce"]
    run = subprocess.run(command, cwd=project, check=False, capture_output=True, text=True)
    project.with_name("reduce.log").write_text(run.stderr)
    if run.returncode:
        print(run.stderr[-2000:], file=sys.stderr)
        return [], 0
    levels = json.loads(ladder_programs.output(ferry, "status", "--json", cwd=project))["levels"]
    return [level["c_lines"] for level in levels], run.stderr.count("keeps code that it fails")


def main() -> int:
    parser = argparse.ArgumentParser()
    names = [*ladder_programs.OWN_SUITES, *ladder_programs.WITHOUT_SUITES]
    parser.add_argument("names", nargs="*", default=names)
    parser.add_argument("--ferry", default="target/release/ferry")
    parser.add_argument("--keep", type=Path, help="a new folder in which the projects are kept")
    options = parser.parse_args()
    ferry = str(Path(options.ferry).resolve())

    print("| Project | Tables | Cases | Its cases | Its suite | Levels | FL0 | Backed off | Met |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    met = set()
    for name in options.names:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = options.keep / name if options.keep else Path(temporary)
            try:
                result = measure(name, ferry, scratch)
            except subprocess.CalledProcessError as error:
                print(f"| {name} | `{' '.join(error.cmd[1:])}` failed |", flush=True)
                print(error.stderr[-2000:], file=sys.stderr)
                continue
        if result.is_met():
            met.add(name)
        lowest = f"{result.ladder[0] / result.ladder[-1]:.0%}" if result.ladder else ""
        print(
            f"| {name} | `{result.tables}` | {result.cases} | {result.by_ferry:.1f}% "
            f"| {result.by_suite:.1f}% | {len(result.ladder)} | {lowest} | {result.backed_off} "
            f"| {'yes' if name in met else 'no'} |",
            flush=True,
        )
    missed = set(options.names) - met
    print(f"\n{len(met)} of {len(options.names)} are within {POINTS:.0f} points and have a ladder.")
    with_suites = ladder_programs.OWN_SUITES.keys() & options.names
    return 0 if missed <= with_suites and len(missed) * 12 <= len(with_suites) else 1


if __name__ == "__main__":
    sys.exit(main())
