tally
