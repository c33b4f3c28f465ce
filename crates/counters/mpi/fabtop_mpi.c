/* Counts an unmodified C or C++ program's MPI calls, bytes and time.
 *
 * Build it with the site's own MPI, and preload it:
 *
 *     mpicc -O2 -shared -fPIC -o libfabtop_mpi.so fabtop_mpi.c \
 *         $(pkg-config --cflags --libs fabtop-counters)
 *     mpirun -x LD_PRELOAD=$PWD/libfabtop_mpi.so ./program
 *
 * Bytes are those that this rank sends. For a receive they are those that arrive, or those that it
 * has room for if it does not block. The time of a call that does not block shows under the call
 * that waits for it.
 */
#define _POSIX_C_SOURCE 200809L
#include <fabtop_counters.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

/* ---- Counting. ---- */

/* The counters of one MPI function. They exist once `calls` is set. */
struct operation {
    fabtop_counter *calls;
    fabtop_counter *bytes;
    fabtop_counter *time;
};

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);

    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static fabtop_counter *new_counter(const char *call, const char *quantity, const char *unit) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s", call, quantity);

    return fabtop_counter_new("mpi", name, "Counted through the MPI profiling interface", unit);
}

static void make_counters(struct operation *operation, const char *call) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&making);
    if (!operation->calls) {
        operation->bytes = new_counter(call, "bytes", "bytes");
        operation->time = new_counter(call, "time", "ns");
        __atomic_store_n(&operation->calls, new_counter(call, "calls", ""), __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&making);
}

static void record(struct operation *operation, const char *call, uint64_t bytes, uint64_t start) {
    uint64_t end = now_ns();

    /* Counters are made on first use, so that launchers that inherit the library make none. */
    if (!__atomic_load_n(&operation->calls, __ATOMIC_ACQUIRE)) {
        make_counters(operation, call);
    }

    fabtop_counter_inc(operation->calls);
    fabtop_counter_add(operation->bytes, bytes);
    fabtop_counter_add(operation->time, end - start);
}

/* This is a wrapper's body. It makes the real call, counts it under `name` and returns its result.
 * `bytes` is evaluated only after a call that succeeded, whose arguments are known to be valid. */
#define RETURN_COUNTED(name, real_call, bytes)                                                     \
    static struct operation operation;                                                             \
    uint64_t start = now_ns();                                                                     \
    int result = real_call;                                                                        \
    record(&operation, name, result == MPI_SUCCESS ? (bytes) : 0, start);                          \
    return result

/* ---- The sizes of messages. ---- */

static uint64_t bytes_of(int count, MPI_Datatype type) {
    MPI_Count item_bytes = 0;

    /* The type of an empty message need not be valid. */
    if (count > 0) {
        PMPI_Type_size_x(type, &item_bytes);
    }

    return (uint64_t)count * (uint64_t)item_bytes;
}

static int own_rank(MPI_Comm comm) {
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

static int is_intercommunicator(MPI_Comm comm) {
    int is_inter;
    PMPI_Comm_test_inter(comm, &is_inter);
    return is_inter;
}

/* How many ranks a collective sends to. */
static uint64_t peers(MPI_Comm comm) {
    int ranks = 0;

    if (is_intercommunicator(comm)) {
        PMPI_Comm_remote_size(comm, &ranks);
    } else {
        PMPI_Comm_size(comm, &ranks);
    }

    return (uint64_t)ranks;
}

/* The bytes of a message to each peer, where each has a count of its own. */
static uint64_t bytes_of_all(const int counts[], MPI_Datatype type, MPI_Comm comm) {
    uint64_t ranks = peers(comm);
    uint64_t total = 0;

    for (uint64_t peer = 0; peer < ranks; peer++) {
        total += bytes_of(counts[peer], type);
    }

    return total;
}

/* The bytes that a rank contributes. In place, the arguments of the receive describe them. */
static uint64_t own_bytes(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int recvcount,
                          MPI_Datatype recvtype) {
    if (sendbuf == MPI_IN_PLACE) {
        return bytes_of(recvcount, recvtype);
    }

    return bytes_of(sendcount, sendtype);
}

static int is_root(int root, MPI_Comm comm) {
    if (is_intercommunicator(comm)) {
        return root == MPI_ROOT;
    }

    return root == own_rank(comm);
}

/* On an intercommunicator, the root's own group passes a negative root and sends nothing. */
static int sends_to_root(int root) {
    return root >= 0;
}

static uint64_t arrived_bytes(const MPI_Status *status) {
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);

    return bytes > 0 ? (uint64_t)bytes : 0;
}

