tally -o nx
