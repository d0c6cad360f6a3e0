seq 100000 399999 | sed 's/\(...\)\(...\)/k\2 \1/' | tally -f 2 -o nsamdx -s x -n 20 -t
