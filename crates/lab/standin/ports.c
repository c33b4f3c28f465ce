/* The registers of one port: its error counts, its module, its last drop and its label. */
#include "standin.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { PMLP = 0x5002, PPCNT = 0x5008, PLIB = 0x500a, PDDR = 0x5031, PPHCR = 0x503e, PLLP = 0x504a };
enum { PAGE = 8, PAGE_BYTES = 0xf8, BINS = 16, CODEWORD_BITS = 5440, PORTS_PER_CAGE = 2 };

#define BITS_PER_SECOND 425e9
#define HEALTHY_RAW_BER 2e-8

/* Each bin of a healthy histogram holds this share of the one before. */
#define BIN_RATIO 0.01

/*
 * The InfiniBand port that a register selects, or 0 for none.
 *
 * A Quantum-2 has two local ports for each, of which the second is used only when it is split.
 */
int port_of_register(const struct node *node, int id, const uint8_t *data)
{
    bool has_pnat = id == PPCNT || id == PDDR || id == PPHCR;
    int port = field(data, 0x0, 12, 2) << 8 | field(data, 0x0, 16, 8); /* lp_msb and local_port */

    if (!has_pnat && id != PMLP && id != PLIB && id != PLLP)
        return 0;

    bool is_local = !has_pnat || field(data, 0x0, 14, 2) == 0;
    if (node->is_switch && is_local)
        port = port % 2 == 1 ? (port + 1) / 2 : 0;

    return port <= node->ports ? port : 0;
}

/* Writes a coefficient and a magnitude. No errors at all read as 15E-255. */
static void write_ratio(uint8_t *page, int offset, double ratio)
{
    int magnitude = ratio > 0 ? ceil(-log10(ratio * 1.001)) : 255;
    int coefficient = ratio > 0 ? round(ratio * pow(10, magnitude)) : 15;

    set_field(page, offset, 0, 4, coefficient);
    set_field(page, offset, 8, 8, magnitude);
}

static void write_statistics(uint64_t guid, int port, uint8_t *page)
{
    double seconds = seconds_counted(guid, port);
    double bits = seconds * BITS_PER_SECOND;
    double raw = total(guid, port, "raw_ber", HEALTHY_RAW_BER) * BITS_PER_SECOND;
    double effective = total(guid, port, "effective_ber", 0) * BITS_PER_SECOND;
    double symbol = total(guid, port, "symbol_ber", 0) * BITS_PER_SECOND;

    put(page + 0x00, 8, seconds * 1000); /* time_since_last_clear */
    put(page + 0x08, 8, bits);           /* phy_received_bits */
    put(page + 0x10, 8, symbol);         /* phy_symbol_errors */
    put(page + 0x18, 8, raw);            /* phy_corrected_bits */
    put(page + 0x7c, 8, effective);      /* phy_effective_errors */
    for (int lane = 0; lane < LANES; lane++)
        put(page + 0x20 + 8 * lane, 8, raw / LANES); /* phy_raw_errors_lane */

    write_ratio(page, 0x60, raw / bits);
    write_ratio(page, 0x64, effective / bits);
    write_ratio(page, 0x68, symbol / bits);
}

static void write_histogram(uint64_t guid, int port, uint8_t *page)
{
    double seconds = seconds_counted(guid, port);
    double corrected = total(guid, port, "raw_ber", HEALTHY_RAW_BER) * BITS_PER_SECOND;
    int tail = level(guid, port, "fec_tail", 0);

    put(page, 8, fmax(0, seconds * BITS_PER_SECOND / CODEWORD_BITS - corrected));

    for (int bin = 1; bin < BINS; bin++) {
        double in_bursts = bin <= tail ? 5 * seconds * (tail - bin + 1) : 0;

        put(page + 8 * bin, 8, corrected * pow(BIN_RATIO, bin - 1) + in_bursts);
    }
}