/* ---- Point to point. ---- */

int MPI_Send(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED("send", PMPI_Send(buf, count, type, dest, tag, comm), bytes_of(count, type));
}

int MPI_Isend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    RETURN_COUNTED("isend",
                   PMPI_Isend(buf, count, type, dest, tag, comm, request),
                   bytes_of(count, type));
}

int MPI_Ssend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED("ssend", PMPI_Ssend(buf, count, type, dest, tag, comm), bytes_of(count, type));
}

int MPI_Issend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    RETURN_COUNTED("issend",
                   PMPI_Issend(buf, count, type, dest, tag, comm, request),
                   bytes_of(count, type));
}

int MPI_Bsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED("bsend", PMPI_Bsend(buf, count, type, dest, tag, comm), bytes_of(count, type));
}

int MPI_Ibsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    RETURN_COUNTED("ibsend",
                   PMPI_Ibsend(buf, count, type, dest, tag, comm, request),
                   bytes_of(count, type));
}

int MPI_Rsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED("rsend", PMPI_Rsend(buf, count, type, dest, tag, comm), bytes_of(count, type));
}

int MPI_Irsend(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    RETURN_COUNTED("irsend",
                   PMPI_Irsend(buf, count, type, dest, tag, comm, request),
                   bytes_of(count, type));
}

int MPI_Recv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status) {
    /* Only a status says how much has arrived. */
    MPI_Status own_status = {0};
    if (status == MPI_STATUS_IGNORE) {
        status = &own_status;
    }

    RETURN_COUNTED("recv",
                   PMPI_Recv(buf, count, type, source, tag, comm, status),
                   arrived_bytes(status));
}

int MPI_Irecv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    RETURN_COUNTED("irecv",
                   PMPI_Irecv(buf, count, type, source, tag, comm, request),
                   bytes_of(count, type));
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status) {
    RETURN_COUNTED("sendrecv",
                   PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                                 recvtype, source, recvtag, comm, status),
                   bytes_of(sendcount, sendtype));
}

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
    RETURN_COUNTED("wait", PMPI_Wait(request, status), 0);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses) {
    RETURN_COUNTED("waitall", PMPI_Waitall(count, requests, statuses), 0);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status) {
    RETURN_COUNTED("waitany", PMPI_Waitany(count, requests, index, status), 0);
}

/* ---- Collectives. ---- */

int MPI_Barrier(MPI_Comm comm) {
    RETURN_COUNTED("barrier", PMPI_Barrier(comm), 0);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("ibarrier", PMPI_Ibarrier(comm, request), 0);
}

int MPI_Bcast(void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    RETURN_COUNTED("bcast",
                   PMPI_Bcast(buf, count, type, root, comm),
                   is_root(root, comm) ? bytes_of(count, type) : 0);
}

int MPI_Ibcast(void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request) {
    RETURN_COUNTED("ibcast",
                   PMPI_Ibcast(buf, count, type, root, comm, request),
                   is_root(root, comm) ? bytes_of(count, type) : 0);
}

int MPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
               int root, MPI_Comm comm) {
    RETURN_COUNTED("reduce",
                   PMPI_Reduce(sendbuf, recvbuf, count, type, op, root, comm),
                   sends_to_root(root) ? bytes_of(count, type) : 0);
}

int MPI_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                int root, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("ireduce",
                   PMPI_Ireduce(sendbuf, recvbuf, count, type, op, root, comm, request),
                   sends_to_root(root) ? bytes_of(count, type) : 0);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    RETURN_COUNTED("allreduce",
                   PMPI_Allreduce(sendbuf, recvbuf, count, type, op, comm),
                   bytes_of(count, type));
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("iallreduce",
                   PMPI_Iallreduce(sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type));
}

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm) {
    RETURN_COUNTED("scan",
                   PMPI_Scan(sendbuf, recvbuf, count, type, op, comm),
                   bytes_of(count, type));
}

