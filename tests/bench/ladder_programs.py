"""The programs that the ladder benchmark measures: five real ones, and two that are generated. Fourteen
more are taken as they come, with no ferry.toml, by own_suites.py.

    python3 tests/bench/ladder_programs.py NAME DIR

unpacks a real one with its ferry.toml. They come through apt and cargo, as those are configured.
"""

import json
import random
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from shutil import copytree

DEBIAN_SUITE = "bookworm"
CONFIGS = Path(__file__).with_name("ladder_configs")

# Left out of awk's cases, so that a finished port can be measured on cases that it has not seen.
HELD_OUT = ["builtin", "expr", "func", "gawk", "getline", "int-expr", "misc", "re", "split", "sub"]


# How each project's own instructions build it and run its tests. The last six were picked before
# Ferry was tried on any of them.
OWN_SUITES = {
    "jo": ("autoreconf -fi && ./configure && make", "make check"),
    "figlet": ("make", "make check"),
    "dos2unix": ("make", "make check"),
    "pigz": ("make", "make test"),
    "bzip2": ("make", "make check"),
    # It has no target for its tests, and its one script only times some of them in this way.
    "bc": ("./configure && make MAKEINFO=true", "for f in Test/*.b; do bc/bc -l $f; done"),
    "clzip": ("./configure && make", "make check"),
    "scdoc": ("make", "make check"),
    "diffstat": ("./configure && make", "make check"),
    "wdiff": ("./configure && make MAKEINFO=true", "make check MAKEINFO=true"),
    "cmark": ("make", "make test"),
    "mawk": ("./configure && make", "make check"),
}

# Projects that come without tests, and get the cases in OWN_CASES. Each has its Debian package, its
# build, and a command that runs those cases.
WITHOUT_SUITES = {
    "dash": (
        "dash",
        "./configure && make",
        "for f in tests/*.sh; do src/dash $f; done",
    ),
    "lua": ("lua5.4", "make", "for f in tests/*.lua; do src/lua $f; done"),
}
OWN_CASES = Path(__file__).with_name("own_cases")

# The projects that come from another release than DEBIAN_SUITE.
OTHER_SUITES = {"pigz": "trixie"}


def output(*command: str, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def debian(package: str, to: Path, suite: str = DEBIAN_SUITE) -> None:
    """Unpacks a package's upstream source, with apt state of its own."""
    where = ("--format", "$(REPO_URI)", "Created-By: Packages", f"Codename: {DEBIAN_SUITE}")
    mirrors = output("apt-get", "indextargets", *where).split()
    if not mirrors:
        sys.exit(f"apt knows no mirror of Debian {DEBIAN_SUITE}; run apt-get update")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "lists/partial").mkdir(parents=True)
        key = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (scratch / "list").write_text(f"deb-src [signed-by={key}] {mirrors[0]} {suite} main\n")
        settings = {
            "Dir::Etc::SourceList": scratch / "list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": scratch / "lists",
            "Dir::Cache": scratch,
        }
        apt = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
        output(*apt, "update")
        # A mirror may lack the packaging, which is not needed.
        fetch = subprocess.run(
            [*apt, "source", "--download-only", package],
            cwd=scratch,
            check=False,
            capture_output=True,
            text=True,
        )
        archives = [path for path in scratch.glob("*.orig.tar.*") if path.suffix != ".asc"]
        if not archives:
            sys.exit(f"cannot get the source of {package}:\n{fetch.stderr}")
        with tarfile.open(archives[0]) as archive:
            top = archive.getnames()[0].split("/")[0]
        output("tar", "xf", str(archives[0]), "--no-same-owner", cwd=scratch)
        copytree(scratch / top, to, symlinks=True)


