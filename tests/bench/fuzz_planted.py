#!/usr/bin/env python3
"""Plants porting bugs in a faithful port, one at a time, and counts those that `ferry fuzz` finds.

The hash of a bug's name puts it in the half that the mutator may be tuned on, or in the held half.
The blind bugs were written apart from those, without sight of the mutator.
"""

import hashlib
import tempfile
from pathlib import Path

import tomllib
from fuzz_common import REPO, copy, example, ferry, forget, load, parser


def half(example: str, which: str) -> dict[str, dict[str, str]]:
    folder = REPO / "tests/bench/fuzz_bugs"
    if which == "blind":
        return tomllib.loads((folder / f"{example}-blind.toml").read_text())
    bugs = tomllib.loads((folder / f"{example}.toml").read_text())
    names = sorted(bugs, key=lambda name: hashlib.sha256(name.encode()).digest())
    return {name: bugs[name] for name in names[("tuning", "held").index(which) :: 2]}


def plant(bug: dict[str, str], crate: Path) -> None:
    path = crate / bug["file"]
    text = path.read_text()
    if text.count(bug["old"]) != 1:
        raise SystemExit(f"{bug['old']!r} must occur once in {bug['file']}")
    path.write_text(text.replace(bug["old"], bug["new"]))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("example", choices=["skiff", "tally"])
    arguments.add_argument("half", choices=["tuning", "held", "blind"])
    arguments.add_argument(
        "--port", type=Path, help="for skiff, the rust/ that `ferry demo` leaves"
    )
    arguments.add_argument("--seconds", type=int, default=20)
    arguments.add_argument("--only", nargs="+", metavar="BUG")
    arguments.add_argument("--verify", action="store_true", help="check that each passes the cases")
    options = arguments.parse_args()
    port = options.port or REPO / "tests/ports" / options.example
    bugs = half(options.example, options.half)
    bugs = {name: bugs[name] for name in options.only or bugs}
    found = 0
    with tempfile.TemporaryDirectory() as scratch:
        project = example(options.example, Path(scratch, "project"))

        def failing(crate: Path) -> list[str]:
            findings = ferry(options.ferry, project, "check", "--rust", crate)["findings"]
            return [
                it.get("case", it["message"]) for it in findings if it["rule"] in ("case", "error")
            ]

        allowed = failing(port.resolve()) if options.verify else None
        for name, bug in bugs.items():
            crate = copy(port, Path(scratch, "crate"))
            plant(bug, crate)
            forget(project)
            if options.verify and (failures := failing(crate)) != allowed:
                raise SystemExit(f"{name} must build and pass the given cases: {failures}")
            search = ("--seconds", options.seconds, "--seed", options.seed, "--first")
            result = ferry(options.ferry, project, "fuzz", "--rust", crate, *search)
            found += bool(result["divergences"])
            verdict = "found" if result["divergences"] else "MISSED"
            effort = f"{result['executed']:6} inputs {result['seconds']:5.1f} s"
            print(f"{verdict:6} {effort}  {load()}  {name}", flush=True)
    print(f"{found} of {len(bugs)} of {options.example}'s {options.half} bugs found")


if __name__ == "__main__":
    main()
