tally -t -H -d , -f 4 -o nsm data/sales.csv
