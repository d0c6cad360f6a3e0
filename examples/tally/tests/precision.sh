tally -f 2 -p 2
