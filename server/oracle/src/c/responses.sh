# shellcheck shell=sh
# The part of a shim that puts the words of each response file in the place of its `@FILE`.

# Prints a response file's words, quoted for the shell. It fails if they may not fit a command line.
words_of() {
    awk -v quote="'" '
        { text = text $0 "\n" }
        END {
            if (length(text) > 200000) exit 1
            for (at = 1; at <= length(text); at++) {
                mark = substr(text, at, 1)
                if (mark == "\\") {
                    mark = substr(text, ++at, 1)
                } else if (mark == open) {
                    open = ""
                    continue
                } else if (open == "" && (mark == quote || mark == "\"")) {
                    open = mark
                    begun = 1
                    continue
                } else if (open == "" && mark ~ /[ \t\r\n]/) {
                    if (begun) printf "%s ", quote word quote
                    word = ""
                    begun = 0
                    continue
                }
                word = word (mark == quote ? quote "\\" quote quote : mark)
                begun = 1
            }
            if (begun) exit 1
        }' <"$1"
}

# One response file may name another. The compiler deals with whatever is left.
for _ in 1 2 3; do
    case " $*" in *" @"*) ;; *) break ;; esac
    for word; do
        shift
        if [ "@${word#@}" != "$word" ] || [ ! -f "${word#@}" ]; then
            set -- "$@" "$word"
        elif words=$(words_of "${word#@}"); then
            eval "set -- \"\$@\" $words"
        elif grep -Eq "\.c[\"']?([[:space:]]|\$)" <"${word#@}"; then
            # That C would be in the program, and in no level.
            echo "ferry: error: cannot read the names of the C files in $word" >&2
            echo "ferry: that takes awk, and a response file of at most 200 kB" >&2
            exit 1
        else
            set -- "$@" "$word"
        fi
    done
done
