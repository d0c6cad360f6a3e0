#include "ranks.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLAYERS = 1000, LINE_MAX_BYTES = 40 };

struct player {
    char *name;
    int score;
};

struct ranks {
    struct player *players;
    size_t count;
    size_t capacity;
};

const int ranks_version = 101;

ranks *ranks_new(size_t capacity) {
    ranks *table;
    if (capacity == 0 || capacity > MOST_PLAYERS)
        return NULL;
    table = calloc(1, sizeof *table);
    table->players = calloc(capacity, sizeof *table->players);
    table->capacity = capacity;
    return table;
}

void ranks_free(ranks *table) {
    size_t i;
    if (!table)
        return;
    for (i = 0; i < table->count; i++)
        free(table->players[i].name);
    free(table->players);
    free(table);
}

static struct player *find(const ranks *table, const char *name) {
    size_t i;
    for (i = 0; i < table->count; i++) {
        if (strcmp(table->players[i].name, name) == 0)
            return &table->players[i];
    }
    return NULL;
}

/* Players with one score go by their names. */
static int by_rank(const void *left, const void *right) {
    const struct player *a = left;
    const struct player *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int clamp(long score) {
    if (score > INT_MAX)
        return INT_MAX;
    if (score < INT_MIN)
        return INT_MIN;
    return (int)score;
}

ranks_status ranks_add(ranks *table, const char *name, int points) {
    struct player *player;
    if (!*name || strlen(name) > RANKS_NAME_MAX || strchr(name, ' '))
        return RANKS_BAD_NAME;
    player = find(table, name);
    if (!player) {
        if (table->count == table->capacity)
            return RANKS_FULL;
        player = &table->players[table->count++];
        player->name = strdup(name);
        player->score = 0;
    }
    player->score = clamp((long)player->score + points);
    qsort(table->players, table->count, sizeof *player, by_rank);
    return RANKS_OK;
}

ranks_status ranks_add_many(ranks *table, const char *name, int count, ...) {
    ranks_status status = RANKS_OK;
    va_list points;
    va_start(points, count);
    for (; count > 0 && status == RANKS_OK; count--)
        status = ranks_add(table, name, va_arg(points, int));
    va_end(points);
    return status;
}

ranks_status ranks_remove(ranks *table, const char *name) {
    struct player *player = find(table, name);
    if (!player)
        return RANKS_NOT_FOUND;
    free(player->name);
    table->count--;
    memmove(player, player + 1, (table->players + table->count - player) * sizeof *player);
    return RANKS_OK;
}

ranks_status ranks_score(const ranks *table, const char *name, int *score) {
    const struct player *player = find(table, name);
    if (!player)
        return RANKS_NOT_FOUND;
    *score = player->score;
    return RANKS_OK;
}

const char *ranks_leader(const ranks *table) {
    return table->count ? table->players[0].name : NULL;
}

void ranks_summarise(const ranks *table, ranks_summary *summary) {
    size_t i;
    memset(summary, 0, sizeof *summary);
    if (table->count == 0)
        return;
    summary->players = table->count;
    for (i = 0; i < table->count; i++)
        summary->total += table->players[i].score;
    summary->highest = table->players[0].score;
    summary->lowest = table->players[table->count - 1].score;
    summary->mean = (double)summary->total / (double)table->count;
}

int ranks_each(ranks *table, ranks_visitor visit, void *data) {
    size_t i;
    for (i = 0; i < table->count; i++) {
        /* The visitor gets a copy, since it may remove the player. */
        char name[RANKS_NAME_MAX + 1];
        int result;
        strcpy(name, table->players[i].name);
        result = visit(data, name, table->players[i].score);
        if (result != 0)
            return result;
    }
    return 0;
}

char *ranks_format(const ranks *table) {
    char *text = calloc(table->count * LINE_MAX_BYTES + 1, 1);
    char *end = text;
    size_t i;
    for (i = 0; i < table->count; i++)
        end += sprintf(end, "%zu. %s %d\n", i + 1, table->players[i].name, table->players[i].score);
    return text;
}

const char *ranks_explain(ranks_status status) {
    switch (status) {
    case RANKS_OK:
        return "no error";
    case RANKS_BAD_NAME:
        return "that is not a name";
    case RANKS_FULL:
        return "the table is full";
    case RANKS_NOT_FOUND:
        return "there is no such player";
    }
    return "unknown status";
}
