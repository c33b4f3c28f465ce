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

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fabtop_counter fabtop_counter; /* A count that only rises, until it is reset. */
typedef struct fabtop_gauge fabtop_gauge;     /* A signed level. */

/* From here to the API, names are for this header's own use. */
struct fabtop_cell {
    uint64_t *slot;
    intptr_t rseq_offset;
    uint32_t rows;
};
void *fabtop_cell_new(const char *category, const char *name, const char *description, const char *unit, int is_gauge);
void fabtop_cell_add(void *cell, uint64_t amount);
uint64_t fabtop_cell_get(const void *cell);
void fabtop_cell_reset(void *cell);
void fabtop_keep_loaded(const void *address);

/* The kernel may look at a restartable sequence after it has run, so dlclose must not unmap one. */
__attribute__((constructor)) static void fabtop_on_load(void) {
    static const char here = 0;
    fabtop_keep_loaded(&here);
}

__attribute__((always_inline)) static inline void fabtop_add_inline(void *cell, uint64_t amount) {
#if defined(__x86_64__) && !defined(__ILP32__) && !defined(__CUDACC__)
    /* The ? puts these sections in the function's group, so that the linker drops them with it. */
    __asm__ goto(".pushsection __rseq_cs, \"aw?\"\n"
                 ".balign 32\n"
                 "3: .quad 0, 5f, 6f - 5f, 7f\n"
                 ".popsection\n"
                 ".pushsection __rseq_failure, \"ax?\"\n"
                 ".byte 0x0f, 0xb9, 0x3d\n"
                 ".long 0x53053053\n"
                 "7: jmp 4f\n"
                 ".popsection\n"
                 "4: leaq 3b(%%rip), %%rax\n"
                 "movq %%rax, %%fs:8(%0)\n"
                 "5: movl %%fs:4(%0), %%eax\n"
                 "cmpl 16(%1), %%eax\n"
                 "jae %l[slow]\n"
                 "shll $8, %%eax\n"
                 "addq (%1), %%rax\n"
                 "addq %2, (%%rax)\n"
                 "6:\n"
                 :
                 : "r"(((const struct fabtop_cell *)cell)->rseq_offset), "r"(cell), "er"(amount)
                 : "rax", "cc"
                 : slow);
    return;
slow:
#endif
    fabtop_cell_add(cell, amount);
}

/* The API. What is made lasts as long as the process. Any text may be NULL. */

static inline fabtop_counter *fabtop_counter_new(const char *category, const char *name, const char *description,
                                                 const char *unit) {
    return (fabtop_counter *)fabtop_cell_new(category, name, description, unit, 0);
}
static inline void fabtop_counter_add(fabtop_counter *counter, uint64_t amount) { fabtop_add_inline(counter, amount); }
static inline void fabtop_counter_inc(fabtop_counter *counter) { fabtop_add_inline(counter, 1); }
static inline uint64_t fabtop_counter_get(const fabtop_counter *counter) { return fabtop_cell_get(counter); }
static inline void fabtop_counter_reset(fabtop_counter *counter) { fabtop_cell_reset(counter); }

static inline fabtop_gauge *fabtop_gauge_new(const char *category, const char *name, const char *description,
                                             const char *unit) {
    return (fabtop_gauge *)fabtop_cell_new(category, name, description, unit, 1);
}
static inline void fabtop_gauge_add(fabtop_gauge *gauge, int64_t amount) { fabtop_add_inline(gauge, (uint64_t)amount); }
static inline void fabtop_gauge_sub(fabtop_gauge *gauge, int64_t amount) { fabtop_add_inline(gauge, -(uint64_t)amount); }
static inline void fabtop_gauge_inc(fabtop_gauge *gauge) { fabtop_gauge_add(gauge, 1); }
static inline void fabtop_gauge_dec(fabtop_gauge *gauge) { fabtop_gauge_add(gauge, -1); }
static inline int64_t fabtop_gauge_get(const fabtop_gauge *gauge) { return (int64_t)fabtop_cell_get(gauge); }
static inline void fabtop_gauge_reset(fabtop_gauge *gauge) { fabtop_cell_reset(gauge); }

/* At file scope: a static pointer that is set before main, and before this module's ordinary constructors.
 * The arguments are its identifier, category, name, description and unit. */
#define FABTOP_COUNTER(identifier, ...) FABTOP_DEFINE_(fabtop_counter, identifier, __VA_ARGS__)
#define FABTOP_GAUGE(identifier, ...) FABTOP_DEFINE_(fabtop_gauge, identifier, __VA_ARGS__)
#define FABTOP_DEFINE_(type, identifier, ...)                                                                          \
    static type *identifier;                                                                                           \
    __attribute__((constructor(101))) static void fabtop_register_##identifier(void) {                                 \
        identifier = type##_new(__VA_ARGS__);                                                                          \
    }                                                                                                                  \
    struct fabtop_cell

#ifdef __cplusplus
}
#endif
#endif
