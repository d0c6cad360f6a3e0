/* skiff: runs a script, one top-level statement at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "error.h"
#include "eval.h"

static String *read_source(const char *path) {
    String *source = string_new("", 0).as.string;
    FILE *file = fopen(path, "rb");
    char chunk[4096];
    size_t length;
    while (file && (length = fread(chunk, 1, sizeof chunk, file)) > 0)
        string_append(source, chunk, length);
    if (!file || ferror(file)) {
        fprintf(stderr, "skiff: cannot read %s\n", path);
        exit(EXIT_USAGE);
    }
    fclose(file);
    return source;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: skiff FILE\n", stderr);
        return EXIT_USAGE;
    }
    lexer_start(read_source(argv[1]));
    Scope *globals = scope_new(NULL);
    for (const Node *statement; (statement = parse_next());)
        execute(statement, globals);
    pool_drain(0);
    parser_free();
    return EXIT_SUCCESS;
}
