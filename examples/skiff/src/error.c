#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Handler *handler;
Value thrown;
int current_line;

void die(int status, const char *label, const char *message) {
    fflush(stdout);
    fprintf(stderr, "line %d: %s: %s\n", current_line, label, message);
    exit(status);
}

/* Inside a `try`, the message is thrown as a string. */
void runtime_error(const char *format, ...) {
    char message[256];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    if (handler)
        throw_value(string_new(message, strlen(message)));
    die(EXIT_RUNTIME, "error", message);
}

void throw_value(Value value) {
    if (!handler)
        die(EXIT_UNCAUGHT, "uncaught", to_string(value)->bytes);
    thrown = retain(value);
    longjmp(handler->jump, 1);
}
