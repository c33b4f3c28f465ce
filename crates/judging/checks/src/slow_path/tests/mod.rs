mod adapters;
mod fabrics;

use super::CHECK;
use crate::REGISTRY;
use crate::auditing::{healthy, port, report, routed};
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_model::{
    AbsentRank, Finding, Frame, Guid, Latency, Layout, LinkLayer, LocalDevice, NodeKind, Operation,
    Pair, PairFailure, Pcie, PortActivity, PortId, Probe, Rate, Report, Severity, Topology,
};
use fabtop_routing::engine::Engine::FatTree;
use fabtop_tomography::{Schedule, Scope};
use std::sync::Arc;

/// What the links of the lab are shaped to.
const LAB_RATE: f64 = 4e6;

/// What a sound pair reaches on the simulator's HDR links.
const HDR: f64 = 24e9;

/// Soft-RoCE devices of one host, whose switch is not known.
fn lab(devices: u32) -> Topology {
    let mut topology = Topology::default();

    for number in 0..devices {
        let node = topology.node(Guid(u64::from(number) + 1), NodeKind::Adapter);
        topology[node].local = Some(LocalDevice {
            host: "lab".into(),
            device: format!("rxe{number}"),
        });

        let port = topology.port(node, 1);
        topology[port].link_layer = LinkLayer::Ethernet;
        topology[port].stated_gbps = Some(10.0);
    }

    topology
}

fn tree() -> Topology {
    routed("fat-tree:4,4,4", FatTree)
}

/// Runs the real schedule. `spoil` may change each result, which starts as a sound one.
fn probed(topology: Topology, mut spoil: impl FnMut(PortId, PortId, &mut Pair)) -> Topology {
    let is_adapter = |&port: &PortId| !topology.node_of(port).is_switch();
    let ports = topology.port_ids().filter(is_adapter).collect();
    let sound = if topology.simulated { HDR } else { LAB_RATE };

    let mut schedule = Schedule::new(&topology, vec![ports], Scope::FewRounds);
    let mut pairs = Vec::new();
    let mut round = 0;

    while let Some(matches) = schedule.next_round(&pairs) {
        for ends in matches {
            for (half, from, to) in [(0, ends.first, ends.second), (1, ends.second, ends.first)] {
                let mut pair = Pair {
                    from: topology.reference(from),
                    to: topology.reference(to),
                    round,
                    half,
                    time: 0,
                    operation: Operation::Write,
                    both_ways: false,
                    size: 65536,
                    bandwidth: Some(sound),
                    latency: Some(latency(2e-6)),
                    failure: None,
                };
                spoil(from, to, &mut pair);
                pairs.push(pair);
            }
        }
        round += 1;
    }

    let mut topology = topology;
    topology.probe = Some(Arc::new(Probe {
        pairs,
        ..Probe::default()
    }));
    topology
}

fn latency(median: f64) -> Latency {
    Latency {
        size: 2,
        min: median,
        median,
        p99: median,
        max: median,
    }
}

fn scale(pair: &mut Pair, condition: bool, share: f64) {
    if condition {
        pair.bandwidth = pair.bandwidth.map(|bandwidth| bandwidth * share);
    }
}

fn fail(pair: &mut Pair, condition: bool, failure: PairFailure) {
    if condition {
        pair.bandwidth = None;
        pair.latency = None;
        pair.failure = Some(failure);
    }
}

fn probe_of(topology: &mut Topology) -> &mut Probe {
    Arc::make_mut(topology.probe.as_mut().unwrap())
}

fn judged(topology: &Topology) -> Report {
    let report = report(&[CHECK], topology.clone());
    assert_eq!(report.judged, ["slow-path"]);
    report
}

#[track_caller]
fn only(topology: &Topology) -> Finding {
    let mut findings = judged(topology).findings;
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn notes(topology: &Topology) -> String {
    judged(topology).coverage.notes.join("\n")
}

/// Whether the route between two adapters leaves by this port.
fn crosses(topology: &Topology, from: PortId, to: PortId, port: PortId) -> bool {
    let lid = topology[to].lid.unwrap();
    fabtop_routing::path(topology, from, to, lid)
        .hops
        .contains(&port)
}
