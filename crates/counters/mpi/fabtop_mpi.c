/* Counts an unmodified C, C++ or Fortran program's MPI calls, bytes and time.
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
 *
 * Fortran's three bindings convert their arguments and call the C function. Open MPI's call it by
 * its PMPI_ name, and MPICH's by either name. So each wrapper takes both names, and has the loader
 * find the real function. No compiler's way of naming or passing things matters.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fabtop_counters.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* ---- Counting. ---- */

/* One MPI function, and its counters. Those exist once `calls` is set. */
struct operation {
    void *real_function;
    fabtop_counter *calls;
    fabtop_counter *bytes;
    fabtop_counter *time;
};

/* An MPI may build one call from others, which the program has not made. */
static __thread int is_inside_call;

static void *real_function(struct operation *operation, const char *symbol) {
    void *function = __atomic_load_n(&operation->real_function, __ATOMIC_RELAXED);
    if (function) {
        return function;
    }

    function = dlsym(RTLD_NEXT, symbol);
    if (!function) {
        fprintf(stderr, "libfabtop_mpi: no later library has %s; load it before MPI\n", symbol);
        abort();
    }

    __atomic_store_n(&operation->real_function, function, __ATOMIC_RELAXED);
    return function;
}

/* Launchers state the rank in many ways, and an outer launcher's variables may be left over. */
static void publish_rank(void) {
    int is_initialized = 0;
    int is_finalized = 0;
    int rank;

    /* A program that uses only sessions has no world. */
    PMPI_Initialized(&is_initialized);
    PMPI_Finalized(&is_finalized);
    if (is_initialized && !is_finalized && PMPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS) {
        fabtop_set_rank((uint32_t)rank);
    }
}

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);

    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static fabtop_counter *new_counter(const char *call, const char *quantity, const char *unit) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s", call, quantity);

    /* Only the first letter of a call is a capital, and tolower would depend on the locale. */
    name[0] += 'a' - 'A';

    return fabtop_counter_new("mpi", name, "Counted through the MPI profiling interface", unit);
}

static void make_counters(struct operation *operation, const char *call) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&making);
    if (!operation->calls) {
        publish_rank();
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

/* This is a wrapper's head. It defines PMPI_name, and MPI_name as the same function. */
#define WRAP(name, ...)                                                                            \
    int MPI_##name(__VA_ARGS__) __attribute__((alias("PMPI_" #name)));                             \
    int PMPI_##name(__VA_ARGS__)

/* This is a wrapper's body. It makes the real call, counts it under `name` and returns its result.
 * `bytes` is evaluated only after a call that succeeded, whose arguments are known to be valid. */
#define RETURN_COUNTED(name, arguments, bytes)                                                     \
    static struct operation operation;                                                             \
    __typeof__(&PMPI_##name) real = (__typeof__(real))real_function(&operation, __func__);         \
    if (is_inside_call) {                                                                          \
        return real arguments;                                                                     \
    }                                                                                              \
                                                                                                   \
    uint64_t start = now_ns();                                                                     \
    is_inside_call = 1;                                                                            \
    int result = real arguments;                                                                   \
    is_inside_call = 0;                                                                            \
                                                                                                   \
    record(&operation, #name, result == MPI_SUCCESS ? (bytes) : 0, start);                         \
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

static uint64_t own_group_size(MPI_Comm comm) {
    int ranks = 0;
    PMPI_Comm_size(comm, &ranks);
    return (uint64_t)ranks;
}

/* How many ranks a neighbourhood collective sends to. */
static uint64_t neighbors(MPI_Comm comm) {
    int topology = MPI_UNDEFINED;
    int count = 0;
    PMPI_Topo_test(comm, &topology);

    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &count);
        count *= 2;
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, own_rank(comm), &count);
    } else if (topology == MPI_DIST_GRAPH) {
        int sources;
        int is_weighted;
        PMPI_Dist_graph_neighbors_count(comm, &sources, &count, &is_weighted);
    }

    return (uint64_t)count;
}

/* The bytes of a message to each peer, where each has a count of its own. */
static uint64_t bytes_of_all(const int counts[], MPI_Datatype type, uint64_t ranks) {
    uint64_t total = 0;

    for (uint64_t peer = 0; peer < ranks; peer++) {
        total += bytes_of(counts[peer], type);
    }

    return total;
}

