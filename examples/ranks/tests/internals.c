#include <assert.h>

#include "../src/ranks.c"

int main(void) {
    assert(clamp(LONG_MAX) == INT_MAX);
    puts("internals: ok");
    return 0;
}
