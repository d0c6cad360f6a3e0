tally -o nq
