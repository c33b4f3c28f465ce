/* Runs this many processes one after another, each of which counts 3 and ends. */
#include <fabtop_counters.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (int remaining = atoi(argv[1]); remaining > 0; remaining--) {
        if (fork() == 0) {
            fabtop_counter_add(fabtop_counter_new("test", "hits", "", ""), 3);
            return 0;
        }
        wait(NULL);
    }

    return 0;
}
