/*
 * Sends the subnet administrator one MAD, since infiniband-diags cannot join or subscribe.
 *
 *     sa_client LID REPORTS HEX
 *
 * It prints the reply in hex, and then that many reports. It acknowledges only those that come a
 * second time, and after reports it stays until it is stopped.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAD_BYTES 256
#define ADMINISTRATION 3
#define REPORT 0x06
#define RESPONSE 0x80
#define GSI_QKEY 0x80010000
#define PATIENCE_MS 30000

/* These are libibumad's, whose header the tests would otherwise need. */
int umad_open_port(const char *device, int port);
int umad_register(int port, int class, int version, unsigned char rmpp, long *methods);
int umad_get_issm_path(const char *device, int port, char *path, int room);
int umad_set_addr(void *buffer, int lid, int queue_pair, int sl, int q_key);
int umad_send(int port, int agent, void *buffer, int length, int timeout_ms, int retries);
int umad_recv(int port, void *buffer, int *length, int timeout_ms);
int umad_status(void *buffer);
void *umad_get_mad(void *buffer);
size_t umad_size(void);

static int port, agent, lid;
static void *buffer;

static void send_mad(int timeout_ms)
{
    umad_set_addr(buffer, lid, 1, 0, GSI_QKEY);
    if (umad_send(port, agent, buffer, MAD_BYTES, timeout_ms, 0) < 0)
        exit(1);
}

static void print_next(unsigned char *mad)
{
    do {
        int length = MAD_BYTES;
        memset(mad, 0, MAD_BYTES);
        if (umad_recv(port, buffer, &length, PATIENCE_MS) < 0 || umad_status(buffer) != 0)
            exit(1);
    } while (mad[1] != ADMINISTRATION);

    for (int index = 0; index < MAD_BYTES; index++)
        printf("%02x", mad[index]);
    printf("\n");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    lid = atoi(argv[1]);
    int reports = atoi(argv[2]);

    port = umad_open_port(NULL, 0);
    long methods[16 / sizeof(long)] = {1 << REPORT};
    agent = umad_register(port, ADMINISTRATION, 2, 0, methods);

    /* ibsim gives requests only to a manager, and its shim needs an agent for each that comes. */
    if (reports > 0) {
        char path[256];
        umad_register(port, 0x01, 1, 0, NULL);
        umad_register(port, 0x81, 1, 0, NULL);
        umad_get_issm_path(NULL, 0, path, sizeof path);
        if (open(path, O_RDONLY) < 0)
            return 1;
    }

    buffer = calloc(1, umad_size() + MAD_BYTES);
    unsigned char *mad = umad_get_mad(buffer);
    for (size_t index = 0; index < strlen(argv[3]) / 2 && index < MAD_BYTES; index++)
        sscanf(argv[3] + 2 * index, "%2hhx", &mad[index]);

    send_mad(PATIENCE_MS);
    print_next(mad);

    unsigned char last_transaction[8] = {0};
    for (int count = 0; count < reports; count++) {
        print_next(mad);
        if (memcmp(last_transaction, mad + 8, 8) == 0) {
            mad[3] |= RESPONSE;
            send_mad(0);
        }
        memcpy(last_transaction, mad + 8, 8);
    }

    /* ibsim drops what it has not yet read from a client that leaves. */
    if (reports > 0)
        pause();
    return 0;
}
