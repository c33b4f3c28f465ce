/* Stands in for an mlx5 interface's `ethtool -S` and DCB when it is preloaded.
 *
 * The file "interface" in the current folder is read for each request. Its first line has an errno
 * with which the values fail (or 0), the mask of priorities with PFC, and a DSCP with its priority.
 * Each further line has a counter's name, its value, and what it gains in a second.
 *
 * As the kernel does, it writes as many names and values as there are, whatever the caller's room.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

struct settings {
    int error;
    int pfc_mask;
    int dscp;
    int priority;
};

/* The two ends of what passes for the latest netlink socket. */
static _Thread_local int netlink[2] = {-1, -1};

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);

    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the file, which then stands at its first counter. */
static FILE *open_interface(struct settings *settings) {
    FILE *file = fopen("interface", "r");
    if (!file || fscanf(file, "%d %d %d %d", &settings->error, &settings->pfc_mask, &settings->dscp,
                        &settings->priority) != 4) {
        _exit(99);
    }
    return file;
}

/* Returns 0, or the errno to fail with. */
static int answer_ethtool(void *request) {
    struct ethtool_sset_info *sizes = request;
    struct ethtool_gstrings *names = request;
    struct ethtool_stats *values = request;

    struct settings settings;
    FILE *file = open_interface(&settings);

    char name[ETH_GSTRING_LEN + 1];
    double value, rate;
    unsigned count = 0;
    for (; fscanf(file, "%32s %lf %lf", name, &value, &rate) == 3; count++) {
        if (names->cmd == ETHTOOL_GSTRINGS) {
            char *place = (char *)names->data + count * ETH_GSTRING_LEN;
            memset(place, 0, ETH_GSTRING_LEN);
            memcpy(place, name, strlen(name));
        } else if (values->cmd == ETHTOOL_GSTATS) {
            values->data[count] = (__u64)(value + rate * now_seconds());
        }
    }
    fclose(file);

    if (sizes->cmd == ETHTOOL_GSSET_INFO && sizes->sset_mask == 1 << ETH_SS_STATS) {
        sizes->data[0] = count;
        return 0;
    }
    if (names->cmd == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
        names->len = count;
        return 0;
    }
    if (values->cmd == ETHTOOL_GSTATS) {
        values->n_stats = count;
        return settings.error;
    }
    return EINVAL;
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    struct ifreq *argument = va_arg(rest, struct ifreq *);
    va_end(rest);

    if (request != SIOCETHTOOL) {
        return (int)syscall(SYS_ioctl, file, request, argument);
    }

    errno = answer_ethtool(argument->ifr_data);
    return errno == 0 ? 0 : -1;
}

int socket(int domain, int type, int protocol) {
    if (domain != AF_NETLINK) {
        return (int)syscall(SYS_socket, domain, type, protocol);
    }

    return socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, netlink) == 0 ? netlink[0] : -1;
}

static char *end_of(struct nlmsghdr *message) {
    return (char *)message + message->nlmsg_len;
}

static struct rtattr *append(struct nlmsghdr *message, int type, const void *value, size_t size) {
    struct rtattr *attribute = (struct rtattr *)end_of(message);
    attribute->rta_type = type;
    attribute->rta_len = RTA_LENGTH(size);
    memcpy(RTA_DATA(attribute), value, size);

    message->nlmsg_len += RTA_SPACE(size);
    return attribute;
}

static void answer_dcb(struct nlmsghdr *message) {
    struct settings settings;
    fclose(open_interface(&settings));

    struct ieee_pfc pfc = {.pfc_cap = 8, .pfc_en = settings.pfc_mask};
    struct dcb_app by_port = {IEEE_8021QAZ_APP_SEL_DGRAM, 5, 47};
    struct dcb_app by_dscp = {IEEE_8021QAZ_APP_SEL_DSCP, settings.priority, settings.dscp};

    struct rtattr *ieee = append(message, DCB_ATTR_IEEE, "", 0);
    append(message, DCB_ATTR_IEEE_PFC, &pfc, sizeof pfc);

    struct rtattr *table = append(message, DCB_ATTR_IEEE_APP_TABLE, "", 0);
    append(message, DCB_ATTR_IEEE_APP, &by_port, sizeof by_port);
    append(message, DCB_ATTR_IEEE_APP, &by_dscp, sizeof by_dscp);

    table->rta_len = end_of(message) - (char *)table;
    ieee->rta_len = end_of(message) - (char *)ieee;
}

ssize_t send(int file, const void *request, size_t size, int flags) {
    if (file != netlink[0]) {
        return sendto(file, request, size, flags, NULL, 0);
    }

    /* The kernel's answer begins as the request does. */
    struct nlmsghdr message[64] = {0};
    memcpy(message, request, size);

    const struct dcbmsg *header = NLMSG_DATA(message);
    if (message->nlmsg_type == RTM_GETDCB && header->cmd == DCB_CMD_IEEE_GET) {
        answer_dcb(message);
    }

    ssize_t sent = write(netlink[1], message, message->nlmsg_len);
    close(netlink[1]);
    netlink[0] = -1;
    return sent < 0 ? sent : (ssize_t)size;
}
