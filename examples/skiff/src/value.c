#include "value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"

#define MAX_LENGTH (1 << 24) /* of a string or a list */
#define MAX_PRINT_DEPTH 8    /* also what stops a list that contains itself */

static Value *pool;
static size_t pool_length, pool_capacity;

void *reallocate(void *memory, size_t size) {
    memory = realloc(memory, size);
    if (!memory)
        die(EXIT_MEMORY, "error", "out of memory");
    return memory;
}

/* Returns a zeroed object whose only reference is the pool's. */
Value object_new(Type type, size_t size) {
    Object *object = memset(reallocate(NULL, size), 0, size);
    object->type = type;
    return pool_hold((Value){type, {.object = object}});
}

Value retain(Value value) {
    if (value.type >= VAL_STRING)
        value.as.object->refs++;
    return value;
}

/* Gives up one reference. After the last, the object joins the dead. */
static void drop(Object *object, Object **dead) {
    if (object && --object->refs == 0) {
        object->next_dead = *dead;
        *dead = object;
    }
}

static Object *object_of(Value value) {
    return value.type >= VAL_STRING ? value.as.object : NULL;
}

/* Frees from a work list, so that a long chain cannot overflow the C stack. */
void release(Value value) {
    Object *dead = NULL;
    drop(object_of(value), &dead);
    while (dead) {
        Object *object = dead;
        dead = object->next_dead;
        switch (object->type) {
        case VAL_LIST: {
            List *list = (List *)object;
            for (size_t i = 0; i < list->length; i++)
                drop(object_of(list->items[i]), &dead);
            free(list->items);
            break;
        }
        case VAL_CLOSURE:
            drop((Object *)((Closure *)object)->scope, &dead);
            break;
        case VAL_SCOPE: {
            Scope *scope = (Scope *)object;
            while (scope->bindings) {
                Binding *binding = scope->bindings;
                scope->bindings = binding->next;
                drop(object_of(binding->value), &dead);
                free(binding);
            }
            drop((Object *)scope->parent, &dead);
            break;
        }
        default:
            free(((String *)object)->bytes);
            break;
        }
        free(object);
    }
}

/* Keeps a value alive until the pool is drained past it. */
Value pool_hold(Value value) {
    if (value.type < VAL_STRING)
        return value;
    if (pool_length == pool_capacity) {
        pool_capacity = pool_capacity * 2 + 64;
        pool = reallocate(pool, pool_capacity * sizeof *pool);
    }
    pool[pool_length++] = retain(value);
    return value;
}

size_t pool_mark(void) {
    return pool_length;
}

void pool_drain(size_t mark) {
    while (pool_length > mark)
        release(pool[--pool_length]);
}

Value string_new(const char *bytes, size_t length) {
    Value value = object_new(VAL_STRING, sizeof(String));
    string_append(value.as.string, bytes, length);
    return value;
}

/* Only for a string under construction: scripts see strings as immutable. */
void string_append(String *string, const char *bytes, size_t length) {
    if (length > MAX_LENGTH - string->length)
        runtime_error("string too long");
    if (string->length + length >= string->capacity) {
        string->capacity = string->length * 2 + length + 1;
        string->bytes = reallocate(string->bytes, string->capacity);
    }
    memcpy(string->bytes + string->length, bytes, length);
    string->length += length;
    string->bytes[string->length] = '\0';
}

int string_compare(const String *a, const String *b) {
    int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

void list_push(List *list, Value item) {
    if (list->length == MAX_LENGTH)
        runtime_error("list too long");
    if (list->length == list->capacity) {
        list->capacity = list->capacity * 2 + 4;
        list->items = reallocate(list->items, list->capacity * sizeof(Value));
    }
    list->items[list->length++] = retain(item);
}

bool is_truthy(Value value) {
    return value.type == VAL_BOOL ? value.as.boolean : value.type != VAL_NIL;
}

/* Strings compare by content, lists and functions by identity. */
bool values_equal(Value a, Value b) {
    if (a.type != b.type)
        return false;
    switch (a.type) {
    case VAL_NIL:
        return true;
    case VAL_BOOL:
        return a.as.boolean == b.as.boolean;
    case VAL_NUMBER:
        return a.as.number == b.as.number;
    case VAL_BUILTIN:
        return a.as.builtin == b.as.builtin;
    case VAL_STRING:
        return string_compare(a.as.string, b.as.string) == 0;
    default:
        return a.as.object == b.as.object;
    }
}

const char *type_name(Type type) {
    static const char *const names[] = {
        "nil", "bool", "number", "builtin", "string", "list", "function", "scope",
    };
    return names[type];
}

static void append_text(String *out, const char *text) {
    string_append(out, text, strlen(text));
}

static void append_value(String *out, Value value, int depth) {
    switch (value.type) {
    case VAL_STRING:
        string_append(out, value.as.string->bytes, value.as.string->length);
        break;
    case VAL_NUMBER: {
        /* The sign of a NaN depends on the processor, so it is not shown. */
        char digits[32];
        snprintf(digits, sizeof digits, "%.14g", value.as.number);
        append_text(out, isnan(value.as.number) ? "nan" : digits);
        break;
    }
    case VAL_BOOL:
        append_text(out, value.as.boolean ? "true" : "false");
        break;
    case VAL_LIST:
        if (depth == MAX_PRINT_DEPTH) {
            append_text(out, "[...]");
            break;
        }
        append_text(out, "[");
        for (size_t i = 0; i < value.as.list->length; i++) {
            append_text(out, i ? ", " : "");
            append_value(out, value.as.list->items[i], depth + 1);
        }
        append_text(out, "]");
        break;
    default:
        append_text(out, type_name(value.type));
        break;
    }
}

/* Returns a new string: the value as `print` shows it. */
String *to_string(Value value) {
    String *out = string_new("", 0).as.string;
    append_value(out, value, 0);
    return out;
}

Value require(Value value, Type type) {
    if (value.type != type)
        runtime_error("expected %s, got %s", type_name(type), type_name(value.type));
    return value;
}

/* Converts to a whole number below `limit`. NaN fails the first test. */
size_t to_index(Value value, size_t limit) {
    double number = require(value, VAL_NUMBER).as.number;
    if (number != floor(number))
        runtime_error("%s is not a whole number", to_string(value)->bytes);
    if (number < 0 || number >= (double)limit)
        runtime_error("%g is out of range", number);
    return (size_t)number;
}
