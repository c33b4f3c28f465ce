/* The loops that are timed from C. */
#include <dazzle.h>
#include <fabtop_counters.h>

FABTOP_COUNTER(ours, "bench", "from_c", "", "");
DZL_DEFINE_COUNTER(theirs, "bench", "dazzle", "")

void add_plain(uint64_t times) {
    uint64_t private_count = 0;

    while (times--) {
        __asm__ volatile("addq $1, (%0)" : : "r"(&private_count) : "memory");
    }
}

void add_ours(uint64_t times) {
    while (times--) {
        fabtop_counter_inc(ours);
    }
}

void add_dazzle(uint64_t times) {
    while (times--) {
        DZL_COUNTER_INC(theirs);
    }
}
