/* Exact per-CPU counters in shared memory, for C and C++ under GCC or Clang.
 *
 *     FABTOP_COUNTER(sends, "mpi", "sends", "Messages sent", "");
 *     fabtop_counter_add(sends, 1);
 *
 * Build with `pkg-config --cflags --libs fabtop-counters`, and read with `fabtop counters --local`.
 * Updates never fail, and are safe in signal handlers. A forked child starts again from zero.
 */
#ifndef FABTOP_COUNTERS_H
#define FABTOP_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A count that only rises, until it is reset. */
typedef struct fabtop_counter fabtop_counter;

/* A signed level that rises and falls. */
typedef struct fabtop_gauge fabtop_gauge;

/* ---- From here to the API, names are for this header's own use. ---- */

/* The first fields of the library's counter, which the inlined add reads. */
struct fabtop_cell {
    uint64_t *slot;       /* Its slot in the row of CPU 0. */
    intptr_t rseq_offset; /* Where each thread's struct rseq lies from its thread pointer. */
    uint32_t rows;        /* How many CPUs have a row. */
};

#if !defined(__cplusplus)
#define FABTOP_ASSERT_(condition) __extension__ _Static_assert(condition, #condition)
#elif __cplusplus >= 201103L
#define FABTOP_ASSERT_(condition) static_assert(condition, #condition)
#else
#define FABTOP_ASSERT_(condition) extern char fabtop_assertion_[(condition) ? 1 : -1]
#endif

/* The library asserts the same offsets of its own structure. */
FABTOP_ASSERT_(offsetof(struct fabtop_cell, slot) == 0);
FABTOP_ASSERT_(offsetof(struct fabtop_cell, rseq_offset) == sizeof(void *));
FABTOP_ASSERT_(offsetof(struct fabtop_cell, rows) == 2 * sizeof(void *));

enum {
    FABTOP_ROW_SHIFT_ = 8,               /* A CPU's row has 256 bytes. */
    FABTOP_RSEQ_CPU_ID_ = 4,             /* The offset of cpu_id in the kernel's struct rseq. */
    FABTOP_RSEQ_CS_ = 8,                 /* The offset of rseq_cs in the same. */
    FABTOP_RSEQ_SIGNATURE_ = 0x53053053  /* What must precede every abort handler. */
};

void *fabtop_cell_new(const char *category, const char *name, const char *description,
                      const char *unit, int is_gauge);
void fabtop_cell_add(void *cell, uint64_t amount);
uint64_t fabtop_cell_get(const void *cell);
void fabtop_cell_reset(void *cell);
void fabtop_keep_loaded(const void *address);

/* The kernel may look at a restartable sequence after it has run, so dlclose must not unmap one. */
__attribute__((constructor)) static void fabtop_on_load(void) {
    static const char here = 0;
    fabtop_keep_loaded(&here);
}

/* The kernel restarts this add if the thread is preempted, migrated or signalled within it. */
__attribute__((always_inline)) static inline void fabtop_add_inline(void *cell, uint64_t amount) {
#if defined(__x86_64__) && !defined(__ILP32__) && !defined(__CUDACC__)
    __asm__ goto(
        /* The descriptor: version and flags, the start, the length and the abort handler.
         * The ? puts a section in the function's group, so that the linker drops both together. */
        ".pushsection __rseq_cs, \"aw?\"\n"
        ".balign 32\n"
        "3: .quad 0, 5f, 6f - 5f, 7f\n"
        ".popsection\n"
        /* The abort handler starts over. The signature is the operand of a ud1. */
        ".pushsection __rseq_failure, \"ax?\"\n"
        ".byte 0x0f, 0xb9, 0x3d\n"
        ".long %c[signature]\n"
        "7: jmp 4f\n"
        ".popsection\n"
        /* Tell the kernel which sequence follows. */
        "4: leaq 3b(%%rip), %%rax\n"
        "movq %%rax, %%fs:%c[rseq_cs](%[area])\n"
        /* The sequence finds this CPU's slot, and its last instruction commits. */
        "5: movl %%fs:%c[cpu_id](%[area]), %%eax\n"
        "cmpl %c[rows](%[cell]), %%eax\n"
        "jae %l[no_row]\n"
        "shll %[row_shift], %%eax\n"
        "addq %c[slot](%[cell]), %%rax\n"
        "addq %[amount], (%%rax)\n"
        "6:\n"
        :
        : [area] "r"(((const struct fabtop_cell *)cell)->rseq_offset),
          [cell] "r"(cell),
          [amount] "er"(amount),
          [slot] "i"(offsetof(struct fabtop_cell, slot)),
          [rows] "i"(offsetof(struct fabtop_cell, rows)),
          [row_shift] "i"(FABTOP_ROW_SHIFT_),
          [cpu_id] "i"(FABTOP_RSEQ_CPU_ID_),
          [rseq_cs] "i"(FABTOP_RSEQ_CS_),
          [signature] "i"(FABTOP_RSEQ_SIGNATURE_)
        : "rax", "cc"
        : no_row);
    return;
no_row:
#endif
    fabtop_cell_add(cell, amount);
}

