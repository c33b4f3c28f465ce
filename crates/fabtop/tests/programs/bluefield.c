/* Makes a tree of plain files behave as the mlxbf-pmc driver does, when preloaded.
 *
 * It refuses and zeroes as the driver does, and logs each write to ./writes. A running counter gains its event's number
 * times 2^20 at each read (2^30 in a crspace block, which wraps). Every fifth read of an L3 counter is torn.
 * With VENDOR set, numbers are always hexadecimal and have no prefix in the list.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct place {
    char folder[512];
    const char *file;
};

static int locate(int descriptor, struct place *place) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    memset(place, 0, sizeof *place);
    if (readlink(link, place->folder, sizeof place->folder - 1) < 0 || !strstr(place->folder, "/hwmon/")) return 0;
    char *slash = strrchr(place->folder, '/');
    *slash = 0;
    place->file = slash + 1;
    return 1;
}

static FILE *sibling(const struct place *place, const char *name, int number, const char *mode) {
    char path[600];
    snprintf(path, sizeof path, number < 0 ? "%s/%s" : "%s/%s%d", place->folder, name, number);
    return fopen(path, mode);
}

/* -1 if there is no such file. */
static long long get(const struct place *place, const char *name, int number) {
    unsigned long long value = 0;
    FILE *file = sibling(place, name, number, "r");
    if (!file) return -1;
    if (fscanf(file, "%llx", &value) != 1) value = 0;
    fclose(file);
    return (long long)value;
}

static void put(const struct place *place, const char *name, int number, const char *text) {
    FILE *file = sibling(place, name, number, "w");
    fputs(text, file);
    fclose(file);
}

/* sysfs does not truncate. */
int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return (int)syscall(SYS_openat, AT_FDCWD, path, strstr(path, "/hwmon/") ? flags & ~O_TRUNC : flags, mode);
}

static int select_event(const struct place *place, int counter, const char *text) {
    char line[128], chosen[140];
    unsigned long number = strtoul(text, NULL, getenv("VENDOR") ? 16 : 0);
    int found = 0;
    FILE *list = sibling(place, "event_list", -1, "r");
    while (!found && fgets(line, sizeof line, list)) found = strtoul(line, NULL, 16) == number;
    fclose(list);
    if (!found || strchr(text, '\n')) return 0;
    snprintf(chosen, sizeof chosen, "0x%lx%s", number, strchr(line, ':'));
    put(place, "event", counter, chosen);
    if (strstr(place->folder, "l3cache")) put(place, "enable", -1, "0\n");
    if (get(place, "enable", -1) < 0) put(place, "counter", counter, "0x0\n");
    return 1;
}

ssize_t write(int descriptor, const void *bytes, size_t length) {
    struct place place;
    char text[64] = {0};
    int counter, accepted = 1;
    if (!locate(descriptor, &place)) return syscall(SYS_write, descriptor, bytes, length);
    memcpy(text, bytes, length < 63 ? length : 63);
    FILE *log = fopen("writes", "a");
    fprintf(log, "%s/%s %s\n", strrchr(place.folder, '/') + 1, place.file, text);
    fclose(log);
    if (sscanf(place.file, "event%d", &counter) == 1) {
        accepted = select_event(&place, counter, text);
    } else if (!strcmp(place.file, "enable") || !strcmp(place.file, "count_clock")) {
        put(&place, place.file, -1, text);
        for (counter = 0; place.file[0] == 'e' && text[0] == '1' && get(&place, "counter", counter) >= 0; counter++)
            put(&place, "counter", counter, "0x0\n");
    } else if ((accepted = !strcmp(text, "0") && !strstr(place.folder, "l3cache"))) {
        put(&place, place.file, -1, "0x0\n");
    }
    return accepted ? (ssize_t)length : (errno = EINVAL, -1);
}

ssize_t pread64(int descriptor, void *bytes, size_t length, off64_t offset) {
    static int reads;
    struct place place;
    int counter;
    if (!locate(descriptor, &place) || sscanf(place.file, "counter%d", &counter) != 1 || !get(&place, "enable", -1))
        return syscall(SYS_pread64, descriptor, bytes, length, offset);
    long long value = get(&place, "counter", counter), event = get(&place, "event", counter);
    value = strstr(place.folder, "/llt") ? (value + (1 << 30)) % (1ll << 32) : value + (event << 20);
    snprintf(bytes, length, "0x%llx\n", value);
    put(&place, "counter", counter, bytes);
    if (strstr(place.folder, "l3cache") && ++reads % 5 == 0) value += 1ll << 32;
    return snprintf(bytes, length, "0x%llx\n", value);
}