/* The same, where each also has a type of its own. */
static uint64_t bytes_of_mixed(const int counts[], const MPI_Datatype types[], uint64_t ranks) {
    uint64_t total = 0;

    for (uint64_t peer = 0; peer < ranks; peer++) {
        total += bytes_of(counts[peer], types[peer]);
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

WRAP(Send, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED(Send, (buf, count, type, dest, tag, comm), bytes_of(count, type));
}

WRAP(Isend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Isend, (buf, count, type, dest, tag, comm, request), bytes_of(count, type));
}

WRAP(Ssend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED(Ssend, (buf, count, type, dest, tag, comm), bytes_of(count, type));
}

WRAP(Issend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Issend, (buf, count, type, dest, tag, comm, request), bytes_of(count, type));
}

WRAP(Bsend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED(Bsend, (buf, count, type, dest, tag, comm), bytes_of(count, type));
}

WRAP(Ibsend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Ibsend, (buf, count, type, dest, tag, comm, request), bytes_of(count, type));
}

WRAP(Rsend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
    RETURN_COUNTED(Rsend, (buf, count, type, dest, tag, comm), bytes_of(count, type));
}

WRAP(Irsend, const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Irsend, (buf, count, type, dest, tag, comm, request), bytes_of(count, type));
}

WRAP(Recv, void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
     MPI_Status *status) {
    /* Only a status says how much has arrived. */
    MPI_Status own_status = {0};
    if (status == MPI_STATUS_IGNORE) {
        status = &own_status;
    }

    RETURN_COUNTED(Recv, (buf, count, type, source, tag, comm, status), arrived_bytes(status));
}

WRAP(Irecv, void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Irecv, (buf, count, type, source, tag, comm, request), bytes_of(count, type));
}

WRAP(Sendrecv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
     void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
     MPI_Status *status) {
    RETURN_COUNTED(Sendrecv,
                   (sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                    source, recvtag, comm, status),
                   bytes_of(sendcount, sendtype));
}

WRAP(Sendrecv_replace, void *buf, int count, MPI_Datatype type, int dest, int sendtag, int source,
     int recvtag, MPI_Comm comm, MPI_Status *status) {
    RETURN_COUNTED(Sendrecv_replace,
                   (buf, count, type, dest, sendtag, source, recvtag, comm, status),
                   bytes_of(count, type));
}

WRAP(Probe, int source, int tag, MPI_Comm comm, MPI_Status *status) {
    RETURN_COUNTED(Probe, (source, tag, comm, status), 0);
}

WRAP(Mprobe, int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status) {
    RETURN_COUNTED(Mprobe, (source, tag, comm, message, status), 0);
}

WRAP(Mrecv, void *buf, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status) {
    MPI_Status own_status = {0};
    if (status == MPI_STATUS_IGNORE) {
        status = &own_status;
    }

    RETURN_COUNTED(Mrecv, (buf, count, type, message, status), arrived_bytes(status));
}

WRAP(Wait, MPI_Request *request, MPI_Status *status) {
    RETURN_COUNTED(Wait, (request, status), 0);
}

WRAP(Waitall, int count, MPI_Request requests[], MPI_Status *statuses) {
    RETURN_COUNTED(Waitall, (count, requests, statuses), 0);
}

WRAP(Waitany, int count, MPI_Request requests[], int *index, MPI_Status *status) {
    RETURN_COUNTED(Waitany, (count, requests, index, status), 0);
}

WRAP(Waitsome, int count, MPI_Request requests[], int *finished, int indices[],
     MPI_Status *statuses) {
    RETURN_COUNTED(Waitsome, (count, requests, finished, indices, statuses), 0);
}

/* ---- Collectives. ---- */

WRAP(Barrier, MPI_Comm comm) {
    RETURN_COUNTED(Barrier, (comm), 0);
}

WRAP(Ibarrier, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ibarrier, (comm, request), 0);
}

WRAP(Bcast, void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    RETURN_COUNTED(Bcast,
                   (buf, count, type, root, comm),
                   is_root(root, comm) ? bytes_of(count, type) : 0);
}

