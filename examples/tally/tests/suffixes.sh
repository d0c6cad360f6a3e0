tally -f 2 -o s
