/* Rust cannot define a function that takes `...`, so this passes its arguments on. */

#include <stdarg.h>

#include "ranks.h"

int ferry_next_int(va_list *rest) { return va_arg(*rest, int); }

ranks_status ranks_add_many_ferry_va(ranks *table, const char *name, int count, va_list *rest);

ranks_status ranks_add_many(ranks *table, const char *name, int count, ...) {
    va_list rest;
    va_start(rest, count);
    ranks_status result = ranks_add_many_ferry_va(table, name, count, &rest);
    va_end(rest);
    return result;
}