WRAP(Ibcast, void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Ibcast,
                   (buf, count, type, root, comm, request),
                   is_root(root, comm) ? bytes_of(count, type) : 0);
}

WRAP(Reduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
     MPI_Comm comm) {
    RETURN_COUNTED(Reduce,
                   (sendbuf, recvbuf, count, type, op, root, comm),
                   sends_to_root(root) ? bytes_of(count, type) : 0);
}

WRAP(Ireduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
     MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ireduce,
                   (sendbuf, recvbuf, count, type, op, root, comm, request),
                   sends_to_root(root) ? bytes_of(count, type) : 0);
}

WRAP(Allreduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm) {
    RETURN_COUNTED(Allreduce, (sendbuf, recvbuf, count, type, op, comm), bytes_of(count, type));
}

WRAP(Iallreduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iallreduce,
                   (sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type));
}

WRAP(Scan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm) {
    RETURN_COUNTED(Scan, (sendbuf, recvbuf, count, type, op, comm), bytes_of(count, type));
}

WRAP(Iscan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iscan,
                   (sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type));
}

WRAP(Exscan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm) {
    RETURN_COUNTED(Exscan, (sendbuf, recvbuf, count, type, op, comm), bytes_of(count, type));
}

WRAP(Iexscan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
     MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iexscan,
                   (sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type));
}

WRAP(Reduce_scatter, const void *sendbuf, void *recvbuf, const int counts[], MPI_Datatype type,
     MPI_Op op, MPI_Comm comm) {
    RETURN_COUNTED(Reduce_scatter,
                   (sendbuf, recvbuf, counts, type, op, comm),
                   bytes_of_all(counts, type, own_group_size(comm)));
}

WRAP(Ireduce_scatter, const void *sendbuf, void *recvbuf, const int counts[], MPI_Datatype type,
     MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ireduce_scatter,
                   (sendbuf, recvbuf, counts, type, op, comm, request),
                   bytes_of_all(counts, type, own_group_size(comm)));
}

WRAP(Reduce_scatter_block, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type,
     MPI_Op op, MPI_Comm comm) {
    RETURN_COUNTED(Reduce_scatter_block,
                   (sendbuf, recvbuf, count, type, op, comm),
                   bytes_of(count, type) * peers(comm));
}

WRAP(Ireduce_scatter_block, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type,
     MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ireduce_scatter_block,
                   (sendbuf, recvbuf, count, type, op, comm, request),
                   bytes_of(count, type) * peers(comm));
}

WRAP(Gather, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
    RETURN_COUNTED(Gather,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm),
                   sends_to_root(root)
                       ? own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype)
                       : 0);
}

WRAP(Igather, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Igather,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm,
                    request),
                   sends_to_root(root)
                       ? own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype)
                       : 0);
}

WRAP(Gatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, int root, MPI_Comm comm) {
    RETURN_COUNTED(Gatherv,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, root,
                    comm),
                   sends_to_root(root) && sendbuf != MPI_IN_PLACE
                       ? bytes_of(sendcount, sendtype)
                       : 0);
}

WRAP(Igatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, int root, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Igatherv,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, root,
                    comm, request),
                   sends_to_root(root) && sendbuf != MPI_IN_PLACE
                       ? bytes_of(sendcount, sendtype)
                       : 0);
}

WRAP(Scatter, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
    RETURN_COUNTED(Scatter,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm),
                   is_root(root, comm) ? bytes_of(sendcount, sendtype) * peers(comm) : 0);
}

WRAP(Iscatter, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iscatter,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm,
                    request),
                   is_root(root, comm) ? bytes_of(sendcount, sendtype) * peers(comm) : 0);
}

WRAP(Scatterv, const void *sendbuf, const int sendcounts[], const int sdispls[],
     MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
     MPI_Comm comm) {
    RETURN_COUNTED(Scatterv,
                   (sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcount, recvtype, root,
                    comm),
                   is_root(root, comm) ? bytes_of_all(sendcounts, sendtype, peers(comm)) : 0);
}

WRAP(Iscatterv, const void *sendbuf, const int sendcounts[], const int sdispls[],
     MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
     MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iscatterv,
                   (sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcount, recvtype, root,
                    comm, request),
                   is_root(root, comm) ? bytes_of_all(sendcounts, sendtype, peers(comm)) : 0);
}

