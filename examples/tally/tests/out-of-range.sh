tally -w 500
