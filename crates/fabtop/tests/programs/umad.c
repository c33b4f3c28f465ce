/*
 * A stand-in for libibumad that leads to two subnets, which ibsim cannot show to one process.
 *
 * Each subnet is one switch with two adapters on ports 1 and 2, and both use LIDs 1 to 3.
 *
 *   mlx5_0  is on port 1 in subnet A, and runs its manager.
 *   mlx5_1  is on port 1 in subnet B, and runs its manager.
 *   mlx5_2  is on port 2 in subnet A.
 *   mlx5_3  has a link, but cannot be opened.
 *
 * Only GMPs from a full member of the default partition are answered. Each port is one by the second
 * entry of its table, unless LIMITED_MEMBER is set.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 4, NAME_BYTES = 20, BROKEN_DEVICE = 3, QUEUE_LENGTH = 256 };
enum { HEADER_BYTES = 64, MAD_BYTES = 256, DATA = 64, INITIAL_PATH = 128 };
enum { PERFORMANCE = 0x04, DIRECTED = 0x81, RESPONSE = 0x81, UNSUPPORTED = 0x0c };

/* A node's index in its subnet. An adapter's is its port on the switch, and a LID is one more. */
enum { SWITCH = 0, MANAGER = 1, NODES = 3 };

/* The library's umad_port_t. */
struct port {
    char ca_name[NAME_BYTES];
    int portnum;
    unsigned base_lid, lmc, sm_lid, sm_sl, state, phys_state, rate;
    uint32_t capmask;
    uint64_t gid_prefix, port_guid;
    unsigned pkeys_size;
    uint16_t *pkeys;
    char link_layer[NAME_BYTES];
};

struct device {
    int subnet;
    int node;
    uint8_t replies[QUEUE_LENGTH][MAD_BYTES];
    unsigned queued;
    unsigned taken;
};

static struct device devices[DEVICES] = {
    {.subnet = 0, .node = 1},
    {.subnet = 1, .node = 1},
    {.subnet = 0, .node = 2},
};

static uint16_t pkeys[] = {0x7fff, 0xffff};

/* What our header holds. */
struct header {
    int lid;
    int pkey_index;
};

static const char *const descriptions[2][NODES] = {
    {"switch-a", "here mlx5_0", "here mlx5_2"},
    {"switch-b", "here mlx5_1", "there mlx5_1"},
};

static void put(uint8_t *bytes, int length, uint64_t value)
{
    for (int index = length - 1; index >= 0; index--) {
        bytes[index] = value & 0xff;
        value >>= 8;
    }
}

static uint64_t guid(int subnet, int node)
{
    return 0x1000 * (subnet + 1) + 0x10 * node;
}

static void write_node_info(uint8_t *data, int subnet, int node, int entry_port)
{
    data[2] = node == SWITCH ? 2 : 1;
    data[3] = node == SWITCH ? 2 : 1;
    put(data + 12, 8, guid(subnet, node));
    put(data + 20, 8, guid(subnet, node));
    data[36] = entry_port;
}

/* Every port is active, at 4X QDR. */
static void write_port_info(uint8_t *data, int node)
{
    put(data + 16, 2, node + 1);
    put(data + 18, 2, MANAGER + 1);
    data[23] = node == MANAGER ? 0x02 : 0;
    data[31] = 2;
    data[32] = 4;
    data[33] = 0x50;
    data[35] = 0x40;
}

static void write_forwarding_table(uint8_t *data)
{
    memset(data, 0xff, 64);

    for (int node = 0; node < NODES; node++)
        data[node + 1] = node;
}

