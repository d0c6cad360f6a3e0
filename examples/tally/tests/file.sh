tally data/access.log
