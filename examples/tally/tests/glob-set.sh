tally -k 3 -g '[2-3]0[!4]' data/access.log
