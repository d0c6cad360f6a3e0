#!/bin/sh
# Stands in for the program while a driver or a whole suite runs, and notes each call. Its inputs
# are filled in: $ferry_binary is its own path in the project and $ferry_real the program's,
# $ferry_name is its name on PATH, $ferry_tools is the system's PATH, and $ferry_time is the time of
# every untouched file. A variable that the caller exports must reach the program as it was, so any
# name without the prefix is set in a subshell.
ferry_workspace=${GCOV_PREFIX%/*}
if [ -z "$ferry_workspace" ]; then
    ferry_workspace=$(command -p readlink -f "$0")
    ferry_workspace=${ferry_workspace%/project/"$ferry_binary"}
fi
ferry_call=$ferry_workspace/probes/$$
ferry_start=$ferry_workspace/probes/start
ferry_real=$ferry_workspace/project/$ferry_real
ferry_argv0=$0
case $0 in "$ferry_workspace"/bin/* | "${PATH%%:*}/${0##*/}") ferry_argv0=${0##*/} ;; esac

command -p mkdir "$ferry_call"
printf '%s\0' "$PWD" "$0" "$@" >"$ferry_call/words"
printf %s "$ferry_binary" >"$ferry_call/binary"
command -p env -0 >"$ferry_call/env"
[ -z "$FERRY_CALLER" ] || : >"$FERRY_CALLER/drives"

# Runs the program under the name by which it was called. Few shells but bash can set that name.
run_by_name() {
    if [ -x /bin/bash ]; then
        FERRY_CALLER=$ferry_call /bin/bash -pc 'exec -a "$0" "$@"' "$ferry_argv0" "$ferry_real" "$@"
    else
        command -p mkdir "$ferry_call/as"
        command -p ln -s "$ferry_real" "$ferry_call/as/${0##*/}"
        FERRY_CALLER=$ferry_call "$ferry_call/as/${0##*/}" "$@"
    fi
}

# Sets $mentions to the arguments and the starts of the files that they name.
find_mentions() {
    PATH=$ferry_tools
    mentions=$*
    for word; do
        [ -f "$word" ] || word=${word#-?}
        [ -f "$word" ] && mentions="$mentions $(head -c 65536 -- "$word")"
    done
    set -f
    IFS='
'
}

# A driver's call. It keeps the driver's files that are mentioned, and all of stdin.
if [ ! -e "$ferry_start" ]; then
    (
        find_mentions "$@"
        cd "$ferry_workspace" && set -- || exit
        for file in $(find project tmp -type f \( -newermt "@$ferry_time" -o ! -newermt "@$((ferry_time - 1))" \)); do
            case $mentions in *"${file##*/}"*) set -- "$@" "$file" ;; esac
        done
        [ $# = 0 ] || cp --parents -t "$ferry_call" "$@"
    ) </dev/null >/dev/null 2>&1
    command -p tee "$ferry_call/stdin" 2>/dev/null | case ${0##*/} in
        "$ferry_name" | "${ferry_binary##*/}") FERRY_CALLER=$ferry_call "$ferry_real" "$@" ;;
        *) run_by_name "$@" ;;
    esac
    exit
fi

# A suite's call. The suite has to go on as it does with the real program, or later tests are lost.
[ /proc/$$/fd/1 -ef /dev/full ] && : >"$ferry_call/full"
(
    umask >"$ferry_call/umask"
    find_mentions "$@"

    # The command lines of the callers tell which test this is.
    callers=
    pid=$PPID
    while [ "$pid" -gt 1 ] && [ ${#callers} -lt 300 ] && read -r status <"/proc/$pid/stat"; do
        callers="$callers/proc/$pid/cmdline$IFS"
        status=${status##*) ? }
        pid=${status%% *}
    done
    head -v -c 2048 $callers >"$ferry_call/callers"

    # Copy whatever of the suite's own files the call may use. Ferry chooses among them.
    arguments=$*
    mentions="$mentions $(export -p)"
    here=$(pwd -P)
    here=${here#"$ferry_workspace"/}
    small=0
    cd "$ferry_workspace" && set -- || exit
    for line in $(find project tmp -mindepth 1 -cnewer "$ferry_start" \
        \( \( ! -type f -o ! -perm 644 -o -size +1024k \) -fprintf "$ferry_call/entries" '%y %m %p\0%l\0' , \
        -type f -size -1025k -printf '%s/%p\n' \)); do
        file=${line#*/}
        name=${file##*/}
        folder=${file%/*}
        case $arguments in *"$name"*) set -- "$@" "$file" && continue ;; esac
        case $name in *.log | *.trs | *.o) continue ;; esac
        case $mentions in *"${name%.*}"*) set -- "$@" "$file" && continue ;; esac
        case ${here#/}/ in
            "$folder"/) [ "${line%%/*}" -le 4096 ] && [ $((small += 1)) -le 32 ] && set -- "$@" "$file" ;;
            "$folder"/*) ;;
            *) case $mentions in *"${folder##*/}"*) [ "$folder" = tmp ] || set -- "$@" "$file" ;; esac ;;
        esac
    done
    [ $# = 0 ] || cp --parents -t "$ferry_call" "$@"
) </dev/null >/dev/null 2>&1

if [ -f /proc/$$/fd/0 ]; then
    # A file stays the program's stdin, and its offset shows whether the program read it.
    command -p head -c 2097152 /proc/$$/fd/0 >"$ferry_call/stdin"
    command -p readlink /proc/$$/fd/0 >"$ferry_call/source"
    read -r _ ferry_before </proc/$$/fdinfo/0
    run_by_name "$@"
    ferry_status=$?
    read -r _ ferry_after </proc/$$/fdinfo/0
    echo "$ferry_before $ferry_after" >"$ferry_call/offsets"
elif [ -p /proc/$$/fd/0 ] || [ -S /proc/$$/fd/0 ]; then
    # The copying goes on in the background, since the caller may never close its end.
    command -p mkfifo "$ferry_call/pipe"
    { (PATH=$ferry_tools; exec tee "$ferry_call/stdin") <&9 >"$ferry_call/pipe" 2>/dev/null & } 9<&0
    {
        run_by_name "$@"
        ferry_status=$?
        (PATH=$ferry_tools; exec timeout 1 head -c 2097152) >"$ferry_call/unread"
    } <"$ferry_call/pipe"
    kill $! 2>/dev/null
    wait $! 2>/dev/null
    # In `ls | while read ...`, the loop must get back what the program left unread.
    if [ -s "$ferry_call/unread" ] && [ /proc/$$/fd/0 -ef /proc/$PPID/fd/0 ]; then
        (PATH=$ferry_tools; exec timeout 1 cat "$ferry_call/unread" >/proc/$$/fd/0) 2>/dev/null
    fi
else
    run_by_name "$@"
    ferry_status=$?
fi
echo $ferry_status >"$ferry_call/status"
exit $ferry_status
