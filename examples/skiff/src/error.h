/* Errors: reporting them, and unwinding to the nearest `try`. */
#ifndef SKIFF_ERROR_H
#define SKIFF_ERROR_H

#include <setjmp.h>

#include "value.h"

enum { EXIT_UNCAUGHT = 1, EXIT_USAGE = 2, EXIT_SYNTAX = 3, EXIT_RUNTIME = 4, EXIT_MEMORY = 5 };

/* One active `try`. Handlers live on the C stack, linked innermost first. */
typedef struct Handler {
    jmp_buf jump;
    struct Handler *outer;
} Handler;

extern Handler *handler;
extern Value thrown;     /* owns the value in flight to a `catch` */
extern int current_line; /* the line that errors are blamed on */

/* None of these returns. */
void die(int status, const char *label, const char *message);
void runtime_error(const char *format, ...);
void throw_value(Value value);

#endif
