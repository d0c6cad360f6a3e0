tally data/absent data/access.log
