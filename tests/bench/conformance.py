"""Measures a port of an interpreter on a suite that its migration never saw.

    python3 tests/bench/conformance.py run PROGRAM SUITE RESULTS.json
    python3 tests/bench/conformance.py compare C.json RUST.json [--since OLD_C.json]

`run` gives the program each `*.js` under SUITE. A test passes if it ends with status 0 and its last
line is `passed`. Two results match if stdout, stderr and the status do. With `--since`, `compare` also
looks at the tests whose result the C has changed.
"""

import argparse
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS = 20

# A test's status, which is null if it ran out of time, its stdout and its stderr.
Result = tuple[int | None, str, str]


def run(options: argparse.Namespace) -> None:
    def result(test: str) -> Result:
        try:
            done = subprocess.run(
                ["program", test],
                executable=options.program.resolve(),
                cwd=options.suite,
                env={"TZ": "UTC"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return None, "", ""
        return done.returncode, done.stdout.decode("latin-1"), done.stderr.decode("latin-1")

    tests = sorted(str(it.relative_to(options.suite)) for it in options.suite.rglob("*.js"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        options.results.write_text(json.dumps(dict(zip(tests, pool.map(result, tests)))))


def passes(result: Result) -> bool:
    return result[0] == 0 and result[1].endswith("passed\n")


def compare(options: argparse.Namespace) -> None:
    c, rust = (json.loads(path.read_text()) for path in (options.c, options.rust))

    def row(what: str, tests: list[str], good: list[str]) -> None:
        print(f"{what}: {len(good)} of {len(tests)} ({len(good) / max(len(tests), 1):.2%})")

    passed = [test for test in c if passes(c[test])]
    row("Passed by the C, and by the Rust", passed, [it for it in passed if passes(rust[it])])
    row("The same result", list(c), [it for it in c if c[it] == rust[it]])
    if options.since:
        old = json.loads(options.since.read_text())
        changed = [test for test in c if c[test] != old[test]]
        row("Changed in the C, and the same", changed, [it for it in changed if c[it] == rust[it]])
    print("Differing:", *(test for test in c if c[test] != rust[test]), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(required=True)
    runner = commands.add_parser("run")
    for name in ["program", "suite", "results"]:
        runner.add_argument(name, type=Path)
    runner.set_defaults(act=run)
    comparer = commands.add_parser("compare")
    for name in ["c", "rust", "--since"]:
        comparer.add_argument(name, type=Path)
    comparer.set_defaults(act=compare)
    options = parser.parse_args()
    options.act(options)


if __name__ == "__main__":
    main()
