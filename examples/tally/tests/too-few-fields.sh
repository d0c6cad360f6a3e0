tally -k 2 -f 3
