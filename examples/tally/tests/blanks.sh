tally -k 2
