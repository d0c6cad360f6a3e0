CFLAGS = -O2 -Wall -Wextra -fPIC -Iinclude
TESTS = tests/basics tests/internals

all: libranks.so.1 libranks.a $(TESTS)

libranks.so.1: src/ranks.o src/ranks.map
	$(CC) -shared -Wl,-soname,$@ -Wl,--version-script=src/ranks.map src/ranks.o -o $@

libranks.a: src/ranks.o
	$(AR) rcs $@ src/ranks.o

src/ranks.o: include/ranks.h

tests/basics: tests/basics.c libranks.a
	$(CC) $(CFLAGS) tests/basics.c libranks.a -o $@

tests/internals: tests/internals.c src/ranks.c
	$(CC) $(CFLAGS) tests/internals.c -o $@

check: $(TESTS)
	tests/basics
	tests/internals

clean:
	rm -f src/ranks.o libranks.so.1 libranks.a $(TESTS)

.PHONY: all check clean