static void answer_subnet_management(uint8_t *mad, int subnet, int node, int entry_port)
{
    uint8_t *data = mad + DATA;

    switch (mad[16] << 8 | mad[17]) {
    case 0x10: /* NodeDescription */
        strcpy((char *)data, descriptions[subnet][node]);
        break;
    case 0x11: /* NodeInfo */
        write_node_info(data, subnet, node, entry_port);
        break;
    case 0x12: /* SwitchInfo, of which only LinearFDBTop matters */
        put(data + 6, 2, NODES);
        break;
    case 0x15: /* PortInfo */
        write_port_info(data, node);
        break;
    case 0x19: /* LinearForwardingTable */
        write_forwarding_table(data);
        break;
    case 0x20: /* SMInfo, of a master */
        put(data, 8, guid(subnet, node));
        data[20] = 3;
        break;
    default:
        mad[5] = UNSUPPORTED;
    }
}

static void answer(const struct device *device, uint8_t *mad, int lid)
{
    mad[3] = RESPONSE;

    /* All counters are zero. */
    if (mad[1] == PERFORMANCE)
        return;

    int hops = mad[7];

    if (mad[1] != DIRECTED)
        answer_subnet_management(mad, device->subnet, lid - 1, 1);
    else if (hops == 0)
        answer_subnet_management(mad, device->subnet, device->node, 1);
    else if (hops == 1)
        answer_subnet_management(mad, device->subnet, SWITCH, device->node);
    else
        answer_subnet_management(mad, device->subnet, mad[INITIAL_PATH + 2], 1);
}

int umad_get_cas_names(char names[][NAME_BYTES], int max)
{
    for (int index = 0; index < DEVICES; index++)
        sprintf(names[index], "mlx5_%d", index);

    return DEVICES;
}

int umad_get_port(const char *name, int number, struct port *port)
{
    if (number != 1)
        return -ENODEV;

    *port = (struct port){.portnum = 1, .sm_lid = MANAGER + 1, .state = 4, .phys_state = 5};
    strcpy(port->link_layer, "InfiniBand");
    port->pkeys = pkeys;
    port->pkeys_size = getenv("LIMITED_MEMBER") ? 1 : 2;
    return 0;
}

int umad_release_port(struct port *port)
{
    return 0;
}

/* The descriptor is the device's index. */
int umad_open_port(const char *name, int number)
{
    int index = name[strlen("mlx5_")] - '0';

    errno = 0;
    return index == BROKEN_DEVICE ? -EIO : index;
}

int umad_close_port(int descriptor)
{
    return 0;
}

int umad_register(int descriptor, int class, int version, uint8_t rmpp, long *methods)
{
    return 0;
}

void *umad_get_mad(void *buffer)
{
    return (uint8_t *)buffer + HEADER_BYTES;
}

int umad_set_pkey(void *buffer, int pkey_index)
{
    ((struct header *)buffer)->pkey_index = pkey_index;
    return 0;
}

int umad_set_addr(void *buffer, int lid, int queue_pair, int level, int key)
{
    ((struct header *)buffer)->lid = lid;
    return 0;
}

int umad_send(int descriptor, int agent, void *buffer, int length, int timeout, int retries)
{
    const struct header *header = buffer;
    const uint8_t *request = umad_get_mad(buffer);

    if (request[1] == PERFORMANCE && pkeys[header->pkey_index] != 0xffff)
        return 0;

    struct device *device = &devices[descriptor];
    uint8_t *reply = device->replies[device->queued++ % QUEUE_LENGTH];

    memcpy(reply, request, MAD_BYTES);
    answer(device, reply, header->lid);
    return 0;
}

int umad_recv(int descriptor, void *buffer, int *length, int timeout)
{
    struct device *device = &devices[descriptor];

    if (device->taken == device->queued)
        return -ETIMEDOUT;

    memcpy(umad_get_mad(buffer), device->replies[device->taken++ % QUEUE_LENGTH], MAD_BYTES);
    return 0;
}

int umad_status(void *buffer)
{
    return 0;
}

/* The address follows five words of the buffer's header. */
void *umad_get_mad_addr(void *buffer)
{
    return (uint32_t *)buffer + 5;
}

/* No manager can run on these adapters. */
int umad_get_issm_path(const char *name, int number, char *path, int max)
{
    return -ENODEV;
}
