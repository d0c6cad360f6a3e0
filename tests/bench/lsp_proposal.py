"""Gives a project a large proposal, for the benchmark of the language server.

The crate is generated and ports nothing. It passes a first level whose only case is how the program
ends when it is given no arguments.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomllib

CASE = '\n[[tests]]\nfiles = "bare.case"\nrun = "{bin} >/dev/null 2>&1; echo $?"\n'
SETTINGS = "\n[fuzz]\ncount = 0\n"
PLAN = """version = 1

[[level]]
id = "FL0"
name = "bare"
cases = ["bare.case"]

[[level]]
id = "FL1"
name = "rest"
cases = ["**"]
"""
FUNCTION = """/// Step {n} of the sum.
pub fn step_{n}(values: &[u32], limit: u32) -> u32 {{
    let mut total = {n}_u32;
    for (index, value) in values.iter().enumerate() {{
        if *value > limit && index % 3 == 0 {{
            total = total.wrapping_mul(value % 17);
        }} else {{
            total = total.wrapping_add(values[index / 2] ^ index as u32);
        }}
    }}
    total
}}

"""
FUNCTIONS_IN_A_FILE = 50


def write_crate(folder: Path, lines: int, status: int) -> None:
    main = ""
    calls = ""
    for part in range(round(lines / (FUNCTIONS_IN_A_FILE * (FUNCTION.count("\n") + 1)))):
        numbers = range(part * FUNCTIONS_IN_A_FILE, (part + 1) * FUNCTIONS_IN_A_FILE)
        text = "".join(FUNCTION.format(n=n) for n in numbers)
        steps = "".join(f"    step_{n},\n" for n in numbers)
        text += f"pub const STEPS: &[fn(&[u32], u32) -> u32] = &[\n{steps}];\n"
        (folder / f"src/part{part}.rs").write_text(text)
        main += f"mod part{part};\n"
        calls += f"    for step in part{part}::STEPS {{\n"
        calls += "        std::hint::black_box(step(&[1, 2, 3], 2));\n    }\n"
    main += f"\nfn main() {{\n{calls}    std::process::exit({status});\n}}\n"
    (folder / "src/main.rs").write_text(main)


def propose(ferry: Callable[..., dict[str, Any]], root: Path, lines: int) -> None:
    config = root / "ferry.toml"
    config.write_text(config.read_text() + CASE + SETTINGS)
    (root / "bare.case").write_text("")
    (root / "ferry.plan.toml").write_text(PLAN)
    ferry("run", "--until", "reduce")
    name = tomllib.loads(config.read_text())["program"]["name"]
    c = root / ".ferry/recording/binary"
    bare = subprocess.run(
        [name], executable=c, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    ferry("run", "--agent", "external", "--review", "each", "--detach")
    while (status := ferry("status"))["levels"][0]["state"] != "in-review":
        if status["escalations"]:
            raise SystemExit(f"the crate does not pass the gates: {status['escalations']}")
        if task := ferry("task", "next", "--wait", "3", check=False):
            if task["role"] == "translator":
                write_crate(Path(task["dir"]), lines, bare.returncode)
            ferry("task", "done", str(task["id"]), "--status", "done")
    ferry("stop")
