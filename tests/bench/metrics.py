#!/usr/bin/env python3
"""Compares `ferry metrics` with the compiler on one crate: for accuracy, and for speed.

    tests/bench/metrics.py FERRY CRATE

The reference counts come from rustc's typed tree (THIR), and share no code with Ferry.
Exits 1 if a pointer count is off by over 5%, or if Ferry takes over a quarter of the time
of a warm `cargo check`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

TOLERANCE = 0.05
TIME_SHARE = 0.25
ROUNDS = 7

SECTION = re.compile(r"^    (\w+): \[\n(.*?)^    \],", re.MULTILINE | re.DOTALL)
EXPRESSION = re.compile(
    r"^        Expr \{\n +kind: (\w+)(.*?)^            ty: (.*?),\n.*?^            span: (.*?),$",
    re.MULTILINE | re.DOTALL,
)
# The variable's own type, inside `Binding`: that of `ref p` is a reference, whatever it matches.
POINTER_BINDING = re.compile(
    r"^( +)span: .*\(#0\),\n(?:\1(?!kind: ).*\n)*\1kind: Binding \{\n(?:\1 .*\n)*?\1    ty: \*",
    re.MULTILINE,
)


def run(command: list[str], cwd: Path) -> str:
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1", "CARGO_TARGET_DIR": str(cwd / "target")}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def dereferences(expressions: str) -> int:
    """Each `*e` that the source spells out, where `e` is a raw pointer.

    THIR also reads a `static mut` through a dereference, which the source does not have.
    """
    parsed = EXPRESSION.findall(expressions)
    count = 0
    for kind, fields, _, span in parsed:
        if kind == "Deref" and span.endswith("(#0)"):
            operand_kind, _, operand_type, _ = parsed[int(re.findall(r"arg: e(\d+)", fields)[0])]
            count += operand_type.startswith("*") and operand_kind != "StaticRef"
    return count


def reference(crate: Path) -> dict[str, int]:
    thir = run(["cargo", "rustc", "--quiet", "--", "-Zunpretty=thir-flat"], crate)
    sections = SECTION.findall(thir)
    declaring = (text for name, text in sections if name in ("params", "stmts"))
    return {
        "raw_pointer_decls": sum(len(POINTER_BINDING.findall(text)) for text in declaring),
        "raw_pointer_derefs": sum(dereferences(text) for name, text in sections if name == "exprs"),
    }


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ferry", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("crate", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        crate = Path(scratch, "crate")
        shutil.copytree(arguments.crate, crate, ignore=shutil.ignore_patterns("target"))
        root = next(path for name in ("main", "lib") if (path := crate / f"src/{name}.rs").exists())

        def metrics() -> str:
            return run([arguments.ferry, "metrics", "--json", "."], crate)

        def check() -> None:
            root.touch()
            run(["cargo", "check", "--quiet"], crate)

        check()
        laps = [(seconds(metrics), seconds(check)) for _ in range(ROUNDS)]
        counted, expected = json.loads(metrics()), reference(crate)

    met = True
    for name, truth in expected.items():
        error = abs(counted[name] - truth) / max(truth, 1)
        met &= error <= TOLERANCE
        print(f"{name}: ferry {counted[name]}, rustc {truth}, off by {error:.1%}")
    ours, theirs = (min(column) for column in zip(*laps))
    print(f"ferry metrics {ours:.3f} s, cargo check {theirs:.3f} s, ratio {ours / theirs:.2f}")
    return 0 if met and ours / theirs <= TIME_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
