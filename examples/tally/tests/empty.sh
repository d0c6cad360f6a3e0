tally -t
