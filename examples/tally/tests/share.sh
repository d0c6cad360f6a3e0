tally -H -d , -k 2 -f 4 -o sp data/sales.csv
