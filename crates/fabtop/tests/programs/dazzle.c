/* An unmodified user of libdazzle, with as many counters as its argument says.
 *
 * It prints its pid and that number, and waits for its standard input to end.
 */
#include <dazzle.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void add_counter(int index) {
    DzlCounter *counter = g_new0(DzlCounter, 1);
    counter->category = "demo";
    counter->name = g_strdup_printf("n%d", index);
    counter->description = "A counter";
    dzl_counter_arena_register(dzl_counter_arena_get_default(), counter);

    /* The first few are negative. */
    counter->values[0].value += index * 1000 - 2500;
}

int main(int argc, char **argv) {
    int counters = argc > 1 ? atoi(argv[1]) : 0;
    for (int index = 0; index < counters; index++) {
        add_counter(index);
    }

    printf("%d %d\n", getpid(), counters);
    fflush(stdout);

    while (getchar() != EOF) {
        continue;
    }
    return 0;
}