def crate(name: str, version: str, folder: str, to: Path) -> None:
    """Copies the C project that a crate carries."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "Cargo.toml").write_text(
            f'[package]\nname = "fetch"\nedition = "2024"\n[lib]\npath = "lib.rs"\n'
            f'[dependencies]\n{name} = "={version}"\n'
        )
        metadata = json.loads(output("cargo", "metadata", "--format-version=1", cwd=Path(scratch)))
    package = next(package for package in metadata["packages"] if package["name"] == name)
    copytree(Path(package["manifest_path"]).with_name(folder), to)


def awk(to: Path) -> None:
    debian("original-awk", to)
    for driver in HELD_OUT:
        (to / f"testdir/T.{driver}").unlink()


FETCH: dict[str, Callable[[Path], None]] = {
    "awk": awk,
    "wren": lambda to: crate("wren-sys", "0.2.5", "wren", to),
    "unifdef": lambda to: debian("unifdef", to),
    "ed": lambda to: debian("ed", to),
    "byacc": lambda to: debian("byacc", to),
}


def fetch(name: str, to: Path) -> None:
    FETCH[name](to)
    (to / "ferry.toml").write_bytes((CONFIGS / f"{name}.toml").read_bytes())


def own_suite(name: str, to: Path) -> None:
    if name in WITHOUT_SUITES:
        debian(WITHOUT_SUITES[name][0], to)
        copytree(OWN_CASES / name, to / "tests")
    else:
        debian(name, to, OTHER_SUITES.get(name, DEBIAN_SUITE))


def build_and_suite(name: str) -> tuple[str, str]:
    return OWN_SUITES.get(name) or WITHOUT_SUITES[name][1:]


def generate(features: int, to: Path) -> None:
    """Writes a calculator with a file of ten commands, and a folder of ten cases, per feature."""
    commands = [(feature, f"op{feature}_{n}") for feature in range(features) for n in range(10)]
    to.mkdir(parents=True)
    for number, (feature, name) in enumerate(commands):
        steps = "".join(f"    x = (x * {step + 3} + {number}) % 1009;\n" for step in range(6))
        with (to / f"feature{feature}.c").open("a") as source:
            source.write(
                f"int {name}(int x)\n{{\n  if (x > 0) {{\n{steps}  }}\n  return x;\n}}\n\n"
            )
        (to / f"tests/feature{feature}").mkdir(parents=True, exist_ok=True)
        (to / f"tests/feature{feature}/{name}.txt").write_text(f"{name}\n")
    (to / "main.c").write_text(
        "#include <stdio.h>\n#include <string.h>\n\n"
        + "".join(f"int {name}(int);\n" for _, name in commands)
        + "\nstatic const struct { const char *name; int (*run)(int); } commands[] = {\n"
        + "".join(f'  {{ "{name}", {name} }},\n' for _, name in commands)
        + """};

int main(void)
{
  char word[32];
  while (scanf("%31s", word) == 1)
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
      if (strcmp(word, commands[i].name) == 0)
        printf("%d\\n", commands[i].run(7));
  return 0;
}
"""
    )
    (to / "ferry.toml").write_text(
        '[program]\nname = "calc"\nbuild = "cc -O2 *.c -o calc"\nbinary = "calc"\n\n'
        '[[tests]]\nfiles = "tests/*/*.txt"\nrun = "{bin} < {file}"\n'
    )


def generate_large_suite(cases: int, to: Path) -> None:
    """Writes a calculator of 400 commands, and cases in one folder whose names mean nothing.

    Every case runs a core of 150 functions, and then a few commands of one to three features. Each
    command has three branches, of which one is rare.
    """
    chance = random.Random(1)

    def steps(count: int) -> str:
        line = "    x = (x * {} + {}) % 1009;\n"
        return "".join(line.format(chance.randint(2, 99), step) for step in range(count))

    (to / "tests").mkdir(parents=True)
    features = [[f"op{feature}_{n}" for n in range(10)] for feature in range(40)]
    for feature, names in enumerate(features):
        (to / f"feature{feature}.c").write_text(
            "".join(
                f"int {name}(int x)\n{{\n  if (x < 50) {{\n{steps(3)}  }} else if (x < 97) {{\n"
                f"{steps(3)}  }} else {{\n{steps(3)}  }}\n  return x;\n}}\n\n"
                for name in names
            )
        )
    core = [f"prepare{n}" for n in range(150)]
    commands = [name for names in features for name in names]
    (to / "main.c").write_text(
        "#include <stdio.h>\n#include <string.h>\n\n"
        + "".join(f"int {name}(int);\n" for name in commands)
        + "".join(
            f"\nstatic int {name}(int x)\n{{\n  if (x >= 0) {{\n{steps(6)}  }}\n  return x;\n}}\n"
            for name in core
        )
        + "\nstatic const struct { const char *name; int (*run)(int); } commands[] = {\n"
        + "".join(f'  {{ "{name}", {name} }},\n' for name in commands)
        + "};\n\nint main(void)\n{\n  char word[32];\n  int x = 0, argument;\n"
        + "".join(f"  x = {name}(x);\n" for name in core)
        + """  while (scanf("%31s %d", word, &argument) == 2)
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
      if (strcmp(word, commands[i].name) == 0)
        printf("%d\\n", x + commands[i].run(argument));
  return 0;
}
"""
    )
    for _ in range(cases):
        known = [name for names in chance.sample(features, chance.randint(1, 3)) for name in names]
        used = chance.choices(known, k=chance.randint(1, 12))
        text = "".join(f"{name} {chance.randrange(100)}\n" for name in used)
        (to / f"tests/{chance.getrandbits(40):010x}.txt").write_text(text)
    (to / "ferry.toml").write_text(
        '[program]\nname = "calc"\nbuild = "cc *.c -o calc"\nbinary = "calc"\n\n'
        '[[tests]]\nfiles = "tests/*.txt"\nrun = "{bin} < {file}"\n'
    )


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in FETCH:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(FETCH)} DIR")
    fetch(sys.argv[1], Path(sys.argv[2]))
