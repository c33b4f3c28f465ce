/* Counts in the way that its first argument names, prints a line, and waits for its standard input to end. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fabtop_counters.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

FABTOP_COUNTER(hits, "test", "hits", "Increments", "");

static int pretended_cpu;

/* Only the atomic path asks. */
int sched_getcpu(void) { return pretended_cpu; }

static void *spin(void *unused) {
    for (;;) fabtop_counter_inc(hits);
    return unused;
}

int main(int count, char **arguments) {
    const char *way = count > 1 ? arguments[1] : "";
    if (!strcmp(way, "late")) {
        puts("not yet");
        fflush(stdout);
        getchar();
        fabtop_counter_add(hits, 5);
        return fabtop_counter_get(hits) != 5;
    }
    fabtop_counter_add(hits, 5);
    if (!strcmp(way, "spin")) {
        pthread_t thread;
        for (int n = 0; n < 4; n++) pthread_create(&thread, NULL, spin, NULL);
    } else if (!strcmp(way, "fork")) {
        if (fork() > 0) return wait(NULL) < 0 || fabtop_counter_get(hits) != 5;
        fabtop_counter_add(hits, 100);
    } else if (!strcmp(way, "many")) {
        for (int n = 0; n < 65536; n++) {
            char name[16];
            snprintf(name, sizeof name, "n%d", n);
            fabtop_counter *made = fabtop_counter_new("many", name, NULL, NULL);
            if (n % 16384 == 16383) fabtop_counter_add(made, (uint64_t)n);
        }
    } else if (!strcmp(way, "cpus")) {
        for (pretended_cpu = -1; pretended_cpu < 2000; pretended_cpu++) fabtop_cell_add(hits, 1);
    } else if (!strcmp(way, "plugin")) {
        for (int n = 0; n < 3; n++) {
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            if (!plugin) return 1;
            ((void (*)(void))dlsym(plugin, "work"))();
            dlclose(plugin);
            usleep(1000);
        }
    }
    printf("%d %llu\n", getpid(), (unsigned long long)fabtop_counter_get(hits));
    fflush(stdout);
    while (getchar() != EOF) continue;
    return 0;
}

void work(void) { fabtop_counter_inc(hits); }
