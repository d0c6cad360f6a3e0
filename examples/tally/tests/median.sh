tally -f 2 -o m
