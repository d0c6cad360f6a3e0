tally -f 2 -o ad
