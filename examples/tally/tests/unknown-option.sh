tally -z
