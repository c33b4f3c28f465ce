//! Properties: what is written reads back the same, and no damage to a file makes a reader panic.

use fabtop_formats::{Files, parse, write};
use fabtop_model::{Collector, Frame, Guid, Lid, NodeKind, Rate, Topology};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn facts(topology: &Topology) -> Vec<String> {
    let nodes = topology.nodes().iter().map(|node| {
        format!(
            "{} {:?} {} {:?}",
            node.id, node.kind, node.port_count, node.description
        )
    });
    let ports = topology.port_ids().filter_map(|port| {
        Some(format!(
            "{} {:?} {:?} {}",
            topology.reference(port),
            topology.lid(port),
            topology.link_rate(port),
            topology.reference(topology[port].peer?)
        ))
    });
    let mut facts: Vec<String> = nodes.chain(ports).collect();
    facts.sort();
    facts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_written_topology_reads_back(nodes in prop::collection::vec((0..3usize, "[ -~é]{0,30}"), 1..12), cables in prop::collection::vec((0..12usize, 1..90u8, 0..12usize, 1..90u8, 0..5usize), 0..40)) {
        let mut topology = Topology::default();
        for ((kind, description), n) in nodes.iter().zip(1..) {
            let node = topology.node(Guid(0x0002_c903_0000_0000 + n), [NodeKind::Switch, NodeKind::Adapter, NodeKind::Router][*kind]);
            topology[node].description = description.clone();
        }
        let ids: Vec<_> = topology.node_ids().collect();
        for (a, first, b, second, rate) in cables {
            let ends = [topology.port(ids[a % ids.len()], first), topology.port(ids[b % ids.len()], second)];
            topology.connect(ends[0], ends[1]);
            for end in ends {
                let node = topology[end].node;
                let addressed = if topology[node].is_switch() { topology.port(node, 0) } else { end };
                (topology[end].rate, topology[addressed].lid) = (Rate::parse(["4xFDR10", "2xHDR", "4xNDR", "1xXDR", "12xSDR"][rate]), Some(Lid(addressed.0 as u16 + 1)));
            }
        }
        let mut text = Vec::new();
        write::ibnetdiscover(&topology, &mut text).unwrap();
        let content = parse("written", &text[..]).unwrap().unwrap();
        prop_assert_eq!(content.problems, []);
        prop_assert_eq!(facts(&content.topology), facts(&topology));
    }

    #[test]
    fn damaged_files_never_panic(file in any::<prop::sample::Index>(), edits in prop::collection::vec((any::<prop::sample::Index>(), 0..9usize, "[0-9a-fx\\[\\]()\"',:=# \né-]{0,4}"), 1..12)) {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fabtop/tests/fixtures");
        let mut paths: Vec<_> = ["ibdiagnet2", "dumps"].iter().flat_map(|name| folder.join(name).read_dir().unwrap()).map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let mut bytes = std::fs::read(file.get(&paths)).unwrap();
        for (at, cut, text) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..(at + cut).min(bytes.len()), text.bytes());
        }
        if let Ok(Some(content)) = parse("damaged", &bytes[..]) {
            let (mut files, mut frame) = (Files::merge(vec![content], 0, &mut Vec::new()), Frame::default());
            while files.read(&mut frame, &mut Vec::new()) {}
            let topology = files.topology();
            prop_assert!(topology.links().all(|(a, b)| topology[b].peer == Some(a)));
        }
    }
}
