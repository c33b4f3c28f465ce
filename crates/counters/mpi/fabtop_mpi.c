/* Counts an unmodified C or C++ program's MPI calls, bytes and time. Build it with the site's own MPI:
 *
 *     mpicc -O2 -shared -fPIC -o libfabtop_mpi.so fabtop_mpi.c $(pkg-config --cflags --libs fabtop-counters)
 *     mpirun -x LD_PRELOAD=$PWD/libfabtop_mpi.so ./program
 *
 * Bytes are those that this rank sends, or for a receive those that arrive (if it does not block: those it has room
 * for). The time of a call that does not block shows under the call that waits for it.
 */
#define _POSIX_C_SOURCE 200809L
#include <fabtop_counters.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

struct operation {
    fabtop_counter *calls, *bytes, *time;
};

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static fabtop_counter *make(const char *call, const char *what, const char *unit) {
    char name[64];
    snprintf(name, sizeof name, "%s.%s", call, what);
    return fabtop_counter_new("mpi", name, "Counted through the MPI profiling interface", unit);
}

/* Counters are made on first use, so that launchers that inherit the library make none. */
static void count(struct operation *operation, const char *call, uint64_t bytes, uint64_t start) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    uint64_t end = now();
    if (!__atomic_load_n(&operation->calls, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&making);
        if (!operation->calls) {
            operation->bytes = make(call, "bytes", "bytes");
            operation->time = make(call, "time", "ns");
            __atomic_store_n(&operation->calls, make(call, "calls", ""), __ATOMIC_RELEASE);
        }
        pthread_mutex_unlock(&making);
    }
    fabtop_counter_inc(operation->calls);
    fabtop_counter_add(operation->bytes, bytes);
    fabtop_counter_add(operation->time, end - start);
}

static uint64_t size(int items, MPI_Datatype type) {
    MPI_Count each = 0;
    if (items > 0) PMPI_Type_size_x(type, &each);
    return (uint64_t)items * (uint64_t)each;
}

static uint64_t peers(MPI_Comm comm) {
    int is_inter, ranks = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &ranks);
    return (uint64_t)ranks;
}

static uint64_t sizes(const int *items, MPI_Datatype type, MPI_Comm comm) {
    uint64_t total = 0;
    for (uint64_t peer = peers(comm); peer-- > 0;) total += size(items[peer], type);
    return total;
}

static int rank(MPI_Comm comm) {
    int own;
    PMPI_Comm_rank(comm, &own);
    return own;
}

/* On an intercommunicator, the root's own group passes a negative root and sends nothing of its own. */
static int is_root(int root, MPI_Comm comm) {
    int is_inter;
    PMPI_Comm_test_inter(comm, &is_inter);
    return is_inter ? root == MPI_ROOT : root == rank(comm);
}

static uint64_t arrived(const MPI_Status *status) {
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

#define WRAP(call, name, parameters, arguments, bytes)                                                                 \
    int MPI_##call parameters {                                                                                        \
        static struct operation operation;                                                                             \
        uint64_t start = now();                                                                                        \
        int result = PMPI_##call arguments;                                                                            \
        count(&operation, name, result == MPI_SUCCESS ? (bytes) : 0, start);                                           \
        return result;                                                                                                 \
    }
/* The blocking and the non-blocking form. */
#define BOTH(call, started, name, parameters, arguments, bytes)                                                        \
    WRAP(call, name, parameters, arguments, bytes)                                                                     \
    WRAP(started, "i" name, (LIST parameters, MPI_Request * request), (LIST arguments, request), bytes)
#define LIST(...) __VA_ARGS__
#define OUT const void *out, int n, MPI_Datatype t
#define IN void *in, int m, MPI_Datatype u
#define IN_EACH void *in, const int ms[], const int at[], MPI_Datatype u
#define OUT_EACH const void *out, const int ns[], const int from[], MPI_Datatype t
#define REDUCED const void *out, void *in, int n, MPI_Datatype t, MPI_Op op
#define SENT (out == MPI_IN_PLACE ? size(m, u) : size(n, t))

