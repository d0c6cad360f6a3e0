# shellcheck shell=bash
# Sourced by `run` and `lint`.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ferry-tests

# provide FOLDER PROGRAM PACKAGE...: puts conda-forge's packages on PATH, installing them once.
provide() {
    local prefix=$cache/$1 program=$2
    shift 2
    if [ ! -x "$prefix/bin/$program" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "error: $program is missing from $prefix, and micromamba is not on PATH to install it" >&2
            echo "hint: install micromamba, then run this again" >&2
            exit 2
        fi
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    fi
    PATH=$PATH:$prefix/bin
    tool=$prefix/bin/$program
}

provide nvim nvim nvim=0.12
# shellcheck disable=SC2034
nvim=$tool
