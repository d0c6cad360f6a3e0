tally -H -d , -k 3 -f 4 -s s data/sales.csv
