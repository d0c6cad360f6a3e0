tally -k -2 -f -1 data/access.log
