#!/usr/bin/env python3
"""Plants porting bugs in a faithful port, one at a time, and counts those that `ferry fuzz` finds.

The hash of a bug's name puts it in the half that the mutator may be tuned on, or in the held half.
The blind bugs were written apart from those, without sight of the mutator. The mutants are those
that fuzz_mutants.py drew.

A folder of your own has a project in `c/`, its port in `port/`, and a `bugs.toml` of `[[bug]]`
tables with `name`, `file`, `old` and `new`. It may also be a folder of such folders.
"""

import argparse
import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tomllib
from fuzz_common import BUGS, EXAMPLES, copy, example, ferry, forget, load, parser, port

Bugs = dict[str, dict[str, str]]


@dataclass
class Subject:
    name: str
    project: Path
    port: Path
    bugs: Bugs


def bundled_bugs(name: str, which: str) -> Bugs:
    if which in ("blind", "mutants"):
        return tomllib.loads((BUGS / f"{name}-{which}.toml").read_text())
    bugs = tomllib.loads((BUGS / f"{name}.toml").read_text())
    names = sorted(bugs, key=lambda name: hashlib.sha256(name.encode()).digest())
    return {name: bugs[name] for name in names[("tuning", "held").index(which) :: 2]}


def subjects(options: argparse.Namespace, scratch: Path) -> Iterator[Subject]:
    if options.subject in (*EXAMPLES, "examples"):
        for name in EXAMPLES if options.subject == "examples" else [options.subject]:
            crate = options.port or port(name, scratch / f"{name}-port")
            bugs = bundled_bugs(name, options.bugs)
            yield Subject(name, example(name, scratch / name), crate.resolve(), bugs)
        return
    folder = Path(options.subject).resolve()
    lists = [*folder.glob("bugs.toml"), *sorted(folder.glob("*/bugs.toml"))]
    if not lists:
        raise SystemExit(f"there is no bugs.toml in or just below {folder}")
    for path in lists:
        home = path.parent
        bugs = {bug["name"]: bug for bug in tomllib.loads(path.read_text())["bug"]}
        yield Subject(home.name, copy(home / "c", scratch / home.name), home / "port", bugs)


def plant(bug: dict[str, str], crate: Path) -> None:
    path = crate / bug["file"]
    text = path.read_text()
    if text.count(bug["old"]) != 1:
        raise SystemExit(f"{bug['old']!r} must occur once in {bug['file']}")
    path.write_text(text.replace(bug["old"], bug["new"]))


def trials(subject: Subject, options: argparse.Namespace, scratch: Path) -> Iterator[bool]:
    """Whether each of the subject's bugs is found."""

    def failing(crate: Path) -> list[str]:
        findings = ferry(options.ferry, subject.project, "check", "--rust", crate)["findings"]
        return [it.get("case", it["message"]) for it in findings if it["rule"] in ("case", "error")]

    allowed = failing(subject.port) if options.verify else None
    for name, bug in subject.bugs.items():
        if options.only and not any(part in name for part in options.only):
            continue
        crate = copy(subject.port, scratch / "crate")
        plant(bug, crate)
        forget(subject.project)
        if options.verify and (failures := failing(crate)) != allowed:
            raise SystemExit(f"{name} must build and pass the given cases: {failures}")
        search = ("--seconds", options.seconds, "--seed", options.seed, "--first")
        result = ferry(options.ferry, subject.project, "fuzz", "--rust", crate, *search)
        verdict = "found" if result["divergences"] else "MISSED"
        effort = f"{result['executed']:6} inputs {result['seconds']:5.1f} s"
        print(f"{verdict:6} {effort}  {load()}  {subject.name}: {name}", flush=True)
        for divergence in result["divergences"] if options.show else []:
            print(f"{divergence['message']}\n{divergence['detail']}\n", flush=True)
        yield bool(result["divergences"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("subject", help="skiff, tally, examples for both, or a folder")
    arguments.add_argument(
        "bugs", nargs="?", default="held", choices=["tuning", "held", "blind", "mutants"]
    )
    arguments.add_argument("--port", type=Path, help="another faithful port of the example")
    arguments.add_argument("--seconds", type=int, default=20)
    arguments.add_argument("--only", nargs="+", metavar="PART", help="parts of the bugs' names")
    arguments.add_argument("--verify", action="store_true", help="check that each passes the cases")
    arguments.add_argument("--show", action="store_true", help="print each divergence")
    options = arguments.parse_args()
    found: list[bool] = []
    with tempfile.TemporaryDirectory() as scratch:
        for subject in subjects(options, Path(scratch)):
            found += trials(subject, options, Path(scratch))
    print(f"{sum(found)} of {len(found)} bugs found")


if __name__ == "__main__":
    main()
