tally -s n -r
