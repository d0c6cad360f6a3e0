tally -H -d , -k 3 -f 4 -o lh data/sales.csv