static int read_ppcnt(uint64_t guid, int port, uint8_t *data)
{
    uint8_t *page = data + PAGE;
    double seconds = seconds_counted(guid, port);
    double codewords = seconds * BITS_PER_SECOND / CODEWORD_BITS;

    memset(page, 0, PAGE_BYTES);
    switch (field(data, 0x0, 0, 6)) { /* grp */
    case 0x12:
        put(page + 0x00, 8, seconds * 1000);                /* time_since_last_clear */
        put(page + 0x88, 8, codewords);                     /* rs_fec_no_errors_blocks */
        put(page + 0xc0, 4, level(guid, port, "drops", 0)); /* link_down_events */
        break;
    case 0x16:
        write_statistics(guid, port, page);
        break;
    case 0x22:
        put(page + 0x00, 8, codewords); /* plr_rcv_codes */
        put(page + 0x18, 8, codewords); /* plr_xmit_codes */
        /* plr_xmit_retry_codes */
        put(page + 0x20, 8, total(guid, port, "resent", 0) * BITS_PER_SECOND / CODEWORD_BITS);
        break;
    case 0x23:
        write_histogram(guid, port, page);
        break;
    default:
        return BAD_PARAMETER;
    }

    /* The firmware obeys `clr` even in a Get. */
    if (field(data, 0x4, 31, 1))
        clear_counters(guid, port);
    return FINE;
}

/* A module pads its texts with spaces. */
static void write_text(uint8_t *place, const char *text)
{
    memset(place, ' ', 16);
    memcpy(place, text, strlen(text));
}

/* Light is in whole dBm unless `module_info_ext` asks for microwatts. */
static int light(double milliwatts, bool in_microwatts)
{
    return round(in_microwatts ? milliwatts * 1000 : 10 * log10(fmax(milliwatts, 1e-4)));
}

static void write_limits(uint8_t *page, int offset, int low, int high)
{
    set_field(page, offset, 0, 16, low);
    set_field(page, offset, 16, 16, high);
}

/* The page shows the whole module, so a port finds its own lanes by PMLP. */
static void write_levels(const struct node *node, int port, bool in_microwatts, uint8_t *page)
{
    int first_port = port - (port - 1) % PORTS_PER_CAGE;
    int lanes = node->is_switch ? PORTS_PER_CAGE * LANES : LANES;
    double celsius = level(node->guid, first_port, "module_celsius", 48.5);

    celsius = level(node->guid, first_port + 1, "module_celsius", celsius);
    set_field(page, 0x4c, 16, 16, celsius * 256); /* temperature */
    set_field(page, 0x4c, 0, 16, 32750);          /* voltage */

    /* The lanes differ, so that a reader that mixes them up is found out. A port's lane 2 takes its fault. */
    for (int lane = 0; lane < lanes; lane++) {
        double received = 1.2 + 0.01 * lane;
        if (lane % LANES == 2)
            received = level(node->guid, first_port + lane / LANES, "light", received);

        put(page + 0x50 + 2 * lane, 2, light(received, in_microwatts));          /* rx_power_lane */
        put(page + 0x60 + 2 * lane, 2, light(1.4 + 0.01 * lane, in_microwatts)); /* tx_power_lane */
        put(page + 0x70 + 2 * lane, 2, 4250 + 50 * lane);                        /* tx_bias_lane */
    }

    write_limits(page, 0x80, -5 * 256, 80 * 256);
    write_limits(page, 0x84, 31000, 35000);
    write_limits(page, 0x88, light(0.15, in_microwatts), light(4.5, in_microwatts));
    write_limits(page, 0x8c, light(0.25, in_microwatts), light(4.0, in_microwatts));
    write_limits(page, 0x90, 2500, 6000);
}

static void write_module(const struct node *node, int port, bool in_microwatts, uint8_t *page)
{
    bool is_copper = level(node->guid, port, "copper", 0);
    unsigned cage = (port + 1) / PORTS_PER_CAGE;
    unsigned swaps = level(node->guid, port, "swaps", 0);
    char serial[32];

    /* Both ports of a cage have one module. */
    sprintf(serial, "MT%06XC%02uS%u", (unsigned)node->guid & 0xffffff, cage % 100, swaps % 10);

    set_field(page, 0x4, 8, 8, 8);                  /* cable_identifier: OSFP, which is CMIS */
    set_field(page, 0x4, 16, 8, is_copper ? 15 : 0); /* cable_length: 15 times 0.1 m */
    set_field(page, 0x4, 28, 4, is_copper ? 3 : 2); /* cable_type */
    write_text(page + 0x14, "NVIDIA");
    write_text(page + 0x24, is_copper ? "MCP4Y10-N01A" : "MMA4Z00-NS");
    write_text(page + 0x3c, serial);

    if (!is_copper) {
        put(page + 0x38, 4, 0x2e780046); /* fw_version 46.120.70 */
        write_levels(node, port, in_microwatts, page);
    }
}

