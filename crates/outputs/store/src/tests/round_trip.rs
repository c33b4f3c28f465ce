//! Everything in the model comes back exactly, and takes little room.

use crate::testing::{Folder, frames, layout, layout_with};
use fabtop_model::time::SECOND;
use fabtop_model::{
    Bucket, Counter, CounterSet, Frame, Guid, Layout, Lft, Lid, LinkLayer, LocalDevice, Manager,
    NodeKind, Pcie, PortKey, PortState, Process, Rate, SeriesKind, Sl2Vl, Subject, Topology,
};
use std::sync::Arc;

fn rich_topology() -> Topology {
    let mut topology = Topology::default();
    let switch = topology.node(Guid(1), NodeKind::Switch);
    let adapter = topology.node("n1/mlx5_0".to_owned(), NodeKind::Adapter);
    let named = topology.keyed_port(switch, &PortKey::parse("Ethernet12"));
    let numbered = topology.port(adapter, 1);
    topology.connect(named, numbered);
    topology.set_port_guid(numbered, Guid(9));

    topology[switch].lft = Some(Arc::new(Lft {
        ports: vec![255, 1, 2],
        damaged: true,
    }));
    topology[switch].sl2vl = Some(Arc::new(Sl2Vl(vec![vec![u64::MAX]])));
    topology[adapter].local = Some(LocalDevice {
        host: "n1".into(),
        device: "mlx5_0".into(),
    });
    topology[adapter].pcie = Some(Pcie {
        width: 8,
        max_width: 16,
        speed: 2.5,
        max_speed: 32.0,
    });

    topology[named].link_layer = LinkLayer::Ethernet;
    topology[named].stated_gbps = Some(25.1);
    topology[numbered].lid = Some(Lid(4));
    topology[numbered].rate = Rate::parse("4xNDR");
    topology[numbered].state = Some(PortState::Armed);
    topology[numbered].pkeys = Some([0xffff].into());

    topology.managers = Some(vec![manager(7)]);
    topology.unmanaged_subnets = vec![Guid(1).into()];
    topology
}

fn manager(activity: u32) -> Manager {
    Manager {
        port_guid: Guid(9),
        priority: 3,
        state: Manager::MASTER,
        activity: Some(activity),
        stalled: false,
    }
}

fn rich_counters() -> Vec<Counter> {
    let gauge = |name, kind| Counter {
        kind,
        scale: 1.0 / 425e6,
        ..Counter::plain(name)
    };
    let last_bucket = Counter {
        bucket: Some(Bucket {
            histogram: "latency".into(),
            upper_bound: f64::INFINITY,
        }),
        ..Counter::plain("latency")
    };

    vec![
        Counter::plain("time"),
        gauge("depth", SeriesKind::IntegerGauge),
        gauge("ber", SeriesKind::FloatGauge),
        Counter::plain("latency"),
        last_bucket,
    ]
}

fn process(pid: u32) -> Subject {
    Subject::Process(Box::new(Process {
        pid,
        rank: Some(2),
        ..Process::default()
    }))
}

/// The topology's ports, and these processes.
fn rich_layout(topology: Topology, pids: &[u32]) -> Arc<Layout> {
    let set = CounterSet::new(rich_counters());
    let mut subjects: Vec<Subject> = topology.port_ids().map(Subject::Port).collect();
    subjects.extend(pids.iter().copied().map(process));

    let owners = subjects.into_iter().map(|subject| (subject, set.clone()));
    Layout::new(Arc::new(topology), owners)
}

/// Frames of any 64 bits, in which a third of the values are missing.
fn random_frames(layout: &Arc<Layout>) -> Vec<Frame> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut frames = Vec::new();

    for second in 0..50 {
        let mut frame = Frame::empty(layout.clone(), second * SECOND);
        for slot in 0..layout.series() {
            if random.u8(..3) > 0 {
                frame.set(slot, random.u64(..));
            }
        }
        for owner in 0..layout.owners.len() {
            if frame.was_read(owner) {
                frame.times[owner] = random.i64(..);
            }
        }
        frames.push(frame);
    }
    frames
}

