//! Which row and column each port belongs to.

use super::Position;
use fabtop_model::{NodeId, Pair, PortId, PortRef, Topology};
use rustc_hash::{FxHashMap, FxHashSet};

/// The column of adapters that have no name within their hosts.
const UNNAMED_RAIL: &str = "unnamed";

/// What a matrix has for rows and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// A pair counts at the leaf and rail of each end. A port whose leaf is unknown is in its host's row.
    LeafByRail,
    /// The same by host, where fewer than two leaves are known.
    HostByRail,
    /// The adapters of one host, with the sender in the row and the receiver in the column.
    SenderByReceiver,
}

/// The rows and columns of some pairs' ports.
pub(super) struct Places<'a> {
    pub axes: Axes,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    ports: FxHashMap<&'a PortRef, Place>,
}

struct Place {
    position: Position,
    /// The link's rate in whole Gb/s.
    rate: Option<u64>,
}

/// What is known of one port.
struct End {
    host: String,
    rail: String,
    leaf: Option<NodeId>,
    rate: Option<u64>,
}

impl<'a> Places<'a> {
    pub fn of(topology: &Topology, pairs: &[&'a Pair]) -> Places<'a> {
        let mut ends = FxHashMap::default();
        for port in pairs.iter().flat_map(|pair| [&pair.from, &pair.to]) {
            ends.entry(port).or_insert_with(|| End::of(topology, port));
        }

        let axes = choose_axes(&ends);
        let row_of = |end: &End| match (axes, end.leaf) {
            (Axes::SenderByReceiver, _) => end.rail.clone(),
            (Axes::LeafByRail, Some(leaf)) => topology[leaf].name(),
            _ => end.host.clone(),
        };

        let rows = in_natural_order(ends.values().map(row_of));
        let columns = in_natural_order(ends.values().map(|end| end.rail.clone()));

        let mut ports = FxHashMap::default();
        for (port, end) in ends {
            let position = Position {
                row: index_of(&rows, &row_of(&end)),
                column: index_of(&columns, &end.rail),
            };
            ports.insert(
                port,
                Place {
                    position,
                    rate: end.rate,
                },
            );
        }

        Places {
            axes,
            rows,
            columns,
            ports,
        }
    }

    /// The cells in which the pair counts.
    pub fn positions(&self, pair: &Pair) -> impl Iterator<Item = Position> + use<> {
        let from = self.ports[&pair.from].position;
        let to = self.ports[&pair.to].position;

        let positions = if self.axes == Axes::SenderByReceiver {
            [
                Some(Position {
                    row: from.row,
                    column: to.column,
                }),
                None,
            ]
        } else {
            [Some(from), Some(to).filter(|&to| to != from)]
        };
        positions.into_iter().flatten()
    }

    /// The rate of the pair's slower end, if both are known.
    pub fn rate(&self, pair: &Pair) -> Option<u64> {
        self.ports[&pair.from].rate.min(self.ports[&pair.to].rate)
    }
}

impl End {
    fn of(topology: &Topology, reference: &PortRef) -> End {
        let Some(port) = topology.find_port(reference) else {
            return End {
                host: reference.node.to_string(),
                rail: UNNAMED_RAIL.into(),
                leaf: None,
                rate: None,
            };
        };

        let rate = topology
            .link_rate(port)
            .and_then(|rate| rate.nominal_gbps());
        End {
            host: topology.node_of(port).host(),
            rail: rail_name(topology, port),
            leaf: topology
                .far_node(port)
                .filter(|&node| topology[node].is_switch()),
            rate: rate
                .or(topology[port].stated_gbps.map(f64::from))
                .map(|gbps| gbps as u64),
        }
    }
}

/// An adapter's further ports are rails of their own.
fn rail_name(topology: &Topology, port: PortId) -> String {
    let name = match topology.node_of(port).host_and_rail() {
        Some((_, rail)) if !rail.is_empty() => rail,
        _ => UNNAMED_RAIL,
    };

    match topology[port].number {
        0 | 1 => name.to_owned(),
        number => format!("{name}/{number}"),
    }
}

fn choose_axes(ends: &FxHashMap<&PortRef, End>) -> Axes {
    let hosts: FxHashSet<&str> = ends.values().map(|end| end.host.as_str()).collect();
    let leaves: FxHashSet<NodeId> = ends.values().filter_map(|end| end.leaf).collect();

    if hosts.len() == 1 {
        Axes::SenderByReceiver
    } else if leaves.len() > 1 {
        Axes::LeafByRail
    } else {
        Axes::HostByRail
    }
}

fn in_natural_order(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<String> = names.collect();
    names.sort_by(|a, b| natural_key(a).cmp(&natural_key(b)));
    names.dedup();
    names
}

fn index_of(names: &[String], name: &str) -> usize {
    names.partition_point(|other| natural_key(other) < natural_key(name))
}

/// Puts `mlx5_2` before `mlx5_10`.
fn natural_key(name: &str) -> (&str, usize, &str) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem, name.len(), name)
}
