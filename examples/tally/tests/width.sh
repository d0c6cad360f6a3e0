tally -k 2 -w 8 data/access.log
