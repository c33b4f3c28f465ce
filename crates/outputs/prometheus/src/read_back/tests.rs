//! Each test exports readings, stores the text as Prometheus would, and reads it back.

use super::agent::Agent;
use super::series::{LabelSet, Sample, Stored};
use crate::Exporter;
use crate::fixtures::{LEAF_PORT, exposition, one_link, port_reading, reading};
use crate::remote_write::protocol;
use fabtop_model::{
    Collector, Counter, Frame, Neighbour, Netdev, PortState, SeriesKind, Subject, Topology,
    catalogue, time,
};
use std::sync::Arc;

/// The frames are scraped at the 20th second of the epoch, the 21st, and so on.
pub fn store(frames: impl IntoIterator<Item = Frame>, max_app_series: usize) -> Stored {
    let mut stored = Stored::new();
    let mut exporter = Exporter::new(max_app_series);

    for (frame, second) in frames.into_iter().zip(20..) {
        let text: String = exporter.scrape(Arc::new(frame)).chunks().collect();

        for line in protocol::lines(&text) {
            let labels = protocol::parse_labels(line.series).into_iter();
            let labels = LabelSet(labels.map(|label| (label.name, label.value)).collect());

            stored.entry(labels).or_default().push(Sample {
                millis: second * 1000,
                value: line.value,
            });
        }
    }

    stored
}

pub fn round_trip<const N: usize>(frames: [Frame; N]) -> [Frame; N] {
    let mut agent = Agent::new(store(frames, usize::MAX)).unwrap();
    std::array::from_fn(|_| {
        let mut frame = Frame::default();
        assert!(agent.read(&mut frame, &mut Vec::new()));
        frame
    })
}

fn raw(frame: &Frame, name: &str) -> Option<u64> {
    frame.get(frame.layout.owners[0].set.position(name)?)
}

#[test]
fn counters_come_back_raw_with_the_time_of_their_reading() {
    let [frame] = round_trip([port_reading(&[("PortXmitData", 250), ("PortXmitWait", 7)])]);

    assert_eq!(raw(&frame, "PortXmitData"), Some(250));
    assert_eq!(raw(&frame, "PortXmitWait"), Some(7));
    assert_eq!(frame.time, 20 * time::SECOND);
    assert_eq!(frame.times, [10 * time::SECOND]);
}

#[test]
fn a_named_port_comes_back_with_its_cable_and_rate() {
    let values = [(catalogue::counter("PortXmitWait"), 7)];
    let sent = reading(one_link("swp1"), &[Subject::Port(LEAF_PORT)], &values);

    let [frame] = round_trip([sent]);

    let port = frame.layout.owners[0].port().unwrap();
    assert_eq!(
        frame.layout.topology.link_label(port, "->"),
        "leaf01[swp1] -> gpu01 mlx5_0 (4xHDR)"
    );
}

#[test]
fn a_counter_that_sticks_is_one_series_that_reads_as_stuck() {
    let name = "LinkDownedCounter";

    let [before, after] = round_trip([port_reading(&[(name, 9)]), port_reading(&[(name, 255)])]);

    assert_eq!(before.values, [9]);
    assert!(after.layout.owners[0].set.counters[0].is_saturated(after.values[0]));
}

#[test]
fn gauges_keep_their_fraction_and_their_sign() {
    let power = Counter {
        kind: SeriesKind::FloatGauge,
        ..Counter::plain("optical_power")
    };
    let values = [
        (power, (-2.25f64).to_bits()),
        (catalogue::counter("active_qps"), (-3i64).cast_unsigned()),
    ];

    let [frame] = round_trip([reading(one_link("3"), &[Subject::Port(LEAF_PORT)], &values)]);

    assert_eq!(raw(&frame, "optical_power"), Some((-2.25f64).to_bits()));
    assert_eq!(raw(&frame, "active_qps"), Some((-3i64).cast_unsigned()));
}

#[test]
fn each_bucket_gets_back_its_own_count_and_name() {
    let buckets = [("hist0", 100), ("hist2", 0), ("hist10", 5)];

    let [frame] = round_trip([port_reading(&buckets)]);

    assert_eq!(frame.values.len(), buckets.len());
    for (name, count) in buckets {
        assert_eq!(raw(&frame, name), Some(count));
    }
}

#[test]
fn series_without_a_scrape_make_no_agent() {
    assert!(Agent::new(Stored::new()).is_none());
}

