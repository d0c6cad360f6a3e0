"""Measures the ladders that Ferry makes with no model, against their targets.

    cargo build --release --workspace --bin ferry --example ladder_check
    python3 tests/bench/ladder.py [awk wren unifdef ed byacc scale many]

awk needs bison, and wren needs libuv. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree
from typing import Any

import ladder_programs
import tomllib

# The largest share of the C that FL0 may have. These programs also have targets for their steps.
LOWEST_SHARE = {"awk": 0.20, "wren": 0.45}

MANY_CASES = 10_000
NAMES = [*ladder_programs.FETCH, "scale", "many"]


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(*command: object, cwd: Path | None = None, must_pass: bool = True) -> Cost:
    started = time.monotonic()
    with tempfile.TemporaryFile() as log:
        words = [str(word) for word in command]
        child = subprocess.Popen(words, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status and must_pass:
            log.seek(0)
            sys.exit(f"{shlex.join(words)} failed:\n{log.read().decode(errors='replace')}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.monotonic() - started, cpu, usage.ru_maxrss / 1024)


def bare_round(project: Path, copy: Path) -> Cost:
    """One clean build and one serial run of the suite, without Ferry."""
    copytree(project, copy, symlinks=True)
    config = tomllib.loads((copy / "ferry.toml").read_text())
    binary = copy / config["program"]["binary"]
    script = [f"PATH={shlex.quote(str(binary.parent))}:$PATH", config["program"]["build"]]
    for suite in config["tests"]:
        globs = [suite["files"]] if isinstance(suite["files"], str) else suite["files"]
        skipped = tuple(pattern.rstrip("*") for pattern in suite.get("exclude", []))
        cwd = copy / suite.get("cwd", "")
        for file in sorted(path for pattern in globs for path in copy.glob(pattern)):
            if not str(file.relative_to(copy)).startswith(skipped):
                name = shlex.quote(str(file.relative_to(cwd)))
                run = suite["run"].format(bin=shlex.quote(str(binary)), file=name)
                script.append(f"cd {shlex.quote(str(cwd))}; : | {run}")
    (copy / "round.sh").write_text("\n".join(script))
    return measure("sh", "round.sh", cwd=copy, must_pass=False)


class Bench:
    def __init__(self, ferry: Path, scratch: Path) -> None:
        self.ferry, self.scratch, self.misses = ferry.resolve(), scratch, 0

    def target(self, figure: str, is_met: bool) -> None:
        self.misses += not is_met
        print(f"  {'met ' if is_met else 'MISS'}  {figure}", flush=True)

    def reduce(self, project: Path) -> Cost:
        measure(self.ferry, "-C", project, "record")
        return measure(self.ferry, "-C", project, "run", "--until", "reduce")

    def report(self, project: Path, command: str) -> Any:
        return json.loads(ladder_programs.output(str(self.ferry), command, "--json", cwd=project))

    def program(self, name: str) -> None:
        project = self.scratch / name
        ladder_programs.fetch(name, project)
        bare = bare_round(project, self.scratch / f"{name}-bare")
        cost = self.reduce(project)
        levels = self.report(project, "status")["levels"]
        print(f"{name}, at load {os.getloadavg()[0]:.1f}")
        self.shape(name, project, levels)

        wall, cpu = cost.wall / bare.wall / len(levels), cost.cpu / bare.cpu / len(levels)
        figure = f"plan and reduce: {cost.wall:.0f} s, {wall:.2f} of a build and a suite per level"
        self.target(f"{figure} ({cpu:.2f} in CPU time)", wall <= 1)
        log = ladder_programs.output(str(self.ferry), "log", cwd=project).count("reduced")
        again = self.reduce(project)
        redone = ladder_programs.output(str(self.ferry), "log", cwd=project).count("reduced") - log
        self.target(
            f"a second run reduces {redone} levels, in {again.wall:.1f} s", log > 0 and not redone
        )

    def shape(self, name: str, project: Path, levels: list[dict[str, Any]]) -> None:
        exports = self.scratch / f"{name}-levels"
        for level in levels:
            measure(self.ferry, "-C", project, "export", "c", level["id"], exports / level["id"])
        checker = self.ferry.parent / "examples/ladder_check"
        rows = ladder_programs.output(str(checker), str(project), str(exports)).splitlines()
        failing, early = ([int(row.split()[column]) for row in rows] for column in (1, 2))

        total, below = levels[-1]["c_lines"], {"c_lines": 0, "cases": 0}
        steps, leaks = [], []
        for level, passed in zip(levels, [0, *early]):
            new = level["cases"] - below["cases"]
            steps.append((level["c_lines"] - below["c_lines"]) / total)
            leaks.append(passed / new if new else 0)
            figures = f"{level['c_lines']:6} {steps[-1]:6.1%} {new:4} cases, {passed} pass below"
            print(f"  {level['id']:5}{figures}  {level['name']}")
            below = level

        top = exports / levels[-1]["id"]
        sources = [path.relative_to(project) for path in project.glob("**/*.[chy]")]
        written = [path for path in sources if path.parts[0] != ".ferry"]
        changed = [it for it in written if (top / it).read_bytes() != (project / it).read_bytes()]
        self.target(f"every level builds, and {sum(failing)} cases fail", not any(failing))
        self.target(f"the top level differs from the original in {len(changed)} files", not changed)
        if name in LOWEST_SHARE:
            self.target(f"{len(levels)} levels", 12 <= len(levels) <= 25)
            self.target(f"the largest step is {max(steps[1:]):.1%}", max(steps[1:]) <= 0.12)
            self.target(f"at most {max(leaks):.1%} of a level's cases pass below", max(leaks) < 0.1)
            self.target(f"FL0 has {steps[0]:.1%} of the C", steps[0] <= LOWEST_SHARE[name])

    def scale(self, features: int) -> None:
        costs, ladders = [], []
        for size in (features, features * 10):
            project = self.scratch / f"generated-{size}"
            ladder_programs.generate(size, project)
            costs.append(self.reduce(project))
            ladders.append(self.report(project, "status")["levels"])
        small, large = costs
        print(f"{features * 100} functions and cases against {features * 10}")
        low, high = (sum(level["c_lines"] for level in levels[:-1]) for levels in ladders)
        counts = " against ".join(str(len(levels)) for levels in reversed(ladders))
        print(f"  {counts} levels, with {high / low:.1f} times the C to build")
        wall, cpu = large.wall / small.wall, large.cpu / small.cpu
        figure = f"{wall:.1f} times the time, {large.wall:.0f} s ({cpu:.1f} in CPU time)"
        self.target(figure, max(wall, cpu) <= 12)
        memory = large.megabytes / small.megabytes
        self.target(f"{memory:.1f} times the memory, {large.megabytes:.0f} MB", memory <= 12)

    def many(self) -> None:
        project = self.scratch / "many"
        ladder_programs.generate_large_suite(MANY_CASES, project)
        measure(self.ferry, "-C", project, "record")
        cost = measure(self.ferry, "-C", project, "run", "--until", "plan")
        levels = self.report(project, "status")["levels"]
        print(f"{levels[-1]['cases']} cases in {len(levels)} levels, in {cost.cpu:.0f} CPU seconds")
        self.target(f"planning takes {cost.megabytes:.0f} MB", cost.megabytes < 400)
        lines = len((project / "ferry.plan.toml").read_text().splitlines())
        self.target(f"the plan has {lines} lines", lines < 300)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument(
        "--ferry", type=Path, default=Path(__file__).parents[2] / "target/release/ferry"
    )
    parser.add_argument("--features", type=int, default=20, help="of the smaller generated program")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no program named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.ferry, (arguments.keep or Path(scratch)).resolve())
        for name in arguments.names:
            if name == "scale":
                bench.scale(arguments.features)
            elif name == "many":
                bench.many()
            else:
                bench.program(name)
    return int(bench.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
