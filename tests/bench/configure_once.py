"""Compares the time to plan and reduce projects that have a configure step with an earlier Ferry's.

    python3 tests/bench/configure_once.py EARLIER_FERRY [--ferry PATH] [NAME...]

Both get the same ferry.toml and the same small shell scripts as cases, and each drafts its own plan.
Build both in the same profile. Recording is timed apart, to show that no work has moved there. Exits
with 1 if a project takes more than a third of the earlier CPU time.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from shutil import copytree

import ladder_programs
from ladder import measure

PATCH = "printf -- '--- a/f\\n+++ b/f\\n@@ -1,2 +1,2 @@\\n-old\\n+new\\n same\\n'"
CONTEXT = (
    "printf '*** f\\t1\\n--- f\\t2\\n***************\\n*** 1 ****\\n! a\\n--- 1 ----\\n! b\\n'"
)
TEXTS = "echo the quick fox >a; echo The slow fox >b"

# Each project's binary and cases.
PROJECTS = {
    "jo": (
        "jo",
        [
            "jo name=x",
            "jo n=1.5 yes=true none=",
            "jo -a 1 two 3",
            "jo -p a=1 'b[]=2' 'b[]=3'",
            "jo -d. a.b.c=1",
            """jo 'inner={"k":[1,"\\u00e4"]}'""",
            "echo hello >f; jo text=@f coded=%f",
            "jo -- -s a=1 -n b=x -b c=0",
            """echo '{"a":1}' | jo -f - b=2""",
            "jo -V",
        ],
    ),
    "diffstat": (
        "diffstat",
        [
            f"{PATCH} | diffstat",
            f"{PATCH} | diffstat -t",
            f"{PATCH} | diffstat -l -p0",
            f"{PATCH} | diffstat -f4 -w 40 -C",
            f"{PATCH} | diffstat -m -r2",
            f"{CONTEXT} | diffstat -v",
            f"{PATCH} | gzip -n >p.gz; diffstat p.gz",
            "echo 'Binary files a and b differ' | diffstat",
            "echo 'Only in a: f' | diffstat -K",
            "diffstat -h",
        ],
    ),
    "wdiff": (
        "src/wdiff",
        [
            f"{TEXTS}; wdiff a a",
            f"{TEXTS}; wdiff a b",
            f"{TEXTS}; wdiff -s -i a b",
            f"{TEXTS}; wdiff -p a b",
            f"{TEXTS}; wdiff -1 -3 -w '<' -x '>' a b",
            f"{TEXTS}; wdiff --less-mode - b <a",
            f"{PATCH} | wdiff -d",
            "wdiff missing files",
            "wdiff --help",
            "wdiff --version",
        ],
    ),
}


def prepare(name: str, project: Path) -> None:
    binary, cases = PROJECTS[name]
    ladder_programs.own_suite(name, project)
    (project / "cases").mkdir()
    for number, case in enumerate(cases):
        (project / f"cases/{number}.sh").write_text(f"{case}\n")
    build, _ = ladder_programs.build_and_suite(name)
    (project / "ferry.toml").write_text(
        f'[program]\nname = "{name}"\nbuild = "{build}"\nbinary = "{binary}"\n\n'
        '[[tests]]\nfiles = "cases/*.sh"\nrun = "sh {file}"\n'
    )


def seconds(ferry: Path, project: Path) -> tuple[float, float, int]:
    """The CPU seconds to record and to reduce, and the number of levels."""
    record = measure(ferry, "-C", project, "record")
    reduce = measure(ferry, "-C", project, "run", "--until", "reduce")
    status = json.loads(ladder_programs.output(str(ferry), "status", "--json", cwd=project))
    return record.cpu, reduce.cpu, len(status["levels"])


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("earlier", type=Path)
    parser.add_argument("names", nargs="*", default=list(PROJECTS))
    parser.add_argument("--ferry", type=Path, default=Path("target/release/ferry"))
    options = parser.parse_intermixed_args()

    print("| Project | Levels | Recording | Planning and reducing | Ratio |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, name)
            prepare(name, project)
            copy = copytree(project, Path(scratch, "earlier", name), symlinks=True)
            before = seconds(options.earlier.resolve(), copy)
            after = seconds(options.ferry.resolve(), project)
        ratios.append(after[1] / before[1])
        print(
            f"| {name} | {before[2]} → {after[2]} | {before[0]:.1f} → {after[0]:.1f} "
            f"| {before[1]:.1f} → {after[1]:.1f} | {ratios[-1]:.2f} |",
            flush=True,
        )
    return 0 if max(ratios) <= 1 / 3 else 1


if __name__ == "__main__":
    sys.exit(main())