#[test]
fn a_module_comes_back_with_its_serial_and_its_limits_are_exported() {
    let mut topology = one_link("swp1");
    let physical = topology[LEAF_PORT].physical.get_or_insert_default();
    physical.fec = Some(fabtop_model::Fec::Rs544);
    let module = physical.module.get_or_insert_default();
    module.serial = Some("MT\"23".into());
    module.temperature.high = Some(80.0);

    let values = [(catalogue::counter("PortXmitWait"), 7)];
    let sent = reading(topology, &[Subject::Port(LEAF_PORT)], &values);
    assert!(exposition(sent.clone()).contains("level=\"module_temperature\",bound=\"high\"} 80"));

    let [frame] = round_trip([sent]);
    let port = &frame.layout.topology[frame.layout.owners[0].port().unwrap()];
    assert_eq!(port.module().unwrap().serial.as_deref(), Some("MT\"23"));
    assert_eq!(
        port.physical.as_ref().unwrap().fec,
        Some(fabtop_model::Fec::Rs544)
    );
}

#[test]
fn ethernets_counters_come_back_once_with_their_names_roles_and_scales() {
    let values = [
        ("tx_bytes_phy", 1001),
        ("rx_prio3_pause_duration", 1_234_567),
        ("rx_global_pause_duration", 89),
        ("tx_prio3_pause_duration", 55),
        ("np_cnp_sent", 3),
        ("rcvd_seq_err", 4),
    ];

    let [frame] = round_trip([port_reading(&values)]);

    let set = &frame.layout.owners[0].set;
    assert_eq!(set.counters.len(), values.len());
    for (name, value) in values {
        let counter = &set.counters[set.position(name).unwrap()];

        assert_eq!(raw(&frame, name), Some(value));
        assert_eq!(*counter, catalogue::counter(name));
    }
}

#[test]
fn of_two_counters_of_one_role_the_agents_choice_is_judged() {
    for names in [
        ["tx_bytes", "tx_bytes_phy"],
        ["tx_rdma_ucast_bytes", "octets_tx_ok"],
    ] {
        let [frame] = round_trip([port_reading(&[(names[0], 400), (names[1], 900)])]);

        let set = &frame.layout.owners[0].set;
        let sent = set.sent.unwrap();
        assert_eq!(set.counters[sent].value(frame.values[sent]), 400.0);
        assert_eq!(raw(&frame, names[1]), Some(900));
    }
}

#[test]
fn a_netdev_comes_back_whole_and_what_is_off_stays_apart_from_what_is_unknown() {
    let bond = Netdev {
        name: "bond0".into(),
        members: vec!["eth2".into(), "eth3".into()],
        vlans: vec!["bond0.7".into()],
        mac: Some("02:00:00:00:00:01".into()),
        mtu: Some(9000),
        addresses: vec!["192.0.2.1".into(), "fe80::1".into()],
        pfc_priorities: Some(vec![3, 4]),
        dscp_priorities: Some(vec![(26, 3), (48, 6)]),
        neighbours: vec![Neighbour {
            interface: "eth2".into(),
            system: "leaf \"1\"".into(),
            port: "Ethernet1/1".into(),
        }],
    };
    let without_pfc = Netdev {
        name: "eth4".into(),
        pfc_priorities: Some(Vec::new()),
        ..Netdev::default()
    };

    for netdev in [bond, without_pfc] {
        let mut topology = one_link("3");
        topology[LEAF_PORT].netdev = Some(Box::new(netdev.clone()));
        topology[LEAF_PORT].mtu = Some(4096);
        let values = [(catalogue::counter("tx_pkts"), 7)];

        let [frame] = round_trip([reading(topology, &[Subject::Port(LEAF_PORT)], &values)]);

        let port = &frame.layout.topology[frame.layout.owners[0].port().unwrap()];
        assert_eq!(port.netdev.as_deref(), Some(&netdev));
        assert_eq!(port.mtu, Some(4096));
        assert!(frame.layout.owners[0].set.packets.is_some());
    }
}

#[test]
fn a_roce_port_keeps_its_cable_and_stays_in_view_when_that_goes_down() {
    let host = |state| {
        let mut topology = Topology::default();
        let port = topology.host_interface("gpu01", "eth2");
        topology[port].state = Some(state);

        if state == PortState::Active {
            let far = topology.switch_interface("leaf01", "swp1");
            topology.connect(port, far);
        }
        reading(
            topology,
            &[Subject::Port(port)],
            &[(catalogue::counter("tx_pkts"), 7)],
        )
    };

    let [up, down] = round_trip([host(PortState::Active), host(PortState::Down)]);

    let port = |frame: &Frame| frame.layout.owners[0].port().unwrap();
    assert_eq!(
        up.layout.topology.link_label(port(&up), "-"),
        "gpu01 eth2 - leaf01[swp1]"
    );
    assert_eq!(
        down.layout.topology[port(&down)].state,
        Some(PortState::Down)
    );
}