/* ---- The API. ---- */

/* Makes a counter that lasts as long as the process. Any text may be NULL. */
static inline fabtop_counter *fabtop_counter_new(const char *category, const char *name,
                                                 const char *description, const char *unit) {
    return (fabtop_counter *)fabtop_cell_new(category, name, description, unit, 0);
}

/* Adds the amount. */
static inline void fabtop_counter_add(fabtop_counter *counter, uint64_t amount) {
    fabtop_add_inline(counter, amount);
}

/* Adds one. */
static inline void fabtop_counter_inc(fabtop_counter *counter) {
    fabtop_add_inline(counter, 1);
}

/* Returns the sum over all CPUs. It takes far longer than an update. */
static inline uint64_t fabtop_counter_get(const fabtop_counter *counter) {
    return fabtop_cell_get(counter);
}

/* Starts again from zero. An update made meanwhile counts either before or after. */
static inline void fabtop_counter_reset(fabtop_counter *counter) {
    fabtop_cell_reset(counter);
}

/* Makes a gauge that lasts as long as the process. Any text may be NULL. */
static inline fabtop_gauge *fabtop_gauge_new(const char *category, const char *name,
                                             const char *description, const char *unit) {
    return (fabtop_gauge *)fabtop_cell_new(category, name, description, unit, 1);
}

/* Adds the amount. */
static inline void fabtop_gauge_add(fabtop_gauge *gauge, int64_t amount) {
    fabtop_add_inline(gauge, (uint64_t)amount);
}

/* Subtracts the amount. */
static inline void fabtop_gauge_sub(fabtop_gauge *gauge, int64_t amount) {
    fabtop_add_inline(gauge, -(uint64_t)amount);
}

/* Adds one. */
static inline void fabtop_gauge_inc(fabtop_gauge *gauge) {
    fabtop_gauge_add(gauge, 1);
}

/* Subtracts one. */
static inline void fabtop_gauge_dec(fabtop_gauge *gauge) {
    fabtop_gauge_add(gauge, -1);
}

/* Returns the sum over all CPUs. It takes far longer than an update. */
static inline int64_t fabtop_gauge_get(const fabtop_gauge *gauge) {
    return (int64_t)fabtop_cell_get(gauge);
}

/* Starts again from zero. An update made meanwhile counts either before or after. */
static inline void fabtop_gauge_reset(fabtop_gauge *gauge) {
    fabtop_cell_reset(gauge);
}

/* States this process's rank in its job, in place of the one that the environment gives. */
void fabtop_set_rank(uint32_t rank);

/* At file scope, each defines a static pointer that is set before main, and before this module's
 * ordinary constructors. The arguments are its identifier, category, name, description and unit. */
#define FABTOP_COUNTER(identifier, ...) FABTOP_DEFINE_(fabtop_counter, identifier, __VA_ARGS__)
#define FABTOP_GAUGE(identifier, ...) FABTOP_DEFINE_(fabtop_gauge, identifier, __VA_ARGS__)

/* 101 is the first priority that is open to programs. The last line takes the semicolon. */
#define FABTOP_DEFINE_(type, identifier, ...)                                                      \
    static type *identifier;                                                                       \
    __attribute__((constructor(101))) static void fabtop_register_##identifier(void) {             \
        identifier = type##_new(__VA_ARGS__);                                                      \
    }                                                                                              \
    struct fabtop_cell

#ifdef __cplusplus
}
#endif
#endif
