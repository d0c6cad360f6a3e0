/* The tree-walking evaluator and its built-in functions. */
#ifndef SKIFF_EVAL_H
#define SKIFF_EVAL_H

#include "syntax.h"

/* How a statement ended. */
typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

typedef struct Builtin {
    const char *name;
    size_t arity;
    Value (*function)(const Value *args);
} Builtin;

Scope *scope_new(Scope *parent);
Flow execute(const Node *node, Scope *scope);
const Builtin *builtin_find(const char *name);

#endif
