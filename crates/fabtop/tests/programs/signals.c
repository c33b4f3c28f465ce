/* Logs each signal that it gets to a file, with the value that came along.
 *
 *     signals LOG [own-group]    The log's first line is "ready PID". SIGRTMAX is logged as "mark".
 *     signals --queue PID VALUE  Sends SIGRTMIN with that value.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (strcmp(argv[1], "--queue") == 0) {
        return sigqueue(atoi(argv[2]), SIGRTMIN, (union sigval){.sival_int = atoi(argv[3])});
    }

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    if (argc > 2) {
        setpgid(0, 0);
    }

    int log = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(log, "ready %d\n", getpid());

    /* It ends with the folder of its test. */
    while (access(argv[1], F_OK) == 0) {
        siginfo_t info;
        int number = sigtimedwait(&all, &info, &(struct timespec){.tv_nsec = 50000000});

        if (number == SIGRTMAX) {
            dprintf(log, "mark\n");
        } else if (number > 0 && info.si_code == SI_QUEUE) {
            dprintf(log, "%d=%d\n", number, info.si_value.sival_int);
        } else if (number > 0) {
            dprintf(log, "%d\n", number);
        }
    }

    return 0;
}
