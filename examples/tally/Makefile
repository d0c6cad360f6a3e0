CFLAGS ?= -O2

tally: tally.c
	$(CC) -Wall -Wextra -ffp-contract=off $(CFLAGS) $(LDFLAGS) -o $@ tally.c -lm

clean:
	rm -f tally

.PHONY: clean
