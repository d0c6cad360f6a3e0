trap 'echo caught' USR1
trap 'echo leaving' EXIT
kill -USR1 $$
exit 4
