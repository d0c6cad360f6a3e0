#!/usr/bin/env python3
"""Two builds of Ferry in turns: the inputs a second of `ferry fuzz`, or the demo's seconds.

`rate` searches each example against its faithful port. `demo` replays one tape with both, and lists
the verdicts that the generated gate failed, with its seconds there and the seconds of the whole
run. The gate's builds start beside the real one, so only the second figure counts all of their cost.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from fuzz_common import EXAMPLES, REPO, copy, example, ferry, forget, load, port

ROLES = """
[agents.replay]
replay = "migration.tape"

[roles]
designer = "replay"
translator = "replay"
reviewer = "replay"
"""


def rate(builds: dict[str, Path], options: argparse.Namespace, scratch: Path) -> None:
    for name in EXAMPLES:
        crate = port(name, scratch / f"{name}-port")
        projects = {label: example(name, scratch / label / name) for label in builds}
        rates: dict[str, list[float]] = {label: [] for label in builds}
        for seed in range(1, options.rounds + 1):
            for label, build in builds.items():
                forget(projects[label])
                search = ("--rust", crate, "--seconds", options.seconds, "--seed", seed)
                result = ferry(build, projects[label], "fuzz", *search)
                rates[label].append(result["executed"] / result["seconds"])
        old, new = (statistics.median(rates[label]) for label in builds)
        print(f"{name}: {old:.0f} to {new:.0f} inputs a second: {new / old:.2f} times; {load()}")


def replay(label: str, build: Path, tape: Path, seed: int, scratch: Path) -> tuple[float, float]:
    """The seconds in the generated gate, and those of the whole run."""
    project = copy(REPO / "examples/skiff", scratch / label)
    (project / "migration.tape").write_bytes(tape.read_bytes())
    with (project / "ferry.toml").open("a") as config:
        config.write(f"{ROLES}\n[fuzz]\nseed = {seed}\n")
    started = time.monotonic()
    subprocess.run([build.resolve(), "demo", project], capture_output=True, check=True)
    whole = time.monotonic() - started
    judged = [event for event in ferry(build, project, "log")["events"] if "verdict" in event]
    gate = sum(event["verdict"]["seconds"].get("generated", 0) for event in judged)
    caught = [event["level"] for event in judged if event["verdict"]["stopped_at"] == "generated"]
    print(f"{label}: {gate:.1f} s in the gate of {whole:.1f} s; it failed {caught}; {load()}")
    return gate, whole


def demo(builds: dict[str, Path], options: argparse.Namespace, scratch: Path) -> None:
    for seed in range(options.rounds):
        old, new = (replay(*build, options.tape, seed, scratch) for build in builds.items())
        print(f"{new[0] / old[0]:.2f} of the gate's time, and {new[1] / old[1]:.2f} of the whole")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("what", choices=["rate", "demo"])
    arguments.add_argument("old", type=Path, help="the ferry to compare with")
    arguments.add_argument("new", type=Path, help="the ferry to measure")
    arguments.add_argument("--rounds", type=int, default=1, help="each has another seed")
    arguments.add_argument("--seconds", type=int, default=20, help="of each search")
    arguments.add_argument("--tape", type=Path, default=REPO / "examples/skiff/migration.tape")
    options = arguments.parse_args()
    measure = rate if options.what == "rate" else demo
    with tempfile.TemporaryDirectory() as scratch:
        measure({"old": options.old, "new": options.new}, options, Path(scratch))


if __name__ == "__main__":
    main()
