/* Counts 5, and then more in the way that its first argument names.
 *
 * It then prints its pid and its count, and waits for its standard input to end.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fabtop_counters.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_HITS = 5, CHILD_HITS = 100 };

FABTOP_COUNTER(hits, "test", "hits", "Increments", "");

static int pretended_cpu;

/* Takes the place of the C library's. Only the atomic path asks. */
int sched_getcpu(void) {
    return pretended_cpu;
}

/* The writer calls this in a copy of itself that is built as a library. */
void work(void) {
    fabtop_counter_inc(hits);
}

static void report(void) {
    printf("%d %llu\n", getpid(), (unsigned long long)fabtop_counter_get(hits));
    fflush(stdout);
}

static void wait_for_end_of_input(void) {
    while (getchar() != EOF) {
        continue;
    }
}

static int status_for_first_hits_alone(void) {
    return fabtop_counter_get(hits) == FIRST_HITS ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Touches no row until its input ends, so that a test can take the memory away first. */
static int count_late(void) {
    report();
    wait_for_end_of_input();

    fabtop_counter_add(hits, FIRST_HITS);
    return status_for_first_hits_alone();
}

static void *spin(void *unused) {
    for (;;) {
        fabtop_counter_inc(hits);
    }
    return unused;
}

static void start_spinning_threads(void) {
    for (int started = 0; started < 4; started++) {
        pthread_t thread;
        pthread_create(&thread, NULL, spin, NULL);
    }
}

/* Only the child returns. The parent waits for it, and checks that its own count is as it was. */
static void continue_in_child(void) {
    if (fork() > 0) {
        exit(wait(NULL) < 0 ? EXIT_FAILURE : status_for_first_hits_alone());
    }

    fabtop_counter_add(hits, CHILD_HITS);
}

/* Four of them are given their own number, and the rest are never touched. */
static void make_many_counters(void) {
    enum { COUNTERS = 65536, SPACING = COUNTERS / 4 };

    for (int number = 0; number < COUNTERS; number++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", number);

        fabtop_counter *counter = fabtop_counter_new("many", name, NULL, NULL);
        if ((number + 1) % SPACING == 0) {
            fabtop_counter_add(counter, (uint64_t)number);
        }
    }
}

/* These are more CPUs than a segment has rows for, and the -1 of a failed call. */
static void count_on_2001_cpus(void) {
    for (pretended_cpu = -1; pretended_cpu < 2000; pretended_cpu++) {
        fabtop_cell_add(hits, 1);
    }
}

static void count_in_plugin_three_times(void) {
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        if (!plugin) {
            exit(EXIT_FAILURE);
        }

        void (*plugin_work)(void) = (void (*)(void))dlsym(plugin, "work");
        plugin_work();
        dlclose(plugin);

        /* Sleeping makes the kernel look at the plugin's restartable sequence. */
        usleep(1000);
    }
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "late") == 0) {
        return count_late();
    }

    fabtop_counter_add(hits, FIRST_HITS);

    if (strcmp(way, "spin") == 0) {
        start_spinning_threads();
    } else if (strcmp(way, "fork") == 0) {
        continue_in_child();
    } else if (strcmp(way, "many") == 0) {
        make_many_counters();
    } else if (strcmp(way, "cpus") == 0) {
        count_on_2001_cpus();
    } else if (strcmp(way, "plugin") == 0) {
        count_in_plugin_three_times();
    }

    report();
    wait_for_end_of_input();
    return EXIT_SUCCESS;
}
