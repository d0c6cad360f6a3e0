#!/usr/bin/env python3
"""Measures the alarms that undefined behaviour raises, and whether a harmless report hides a bug.

    python3 tests/bench/undefined.py --ferry PATH

Each command of the interpreter in tests/e2e/poke is undefined for some argument, and its port says
`undefined` there. A search runs on that port, and another on one with a bug in its wrapping hash.
"""

import tempfile
from pathlib import Path

from fuzz_common import REPO, copy, ferry, forget, load, parser

# The two commands that are undefined in a way that no tool need show.
UNSEEN = {"print", "peek"}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=int, default=60)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory(prefix="undefined-") as scratch:
        project = copy(REPO / "tests/e2e/poke", Path(scratch, "project"))
        crate = copy(REPO / "tests/ports/poke", Path(scratch, "crate"))
        search = ["fuzz", "--rust", crate, "--seconds", options.seconds, "--seed", options.seed]

        result = ferry(options.ferry, project, *search)
        print(f"{result['executed']} inputs, {result.get('excused')} excused; {load()}")
        for bug in result["bugs_in_c"]:
            print(f"{'harmless' if bug.get('harmless') else 'undefined'}: {bug['report']}")
        for divergence in result["divergences"]:
            script = Path(divergence["input"]).read_bytes()[:60]
            print(f"alarm on {divergence['count']} inputs such as {script!r}")

        # With those two waived, the search meets no other alarm, and can go on to the planted bug.
        forget(project)
        with (project / "ferry.toml").open("a") as config:
            config.write(f"\n[fuzz]\nwaive = {sorted(UNSEEN)}\n")
        result = ferry(options.ferry, project, *search)
        print(f"with {' and '.join(sorted(UNSEEN))} waived: {len(result['divergences'])} alarms")

        forget(project)
        source = crate / "src/main.rs"
        source.write_text(source.read_text().replace("(text) % 97", "(text).rem_euclid(97)"))
        result = ferry(options.ferry, project, *search, "--first")
        found = [it for it in result["divergences"] if "hash" in it["functions"]]
        print(f"the planted bug is {'found' if found else 'missed'} in {result['seconds']:.1f} s")


if __name__ == "__main__":
    main()
