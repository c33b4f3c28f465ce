//! Properties: what is written reads back the same, and no damage to a file makes a reader panic.

use fabtop_formats::{Files, parse, write};
use fabtop_model::{Collector, Frame, Guid, Lid, NodeId, NodeKind, PortId, Rate, Topology};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::path::{Path, PathBuf};

const FIRST_GUID: u64 = 0x0002_c903_0000_0001;
const KINDS: &[NodeKind] = &[NodeKind::Switch, NodeKind::Adapter, NodeKind::Router];
const RATES: &[&str] = &["4xFDR10", "2xHDR", "4xNDR", "1xXDR", "12xSDR"];

#[derive(Debug)]
struct RandomNode {
    kind: NodeKind,
    description: String,
}

#[derive(Debug)]
struct RandomEnd {
    node: Index,
    number: u8,
}

#[derive(Debug)]
struct RandomCable {
    near: RandomEnd,
    far: RandomEnd,
    rate: &'static str,
}

/// Bytes that are removed at some place, and the text that replaces them.
#[derive(Debug)]
struct Edit {
    place: Index,
    removed: usize,
    inserted: String,
}

prop_compose! {
    fn node()(kind in select(KINDS), description in "[ -~é]{0,30}") -> RandomNode {
        RandomNode { kind, description }
    }
}

prop_compose! {
    fn end()(node in any::<Index>(), number in 1..90u8) -> RandomEnd {
        RandomEnd { node, number }
    }
}

prop_compose! {
    fn cable()(near in end(), far in end(), rate in select(RATES)) -> RandomCable {
        RandomCable { near, far, rate }
    }
}

prop_compose! {
    fn edit()(
        place in any::<Index>(),
        removed in 0..9usize,
        inserted in "[0-9a-fx\\[\\]()\"',:=# \né-]{0,4}",
    ) -> Edit {
        Edit { place, removed, inserted }
    }
}

fn build(nodes: &[RandomNode], cables: &[RandomCable]) -> Topology {
    let mut topology = Topology::default();

    for (guid, node) in (FIRST_GUID..).zip(nodes) {
        let id = topology.node(Guid(guid), node.kind);
        topology[id].description = node.description.clone();
    }

    for cable in cables {
        let near = add_port(&mut topology, &cable.near, cable.rate);
        let far = add_port(&mut topology, &cable.far, cable.rate);
        topology.connect(near, far);
    }

    topology
}

fn add_port(topology: &mut Topology, end: &RandomEnd, rate: &str) -> PortId {
    let node = NodeId(end.node.index(topology.nodes().len()) as u32);
    let port = topology.port(node, end.number);
    topology[port].rate = Rate::parse(rate);

    let addressed = if topology[node].is_switch() {
        topology.port(node, 0)
    } else {
        port
    };
    topology[addressed].lid = Some(Lid(addressed.0 as u16 + 1));

    port
}

/// All that the format keeps, in a form that can be compared.
fn facts(topology: &Topology) -> Vec<String> {
    let mut facts = Vec::new();

    for node in topology.nodes() {
        let details = (node.kind, node.port_count, &node.description);
        facts.push(format!("{} {details:?}", node.id));
    }

    for port in topology.port_ids() {
        if let Some(peer) = topology[port].peer {
            let near = topology.reference(port);
            let far = topology.reference(peer);
            let details = (topology.lid(port), topology.link_rate(port));
            facts.push(format!("{near} {far} {details:?}"));
        }
    }

    facts.sort();
    facts
}

fn check_round_trip(topology: &Topology) {
    let mut text = Vec::new();
    write::ibnetdiscover(topology, &mut text).unwrap();

    let content = parse("written", text.as_slice()).unwrap().unwrap();
    let mut problems = Vec::new();
    let files = Files::merge(vec![content], 0, &mut problems);

    assert_eq!(problems, []);
    assert_eq!(facts(&files.topology()), facts(topology));
}

fn fixtures() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fabtop/tests/fixtures");
    let mut paths = Vec::new();

    for folder in ["ibdiagnet2", "dumps"] {
        for entry in root.join(folder).read_dir().unwrap() {
            paths.push(entry.unwrap().path());
        }
    }

    paths.sort();
    paths
}

fn check_damaged(path: &Path, edits: &[Edit]) {
    let mut bytes = std::fs::read(path).unwrap();
    for edit in edits {
        let start = edit.place.index(bytes.len() + 1);
        let end = bytes.len().min(start + edit.removed);
        bytes.splice(start..end, edit.inserted.bytes());
    }

    let Ok(Some(content)) = parse("damaged", bytes.as_slice()) else {
        return;
    };
    let mut files = Files::merge(vec![content], 0, &mut Vec::new());
    let mut frame = Frame::default();
    while files.read(&mut frame, &mut Vec::new()) {}

    let topology = files.topology();
    for (near, far) in topology.links() {
        assert_eq!(topology[far].peer, Some(near));
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_written_topology_reads_back(
        nodes in prop::collection::vec(node(), 1..12),
        cables in prop::collection::vec(cable(), 0..40),
    ) {
        check_round_trip(&build(&nodes, &cables));
    }

    #[test]
    fn damaged_files_never_panic(
        path in select(fixtures()),
        edits in prop::collection::vec(edit(), 1..12),
    ) {
        check_damaged(&path, &edits);
    }
}
