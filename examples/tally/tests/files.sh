tally -k 3 data/access.log - data/access.log