static void write_last_drop(uint64_t guid, int port, uint8_t *page)
{
    enum { BY_COMMAND = 22 };
    int own_reason = level(guid, port, "own_reason", 0);
    int far_reason = level(guid, port, "far_reason", 0);

    if (own_reason == 0 && far_reason == 0)
        return;

    bool was_meant = own_reason == BY_COMMAND || far_reason == BY_COMMAND;
    set_field(page, 0x0, 0, 4, far_reason ? 2 : 1); /* down_blame */
    set_field(page, 0x0, 4, 4, was_meant ? 1 : 2);  /* down_intent */
    set_field(page, 0x4, 0, 8, own_reason);         /* local_reason_opcode */
    set_field(page, 0x8, 0, 8, far_reason);         /* remote_reason_opcode */
}

static int read_pddr(const struct node *node, int port, uint8_t *data)
{
    uint8_t *page = data + PAGE;
    int trouble = level(node->guid, port, "trouble", 0);

    memset(page, 0, PAGE_BYTES);
    switch (field(data, 0x4, 0, 8)) { /* page_select */
    case 0:
        set_field(page, 0x0, 20, 4, 1);      /* proto_active: InfiniBand */
        set_field(page, 0x4, 24, 8, 3);      /* phy_mngr_fsm_state: active */
        set_field(page, 0x14, 0, 16, 1 << 7); /* link_speed_active: NDR */
        set_field(page, 0x14, 16, 16, 1 << 2); /* link_width_active: 4X */
        set_field(page, 0x1c, 16, 16, 11);   /* fec_mode_active: interleaved RS(544,514) with PLR */
        return FINE;
    case 1:
        set_field(page, 0x4, 0, 16, trouble); /* status_opcode */
        strcpy((char *)page + 0xc, trouble ? "Bad signal integrity" : "No issue was observed");
        return FINE;
    case 3:
        write_module(node, port, field(data, 0x4, 29, 2) == 1, page);
        return FINE;
    case 6:
        write_last_drop(node->guid, port, page);
        return FINE;
    case 9:
        set_field(page, 0x4, 24, 8, level(node->guid, port, "tx_fault", 0)); /* tx_fault */
        set_field(page, 0x10, 24, 8, 0xff); /* rx_los, as after any drop */
        return FINE;
    default:
        return BAD_PARAMETER;
    }
}

static void read_pphcr(uint8_t *data)
{
    set_field(data, 0x0, 28, 4, 1);    /* active_hist_type: RS(544,514) */
    set_field(data, 0x4, 16, 8, BINS); /* num_of_bins */

    for (int bin = 0; bin < BINS; bin++)
        write_limits(data, 0x10 + 4 * bin, bin, bin); /* bin_range */
}

static void read_pmlp(int port, uint8_t *data)
{
    set_field(data, 0x0, 0, 8, LANES); /* width */

    for (int lane = 0; lane < LANES; lane++) {
        set_field(data, 0x4 + 4 * lane, 0, 8, (port - 1) / PORTS_PER_CAGE);                 /* module */
        set_field(data, 0x4 + 4 * lane, 16, 4, (port - 1) % PORTS_PER_CAGE * LANES + lane); /* tx_lane */
    }
}

int read_port_register(const struct node *node, int id, uint8_t *data)
{
    bool is_offered = id == PPCNT || id == PDDR || id == PPHCR || id == PMLP;
    bool is_for_switches = id == PLIB || id == PLLP;

    if (!is_offered && !(is_for_switches && node->is_switch))
        return BAD_REGISTER;

    int port = port_of_register(node, id, data);
    if (port == 0)
        return BAD_PARAMETER;

    switch (id) {
    case PPCNT:
        return read_ppcnt(node->guid, port, data);
    case PDDR:
        return read_pddr(node, port, data);
    case PPHCR:
        read_pphcr(data);
        return FINE;
    case PMLP:
        read_pmlp(port, data);
        return FINE;
    case PLIB:
        set_field(data, 0x0, 0, 10, port); /* ib_port */
        return FINE;
    default:
        set_field(data, 0x0, 0, 10, (port + 1) / PORTS_PER_CAGE);    /* label_port */
        set_field(data, 0x4, 8, 4, (port - 1) % PORTS_PER_CAGE + 1); /* ipil_num */
        set_field(data, 0x4, 24, 4, 1);                              /* ipil_stat: two in a cage */
        return FINE;
    }
}
