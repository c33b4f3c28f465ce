/* Counts as a solver would, until its standard input ends.
 * Watch it with `fabtop counters --local`.
 *
 *     cc solver.c $(pkg-config --cflags --libs fabtop-counters)
 */
#include <fabtop_counters.h>
#include <stdio.h>

FABTOP_COUNTER(iterations, "solver", "iterations", "Iterations done", "");
FABTOP_COUNTER(restarts, "solver", "restarts", "Times that it started over", "");
FABTOP_GAUGE(balance, "solver", "balance", "Bytes sent less bytes received", "bytes");

int main(void) {
    for (int step = 0; step < 1000; step++) {
        fabtop_counter_inc(iterations);
        fabtop_gauge_sub(balance, 8);
    }

    printf("%llu iterations\n", (unsigned long long)fabtop_counter_get(iterations));
    fflush(stdout);

    while (getchar() != EOF) {
        fabtop_counter_inc(restarts);
    }
    return 0;
}
