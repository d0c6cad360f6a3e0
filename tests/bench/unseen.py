#!/usr/bin/env python3
"""How many of a held-back suite's calls a port gets right, for each shell driver and in all.

The project's cases are drivers that the migration never saw. Ferry splits each into its distinct
calls of the program. A weak call, which a program that does nothing passes, is left out.
"""

import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from fuzz_common import ferry, parser


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("project", type=Path, help="a folder with a ferry.toml")
    arguments.add_argument("port", type=Path)
    options = arguments.parse_args()
    recorded = ferry(options.ferry, options.project, "record")
    with tempfile.TemporaryDirectory() as scratch:
        junit = Path(scratch, "junit.xml")
        port = options.port.resolve()
        ferry(options.ferry, options.project, "check", "--rust", port, "--junit", junit)
        tests = ElementTree.parse(junit).iter("testcase")
        passes = {test.attrib["name"]: len(test) == 0 for test in tests}
    if not passes.pop("audit and build"):
        raise SystemExit("the port does not pass the audit and the build")

    weak = set(recorded["weak_cases"])
    calls = [name for name in passes if "@" in name and name not in weak]
    total = Counter(name.rpartition("@")[0] for name in calls)
    right = Counter(name.rpartition("@")[0] for name in calls if passes[name])
    for driver in sorted(total):
        whole = {True: "passes", False: "fails", None: "is set aside"}[passes.get(driver)]
        print(f"{driver}: {right[driver]} of {total[driver]}; the whole driver {whole}")
    print(f"in all: {right.total()} of {total.total()} ({right.total() / total.total():.1%})")
    print(f"left out: {len(weak)} weak, {recorded['flaky']} set aside")
    print("failing:", *(name for name, passed in passes.items() if not passed))


if __name__ == "__main__":
    main()