int MPI_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
              MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("iscan",
                   PMPI_Iscan(sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type));
}

int MPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm) {
    RETURN_COUNTED("reduce_scatter_block",
                   PMPI_Reduce_scatter_block(sendbuf, recvbuf, count, type, op, comm),
                   bytes_of(count, type) * peers(comm));
}

int MPI_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int count, MPI_Datatype type,
                              MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("ireduce_scatter_block",
                   PMPI_Ireduce_scatter_block(sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type) * peers(comm));
}

int MPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
               int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
    RETURN_COUNTED("gather",
                   PMPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root,
                               comm),
                   sends_to_root(root)
                       ? own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype)
                       : 0);
}

int MPI_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                MPI_Request *request) {
    RETURN_COUNTED("igather",
                   PMPI_Igather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root,
                                comm, request),
                   sends_to_root(root)
                       ? own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype)
                       : 0);
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, int root,
                MPI_Comm comm) {
    RETURN_COUNTED("gatherv",
                   PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls,
                                recvtype, root, comm),
                   sends_to_root(root) && sendbuf != MPI_IN_PLACE
                       ? bytes_of(sendcount, sendtype)
                       : 0);
}

int MPI_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, int root,
                 MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("igatherv",
                   PMPI_Igatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls,
                                 recvtype, root, comm, request),
                   sends_to_root(root) && sendbuf != MPI_IN_PLACE
                       ? bytes_of(sendcount, sendtype)
                       : 0);
}

int MPI_Scatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
    RETURN_COUNTED("scatter",
                   PMPI_Scatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root,
                                comm),
                   is_root(root, comm) ? bytes_of(sendcount, sendtype) * peers(comm) : 0);
}

int MPI_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                 MPI_Request *request) {
    RETURN_COUNTED("iscatter",
                   PMPI_Iscatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root,
                                 comm, request),
                   is_root(root, comm) ? bytes_of(sendcount, sendtype) * peers(comm) : 0);
}

int MPI_Scatterv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                 MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                 int root, MPI_Comm comm) {
    RETURN_COUNTED("scatterv",
                   PMPI_Scatterv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcount,
                                 recvtype, root, comm),
                   is_root(root, comm) ? bytes_of_all(sendcounts, sendtype, comm) : 0);
}

int MPI_Iscatterv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                  int root, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("iscatterv",
                   PMPI_Iscatterv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcount,
                                  recvtype, root, comm, request),
                   is_root(root, comm) ? bytes_of_all(sendcounts, sendtype, comm) : 0);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED("allgather",
                   PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype));
}

int MPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("iallgather",
                   PMPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm,
                                   request),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype));
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
                   MPI_Comm comm) {
    RETURN_COUNTED("allgatherv",
                   PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls,
                                   recvtype, comm),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of(recvcounts[own_rank(comm)], recvtype)
                       : bytes_of(sendcount, sendtype));
}

int MPI_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                    const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
                    MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("iallgatherv",
                   PMPI_Iallgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls,
                                    recvtype, comm, request),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of(recvcounts[own_rank(comm)], recvtype)
                       : bytes_of(sendcount, sendtype));
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED("alltoall",
                   PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype) * peers(comm));
}

int MPI_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED("ialltoall",
                   PMPI_Ialltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm,
                                  request),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype) * peers(comm));
}

int MPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
                  MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED("alltoallv",
                   PMPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts,
                                  rdispls, recvtype, comm),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_all(recvcounts, recvtype, comm)
                       : bytes_of_all(sendcounts, sendtype, comm));
}

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request) {
    RETURN_COUNTED("ialltoallv",
                   PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts,
                                   rdispls, recvtype, comm, request),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_all(recvcounts, recvtype, comm)
                       : bytes_of_all(sendcounts, sendtype, comm));
}
