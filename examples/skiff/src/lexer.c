#include "syntax.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"

/* In the order of their token kinds, from TOK_PRINT. */
static const char *const keywords[] = {
    "print", "let", "nil", "true", "false", "and", "or", "not", "if", "else",
    "while", "break", "continue", "fn", "return", "for", "in", "try", "catch", "throw",
};

/* A NUL follows the source, so reading *end is safe. */
static const char *cursor, *end;
static int line = 1;

void lexer_start(const String *source) {
    cursor = source->bytes;
    end = cursor + source->length;
}

static void lex_error(const char *message) {
    current_line = line;
    die(EXIT_SYNTAX, "syntax error", message);
}

static void skip_blanks(void) {
    while (*cursor == '#' || isspace((unsigned char)*cursor)) {
        if (*cursor == '#') {
            while (cursor < end && *cursor != '\n')
                cursor++;
        } else if (*cursor++ == '\n') {
            line++;
        }
    }
}

static char scan_escape(void) {
    switch (*cursor++) {
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case '0':
        return '\0';
    case '"':
    case '\\':
        return cursor[-1];
    default:
        lex_error("unknown escape");
        return 0;
    }
}

static Token scan_string(void) {
    Value text = string_new("", 0);
    for (cursor++; *cursor != '"';) {
        if (cursor == end || *cursor == '\n')
            lex_error("unterminated string");
        char c = *cursor++;
        if (c == '\\')
            c = scan_escape();
        string_append(text.as.string, &c, 1);
    }
    cursor++;
    return (Token){TOK_STRING, line, text};
}

static Token scan_number(void) {
    char *rest;
    double number = strtod(cursor, &rest);
    cursor = rest;
    if (isalpha((unsigned char)*cursor) || *cursor == '.')
        lex_error("malformed number");
    return (Token){TOK_NUMBER, line, NUMBER(number)};
}

static Token scan_word(void) {
    const char *start = cursor;
    while (isalnum((unsigned char)*cursor) || *cursor == '_')
        cursor++;
    Value word = string_new(start, cursor - start);
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
        if (strcmp(word.as.string->bytes, keywords[i]) == 0)
            return (Token){TOK_PRINT + (int)i, line, NIL};
    }
    return (Token){TOK_NAME, line, word};
}

Token lexer_next(void) {
    static const char comparisons[] = "=!<>"; /* in order, from TOK_EQ */
    skip_blanks();
    if (cursor == end)
        return (Token){TOK_END, line, NIL};
    unsigned char c = *cursor;
    if (c == '"')
        return scan_string();
    if (isdigit(c))
        return scan_number();
    if (isalpha(c) || c == '_')
        return scan_word();
    if (c && strchr(comparisons, c) && cursor[1] == '=') {
        cursor += 2;
        return (Token){TOK_EQ + (int)(strchr(comparisons, c) - comparisons), line, NIL};
    }
    if (!c || !strchr(";,()+-*/%={}<>[]", c))
        lex_error("unexpected character");
    cursor++;
    return (Token){c, line, NIL};
}
