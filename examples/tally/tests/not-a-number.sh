tally -f 2
