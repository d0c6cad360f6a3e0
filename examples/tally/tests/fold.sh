tally -i
