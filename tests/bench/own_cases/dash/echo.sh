echo hello
echo -n 'no newline'
echo
