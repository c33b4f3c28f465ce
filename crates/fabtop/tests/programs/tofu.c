/* Stands in for TofuD's driver when it is preloaded.
 *
 * The device file holds a line for each port: an errno to fail with (or 0), and then the eight
 * documented values. Slots that are masked, or are not documented, get garbage.
 *
 * With TOFU_RATES set, the values are rates a second. With TOFU_MASK set, any other mask fails.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define GET_PORT_STATISTICS _IOWR('d', 9, long)
#define GARBAGE 0xbad0bad0bad0bad0

enum { PORTS = 10, SLOTS = 31, VALUES = 8, NUMBERS_IN_LINE = 1 + VALUES };

static const int DOCUMENTED_SLOTS[VALUES] = {0, 1, 2, 3, 6, 7, 16, 17};

struct statistics {
    int port;
    uint64_t skip_mask;
    uint64_t slots[SLOTS];
};
_Static_assert(sizeof(struct statistics) == 264, "the driver's layout");

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);

    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int is_valid(const struct statistics *request) {
    const char *expected_mask = getenv("TOFU_MASK");
    if (expected_mask && request->skip_mask != strtoull(expected_mask, NULL, 16)) {
        return 0;
    }

    return request->port >= 1 && request->port <= PORTS;
}

static void fill_slots(struct statistics *statistics, char *values) {
    double seconds = now_seconds();

    for (int slot = 0; slot < SLOTS; slot++) {
        statistics->slots[slot] = GARBAGE;
    }

    for (int index = 0; index < VALUES; index++) {
        uint64_t value = strtoull(values, &values, 10);
        if (getenv("TOFU_RATES")) {
            value = (uint64_t)((double)value * seconds);
        }

        int slot = DOCUMENTED_SLOTS[index];
        int is_skipped = (statistics->skip_mask >> slot) & 1;
        if (!is_skipped) {
            statistics->slots[slot] = value;
        }
    }
}

/* Returns 0, or the errno to fail with. */
static int get_statistics(int file, struct statistics *statistics) {
    char text[4096] = {0};
    if (!is_valid(statistics) || pread(file, text, sizeof text - 1, 0) < 0) {
        return EINVAL;
    }

    char *next = text;
    for (int skipped = 0; skipped < NUMBERS_IN_LINE * (statistics->port - 1); skipped++) {
        strtoull(next, &next, 10);
    }

    int error = (int)strtol(next, &next, 10);
    if (error == 0) {
        fill_slots(statistics, next);
    }
    return error;
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);

    if (request != GET_PORT_STATISTICS) {
        return (int)syscall(SYS_ioctl, file, request, argument);
    }

    errno = get_statistics(file, argument);
    return errno == 0 ? 0 : -1;
}
