/*
 * Values and their memory. Heap objects are reference counted; cycles leak.
 *
 * C locals never own a reference, because longjmp would skip the release.
 * Temporaries belong to the pool instead: a stack of references that is drained
 * after each statement. Every new object starts there.
 */
#ifndef SKIFF_VALUE_H
#define SKIFF_VALUE_H

#include <stdbool.h>
#include <stddef.h>

/* Types from VAL_STRING on are heap objects. */
typedef enum {
    VAL_NIL, VAL_BOOL, VAL_NUMBER, VAL_BUILTIN, VAL_STRING, VAL_LIST, VAL_CLOSURE, VAL_SCOPE
} Type;

/* The first member of every heap object. */
typedef struct Object {
    Type type;
    size_t refs;
    struct Object *next_dead;
} Object;

typedef struct {
    Type type;
    union {
        bool boolean;
        double number;
        const struct Builtin *builtin;
        Object *object;
        struct String *string;
        struct List *list;
        struct Closure *closure;
        struct Scope *scope;
    } as;
} Value;

/* Any bytes, NUL included. One more NUL follows them, for the C library. */
typedef struct String {
    Object header;
    size_t length, capacity;
    char *bytes;
} String;

typedef struct List {
    Object header;
    size_t length, capacity;
    Value *items;
} List;

typedef struct Closure {
    Object header;
    const struct Node *code;
    struct Scope *scope;
} Closure;

typedef struct Binding {
    const String *name; /* borrowed from the syntax tree */
    Value value;
    struct Binding *next;
} Binding;

typedef struct Scope {
    Object header;
    Binding *bindings;
    struct Scope *parent;
} Scope;

#define NIL ((Value){VAL_NIL, {.number = 0}})
#define BOOL(b) ((Value){VAL_BOOL, {.boolean = (b)}})
#define NUMBER(n) ((Value){VAL_NUMBER, {.number = (n)}})

void *reallocate(void *memory, size_t size);
Value object_new(Type type, size_t size);
Value retain(Value value);
void release(Value value);

Value pool_hold(Value value);
size_t pool_mark(void);
void pool_drain(size_t mark);

Value string_new(const char *bytes, size_t length);
void string_append(String *string, const char *bytes, size_t length);
int string_compare(const String *a, const String *b);
void list_push(List *list, Value item);

bool is_truthy(Value value);
bool values_equal(Value a, Value b);
const char *type_name(Type type);
String *to_string(Value value);

/* These raise a runtime error if the value does not fit. */
Value require(Value value, Type type);
size_t to_index(Value value, size_t limit);

#endif
