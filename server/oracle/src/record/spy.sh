#!/bin/sh
# Stands in for the program while a driver runs, and notes each call. Its two inputs are filled in:
# $real is the program's path in the project, and $time is the time of every untouched file.
workspace=${GCOV_PREFIX%/*}
call=$GCOV_PREFIX/$$
mkdir "$call"
printf '%s\0' "$PWD" "$0" "$@" >"$call/words"
env -0 >"$call/env"
[ -z "$FERRY_CALLER" ] || : >"$FERRY_CALLER/drives"

# Keep the driver's files that the arguments mention, or that the files in the arguments do.
(
    mentions=$*
    for word; do
        [ -f "$word" ] || word=${word#-?}
        [ -f "$word" ] && mentions="$mentions $(head -c 65536 -- "$word")"
    done
    cd "$workspace" && set -f -- && IFS='
' || exit
    for file in $(find project tmp -type f \( -newermt "@$time" -o ! -newermt "@$((time - 1))" \)); do
        case $mentions in *"${file##*/}"*) set -- "$@" "$file" ;; esac
    done
    [ $# = 0 ] || cp --parents -t "$call" "$@"
) </dev/null >/dev/null 2>&1

tee "$call/stdin" 2>/dev/null | FERRY_CALLER=$call "$workspace/project/$real" "$@"