BOTH(Send, Isend, "send", (OUT, int to, int tag, MPI_Comm c), (out, n, t, to, tag, c), size(n, t))
BOTH(Ssend, Issend, "ssend", (OUT, int to, int tag, MPI_Comm c), (out, n, t, to, tag, c), size(n, t))
BOTH(Bsend, Ibsend, "bsend", (OUT, int to, int tag, MPI_Comm c), (out, n, t, to, tag, c), size(n, t))
BOTH(Rsend, Irsend, "rsend", (OUT, int to, int tag, MPI_Comm c), (out, n, t, to, tag, c), size(n, t))
WRAP(Irecv, "irecv", (IN, int of, int tag, MPI_Comm c, MPI_Request *r), (in, m, u, of, tag, c, r), size(m, u))
WRAP(Sendrecv, "sendrecv", (OUT, int to, int tag, IN, int of, int wanted, MPI_Comm c, MPI_Status *s),
     (out, n, t, to, tag, in, m, u, of, wanted, c, s), size(n, t))
WRAP(Wait, "wait", (MPI_Request *r, MPI_Status *s), (r, s), 0)
WRAP(Waitall, "waitall", (int n, MPI_Request r[], MPI_Status *s), (n, r, s), 0)
WRAP(Waitany, "waitany", (int n, MPI_Request r[], int *index, MPI_Status *s), (n, r, index, s), 0)

BOTH(Barrier, Ibarrier, "barrier", (MPI_Comm c), (c), 0)
BOTH(Bcast, Ibcast, "bcast", (IN, int root, MPI_Comm c), (in, m, u, root, c), is_root(root, c) ? size(m, u) : 0)
BOTH(Reduce, Ireduce, "reduce", (REDUCED, int root, MPI_Comm c), (out, in, n, t, op, root, c), root < 0 ? 0 : size(n, t))
BOTH(Allreduce, Iallreduce, "allreduce", (REDUCED, MPI_Comm c), (out, in, n, t, op, c), size(n, t))
BOTH(Scan, Iscan, "scan", (REDUCED, MPI_Comm c), (out, in, n, t, op, c), size(n, t))
BOTH(Reduce_scatter_block, Ireduce_scatter_block, "reduce_scatter_block", (REDUCED, MPI_Comm c), (out, in, n, t, op, c),
     size(n, t) * peers(c))
BOTH(Gather, Igather, "gather", (OUT, IN, int root, MPI_Comm c), (out, n, t, in, m, u, root, c), root < 0 ? 0 : SENT)
BOTH(Gatherv, Igatherv, "gatherv", (OUT, IN_EACH, int root, MPI_Comm c), (out, n, t, in, ms, at, u, root, c),
     root < 0 || out == MPI_IN_PLACE ? 0 : size(n, t))
BOTH(Scatter, Iscatter, "scatter", (OUT, IN, int root, MPI_Comm c), (out, n, t, in, m, u, root, c),
     is_root(root, c) ? size(n, t) * peers(c) : 0)
BOTH(Scatterv, Iscatterv, "scatterv", (OUT_EACH, IN, int root, MPI_Comm c), (out, ns, from, t, in, m, u, root, c),
     is_root(root, c) ? sizes(ns, t, c) : 0)
BOTH(Allgather, Iallgather, "allgather", (OUT, IN, MPI_Comm c), (out, n, t, in, m, u, c), SENT)
BOTH(Allgatherv, Iallgatherv, "allgatherv", (OUT, IN_EACH, MPI_Comm c), (out, n, t, in, ms, at, u, c),
     out == MPI_IN_PLACE ? size(ms[rank(c)], u) : size(n, t))
BOTH(Alltoall, Ialltoall, "alltoall", (OUT, IN, MPI_Comm c), (out, n, t, in, m, u, c), peers(c) * SENT)
BOTH(Alltoallv, Ialltoallv, "alltoallv", (OUT_EACH, IN_EACH, MPI_Comm c), (out, ns, from, t, in, ms, at, u, c),
     out == MPI_IN_PLACE ? sizes(ms, u, c) : sizes(ns, t, c))

int MPI_Recv(IN, int of, int tag, MPI_Comm c, MPI_Status *wanted) {
    static struct operation operation;
    MPI_Status own = {0}, *status = wanted == MPI_STATUS_IGNORE ? &own : wanted;
    uint64_t start = now();
    int result = PMPI_Recv(in, m, u, of, tag, c, status);
    count(&operation, "recv", result == MPI_SUCCESS ? arrived(status) : 0, start);
    return result;
}
