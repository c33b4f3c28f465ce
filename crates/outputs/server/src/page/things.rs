//! The documents of hosts, switches, cables and probes in a single file.

use super::embedding::Embedding;
use crate::explore::probe::{self, PairRow, ProbeDocument};
use crate::explore::things::{Details, NodeNames, ThingLink, Things};
use crate::explore::{Paging, Scene};
use fabtop_model::{NodeId, PortId, Topology};
use serde::Serialize;

// The page asks for a list in these sizes, which `tables/list.js` repeats.
const FIRST_ITEMS: usize = 150;
const LATER_ITEMS: usize = 4000;

/// How many ports at fault have their pages before the other findings and the events.
const FIRST_BLAMED_PORTS: usize = 400;

/// Adds the lists that most views begin with, and the probe's matrices.
pub fn embed_devices(scene: &Scene, things: &Things, embedding: &mut Embedding) {
    let topology = &scene.topology;
    embedding.add("probe", &[], || Some(ProbeDocument::new(topology)));

    let hosts: Vec<&str> = things.host_names().collect();
    let nodes: Vec<_> = topology.node_ids().collect();

    embed_list("switches", &things.switches(), embedding, |&node| {
        things.switch_row(node)
    });
    embed_list("hosts", &hosts, embedding, |name| things.host_row(name));
    embed_list("names", &nodes, embedding, |&node| {
        NodeNames::new(topology, node)
    });
}

/// Adds the longest lists, which could crowd out what matters more.
pub fn embed_cables_and_pairs(scene: &Scene, things: &Things, embedding: &mut Embedding) {
    let topology = &scene.topology;

    embed_list("cables", &things.cables(), embedding, |ends| {
        things.cable_row(ends)
    });
    embed_list("pairs", probe::pairs(topology), embedding, |pair| {
        PairRow::new(topology, pair)
    });
}

/// Adds a list in the pages in which the page's `WholeList` asks for it.
pub fn embed_list<Item, Row: Serialize>(
    route: &'static str,
    items: &[Item],
    embedding: &mut Embedding,
    row: impl Fn(&Item) -> Row,
) {
    let first = Paging {
        offset: 0,
        limit: FIRST_ITEMS,
    };
    let offsets = (FIRST_ITEMS..items.len()).step_by(LATER_ITEMS);
    let later = offsets.map(|offset| Paging {
        offset,
        limit: LATER_ITEMS,
    });

    for paging in std::iter::once(first).chain(later) {
        let offset = paging.offset.to_string();
        let limit = paging.limit.to_string();
        let query = [("offset", offset.as_str()), ("limit", limit.as_str())];

        embedding.add(route, &query, || Some(paging.page(items, &row)));
    }
}

/// Adds the pages of the ports that the worst findings blame, and of what is at either end.
pub fn embed_blamed(scene: &Scene, things: &Things, embedding: &mut Embedding) {
    let topology = &scene.topology;
    let blamed = scene
        .report
        .findings
        .iter()
        .flat_map(|finding| &finding.ports);

    for reference in blamed.take(FIRST_BLAMED_PORTS) {
        let id = reference.to_string();
        embed_page("cable", &id, embedding, || things.cable(&id));

        let Some(port) = topology.find_port(reference) else {
            continue;
        };
        for end in std::iter::once(port).chain(topology[port].peer) {
            embed_port(topology, things, end, embedding);
            embed_node(topology, things, topology[end].node, embedding);
        }
    }
}

/// Adds the page of everything, for as long as there is room.
pub fn embed_pages(scene: &Scene, things: &Things, embedding: &mut Embedding) {
    let topology = &scene.topology;

    for node in topology
        .node_ids()
        .filter(|&node| !topology[node].is_host_adapter())
    {
        let id = topology[node].id.to_string();
        embed_page("switch", &id, embedding, || things.switch(&id));
    }
    for name in things.host_names() {
        embed_page("host", name, embedding, || things.host(name));
    }
    for port in topology.nodes().iter().flat_map(|node| node.ports()) {
        embed_port(topology, things, port, embedding);
    }

    // An event leads to its first port, which may have gone.
    for port in scene.events.iter().filter_map(|event| event.ports.first()) {
        let id = port.to_string();
        embed_page("cable", &id, embedding, || things.cable(&id));
    }
}

fn embed_port(topology: &Topology, things: &Things, port: PortId, embedding: &mut Embedding) {
    let id = topology.reference(port).to_string();
    embed_page("cable", &id, embedding, || things.cable(&id));
}

fn embed_node(topology: &Topology, things: &Things, node: NodeId, embedding: &mut Embedding) {
    let ThingLink { view, id, .. } = ThingLink::to_node(topology, node);

    embed_page(view, &id, embedding, || match view {
        "host" => things.host(&id),
        _ => things.switch(&id),
    });
}

fn embed_page(
    route: &'static str,
    id: &str,
    embedding: &mut Embedding,
    make: impl FnOnce() -> Option<Details>,
) {
    embedding.add(route, &[("id", id)], make);
}
