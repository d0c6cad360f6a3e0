#include "syntax.h"

#include <stdlib.h>

#include "error.h"

/* Bounds both the parser's recursion and the height of a tree. */
#define MAX_NESTING 48

enum { PREC_NONE, PREC_ASSIGN, PREC_OR, PREC_AND, PREC_COMPARE, PREC_SUM, PREC_PRODUCT, PREC_UNARY };

static Token token;
static bool peeked;
static Node *newest;
static int nesting;
static bool in_loop, in_function;

static Node *parse_expression(int floor);
static Node *parse_statement(void);

/* Reads ahead only on demand, so a statement runs before the next is scanned. */
static int peek(void) {
    if (!peeked)
        token = lexer_next();
    peeked = true;
    return token.kind;
}

static bool accept(int kind) {
    peeked = peek() != kind;
    return !peeked;
}

static void syntax_error(const char *message) {
    current_line = token.line;
    die(EXIT_SYNTAX, "syntax error", message);
}

static void expect(int kind, const char *message) {
    if (!accept(kind))
        syntax_error(message);
}

static void check_nesting(int depth) {
    if (depth > MAX_NESTING)
        syntax_error("nested too deeply");
}

/* Consumes the next token and makes a node that carries it. */
static Node *take(NodeKind kind) {
    accept(peek());
    Node *node = reallocate(NULL, sizeof *node);
    *node = (Node){kind, token.kind, token.line, 1, retain(token.value), 0, NULL, newest};
    newest = node;
    return node;
}

static Node *take_name(NodeKind kind) {
    if (peek() != TOK_NAME)
        syntax_error("expected a name");
    return take(kind);
}

static Node *add(Node *node, Node *kid) {
    node->kids = reallocate(node->kids, (node->count + 1) * sizeof *node->kids);
    node->kids[node->count++] = kid;
    if (node->height <= kid->height)
        node->height = kid->height + 1;
    check_nesting(node->height);
    return node;
}

/* Adds expressions separated by commas, and consumes the closing token. */
static Node *parse_items(Node *node, int closer, const char *message) {
    if (accept(closer))
        return node;
    do {
        add(node, parse_expression(PREC_NONE));
    } while (accept(','));
    expect(closer, message);
    return node;
}

static Node *parse_block(void) {
    if (peek() != '{')
        syntax_error("expected '{'");
    Node *block = take(NODE_BLOCK);
    while (peek() != '}' && peek() != TOK_END)
        add(block, parse_statement());
    expect('}', "expected '}'");
    return block;
}

static Node *parse_body(bool loop, bool function) {
    bool outer_loop = in_loop, outer_function = in_function;
    in_loop = loop;
    in_function = function;
    Node *body = parse_block();
    in_loop = outer_loop;
    in_function = outer_function;
    return body;
}

/* A function's kids are its parameters, then its body. */
static Node *parse_function(Node *function) {
    expect('(', "expected '('");
    if (peek() != ')') {
        do {
            add(function, take_name(NODE_NAME));
        } while (accept(','));
    }
    expect(')', "expected ')'");
    return add(function, parse_body(false, true));
}

static Node *parse_operand(void) {
    Node *node = NULL;
    switch (peek()) {
    case TOK_STRING:
    case TOK_NUMBER:
    case TOK_NIL:
        return take(NODE_LITERAL);
    case '(':
        accept('(');
        node = parse_expression(PREC_NONE);
        expect(')', "expected ')'");
        return node;
    case '-':
        node = take(NODE_NEGATE);
        return add(node, parse_expression(PREC_UNARY));
    case TOK_NAME:
        return take(NODE_NAME);
    case TOK_TRUE:
    case TOK_FALSE:
        node = take(NODE_LITERAL);
        node->value = BOOL(node->op == TOK_TRUE);
        return node;
    case TOK_NOT:
        node = take(NODE_NOT);
        return add(node, parse_expression(PREC_AND));
    case TOK_FN:
        return parse_function(take(NODE_FUNCTION));
    case '[':
        return parse_items(take(NODE_LIST), ']', "expected ']'");
    default:
        syntax_error("expected an expression");
        return NULL;
    }
}

/* Returns NULL if the operator binds no tighter than `floor`. */
static Node *parse_binary(NodeKind kind, Node *left, int precedence, int floor) {
    if (precedence <= floor)
        return NULL;
    Node *node = add(take(kind), left);
    return add(node, parse_expression(precedence));
}

