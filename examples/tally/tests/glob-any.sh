tally -g 'P?T' data/access.log
