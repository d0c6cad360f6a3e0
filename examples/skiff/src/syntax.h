/* The lexer turns source text into tokens, and the parser turns those into trees. */
#ifndef SKIFF_SYNTAX_H
#define SKIFF_SYNTAX_H

#include "value.h"

/* A token of one punctuation character has that character as its kind. */
enum {
    TOK_END = 256, TOK_STRING, TOK_NUMBER, TOK_NAME, TOK_EQ, TOK_NE, TOK_LE, TOK_GE,
    TOK_PRINT, TOK_LET, TOK_NIL, TOK_TRUE, TOK_FALSE, TOK_AND, TOK_OR, TOK_NOT,
    TOK_IF, TOK_ELSE, TOK_WHILE, TOK_BREAK, TOK_CONTINUE, TOK_FN, TOK_RETURN,
    TOK_FOR, TOK_IN, TOK_TRY, TOK_CATCH, TOK_THROW
};

typedef struct {
    int kind, line;
    Value value; /* of a literal or a name; held by the pool */
} Token;

void lexer_start(const String *source);
Token lexer_next(void);

typedef enum {
    NODE_LITERAL, NODE_NEGATE, NODE_ARITHMETIC, NODE_NAME, NODE_ASSIGN, NODE_NOT, NODE_LOGIC,
    NODE_COMPARE, NODE_FUNCTION, NODE_CALL, NODE_LIST, NODE_INDEX, NODE_STORE,
    NODE_PRINT, NODE_LET, NODE_BLOCK, NODE_IF, NODE_WHILE, NODE_BREAK, NODE_CONTINUE,
    NODE_RETURN, NODE_FOR, NODE_TRY, NODE_THROW
} NodeKind;

typedef struct Node {
    NodeKind kind;
    int op, line, height;
    Value value;        /* a literal, or the name that is read or bound */
    size_t count;
    struct Node **kids; /* in source order */
    struct Node *older; /* links all nodes, for parser_free */
} Node;

/* Returns the next top-level statement, or NULL at the end of the source. */
Node *parse_next(void);

/* Frees every tree. Until then closures and scopes may point into them. */
void parser_free(void);

#endif
