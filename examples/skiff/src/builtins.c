#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "eval.h"

static Value builtin_type(const Value *args) {
    const char *name = type_name(args[0].type);
    return string_new(name, strlen(name));
}

static Value builtin_len(const Value *args) {
    if (args[0].type == VAL_STRING)
        return NUMBER(args[0].as.string->length);
    return NUMBER(require(args[0], VAL_LIST).as.list->length);
}

static Value builtin_push(const Value *args) {
    list_push(require(args[0], VAL_LIST).as.list, args[1]);
    return args[0];
}

static Value builtin_pop(const Value *args) {
    List *list = require(args[0], VAL_LIST).as.list;
    if (list->length == 0)
        runtime_error("pop from an empty list");
    Value last = pool_hold(list->items[--list->length]);
    release(last);
    return last;
}

static Value builtin_str(const Value *args) {
    return (Value){VAL_STRING, {.string = to_string(args[0])}};
}

/* Gives nil unless strtod takes the whole string. */
static Value builtin_num(const Value *args) {
    const String *text = require(args[0], VAL_STRING).as.string;
    char *rest;
    double number = strtod(text->bytes, &rest);
    return text->length > 0 && rest == text->bytes + text->length ? NUMBER(number) : NIL;
}

static Value builtin_ord(const Value *args) {
    const String *text = require(args[0], VAL_STRING).as.string;
    if (text->length != 1)
        runtime_error("expected one byte, got %zu", text->length);
    return NUMBER((unsigned char)text->bytes[0]);
}

static Value builtin_chr(const Value *args) {
    unsigned char byte = (unsigned char)to_index(args[0], 256);
    return string_new((const char *)&byte, 1);
}

static Value builtin_split(const Value *args) {
    const String *text = require(args[0], VAL_STRING).as.string;
    const String *separator = require(args[1], VAL_STRING).as.string;
    if (separator->length == 0)
        runtime_error("empty separator");
    Value parts = object_new(VAL_LIST, sizeof(List));
    size_t start = 0, at = 0;
    while (at + separator->length <= text->length) {
        if (memcmp(text->bytes + at, separator->bytes, separator->length) == 0) {
            list_push(parts.as.list, string_new(text->bytes + start, at - start));
            at += separator->length;
            start = at;
        } else {
            at++;
        }
    }
    list_push(parts.as.list, string_new(text->bytes + start, text->length - start));
    return parts;
}

/* Gives the next line of stdin without its newline, or nil at the end. */
static Value builtin_readline(const Value *args) {
    (void)args;
    Value line = string_new("", 0);
    int c;
    while ((c = getchar()) != EOF && c != '\n') {
        unsigned char byte = (unsigned char)c;
        string_append(line.as.string, (const char *)&byte, 1);
    }
    return c == EOF && line.as.string->length == 0 ? NIL : line;
}

/* Symbols carry no types: the script vouches that the function is double -> double. */
static Value builtin_native(const Value *args) {
    static void *libm;
    const char *name = require(args[0], VAL_STRING).as.string->bytes;
    double argument = require(args[1], VAL_NUMBER).as.number;
    if (!libm)
        libm = dlopen("libm.so.6", RTLD_NOW);
    void *symbol = libm ? dlsym(libm, name) : NULL;
    if (!symbol)
        runtime_error("no native function '%.40s'", name);
    /* ISO C has no cast from an object pointer to a function pointer. */
    double (*function)(double);
    memcpy(&function, &symbol, sizeof function);
    return NUMBER(function(argument));
}

static const Builtin builtins[] = {
    {"type", 1, builtin_type},
    {"len", 1, builtin_len},
    {"push", 2, builtin_push},
    {"pop", 1, builtin_pop},
    {"str", 1, builtin_str},
    {"num", 1, builtin_num},
    {"ord", 1, builtin_ord},
    {"chr", 1, builtin_chr},
    {"split", 2, builtin_split},
    {"readline", 0, builtin_readline},
    {"native", 2, builtin_native},
};

const Builtin *builtin_find(const char *name) {
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++) {
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    }
    return NULL;
}
