tally -H -d , -k 2 -f 4 data/sales.csv