#[test]
fn every_kind_of_port_series_and_value_comes_back_from_parquet() {
    let folder = Folder::new();
    let written = random_frames(&rich_layout(rich_topology(), &[41]));

    folder.record(&written);

    assert_eq!(folder.files("journal").len(), 0);
    folder.assert_holds(&written);
}

#[test]
fn the_same_comes_back_from_the_journal_of_a_running_recorder() {
    let folder = Folder::new();
    let written = random_frames(&rich_layout(rich_topology(), &[41]));

    let _running = folder.begin(&written);

    assert_eq!(folder.files("ports").len(), 0);
    folder.assert_holds(&written);
}

#[test]
fn many_parts_and_row_groups_come_back_in_order() {
    let folder = Folder::new();
    let written = frames(&layout(70), 0..1300);

    folder.record(&written);

    assert_eq!(folder.files("ports").len(), 3);
    folder.assert_holds(&written);
}

#[test]
fn a_process_that_starts_or_ends_writes_no_topology() {
    let folder = Folder::new();
    let mut written = Vec::new();
    for (second, pids) in [(0, &[41][..]), (1, &[41, 42]), (2, &[42])] {
        written.extend(frames(&rich_layout(rich_topology(), pids), [second]));
    }

    folder.record(&written);

    assert_eq!(folder.files("topology").len(), 1);
    assert_eq!(folder.files("inventory").len(), 1);
    assert_eq!(folder.files("series").len(), 3);
    folder.assert_holds(&written);
}

#[test]
fn a_rediscovery_of_the_same_fabric_writes_nothing_and_ends_no_part() {
    let folder = Folder::new();
    let mut rediscovered = rich_topology();
    rediscovered.managers = Some(vec![manager(8)]);
    let mut written = frames(&rich_layout(rich_topology(), &[]), [0]);
    written.extend(frames(&rich_layout(rediscovered, &[]), [1]));

    folder.record(&written);

    for kind in ["topology", "inventory", "series", "ports"] {
        assert_eq!(folder.files(kind).len(), 1, "{kind}");
    }
    assert_eq!(folder.replay().seconds(), [0, 1]);
}

#[test]
fn a_pulled_cable_is_a_new_topology() {
    let folder = Folder::new();
    let mut pulled = rich_topology();
    pulled.disconnect(fabtop_model::PortId(0));
    let mut written = frames(&rich_layout(rich_topology(), &[]), [0]);
    written.extend(frames(&rich_layout(pulled, &[]), [1]));

    folder.record(&written);

    assert_eq!(folder.files("topology").len(), 2);
    folder.assert_holds(&written);
}

#[test]
fn an_idle_port_costs_less_than_a_byte_a_reading() {
    let mut random = fastrand::Rng::with_seed(2);
    let counters = (0..22).map(|number| Counter::plain(format!("counter{number}")));
    let layout = layout_with(128, counters.collect());

    // Five counters of each port hold old totals, and each read is up to a millisecond late.
    let mut frame = Frame::empty(layout.clone(), 0);
    for slot in 0..layout.series() {
        let total = if slot % 22 < 5 {
            random.u64(..1 << 44)
        } else {
            0
        };
        frame.set(slot, total);
    }

    let folder = Folder::new();
    let mut recorder = folder.begin(&[]);
    for second in 0..512 {
        frame.time = second * SECOND + random.i64(0..100_000);
        for time in &mut frame.times {
            *time = frame.time + random.i64(0..1_000_000);
        }
        recorder.push(&frame).unwrap();
    }
    recorder.finish(0).unwrap();

    let bytes_per_reading = folder.bytes("ports") as f64 / (128.0 * 512.0);
    assert!(bytes_per_reading < 1.0, "{bytes_per_reading}");
}
