/* words: does to a line of text what the line's first word says. */
#include <stdio.h>
#include <string.h>

static void say(const char *text) {
    printf("%s\n", text);
}

static void count(const char *text) {
    size_t words = 0;
    for (size_t i = 0; text[i]; i++)
        words += text[i] != ' ' && (i == 0 || text[i - 1] == ' ');
    printf("%zu\n", words);
}

static void flip(const char *text) {
    for (size_t i = strlen(text); i > 0; i--)
        putchar(text[i - 1]);
    putchar('\n');
}

int main(int argc, char **argv) {
    char line[256] = "";
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file || !fgets(line, sizeof line, file))
        return 2;
    line[strcspn(line, "\n")] = '\0';
    if (strncmp(line, "count ", 6) == 0) {
        count(line + 6);
    } else if (strncmp(line, "flip ", 5) == 0) {
        flip(line + 5);
    } else {
        say(line);
    }
    return 0;
}
