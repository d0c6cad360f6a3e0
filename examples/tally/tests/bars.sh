tally -f 2 -o s -b 20
