"""Records and reduces examples/tally with other compilers than the machine's own.

    python3 tests/bench/compilers.py [--ferry PATH] [--tools DIR] [NAME...]

The compilers come from conda-forge through micromamba, and stay in DIR if that is given. `ccache` is
the machine's own compiler behind links named cc and gcc, as ccache's manual sets them up. Exits with
1 if one fails, loses a case, or is more than 3 points from the coverage of the machine's own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import copytree, ignore_patterns

from ladder_programs import output

TALLY = Path(__file__).parents[2] / "examples/tally"
POINTS = 3.0

# The packages of each tool, and the program that the build is to call.
TOOLS = {
    "gcc8": (["gcc_impl_linux-64=8"], "x86_64-conda-linux-gnu-gcc"),
    "gcc": (["gcc_impl_linux-64"], "x86_64-conda-linux-gnu-gcc"),
    "clang": (["clang", "compiler-rt"], "clang"),
    "ccache": (["ccache"], "cc"),
}


def install(name: str, tools: Path) -> tuple[Path, str]:
    """Returns the tool's folder and its version."""
    packages, compiler = TOOLS[name]
    prefix = tools / name
    if not prefix.exists():
        output("micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge", *packages)
    if name == "ccache":
        compiler = "ccache"
        # Ferry knows to pass over a folder that is named after ccache.
        (tools / "links/bin").mkdir(parents=True, exist_ok=True)
        for link in [tools / "links/bin/cc", tools / "links/bin/gcc"]:
            link.unlink(missing_ok=True)
            link.symlink_to(prefix / "bin/ccache")
    version = output(str(prefix / "bin" / compiler), "--version").splitlines()[0]
    return (tools / "links" if name == "ccache" else prefix), version


def measure(ferry: Path, compiler: str, path: str, tools: Path) -> tuple[int, float, list[int]]:
    """The cases, their coverage, and the lines of each level."""
    with tempfile.TemporaryDirectory() as scratch:
        project = copytree(TALLY, Path(scratch, "tally"), ignore=ignore_patterns("ferry.plan.toml"))
        config = (project / "ferry.toml").read_text().replace('"make"', f'"make CC={compiler}"')
        (project / "ferry.toml").write_text(
            f"{config}\n[sandbox]\nread = [{json.dumps(str(tools))}]\n"
        )

        def run(*arguments: str) -> str:
            return output("env", f"PATH={path}", str(ferry), *arguments, cwd=project)

        record = json.loads(run("record", "--json"))
        run("run", "--until", "reduce")
        levels = json.loads(run("status", "--json"))["levels"]
    return record["cases"], record["coverage"], [level["c_lines"] for level in levels]


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(TOOLS))
    parser.add_argument("--ferry", type=Path, default=Path("target/release/ferry"))
    parser.add_argument("--tools", type=Path, help="a folder in which the compilers are kept")
    options = parser.parse_args()
    ferry = options.ferry.resolve()

    def row(version: str, cases: int, coverage: float, ladder: list[int]) -> None:
        print(
            f"| {version} | {cases} | {coverage:.1f}% | {len(ladder)} | {ladder[0]} |", flush=True
        )

    print("| Compiler | Cases | They run | Levels | Lines of FL0 |")
    print("|---|--:|--:|--:|--:|")
    misses = 0
    with tempfile.TemporaryDirectory() as scratch:
        tools = (options.tools or Path(scratch)).resolve()
        tools.mkdir(parents=True, exist_ok=True)
        own = measure(ferry, "cc", os.environ["PATH"], tools)
        row(output("cc", "--version").splitlines()[0], *own)
        for name in options.names:
            prefix, version = install(name, tools)
            path = f"{prefix}/bin:{os.environ['PATH']}"
            try:
                cases, coverage, ladder = measure(ferry, TOOLS[name][1], path, tools)
            except subprocess.CalledProcessError as error:
                print(f"| {version} | failed |\n{error.stderr[-2000:]}", flush=True)
                misses += 1
                continue
            row(version, cases, coverage, ladder)
            misses += cases != own[0] or abs(coverage - own[1]) > POINTS or len(ladder) < 2
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
