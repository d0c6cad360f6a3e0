#!/usr/bin/env python3
"""Measures what a reviewer is shown, on an example's whole port as one proposal.

`order` plants bugs that no given case catches, all at once, and says how far down Ferry's order
each lies. `suspects` plants bugs that fail a case, one at a time, and says at which place the
faulty function is offered. `counterparts` removes the aliases, and counts the functions that are
still paired with the C that their alias or name stands for.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tomllib
from fuzz_common import BUGS, EXAMPLES, copy, example, ferry, parser, port
from fuzz_planted import Bugs, plant

ONE_LEVEL = 'version = 1\n\n[[level]]\nid = "FL0"\nname = "all"\ncases = ["**"]\n'
ALIAS = re.compile(r" *#\[doc\(alias[^\n]*\n")


def project_of(name: str, to: Path) -> Path:
    """The example with one level, and without the gates that would find the planted bugs."""
    project = example(name, to)
    shutil.rmtree(project / "tests/native", ignore_errors=True)
    config = (project / "ferry.toml").read_text().split("[[bench]]")[0].split("[fuzz]")[0]
    (project / "ferry.toml").write_text(config + "[fuzz]\ncount = 0\n\n[speed]\ntime = '1ms'\n")
    (project / "ferry.plan.toml").write_text(ONE_LEVEL)
    return project


def propose(program: Path, project: Path, crate: Path) -> dict[str, Any]:
    """Hands `crate` in for every task until it is proposed, and returns its hunks."""
    ferry(program, project, "run", "--detach", "--agent", "external")
    try:
        while not in_review(program, project):
            task = ferry(program, project, "task", "next", "--wait", 3)
            if "id" in task:
                if task["role"] in ("designer", "translator"):
                    shutil.copytree(crate, task["dir"], dirs_exist_ok=True)
                ferry(program, project, "task", "done", task["id"], "--status", "done")
            elif ferry(program, project, "status")["escalations"]:
                raise SystemExit("the crate does not pass the gates")
    finally:
        ferry(program, project, "stop")
    return ferry(program, project, "diff", "rust", "FL0", "--hunks")


def in_review(program: Path, project: Path) -> bool:
    levels = ferry(program, project, "status")["levels"]
    return bool(levels) and levels[0]["state"] == "in-review"


def order(options: argparse.Namespace, bugs: Bugs, scratch: Path) -> None:
    crate = port(options.example, scratch / "port")
    lines = {}
    for name, bug in bugs.items():
        before = (crate / bug["file"]).read_text()
        plant(bug, crate)
        same = len(os.path.commonprefix([before, (crate / bug["file"]).read_text()]))
        line = before.count("\n", 0, same)
        growth = bug["new"].count("\n") - bug["old"].count("\n")
        for other, (file, at) in lines.items():
            if file == bug["file"] and at > line:
                lines[other] = (file, at + growth)
        lines[name] = (bug["file"], line)

    listing = propose(options.ferry, project_of(options.example, scratch / "c"), crate)
    hunks = sorted(listing["hunks"], key=lambda hunk: hunk["rank"])
    in_order = [
        (it["path"], n) for it in hunks for n in range(it["new"]["start"], it["new"]["end"])
    ]
    unfolded = sum(it["new"]["end"] - it["new"]["start"] for it in hunks if not it["folded"])
    places = {name: in_order.index(line) + 1 for name, line in lines.items()}
    for name, place in sorted(places.items(), key=lambda item: item[1]):
        print(f"{place:5}  {100 * place / len(in_order):3.0f}%  {name}")
    for what, total in (("lines", len(in_order)), ("lines that are not folded", unfolded)):
        early = sum(place <= total / 5 for place in places.values())
        print(f"{early} of {len(places)} bugs lie in the first fifth of the {total} {what}")


def suspects(options: argparse.Namespace, bugs: Bugs, scratch: Path) -> None:
    project = project_of(options.example, scratch / "c")
    faithful = port(options.example, scratch / "port")
    early = 0
    for name, bug in bugs.items():
        crate = copy(faithful, scratch / "planted")
        plant(bug, crate)
        findings = ferry(options.ferry, project, "check", "--rust", crate)["findings"]
        case = min(finding["case"] for finding in findings if finding.get("case"))
        found = ferry(options.ferry, project, "suspects", case, "--rust", crate)
        offered = [
            it["rust"] and (it["rust"]["file"], it["rust"]["name"]) for it in found["suspects"]
        ]
        faulty = (bug["file"], bug["function"])
        place = offered.index(faulty) + 1 if faulty in offered else None
        early += place is not None and place <= 3
        print(f"{place or '-':>3}  {name} ({found['failing']} failing)", flush=True)
    print(f"the faulty function is among the first three for {early} of {len(bugs)} bugs")


def counterparts(options: argparse.Namespace, _: Bugs, scratch: Path) -> None:
    crate = port(options.example, scratch / "port")
    project = project_of(options.example, scratch / "c")
    definition = re.compile(r"(?m)^\w[^\n(=]*?(\w+)\([^;{]*\) *\{")
    c = {path.stem: set(definition.findall(path.read_text())) for path in project.rglob("*.c")}
    wanted: dict[tuple[str, int], tuple[str, set[str], bool]] = {}
    for path in sorted(crate.rglob("*.rs")):
        file = str(path.relative_to(crate))
        # A namesake in a file about something else is a coincidence.
        near = [names for stem, names in c.items() if stem in path.with_suffix("").parts]
        c_names = set().union(*(near or c.values()))
        aliases: set[str] = set()
        owner = ""
        kept = []
        for line in path.read_text().splitlines(keepends=True):
            if ALIAS.match(line):
                aliases |= set(re.findall(r'"(\w+)"', line))
                continue
            kept.append(line)
            if block := re.match(r"impl\b.*?(\w+)(<.*>)? \{", line):
                owner = block[1].lower()
            if (function := re.search(r"\bfn (\w+)", line)) and "/kit/" not in file:
                names = aliases | ({function[1], f"{owner}_{function[1]}"} & c_names)
                if names:
                    wanted[file, len(kept)] = (function[1], names, bool(aliases))
                aliases = set()
        path.write_text("".join(kept))

    found: dict[tuple[str, int], str] = {}
    for pair in propose(options.ferry, project, crate)["counterparts"]:
        found.setdefault((pair["rust"]["file"], pair["rust"]["line"]), pair["c"]["name"])
    right = {place for place, (_, names, _) in wanted.items() if found.get(place) in names}
    for place, (name, names, _) in wanted.items():
        if place not in right:
            print(f"{place[0]}: {name} ports {', '.join(sorted(names))}, not {found.get(place)}")
    renamed = {place for place, (_, _, has_alias) in wanted.items() if has_alias}
    print(f"{len(right)} of {len(wanted)} functions are paired with their C")
    print(f"{len(right & renamed)} of the {len(renamed)} that had an alias are")


def main() -> None:
    measures = {"order": order, "suspects": suspects, "counterparts": counterparts}
    arguments = parser(__doc__)
    arguments.add_argument("measure", choices=measures)
    arguments.add_argument("--example", choices=EXAMPLES, default="skiff")
    arguments.add_argument("--bugs", type=Path, help="a list of your own, in place of the bundled")
    options = arguments.parse_args()
    bundled = "skiff-failing.toml" if options.measure == "suspects" else "skiff-unseen.toml"
    bugs = tomllib.loads((options.bugs or BUGS / bundled).read_text())
    with tempfile.TemporaryDirectory() as scratch:
        measures[options.measure](options, bugs, Path(scratch))


if __name__ == "__main__":
    main()
