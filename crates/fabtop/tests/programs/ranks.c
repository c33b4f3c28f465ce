/* An unmodified MPI program for two ranks. */
#include <mpi.h>

enum { ROUNDS = 10, CAPACITY = 100, SENT = 25, REDUCED = 3, SENDER = 0, RECEIVER = 1, TAG = 0 };

int main(int argc, char **argv) {
    int numbers[CAPACITY] = {0};
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int round = 0; round < ROUNDS; round++) {
        if (rank == SENDER) {
            MPI_Send(numbers, SENT, MPI_INT, RECEIVER, TAG, MPI_COMM_WORLD);
        } else if (rank == RECEIVER) {
            MPI_Recv(numbers, CAPACITY, MPI_INT, SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }

        MPI_Allreduce(MPI_IN_PLACE, numbers, REDUCED, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }

    return MPI_Finalize();
}
