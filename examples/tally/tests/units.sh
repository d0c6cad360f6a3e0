tally -u -f 4 -o s data/access.log