/* Turns a read into the matching write. */
static Node *parse_assignment(Node *target) {
    if (target->kind == NODE_INDEX)
        target->kind = NODE_STORE;
    else if (target->kind == NODE_NAME)
        target->kind = NODE_ASSIGN;
    else
        syntax_error("cannot assign to this");
    accept('=');
    return add(target, parse_expression(PREC_NONE));
}

/* Extends `left` by one operator, or returns NULL if none belongs to it. */
static Node *parse_operator(Node *left, int floor) {
    switch (peek()) {
    case '+':
    case '-':
        return parse_binary(NODE_ARITHMETIC, left, PREC_SUM, floor);
    case '*':
    case '/':
    case '%':
        return parse_binary(NODE_ARITHMETIC, left, PREC_PRODUCT, floor);
    case '=':
        return floor < PREC_ASSIGN ? parse_assignment(left) : NULL;
    case '<':
    case '>':
    case TOK_LE:
    case TOK_GE:
    case TOK_EQ:
    case TOK_NE:
        return parse_binary(NODE_COMPARE, left, PREC_COMPARE, floor);
    case TOK_AND:
        return parse_binary(NODE_LOGIC, left, PREC_AND, floor);
    case TOK_OR:
        return parse_binary(NODE_LOGIC, left, PREC_OR, floor);
    case '(':
        return parse_items(add(take(NODE_CALL), left), ')', "expected ')'");
    case '[':
        left = add(take(NODE_INDEX), left);
        add(left, parse_expression(PREC_NONE));
        expect(']', "expected ']'");
        return left;
    default:
        return NULL;
    }
}

static Node *parse_expression(int floor) {
    check_nesting(++nesting);
    Node *left = parse_operand();
    for (Node *longer; (longer = parse_operator(left, floor));)
        left = longer;
    nesting--;
    return left;
}

static Node *terminated(Node *node) {
    expect(';', "expected ';'");
    return node;
}

static Node *dispatch_statement(void) {
    Node *node;
    switch (peek()) {
    case TOK_PRINT:
        return parse_items(take(NODE_PRINT), ';', "expected ';'");
    case TOK_LET:
        accept(TOK_LET);
        node = take_name(NODE_LET);
        if (accept('='))
            add(node, parse_expression(PREC_NONE));
        return terminated(node);
    case '{':
        return parse_block();
    case TOK_IF:
        node = take(NODE_IF);
        add(node, parse_expression(PREC_NONE));
        add(node, parse_block());
        if (accept(TOK_ELSE))
            add(node, peek() == TOK_IF ? parse_statement() : parse_block());
        return node;
    case TOK_WHILE:
        node = take(NODE_WHILE);
        add(node, parse_expression(PREC_NONE));
        return add(node, parse_body(true, in_function));
    case TOK_BREAK:
    case TOK_CONTINUE:
        if (!in_loop)
            syntax_error("not inside a loop");
        return terminated(take(peek() == TOK_BREAK ? NODE_BREAK : NODE_CONTINUE));
    case TOK_FN: {
        /* `fn f() {}` is short for `let f = fn() {};`. */
        Node *function = take(NODE_FUNCTION);
        node = take_name(NODE_LET);
        return add(node, parse_function(function));
    }
    case TOK_RETURN:
        if (!in_function)
            syntax_error("not inside a function");
        node = take(NODE_RETURN);
        if (peek() != ';')
            add(node, parse_expression(PREC_NONE));
        return terminated(node);
    case TOK_FOR:
        accept(TOK_FOR);
        node = take_name(NODE_FOR);
        expect(TOK_IN, "expected 'in'");
        add(node, parse_expression(PREC_NONE));
        return add(node, parse_body(true, in_function));
    case TOK_TRY:
        node = take(NODE_TRY);
        add(node, parse_block());
        expect(TOK_CATCH, "expected 'catch'");
        add(node, take_name(NODE_NAME));
        return add(node, parse_block());
    case TOK_THROW:
        node = take(NODE_THROW);
        return terminated(add(node, parse_expression(PREC_NONE)));
    default:
        return terminated(parse_expression(PREC_NONE));
    }
}

static Node *parse_statement(void) {
    check_nesting(++nesting);
    Node *node = dispatch_statement();
    nesting--;
    return node;
}

Node *parse_next(void) {
    return peek() == TOK_END ? NULL : parse_statement();
}

void parser_free(void) {
    while (newest) {
        Node *node = newest;
        newest = node->older;
        release(node->value);
        free(node->kids);
        free(node);
    }
}
