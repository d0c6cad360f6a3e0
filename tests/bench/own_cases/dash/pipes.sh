printf 'b\na\n' | sort | while read -r line; do echo "got $line"; done
echo "$(echo inner; exit 2)" `echo old`
(exit 5) &
wait $!
echo $?
