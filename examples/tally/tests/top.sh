tally -H -d , -k 2 -f 4 -s s -n 2 data/sales.csv
