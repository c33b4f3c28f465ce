/* A job of STEPS all-reduces, before each of which rank SLOW takes five times as long as the others.
 *
 * Usage: straggler STEPS SLOW [ring]. With "ring", each rank passes a message on instead.
 * The ranks sleep, so that a busy machine changes little. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

/* Even ranks send first and odd ones receive first, so that the ring cannot lock up. */
static void pass_on(int rank) {
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int received;

    if (rank % 2 == 0) {
        MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank % 2 == 1) {
        MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);

    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int steps = atoi(argv[1]);
    long milliseconds = rank == atoi(argv[2]) ? 100 : 20;
    struct timespec work = {.tv_nsec = milliseconds * 1000000};

    /* Rank 0 starts late, as one does that reads the input. */
    if (rank == 0) {
        nanosleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    for (int step = 0; step < steps; step++) {
        nanosleep(&work, NULL);

        if (argc > 3) {
            pass_on(rank);
        } else {
            int sum;
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        }
    }

    MPI_Finalize();
    return 0;
}
