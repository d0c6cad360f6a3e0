/* ranks: players and their scores, from the highest score to the lowest. */
#ifndef RANKS_H
#define RANKS_H

#include <stddef.h>

#define RANKS_NAME_MAX 15

typedef enum { RANKS_OK, RANKS_BAD_NAME, RANKS_FULL, RANKS_NOT_FOUND } ranks_status;

typedef struct ranks ranks;

typedef struct {
    size_t players;
    long total;
    int lowest;
    int highest;
    double mean;
} ranks_summary;

/* Returns 0 to go on. It may use the table, and change it. */
typedef int (*ranks_visitor)(void *data, const char *name, int score);

/* 100 times the major version, plus the minor one. */
extern const int ranks_version;

/* An empty table for up to `capacity` players. Returns NULL unless that is from 1 to 1000. */
ranks *ranks_new(size_t capacity);

/* Does nothing if `table` is NULL. */
void ranks_free(ranks *table);

/* Adds to a player's score, which starts at 0 and stops at the limits of an int. A name has from 1
 * to RANKS_NAME_MAX bytes, none of them a space. */
ranks_status ranks_add(ranks *table, const char *name, int points);

/* The same for each of `count` further arguments of type int. */
ranks_status ranks_add_many(ranks *table, const char *name, int count, ...);

ranks_status ranks_remove(ranks *table, const char *name);

/* Leaves `*score` alone if there is no such player. */
ranks_status ranks_score(const ranks *table, const char *name, int *score);

/* NULL for an empty table. The name is valid until that player is removed. */
const char *ranks_leader(const ranks *table);

void ranks_summarise(const ranks *table, ranks_summary *summary);

/* Visits the first rank, the second and so on. Returns the first result that is not 0, or else 0. */
int ranks_each(ranks *table, ranks_visitor visit, void *data);

/* A line for each player. The caller frees the text with free(). */
char *ranks_format(const ranks *table);

const char *ranks_explain(ranks_status status);

#endif
