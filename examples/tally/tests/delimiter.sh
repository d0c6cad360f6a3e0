tally -d : -k 2
