#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "ranks.h"

int main(void) {
    ranks *table = ranks_new(2);
    int score = 0;
    assert(ranks_add(table, "red", 3) == RANKS_OK);
    assert(ranks_add(table, "blue", 5) == RANKS_OK);
    assert(ranks_add(table, "green", 1) == RANKS_FULL);
    assert(strcmp(ranks_leader(table), "blue") == 0);
    assert(ranks_score(table, "red", &score) == RANKS_OK && score == 3);
    ranks_free(table);
    puts("basics: ok");
    return 0;
}
