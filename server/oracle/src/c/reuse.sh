# shellcheck shell=sh disable=SC2154
# The part of a shim that reuses objects. Ferry sets $real, $workspace and $list_all.

# Calls the compiler, unless the same call has been made before and every file that it read then
# has the same contents now. A call with a word that is not known to be harmless is always made.
compile_or_reuse() {
    [ -d "$workspace/compiled" ] || exec "$real" "$@"
    compiles='' source='' object='' lists='' list='' before=''
    for word; do
        case $before in
        -o) object=$word ;;
        -MF) list=$word ;;
        -MT | -MQ | -I | -D | -U | -include | -imacros | -isystem | -iquote | -idirafter) ;;
        *)
            case $word in
            -c) compiles=yes ;;
            -MD) lists=yes ;;
            # These read or write further files.
            -W[ap],* | -gsplit-dwarf* | -f*profile* | -ftest-coverage | -fdump* | -fstack-usage | \
                -fcallgraph* | -fplugin* | -fopt-info* | -fsave* | -ftime* | -fmodule* | -f*list=* | \
                -fsyntax-only) exec "$real" "$@" ;;
            -o | -M[FTQP] | -[DUIOWLlfgmw]* | -std=* | -ansi | -pedantic* | -pipe | -pthread | \
                -include | -imacros | -isystem* | -iquote* | -idirafter*) ;;
            -*) exec "$real" "$@" ;;
            *) [ -z "$source" ] || exec "$real" "$@"; source=$word ;;
            esac
            ;;
        esac
        before=$word
    done
    name=${source##*/}
    object=${object:-${name%.c}.o}
    case $compiles,$lists${list:+-named},$source,$object in
    yes,,*.c,*.o | yes,yes-named,*.c,*.o) ;;
    *) exec "$real" "$@" ;;
    esac

    key=$(printf '%s\0' "$real" "${PWD#"$workspace"}" "$@" | sha256sum 2>/dev/null) ||
        exec "$real" "$@"
    kept=$workspace/compiled/${key%% *}
    if [ -f "$kept.sums" ]; then
        sha256sum -c "$kept.sums" >/dev/null 2>&1 && cp "$kept.o" "$object" &&
            { [ -z "$list" ] || cp "$kept.d" "$list"; } && exit
        rm "$kept.sums"
    fi

    [ -n "$list" ] || set -- "$@" -MD -MF "$kept.d"
    "$real" "$@" ${list_all:+"$list_all"} || exit
    set -f
    # The compiler does not list what the assembler reads. A name with a blank in it has no sum.
    # shellcheck disable=SC2086
    {
        { [ -z "$list" ] || cp "$list" "$kept.d"; } &&
            inputs=$(sed -e 's/^[^ ]*://' -e 's/\\$//' "$kept.d") &&
            ! grep -qF -e .incbin -e '.include ' "$source" $inputs && cp "$object" "$kept.o" &&
            sha256sum "$source" $inputs >"$kept.new" && mv "$kept.new" "$kept.sums"
    } 2>/dev/null
    exit 0
}
