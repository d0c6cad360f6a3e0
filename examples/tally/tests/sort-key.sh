tally -s k
