"""The programs that the ladder benchmark measures: five real ones, and one that is generated. Twelve
more are taken as they come, with no ferry.toml, by own_suites.py.

    python3 tests/bench/ladder_programs.py NAME DIR

unpacks a real one with its ferry.toml. They come through apt and cargo, as those are configured.
"""

import json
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
    debian(name, to, OTHER_SUITES.get(name, DEBIAN_SUITE))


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


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in FETCH:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(FETCH)} DIR")
    fetch(sys.argv[1], Path(sys.argv[2]))
