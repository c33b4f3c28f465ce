//! What hardware has and ibsim lacks: checked against libibmad's field tables, and read from a stand-in adapter.

use fabtop_infiniband::client::{Client, Received, Settings, Transport};
use fabtop_infiniband::performance::FIELDS;
use fabtop_infiniband::wire::{
    self, Field, Mad, attribute, class, class_port_info, header, node_info, port_info,
    samples_control, sm_info,
};
use fabtop_infiniband::{DiscoveryOptions, Fabric};
use fabtop_model::{Collector, Frame};
use std::process::Command;
use std::time::Duration;

#[test]
fn fields_lie_where_libibmad_has_them() {
    let names = "XMT_BYTES RCV_BYTES XMT_PKTS RCV_PKTS XMT_WAIT ERR_SYM LINK_RECOVERS LINK_DOWNED ERR_RCV ERR_PHYSRCV ERR_SWITCH_REL XMT_DISCARDS ERR_XMTCONSTR ERR_RCVCONSTR ERR_LOCALINTEG ERR_EXCESS_OVR VL15_DROPPED QP1_DROP XMT_UPKTS RCV_UPKTS XMT_MPKTS RCV_MPKTS";
    let counters = names
        .split(' ')
        .zip(FIELDS)
        .flat_map(|(name, (_, narrow, wide))| {
            narrow
                .map(|field| (format!("PC_{name}"), field))
                .into_iter()
                .chain([(format!("PC_EXT_{name}"), Field(wide, 64))])
        });
    let others = [
        ("PSC_TICK", samples_control::TICK),
        ("CPI_CAPMASK", class_port_info::CAPABILITIES),
        ("CPI_CAPMASK2", class_port_info::CAPABILITIES2),
        ("PORT_CAPMASK2", port_info::CAPABILITIES2),
        ("PORT_LINK_SPEED_EXT_ACTIVE", port_info::EXTENDED_SPEED),
        (
            "PORT_LINK_SPEED_EXT_ENABLED",
            port_info::EXTENDED_SPEED_ENABLED,
        ),
        ("PORT_OPER_VLS", port_info::LANES),
        ("PORT_NEIGHBOR_MTU", port_info::MTU),
        (
            "MLNX_EXT_PORT_LINK_SPEED_ACTIVE",
            wire::mellanox_port_info::SPEED,
        ),
        ("SMINFO_KEY", sm_info::SM_KEY),
        ("PC_PORT_VL_XMIT_WAIT1", Field(48, 16)),
        ("PC_EXT_COUNTER_SELECT2", Field(32, 32)),
    ];
    let fields: Vec<(String, Field)> = counters
        .chain(others.map(|(name, field)| (name.into(), field)))
        .collect();
    let calls: String = fields
        .iter()
        .map(|(name, _)| format!("show(IB_{name}_F);"))
        .collect();
    let source = format!(
        "#include <infiniband/mad.h>\nvoid show(enum MAD_FIELDS f) {{ uint8_t b[256] = {{0}}; uint64_t v = ~0ull; mad_encode_field(b, f, &v); fwrite(b, 1, 256, stdout); }}\nint main(void) {{ {calls} }}"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("fields.c"), source).unwrap();
    assert!(
        Command::new("cc")
            .args(["fields.c", "-libmad"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let theirs = Command::new(folder.path().join("a.out"))
        .output()
        .unwrap()
        .stdout;
    assert_eq!(theirs.len(), 256 * fields.len());
    // libibmad 44 gives the narrow QP1Dropped the place of VL15Dropped.
    for ((name, field), theirs) in fields
        .iter()
        .zip(theirs.chunks(256))
        .filter(|((name, _), _)| name != "PC_QP1_DROP")
    {
        let mut ours = [0; 256];
        field.set(&mut ours, u64::MAX);
        assert_eq!(ours, theirs, "{name}");
    }
}

/// One adapter, with these fields of PortInfo set, that offers 64-bit counters.
struct Adapter(Vec<(Field, u64)>, Vec<Mad>);

impl Transport for Adapter {
    fn send(&mut self, mad: &Mad, _: u16, _: Duration) -> std::io::Result<()> {
        let mut reply = *mad;
        assert_eq!(header::METHOD.get(mad), 1, "nothing may be set");
        header::METHOD.set(&mut reply, 0x81);
        let fields = match (
            mad[1] == class::PERFORMANCE,
            header::ATTRIBUTE.get(mad) as u16,
        ) {
            (false, attribute::NODE_INFO) => vec![
                (node_info::KIND, 1),
                (node_info::PORTS, 1),
                (node_info::GUID, 7),
                (node_info::LOCAL_PORT, 1),
                (node_info::VENDOR, 0x2c9),
            ],
            (false, attribute::PORT_INFO) => [
                (port_info::LID, 1),
                (port_info::STATE, 4),
                (port_info::WIDTH, 2),
                (port_info::SPEED, 4),
            ]
            .into_iter()
            .chain(self.0.clone())
            .collect(),
            (false, attribute::MELLANOX_PORT_INFO) => vec![(wire::mellanox_port_info::SPEED, 1)],
            (true, attribute::CLASS_PORT_INFO) => {
                vec![
                    (class_port_info::CAPABILITIES, 0x1200),
                    (class_port_info::CAPABILITIES2, 2),
                ]
            }
            (true, attribute::SAMPLES_CONTROL) => vec![(samples_control::TICK, 7)],
            (true, attribute::COUNTERS_EXTENDED) => vec![(Field(1344, 64), 1 << 40)],
            (true, _) => panic!("one request is enough where all counters are wide"),
            _ => Vec::new(),
        };
        fields
            .into_iter()
            .for_each(|(field, value)| field.set(&mut reply[wire::DATA..], value));
        self.1.push(reply);
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, _: Duration) -> Received {
        self.1
            .pop()
            .map(|reply| *mad = reply)
            .map_or(Received::Nothing, |()| Received::Reply)
    }
}

#[test]
fn new_speeds_ticks_and_wide_counters_are_read() {
    let extended = [
        (port_info::CAPABILITIES, 3 << 14),
        (port_info::EXTENDED_SPEED, 8),
    ];
    let cases = [
        ("4xFDR10", vec![]),
        ("4xNDR", extended.to_vec()),
        ("2xNDR", [&extended[..], &[(port_info::WIDTH, 16)]].concat()),
        (
            "4xXDR",
            [
                &extended[..],
                &[
                    (port_info::CAPABILITIES2, 1 << 11),
                    (port_info::SECOND_SPEED, 2),
                ],
            ]
            .concat(),
        ),
    ];
    for (rate, fields) in cases {
        let (mut fabric, mut frame) = (
            Fabric::discover(
                Client::new(Box::new(Adapter(fields, Vec::new())), Settings::default()),
                DiscoveryOptions::default(),
            )
            .unwrap(),
            Frame::default(),
        );
        fabric.read(&mut frame, &mut Vec::new());
        let (topology, owner) = (fabric.topology(), &frame.layout.owners[0]);
        assert_eq!(topology.ports()[0].rate.unwrap().to_string(), rate);
        assert_eq!(
            (
                topology.ports()[0].tick,
                frame.get(owner.set.stall.unwrap())
            ),
            (Some(7), Some(1 << 40))
        );
        assert!(
            rate != "4xNDR"
                || (topology.tick_seconds(owner.port().unwrap()).unwrap() - 0.16e-9).abs() < 1e-15
        );
    }
}

#[test]
fn a_local_port_gives_its_wide_wait() {
    let client = Client::new(
        Box::new(Adapter(Vec::new(), Vec::new())),
        Settings::default(),
    );
    assert_eq!(
        fabtop_infiniband::OwnPort::over(client, 1, fabtop_model::Lid(1))
            .unwrap()
            .wait(),
        Ok(1 << 40)
    );
}
