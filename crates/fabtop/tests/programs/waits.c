/* Makes each of the rarer calls in which ranks wait for each other once, on two ranks. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int out[4] = {0};
    int in[4];
    int ones[] = {1, 1};
    int places[] = {0, 1};
    int offsets[] = {0, sizeof(int)};
    MPI_Aint addresses[] = {0, sizeof(int)};
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Comm world = MPI_COMM_WORLD;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);

    /* An outer launcher may have left such a variable. */
    setenv("OMPI_COMM_WORLD_RANK", "9", 1);

    MPI_Request request;
    MPI_Message message;
    int finished;
    int index;
    MPI_Isend(out, 3, MPI_INT, 1 - rank, 0, world, &request);
    MPI_Mprobe(1 - rank, 0, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 4, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Waitsome(1, &request, &finished, &index, MPI_STATUSES_IGNORE);

    MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, world);
    MPI_Reduce_scatter(out, in, ones, MPI_INT, MPI_SUM, world);
    MPI_Alltoallw(out, ones, offsets, types, in, ones, offsets, types, world);

    MPI_Comm ring;
    MPI_Cart_create(world, 1, (int[]){2}, (int[]){1}, 0, &ring);
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring);
    MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, ones, places, MPI_INT, ring);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
    MPI_Neighbor_alltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, ring);
    MPI_Neighbor_alltoallw(out, ones, addresses, types, in, ones, addresses, types, ring);

    MPI_Win window;
    MPI_Group all;
    void *memory;
    MPI_Comm_group(world, &all);
    MPI_Win_allocate(sizeof in, 1, MPI_INFO_NULL, world, &memory, &window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);

    return MPI_Finalize();
}
