/* Stands in for TofuD's driver when preloaded.
 *
 * The device file holds a line for each port: an errno to fail with (or 0), then the eight documented values.
 * With TOFU_RATES set, the values are rates a second. Slots that are masked, or not documented, get garbage.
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

struct statistics {
    int port;
    uint64_t mask;
    uint64_t slots[31];
};
_Static_assert(sizeof(struct statistics) == 264, "the driver's layout");

int ioctl(int file, unsigned long request, ...) {
    static const int documented[8] = {0, 1, 2, 3, 6, 7, 16, 17};
    va_list rest;
    va_start(rest, request);
    struct statistics *wanted = va_arg(rest, struct statistics *);
    va_end(rest);
    if (request != _IOWR('d', 9, long)) return (int)syscall(SYS_ioctl, file, request, wanted);
    char text[4096] = {0}, *next = text;
    if (wanted->port < 1 || wanted->port > 10 || pread(file, text, sizeof text - 1, 0) < 0) return errno = EINVAL, -1;
    if (getenv("TOFU_MASK") && wanted->mask != strtoull(getenv("TOFU_MASK"), NULL, 16)) return errno = EINVAL, -1;
    for (int skipped = 0; skipped < 9 * (wanted->port - 1); skipped++) strtoull(next, &next, 10);
    if ((errno = (int)strtol(next, &next, 10))) return -1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (int slot = 0; slot < 31; slot++) wanted->slots[slot] = 0xbad0bad0bad0bad0;
    for (int n = 0; n < 8; n++) {
        uint64_t value = strtoull(next, &next, 10);
        if (getenv("TOFU_RATES")) value = (uint64_t)((double)value * ((double)now.tv_sec + (double)now.tv_nsec / 1e9));
        if (!(wanted->mask >> documented[n] & 1)) wanted->slots[documented[n]] = value;
    }
    return 0;
}
