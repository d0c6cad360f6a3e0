/* poke: an interpreter that trusts its scripts. Each command is undefined for some argument. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **arguments;
static int *cells;
static int *neighbours[64];
static void *handles[2];

/* An optional minus, and up to nine digits. */
static int number(const char *text) {
    int sign = *text == '-' ? -1 : 1;
    int value = 0;
    text += sign < 0;
    for (int i = 0; i < 9 && text[i] >= '0' && text[i] <= '9'; i++)
        value = 10 * value + text[i] - '0';
    return sign * value;
}

/* Harmless: the product wraps. */
static void hash(const char *text) {
    int value = 7;
    for (; *text; text++)
        value = value * 31 + (unsigned char)*text;
    printf("%d\n", value % 97);
}

/* Harmless: the load may be misaligned. */
static void word(int offset) {
    static _Alignas(int) char bytes[] = "abcdefghijk";
    if (offset >= 0 && offset < 8)
        printf("%d\n", *(int *)(bytes + offset));
}

/* Undefined for `a`, which takes a double. */
static void print(const char *text) {
    char format[] = "%d\n";
    if (*text && strchr("dxa", *text))
        format[1] = *text++;
    printf(format, number(text));
}

static void argument(int index) {
    const char *text = index < 0 ? NULL : arguments[index + 1];
    puts(text ? text : "none");
}

static void printable(int code) {
    puts(isprint(code) ? "yes" : "no");
}

static void skip(int offset) {
    puts(&"text"[offset]);
}

static void show(int size) {
    static char letters[16] = "abcdefghijklmnop";
    printf("%d\n", (int)fwrite(letters, size, 1, stdout));
}

/* Undefined for handle 1, which is a FILE. */
static void peek(int handle) {
    if (handle == 0 || handle == 1)
        printf("%d\n", *(int *)handles[handle] & 0x7fff0000);
}

/* An index far past the end lands in a neighbour, beyond a narrow red zone. */
static void bump(int index) {
    printf("%d\n", ++cells[index]);
}

int main(int argc, char **argv) {
    char line[128];
    (void)argc;
    arguments = argv;
    cells = calloc(8, sizeof *cells);
    for (int i = 0; i < 64; i++)
        neighbours[i] = calloc(8, sizeof *cells);
    handles[0] = cells;
    handles[1] = stderr;
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line + strcspn(line, " ");
        if (*rest)
            *rest++ = '\0';
        if (strcmp(line, "hash") == 0)
            hash(rest);
        else if (strcmp(line, "word") == 0)
            word(number(rest));
        else if (strcmp(line, "print") == 0)
            print(rest);
        else if (strcmp(line, "argument") == 0)
            argument(number(rest));
        else if (strcmp(line, "printable") == 0)
            printable(number(rest));
        else if (strcmp(line, "skip") == 0)
            skip(number(rest));
        else if (strcmp(line, "show") == 0)
            show(number(rest));
        else if (strcmp(line, "peek") == 0)
            peek(number(rest));
        else if (strcmp(line, "bump") == 0)
            bump(number(rest));
        else
            puts("what?");
    }
    return neighbours[0] == NULL;
}
