#include "eval.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "error.h"

#define MAX_CALL_DEPTH 200

static int call_depth;
static Value returned; /* owns the value in flight from `return` to its call */

static Value evaluate(const Node *node, Scope *scope);

Scope *scope_new(Scope *parent) {
    Scope *scope = object_new(VAL_SCOPE, sizeof(Scope)).as.scope;
    scope->parent = parent;
    if (parent)
        parent->header.refs++;
    return scope;
}

/* Binds the node's name, hiding any earlier binding of it. */
static void define(Scope *scope, const Node *node, Value value) {
    Binding *binding = reallocate(NULL, sizeof *binding);
    *binding = (Binding){node->value.as.string, retain(value), scope->bindings};
    scope->bindings = binding;
}

static Value *lookup(Scope *scope, const char *name) {
    for (; scope; scope = scope->parent) {
        for (Binding *binding = scope->bindings; binding; binding = binding->next) {
            if (strcmp(binding->name->bytes, name) == 0)
                return &binding->value;
        }
    }
    return NULL;
}

static Value store(Value *slot, Value value) {
    Value old = *slot;
    *slot = retain(value);
    release(old);
    return value;
}

/* Evaluates a kid, then points errors back at the parent's line. */
static Value operand(const Node *node, size_t index, Scope *scope) {
    Value value = evaluate(node->kids[index], scope);
    current_line = node->line;
    return value;
}

static Value read_variable(const char *name, Scope *scope) {
    Value *slot = lookup(scope, name);
    if (slot)
        return pool_hold(*slot);
    const Builtin *builtin = builtin_find(name);
    if (!builtin)
        runtime_error("undefined variable '%.40s'", name);
    return (Value){VAL_BUILTIN, {.builtin = builtin}};
}

static Value assign(const Node *node, Scope *scope) {
    Value value = operand(node, 0, scope);
    Value *slot = lookup(scope, node->value.as.string->bytes);
    if (!slot)
        runtime_error("assignment to undeclared '%.40s'", node->value.as.string->bytes);
    return store(slot, value);
}

static Value arithmetic(const Node *node, Scope *scope) {
    Value left = operand(node, 0, scope);
    Value right = operand(node, 1, scope);
    if (node->op == '+' && left.type == VAL_STRING) {
        const String *tail = require(right, VAL_STRING).as.string;
        Value sum = string_new(left.as.string->bytes, left.as.string->length);
        string_append(sum.as.string, tail->bytes, tail->length);
        return sum;
    }
    double a = require(left, VAL_NUMBER).as.number;
    double b = require(right, VAL_NUMBER).as.number;
    switch (node->op) {
    case '+':
        return NUMBER(a + b);
    case '-':
        return NUMBER(a - b);
    case '*':
        return NUMBER(a * b);
    default:
        if (b == 0)
            runtime_error("division by zero");
        return NUMBER(node->op == '/' ? a / b : fmod(a, b));
    }
}

static bool compare(const Node *node, Scope *scope) {
    Value left = operand(node, 0, scope);
    Value right = operand(node, 1, scope);
    if (node->op == TOK_EQ || node->op == TOK_NE)
        return values_equal(left, right) == (node->op == TOK_EQ);
    if (left.type == VAL_STRING) {
        left = NUMBER(string_compare(left.as.string, require(right, VAL_STRING).as.string));
        right = NUMBER(0);
    }
    double a = require(left, VAL_NUMBER).as.number;
    double b = require(right, VAL_NUMBER).as.number;
    switch (node->op) {
    case '<':
        return a < b;
    case '>':
        return a > b;
    case TOK_LE:
        return a <= b;
    default:
        return a >= b;
    }
}

/* Evaluates the kids from `first` on into a new list. */
static Value collect(const Node *node, size_t first, Scope *scope) {
    Value list = object_new(VAL_LIST, sizeof(List));
    for (size_t i = first; i < node->count; i++)
        list_push(list.as.list, operand(node, i, scope));
    return list;
}

static void check_arity(size_t expected, size_t given) {
    if (expected != given)
        runtime_error("expected %zu argument%s, got %zu", expected, expected == 1 ? "" : "s", given);
}

static Value call(const Node *node, Scope *scope) {
    Value callee = operand(node, 0, scope);
    const List *args = collect(node, 1, scope).as.list;
    if (callee.type == VAL_BUILTIN) {
        check_arity(callee.as.builtin->arity, args->length);
        return callee.as.builtin->function(args->items);
    }
    const Closure *closure = require(callee, VAL_CLOSURE).as.closure;
    check_arity(closure->code->count - 1, args->length);
    if (call_depth == MAX_CALL_DEPTH)
        runtime_error("calls nested too deeply");
    Scope *frame = scope_new(closure->scope);
    for (size_t i = 0; i < args->length; i++)
        define(frame, closure->code->kids[i], args->items[i]);
    call_depth++;
    execute(closure->code->kids[args->length], frame);
    call_depth--;
    Value result = pool_hold(returned);
    store(&returned, NIL);
    return result;
}

