tally -k 2 -w 20 -g '*.html' data/access.log
