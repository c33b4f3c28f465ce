/* Makes a tree of plain files behave as the mlxbf-pmc driver does, when it is preloaded.
 *
 * It refuses and zeroes as the driver does, and logs each write to ./writes. At each read, a
 * running counter gains its event's number times 2^20. In a crspace block it gains 2^30, and wraps.
 * Every fifth read of an L3 counter is torn. With VENDOR set, numbers are always hexadecimal.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RANGE_OF_32_BITS (1ll << 32)

/* The index of a file whose name has no number, and the value of a file that does not exist. */
enum { UNNUMBERED = -1, ABSENT = -1 };

/* A file of a block. */
struct attribute {
    char block[512]; /* The path of the block's folder. */
    const char *name;
};

/* Returns whether the descriptor is that of a block's file. */
static bool find_attribute(int descriptor, struct attribute *attribute) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);

    memset(attribute, 0, sizeof *attribute);
    ssize_t length = readlink(link, attribute->block, sizeof attribute->block - 1);
    if (length < 0 || !strstr(attribute->block, "/hwmon/")) {
        return false;
    }

    char *slash = strrchr(attribute->block, '/');
    *slash = '\0';
    attribute->name = slash + 1;
    return true;
}

static bool is_l3(const char *block) {
    return strstr(block, "l3cache") != NULL;
}

static bool is_crspace(const char *block) {
    return strstr(block, "/llt") != NULL;
}

/* The calls of stdio stay within the C library, and so reach the plain files. */
static FILE *open_plain(const char *block, const char *name, int index, const char *mode) {
    char path[600];

    if (index == UNNUMBERED) {
        snprintf(path, sizeof path, "%s/%s", block, name);
    } else {
        snprintf(path, sizeof path, "%s/%s%d", block, name, index);
    }

    return fopen(path, mode);
}

static long long get(const char *block, const char *name, int index) {
    FILE *file = open_plain(block, name, index, "r");
    if (!file) {
        return ABSENT;
    }

    unsigned long long value = 0;
    int fields = fscanf(file, "%llx", &value);
    fclose(file);

    return fields == 1 ? (long long)value : 0;
}

static void put(const char *block, const char *name, int index, const char *text) {
    FILE *file = open_plain(block, name, index, "w");
    fputs(text, file);
    fclose(file);
}

/* ---- Writing. ---- */

/* Looks for the event in the block's list, and leaves its line in `line`. */
static bool find_event(const char *block, unsigned long event, char *line, int capacity) {
    FILE *list = open_plain(block, "event_list", UNNUMBERED, "r");
    bool found = false;

    while (!found && fgets(line, capacity, list)) {
        found = strtoul(line, NULL, 16) == event;
    }

    fclose(list);
    return found;
}

static bool select_event(const char *block, int counter, const char *text) {
    int base = getenv("VENDOR") ? 16 : 0;
    unsigned long event = strtoul(text, NULL, base);

    char listed[128];
    if (strchr(text, '\n') || !find_event(block, event, listed, sizeof listed)) {
        return false;
    }

    char selected[160];
    snprintf(selected, sizeof selected, "0x%lx%s", event, strchr(listed, ':'));
    put(block, "event", counter, selected);

    if (is_l3(block)) {
        put(block, "enable", UNNUMBERED, "0\n");
    }
    if (get(block, "enable", UNNUMBERED) == ABSENT) {
        put(block, "counter", counter, "0x0\n");
    }
    return true;
}

static void zero_all_counters(const char *block) {
    for (int counter = 0; get(block, "counter", counter) != ABSENT; counter++) {
        put(block, "counter", counter, "0x0\n");
    }
}

/* Does what the driver does with a write, and returns whether it accepts that. */
static bool store(const char *block, const char *name, const char *text) {
    int counter;
    if (sscanf(name, "event%d", &counter) == 1) {
        return select_event(block, counter, text);
    }

    if (strcmp(name, "count_clock") == 0) {
        put(block, name, UNNUMBERED, text);
        return true;
    }

    if (strcmp(name, "enable") == 0) {
        put(block, name, UNNUMBERED, text);
        if (text[0] == '1') {
            zero_all_counters(block);
        }
        return true;
    }

    /* A counter or a register can only be zeroed, and in an L3 block not even that. */
    if (strcmp(text, "0") != 0 || is_l3(block)) {
        return false;
    }
    put(block, name, UNNUMBERED, "0x0\n");
    return true;
}

static void log_write(const struct attribute *attribute, const char *text) {
    const char *block_name = strrchr(attribute->block, '/') + 1;

    FILE *log = fopen("writes", "a");
    fprintf(log, "%s/%s %s\n", block_name, attribute->name, text);
    fclose(log);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);

    /* sysfs does not truncate. */
    if (strstr(path, "/hwmon/")) {
        flags &= ~O_TRUNC;
    }

    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t write(int descriptor, const void *bytes, size_t length) {
    struct attribute attribute;
    if (!find_attribute(descriptor, &attribute)) {
        return syscall(SYS_write, descriptor, bytes, length);
    }

    char text[64] = {0};
    memcpy(text, bytes, length < sizeof text ? length : sizeof text - 1);
    log_write(&attribute, text);

    if (!store(attribute.block, attribute.name, text)) {
        errno = EINVAL;
        return -1;
    }
    return (ssize_t)length;
}

/* ---- Reading. ---- */

/* Lets a running counter gain, and returns what a reader sees. */
static long long advance(const char *block, int counter) {
    static int l3_reads;

    long long value = get(block, "counter", counter);
    if (is_crspace(block)) {
        value = (value + (1 << 30)) % RANGE_OF_32_BITS;
    } else {
        value += get(block, "event", counter) << 20;
    }

    char text[32];
    snprintf(text, sizeof text, "0x%llx\n", value);
    put(block, "counter", counter, text);

    if (!is_l3(block)) {
        return value;
    }

    l3_reads++;
    bool is_torn = l3_reads % 5 == 0;
    return is_torn ? value + RANGE_OF_32_BITS : value;
}

ssize_t pread64(int descriptor, void *bytes, size_t length, off64_t offset) {
    struct attribute attribute;
    int counter;

    bool is_counter = find_attribute(descriptor, &attribute) &&
                      sscanf(attribute.name, "counter%d", &counter) == 1;
    if (!is_counter || get(attribute.block, "enable", UNNUMBERED) == 0) {
        return syscall(SYS_pread64, descriptor, bytes, length, offset);
    }

    return snprintf(bytes, length, "0x%llx\n", advance(attribute.block, counter));
}
