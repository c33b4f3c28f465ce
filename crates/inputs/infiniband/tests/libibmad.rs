//! The fields that ibsim never fills in, checked against libibmad's tables.

use fabtop_infiniband::performance::FIELDS;
use fabtop_infiniband::wire::{
    Field, MAD_BYTES, class_port_info, mellanox_port_info, notice, port_counters, port_info,
    samples_control, sm_info, switch_info,
};
use std::process::Command;

/// libibmad's names for the counters of [`FIELDS`], in the same order.
const COUNTER_NAMES: &str = "XMT_BYTES RCV_BYTES XMT_PKTS RCV_PKTS XMT_WAIT ERR_SYM LINK_RECOVERS \
    LINK_DOWNED ERR_RCV ERR_PHYSRCV ERR_SWITCH_REL XMT_DISCARDS ERR_XMTCONSTR ERR_RCVCONSTR \
    ERR_LOCALINTEG ERR_EXCESS_OVR VL15_DROPPED QP1_DROP XMT_UPKTS RCV_UPKTS XMT_MPKTS RCV_MPKTS";

const OTHER_FIELDS: &[(&str, Field)] = &[
    ("PORT_GID_PREFIX", port_info::GID_PREFIX),
    ("PORT_MKEY_LEASE", port_info::M_KEY_LEASE_PERIOD),
    ("PORT_LOCAL_PORT", port_info::LOCAL_PORT),
    ("PORT_LINK_DOWN_DEF", port_info::LINK_DOWN_DEFAULT),
    ("PORT_MKEY_PROT_BITS", port_info::M_KEY_PROTECT_BITS),
    ("PORT_SMSL", port_info::SM_SL),
    ("PORT_VL_CAP", port_info::VL_CAP),
    ("PORT_VL_HIGH_LIMIT", port_info::VL_HIGH_LIMIT),
    (
        "PORT_VL_ARBITRATION_HIGH_CAP",
        port_info::VL_ARBITRATION_HIGH_CAP,
    ),
    (
        "PORT_VL_ARBITRATION_LOW_CAP",
        port_info::VL_ARBITRATION_LOW_CAP,
    ),
    ("PORT_MTU_CAP", port_info::MTU_CAP),
    ("PORT_VL_STALL_COUNT", port_info::VL_STALL_COUNT),
    ("PORT_HOQ_LIFE", port_info::HOQ_LIFE),
    ("PORT_CLIENT_REREG", port_info::CLIENT_REREGISTER),
    ("PORT_SUBN_TIMEOUT", port_info::SUBNET_TIMEOUT),
    ("PORT_LOCAL_PHYS_ERR", port_info::LOCAL_PHY_ERRORS),
    ("PORT_OVERRUN_ERR", port_info::OVERRUN_ERRORS),
    ("SW_LINEAR_FDB_CAP", switch_info::LINEAR_FDB_CAP),
    ("SW_MCAST_FDB_CAP", switch_info::MULTICAST_FDB_CAP),
    ("SW_LIFE_TIME", switch_info::LIFE_TIME),
    ("SW_STATE_CHANGE", switch_info::PORT_STATE_CHANGE),
    ("SW_PARTITION_ENF_INB", switch_info::INBOUND_ENFORCEMENT_CAP),
    (
        "SW_PARTITION_ENF_OUTB",
        switch_info::OUTBOUND_ENFORCEMENT_CAP,
    ),
    ("SW_MCAST_FDB_TOP", switch_info::MULTICAST_FDB_TOP),
    ("NOTICE_TYPE", notice::TYPE),
    ("NOTICE_PRODUCER", notice::PRODUCER),
    ("NOTICE_TRAP_NUMBER", notice::TRAP_NUMBER),
    ("NOTICE_ISSUER_LID", notice::ISSUER_LID),
    ("NOTICE_DATA_144_LID", notice::CHANGED_LID),
    ("NOTICE_DATA_144_CAPMASK", notice::CAPABILITIES),
    ("PSC_TICK", samples_control::TICK),
    ("CPI_CAPMASK", class_port_info::CAPABILITIES),
    ("CPI_CAPMASK2", class_port_info::CAPABILITIES_2),
    ("PORT_CAPMASK2", port_info::CAPABILITIES_2),
    ("PORT_LINK_SPEED_EXT_ACTIVE", port_info::EXTENDED_SPEED),
    (
        "PORT_LINK_SPEED_EXT_ENABLED",
        port_info::EXTENDED_SPEED_ENABLED,
    ),
    ("PORT_OPER_VLS", port_info::OPERATIONAL_VLS),
    ("PORT_NEIGHBOR_MTU", port_info::NEIGHBOR_MTU),
    ("MLNX_EXT_PORT_LINK_SPEED_ACTIVE", mellanox_port_info::SPEED),
    ("SMINFO_KEY", sm_info::SM_KEY),
    ("PC_PORT_VL_XMIT_WAIT1", port_counters::lane_wait(1)),
    (
        "PC_EXT_COUNTER_SELECT2",
        port_counters::EXTENDED_COUNTER_SELECT_2,
    ),
];

/// `show` prints a MAD in which all bits of one field are set.
const PROGRAM: &str = "
#include <infiniband/mad.h>

void show(enum MAD_FIELDS field) {
    uint8_t mad[256] = {0};
    uint64_t ones = ~0ull;
    mad_encode_field(mad, field, &ones);
    fwrite(mad, 1, sizeof mad, stdout);
}

int main(void) { CALLS }
";

/// Our fields, each with libibmad's name for it.
fn named_fields() -> Vec<(String, Field)> {
    let mut fields = Vec::new();

    for (name, counter) in COUNTER_NAMES.split(' ').zip(FIELDS) {
        // libibmad 44 gives the narrow QP1Dropped the place of VL15Dropped.
        if let Some(narrow) = counter.narrow
            && name != "QP1_DROP"
        {
            fields.push((format!("PC_{name}"), narrow));
        }
        fields.push((format!("PC_EXT_{name}"), counter.wide));
    }

    for &(name, field) in OTHER_FIELDS {
        fields.push((name.to_owned(), field));
    }

    fields
}

fn compile_and_run(source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("fields.c"), source).unwrap();

    let mut compiler = Command::new("cc");
    compiler.args(["fields.c", "-libmad"]).current_dir(&folder);
    assert!(compiler.status().unwrap().success());

    let output = Command::new(folder.path().join("a.out")).output();
    output.unwrap().stdout
}

#[test]
fn fields_lie_where_libibmad_has_them() {
    let fields = named_fields();
    let mut calls = String::new();
    for (name, _) in &fields {
        calls += &format!("show(IB_{name}_F);");
    }

    let printed = compile_and_run(&PROGRAM.replace("CALLS", &calls));
    assert_eq!(printed.len(), MAD_BYTES * fields.len());

    for ((name, field), theirs) in fields.iter().zip(printed.chunks(MAD_BYTES)) {
        let mut ours = [0; MAD_BYTES];
        field.set(&mut ours, u64::MAX);
        assert_eq!(ours, theirs, "{name}");
    }
}