WRAP(Allgather, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Allgather,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype));
}

WRAP(Iallgather, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Iallgather,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype));
}

WRAP(Allgatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Allgatherv,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of(recvcounts[own_rank(comm)], recvtype)
                       : bytes_of(sendcount, sendtype));
}

WRAP(Iallgatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
     MPI_Request *request) {
    RETURN_COUNTED(Iallgatherv,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm,
                    request),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of(recvcounts[own_rank(comm)], recvtype)
                       : bytes_of(sendcount, sendtype));
}

WRAP(Alltoall, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Alltoall,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype) * peers(comm));
}

WRAP(Ialltoall, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ialltoall,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request),
                   own_bytes(sendbuf, sendcount, sendtype, recvcount, recvtype) * peers(comm));
}

WRAP(Alltoallv, const void *sendbuf, const int sendcounts[], const int sdispls[],
     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
     MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Alltoallv,
                   (sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype,
                    comm),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_all(recvcounts, recvtype, peers(comm))
                       : bytes_of_all(sendcounts, sendtype, peers(comm)));
}

WRAP(Ialltoallv, const void *sendbuf, const int sendcounts[], const int sdispls[],
     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
     MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ialltoallv,
                   (sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype,
                    comm, request),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_all(recvcounts, recvtype, peers(comm))
                       : bytes_of_all(sendcounts, sendtype, peers(comm)));
}

WRAP(Alltoallw, const void *sendbuf, const int sendcounts[], const int sdispls[],
     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[], const int rdispls[],
     const MPI_Datatype recvtypes[], MPI_Comm comm) {
    RETURN_COUNTED(Alltoallw,
                   (sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls,
                    recvtypes, comm),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_mixed(recvcounts, recvtypes, peers(comm))
                       : bytes_of_mixed(sendcounts, sendtypes, peers(comm)));
}

WRAP(Ialltoallw, const void *sendbuf, const int sendcounts[], const int sdispls[],
     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[], const int rdispls[],
     const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Request *request) {
    RETURN_COUNTED(Ialltoallw,
                   (sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls,
                    recvtypes, comm, request),
                   sendbuf == MPI_IN_PLACE
                       ? bytes_of_mixed(recvcounts, recvtypes, peers(comm))
                       : bytes_of_mixed(sendcounts, sendtypes, peers(comm)));
}

/* ---- Collectives among neighbours. ---- */

WRAP(Neighbor_allgather, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Neighbor_allgather,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   bytes_of(sendcount, sendtype));
}

WRAP(Neighbor_allgatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Neighbor_allgatherv,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm),
                   bytes_of(sendcount, sendtype));
}

WRAP(Neighbor_alltoall, const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
     int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Neighbor_alltoall,
                   (sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm),
                   bytes_of(sendcount, sendtype) * neighbors(comm));
}

WRAP(Neighbor_alltoallv, const void *sendbuf, const int sendcounts[], const int sdispls[],
     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
     MPI_Datatype recvtype, MPI_Comm comm) {
    RETURN_COUNTED(Neighbor_alltoallv,
                   (sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype,
                    comm),
                   bytes_of_all(sendcounts, sendtype, neighbors(comm)));
}

WRAP(Neighbor_alltoallw, const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
     const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm) {
    RETURN_COUNTED(Neighbor_alltoallw,
                   (sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls,
                    recvtypes, comm),
                   bytes_of_mixed(sendcounts, sendtypes, neighbors(comm)));
}

/* ---- The calls of one-sided communication in which ranks wait for each other. ---- */

WRAP(Win_fence, int assertion, MPI_Win window) {
    RETURN_COUNTED(Win_fence, (assertion, window), 0);
}

WRAP(Win_start, MPI_Group group, int assertion, MPI_Win window) {
    RETURN_COUNTED(Win_start, (group, assertion, window), 0);
}

WRAP(Win_complete, MPI_Win window) {
    RETURN_COUNTED(Win_complete, (window), 0);
}

WRAP(Win_wait, MPI_Win window) {
    RETURN_COUNTED(Win_wait, (window), 0);
}
