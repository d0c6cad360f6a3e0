CFLAGS ?= -O2
WARNINGS = -std=c99 -Wall -Wextra
LDLIBS = -lm -ldl

OBJECTS = src/builtins.o src/error.o src/eval.o src/lexer.o src/main.o src/parser.o src/value.o
HEADERS = src/error.h src/eval.h src/syntax.h src/value.h

skiff: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LDLIBS)

%.o: %.c $(HEADERS)
	$(CC) $(WARNINGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -f skiff $(OBJECTS)

.PHONY: clean
