tally -q -d , -f 2