/* Reads or writes an element. Bounds are checked last: any operand may resize the list. */
static Value subscript(const Node *node, Scope *scope) {
    Value target = operand(node, 0, scope);
    Value index = operand(node, 1, scope);
    if (node->kind == NODE_INDEX && target.type == VAL_STRING)
        return string_new(target.as.string->bytes + to_index(index, target.as.string->length), 1);
    List *list = require(target, VAL_LIST).as.list;
    if (node->kind == NODE_STORE) {
        Value item = operand(node, 2, scope);
        size_t at = to_index(index, list->length);
        return store(&list->items[at], item);
    }
    size_t at = to_index(index, list->length);
    return pool_hold(list->items[at]);
}

/* The result stays alive until the enclosing statement ends. */
static Value evaluate(const Node *node, Scope *scope) {
    current_line = node->line;
    switch (node->kind) {
    case NODE_NEGATE:
        return NUMBER(-require(operand(node, 0, scope), VAL_NUMBER).as.number);
    case NODE_ARITHMETIC:
        return arithmetic(node, scope);
    case NODE_NAME:
        return read_variable(node->value.as.string->bytes, scope);
    case NODE_ASSIGN:
        return assign(node, scope);
    case NODE_NOT:
        return BOOL(!is_truthy(operand(node, 0, scope)));
    case NODE_LOGIC: {
        Value left = operand(node, 0, scope);
        return is_truthy(left) == (node->op == TOK_OR) ? left : operand(node, 1, scope);
    }
    case NODE_COMPARE:
        return BOOL(compare(node, scope));
    case NODE_FUNCTION: {
        Value function = object_new(VAL_CLOSURE, sizeof(Closure));
        function.as.closure->code = node;
        function.as.closure->scope = scope;
        scope->header.refs++;
        return function;
    }
    case NODE_CALL:
        return call(node, scope);
    case NODE_LIST:
        return collect(node, 0, scope);
    case NODE_INDEX:
    case NODE_STORE:
        return subscript(node, scope);
    default:
        return node->value;
    }
}

/* Writes nothing unless every operand evaluates. */
static void run_print(const Node *node, Scope *scope) {
    String *line = string_new("", 0).as.string;
    for (size_t i = 0; i < node->count; i++) {
        const String *text = to_string(operand(node, i, scope));
        if (i > 0)
            string_append(line, " ", 1);
        string_append(line, text->bytes, text->length);
    }
    fwrite(line->bytes, 1, line->length, stdout);
    putchar('\n');
}

static Flow run_while(const Node *node, Scope *scope) {
    size_t mark = pool_mark();
    Flow flow = FLOW_NEXT;
    while (flow != FLOW_BREAK && is_truthy(operand(node, 0, scope))) {
        flow = execute(node->kids[1], scope);
        if (flow == FLOW_RETURN)
            return flow;
        pool_drain(mark);
    }
    return FLOW_NEXT;
}

/* Each round has its own variable, and sees changes that the body made to the list. */
static Flow run_for(const Node *node, Scope *scope) {
    const List *list = require(operand(node, 0, scope), VAL_LIST).as.list;
    size_t mark = pool_mark();
    Flow flow = FLOW_NEXT;
    for (size_t i = 0; flow != FLOW_BREAK && i < list->length; i++) {
        Scope *inner = scope_new(scope);
        define(inner, node, list->items[i]);
        flow = execute(node->kids[1], inner);
        if (flow == FLOW_RETURN)
            return flow;
        pool_drain(mark);
    }
    return FLOW_NEXT;
}

/* Temporaries that a throw abandons are drained when this statement ends. */
static Flow run_try(const Node *node, Scope *scope) {
    const int depth = call_depth;
    Handler here;
    here.outer = handler;
    handler = &here;
    if (setjmp(here.jump) == 0) {
        Flow flow = execute(node->kids[0], scope);
        handler = here.outer;
        return flow;
    }
    handler = here.outer;
    call_depth = depth;
    Scope *inner = scope_new(scope);
    define(inner, node->kids[1], thrown);
    release(thrown);
    return execute(node->kids[2], inner);
}

Flow execute(const Node *node, Scope *scope) {
    size_t mark = pool_mark();
    Flow flow = FLOW_NEXT;
    switch (node->kind) {
    case NODE_PRINT:
        run_print(node, scope);
        break;
    case NODE_LET:
        define(scope, node, node->count ? operand(node, 0, scope) : NIL);
        break;
    case NODE_BLOCK:
        scope = scope_new(scope);
        for (size_t i = 0; flow == FLOW_NEXT && i < node->count; i++)
            flow = execute(node->kids[i], scope);
        break;
    case NODE_IF:
        if (is_truthy(operand(node, 0, scope)))
            flow = execute(node->kids[1], scope);
        else if (node->count == 3)
            flow = execute(node->kids[2], scope);
        break;
    case NODE_WHILE:
        flow = run_while(node, scope);
        break;
    case NODE_BREAK:
    case NODE_CONTINUE:
        flow = node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
        break;
    case NODE_RETURN:
        store(&returned, node->count ? operand(node, 0, scope) : NIL);
        flow = FLOW_RETURN;
        break;
    case NODE_FOR:
        flow = run_for(node, scope);
        break;
    case NODE_TRY:
        flow = run_try(node, scope);
        break;
    case NODE_THROW:
        throw_value(operand(node, 0, scope));
        break;
    default:
        evaluate(node, scope);
        break;
    }
    pool_drain(mark);
    return flow;
}
