/* An unmodified user of libdazzle, with as many counters as its argument says. */
#include <dazzle.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments) {
    for (int n = 0; count > 1 && n < atoi(arguments[1]); n++) {
        DzlCounter *counter = g_new0(DzlCounter, 1);
        *counter = (DzlCounter){NULL, "demo", g_strdup_printf("n%d", n), "A counter"};
        dzl_counter_arena_register(dzl_counter_arena_get_default(), counter);
        counter->values[0].value += n * 1000 - 2500;
    }
    printf("%d 0\n", getpid());
    fflush(stdout);
    while (getchar() != EOF) continue;
    return 0;
}
