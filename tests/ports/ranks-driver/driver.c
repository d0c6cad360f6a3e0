/* Runs a script of calls on one table, and prints all that a caller can see. Model-written. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ranks.h>

static ranks *table;

/* What the visitor does besides printing: "stop", "add" or "remove". */
struct plan {
    const char *action;
    int calls;
};

static int visit(void *data, const char *name, int score) {
    struct plan *plan = data;
    printf("visit %s %d\n", name, score);
    plan->calls++;
    if (strcmp(plan->action, "add") == 0)
        printf("  add: %d\n", ranks_add(table, name, plan->calls));
    if (strcmp(plan->action, "remove") == 0)
        printf("  remove: %d\n", ranks_remove(table, name));
    printf("  still %s\n", name);
    return strcmp(plan->action, "stop") == 0 ? plan->calls + 6 : 0;
}

static void call_on_table(const char *verb, const char *word, int a, int b) {
    if (strcmp(verb, "add") == 0) {
        printf("add: %d\n", ranks_add(table, word, a));
    } else if (strcmp(verb, "many") == 0) {
        printf("many: %d\n", ranks_add_many(table, word, 2, a, b));
    } else if (strcmp(verb, "remove") == 0) {
        printf("remove: %d\n", ranks_remove(table, word));
    } else if (strcmp(verb, "score") == 0) {
        int score = -1;
        ranks_status status = ranks_score(table, word, &score);
        printf("score: %d %d\n", status, score);
    } else if (strcmp(verb, "leader") == 0) {
        const char *name = ranks_leader(table);
        printf("leader: %s\n", name ? name : "(none)");
    } else if (strcmp(verb, "summary") == 0) {
        ranks_summary it;
        memset(&it, 1, sizeof it);
        ranks_summarise(table, &it);
        printf("summary: %zu %ld %d %d %a\n", it.players, it.total, it.lowest, it.highest, it.mean);
    } else if (strcmp(verb, "each") == 0) {
        struct plan plan = {word, 0};
        printf("each: %d\n", ranks_each(table, visit, &plan));
    } else if (strcmp(verb, "format") == 0) {
        char *text = ranks_format(table);
        printf("format:\n%s", text ? text : "(none)");
        free(text);
    }
}

int main(int argc, char **argv) {
    char line[256];
    FILE *script = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!script)
        return 2;
    while (fgets(line, sizeof line, script)) {
        char verb[16] = "", word[64] = "";
        long a = 0, b = 0;
        sscanf(line, "%15s %63s %ld %ld", verb, word, &a, &b);
        if (strcmp(verb, "new") == 0) {
            ranks_free(table);
            table = ranks_new(strtoul(word, NULL, 10));
            printf("new: %s\n", table ? "table" : "(none)");
        } else if (strcmp(verb, "version") == 0) {
            printf("version: %d\n", ranks_version);
        } else if (strcmp(verb, "explain") == 0) {
            const char *text = ranks_explain((ranks_status)strtol(word, NULL, 10));
            printf("explain: %s\n", text ? text : "(none)");
        } else if (table) {
            call_on_table(verb, word, (int)a, (int)b);
        }
    }
    ranks_free(table);
    fclose(script);
    return 0;
}
