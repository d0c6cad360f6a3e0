tally -d '\t' -f 2
