"""Measures whether the names that Ferry drafts tell its levels apart, by a quiz for a reader.

    cargo build --release --workspace --bin ferry
    python3 tests/bench/names_quiz.py make QUIZ_DIR KEY_FILE [--ferry PATH] [--keep DIR] [NAME...]
    python3 tests/bench/names_quiz.py score KEY_FILE ANSWERS_FILE

`make` reduces each project with no model, and writes a page for it with the levels' names and their
diffs, each in a random order. The lowest level is left out, since it is always `core`. The reader gets
QUIZ_DIR alone, whose README.md says how to answer. `score` exits with 1 if under 80% are matched.
"""

import argparse
import json
import random
import re
import string
import sys
import tempfile
from pathlib import Path

import ladder_programs

# The names were tuned on none of these.
PROJECTS = ["jo", "figlet", "dos2unix", "pigz"]
TARGET = 0.8

# A diff is cut to about this many lines, of this many characters.
LINES = 160
WIDTH = 110
# A piece of a diff that is shown has at least this many of its lines.
LEAST = 4

README = """\
# Which name belongs to which diff?

Each other file here is about one C program, which was built up in steps. It lists the steps' names, by
letter, and the C that each step adds, by number. Both lists are in random order, and each name belongs
to one diff. `FERRY_CUT()` stands for code that is not there yet, and `...` for lines that are not shown.

Read nothing but these files. Write a line for each diff, with the program, the diff's number and the
name's letter:

    example 1 C
    example 2 A
"""


def pieces(diff: str) -> list[tuple[str, list[str]]]:
    """Each run of added lines with its file and the line before it. A function ends a run."""
    found: list[tuple[str, list[str]]] = []
    file, before, is_open = "", [], False
    for line in re.sub(r"\bFL\d+(\.\d+)?\b", "", diff).splitlines():
        line = line.expandtabs(4).rstrip()[:WIDTH]
        if line.startswith("+++ "):
            file, before, is_open = line[4:].removeprefix("b/"), [], False
        elif line.startswith("-") or not line[1:].strip():
            continue
        elif not line.startswith("+"):
            before, is_open = [] if line.startswith("@@") else [line], False
        elif not file.endswith("ferry_cut.h"):
            if not is_open:
                found.append((file, before))
            found[-1][1].append(line)
            before, is_open = [], line != "+}"
    return found


def shortened(diff: str) -> str:
    """The start of every piece, or of the longest ones if they are too many. Names play no part."""
    shown = pieces(diff)

    def length(most: int) -> int:
        return sum(min(len(lines), most) for _, lines in shown)

    while length(LEAST) > LINES:
        shown.remove(min(shown, key=lambda piece: len(piece[1])))
    most = max(most for most in range(LEAST, LINES + 1) if length(most) <= LINES)
    text, last_file = [], None
    for file, lines in shown:
        text.append("@@" if file == last_file else f"@@ {file}")
        text += lines[:most] + ["..."] * (len(lines) > most)
        last_file = file
    return "\n".join(text)


def ladder(name: str, ferry: str, project: Path) -> list[tuple[str, str]]:
    """The name and the diff of each level above the lowest."""

    def run(*arguments: str) -> str:
        return ladder_programs.output(ferry, *arguments, cwd=project)

    if name in ladder_programs.FETCH:
        ladder_programs.fetch(name, project)
    else:
        ladder_programs.own_suite(name, project)
        run("init")
    run("run", "--until", "reduce")
    levels = json.loads(run("status", "--json"))["levels"]
    return [(level["name"], run("diff", "c", level["id"])) for level in levels[1:]]


def make(options: argparse.Namespace) -> int:
    if options.quiz.resolve() in options.key.resolve().parents:
        sys.exit("the key has to lie outside the quiz")
    options.quiz.mkdir(parents=True)
    (options.quiz / "README.md").write_text(README)
    letters = [*string.ascii_uppercase, *(2 * letter for letter in string.ascii_uppercase)]
    key = []
    for project in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / project
            levels = ladder(project, str(options.ferry.resolve()), folder)
        random.shuffle(levels)
        order = random.sample(range(len(levels)), len(levels))
        page = [f"# {project}\n\n## Names\n"]
        page += [f"    {letter}  {levels[index][0]}" for letter, index in zip(letters, order)]
        for index, (name, diff) in enumerate(levels):
            page.append(f"\n## Diff {index + 1}\n\n````diff\n{shortened(diff)}\n````")
            letter = letters[order.index(index)]
            key.append({"project": project, "diff": index + 1, "letter": letter, "name": name})
        (options.quiz / f"{project}.md").write_text("\n".join(page) + "\n")
        options.key.write_text(json.dumps(key, indent=1))
        print(f"{project}: {len(levels)} levels", flush=True)
    return 0


def score(options: argparse.Namespace) -> int:
    key = json.loads(options.key.read_text())
    answers = {}
    for line in filter(str.strip, options.answers.read_text().splitlines()):
        answer = re.fullmatch(r"\s*(\S+)\s+(\d+)\s+([A-Z]+)\s*", line)
        if not answer:
            sys.exit(f"{line!r} is not like `jo 1 C`")
        answers[answer[1], int(answer[2])] = answer[3]
    for entry in key:
        entry["is_right"] = answers.get((entry["project"], entry["diff"])) == entry["letter"]

    projects = list(dict.fromkeys(entry["project"] for entry in key))
    rows = {name: [entry for entry in key if entry["project"] == name] for name in projects}
    rows["All"] = key
    rows["All with cases"] = [entry for entry in key if not entry["name"].startswith("untested:")]
    print("| Levels | Matched | Of |\n|---|--:|--:|")
    for title, entries in rows.items():
        print(f"| {title} | {sum(entry['is_right'] for entry in entries)} | {len(entries)} |")
    share = sum(entry["is_right"] for entry in key) / len(key)
    # A random order puts one name of each project in its place, on average.
    print(f"\n{share:.0%} are matched. Guessing would match {len(projects) / len(key):.0%}.")
    return 0 if share >= TARGET else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    making = commands.add_parser("make")
    making.add_argument("quiz", type=Path, help="a new folder for the reader")
    making.add_argument("key", type=Path, help="a file outside it")
    making.add_argument("names", nargs="*", default=PROJECTS)
    making.add_argument("--ferry", type=Path, default=Path("target/release/ferry"))
    making.add_argument("--keep", type=Path, help="a folder in which the projects are kept")
    making.set_defaults(run=make)
    scoring = commands.add_parser("score")
    scoring.add_argument("key", type=Path)
    scoring.add_argument("answers", type=Path)
    scoring.set_defaults(run=score)
    options = parser.parse_args()
    return options.run(options)


if __name__ == "__main__":
    sys.exit(main())
