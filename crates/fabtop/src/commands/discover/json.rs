//! The document of `discover --json`.

use super::selection::{Selection, addressed_port, port_count, silent_ports};
use super::subnets::Structure;
use fabtop_model::{
    Identity, Lid, Manager, NodeId, NodeKind, PortId, PortRef, PortState, Topology,
};
use serde::{Serialize, Serializer};
use std::sync::Arc;

/// The fields that `discover` adds to those of every document.
#[derive(Serialize)]
pub struct Document<'a> {
    #[serde(serialize_with = "node_rows")]
    nodes: Selected<'a>,
    #[serde(serialize_with = "link_rows")]
    links: Selected<'a>,
    managers: Option<Vec<ManagerRow>>,
    unresponsive: Vec<PortRef>,
    #[serde(flatten)]
    structure: Structure,
}

/// Describes what was selected. The managers and the structure are always those of the whole.
pub fn document<'a>(topology: &'a Arc<Topology>, selection: &'a Selection) -> Document<'a> {
    let selected = Selected {
        topology,
        selection,
    };
    let unresponsive = silent_ports(topology).map(|port| topology.reference(port));

    Document {
        nodes: selected,
        links: selected,
        managers: manager_rows(topology),
        unresponsive: unresponsive.collect(),
        structure: Structure::of(topology),
    }
}

/// Rows are made from this one at a time, since a large fabric's would take much memory.
#[derive(Clone, Copy)]
struct Selected<'a> {
    topology: &'a Topology,
    selection: &'a Selection,
}

fn node_rows<S: Serializer>(selected: &Selected, to: S) -> Result<S::Ok, S::Error> {
    let nodes = selected.selection.nodes.iter();
    to.collect_seq(nodes.map(|&node| NodeRow::new(selected.topology, node)))
}

fn link_rows<S: Serializer>(selected: &Selected, to: S) -> Result<S::Ok, S::Error> {
    let links = selected.selection.links.iter();
    to.collect_seq(links.map(|&(near, far)| LinkRow::new(selected.topology, near, far)))
}

#[derive(Serialize)]
struct NodeRow<'a> {
    id: &'a Identity,
    kind: NodeKind,
    description: &'a str,
    name: String,
    aggregation: bool,
    ports: usize,
    lid: Option<Lid>,
    lmc: Option<u8>,
    vendor_id: u32,
    device_id: u16,
}

impl NodeRow<'_> {
    fn new(topology: &Topology, id: NodeId) -> NodeRow<'_> {
        let node = &topology[id];
        let addressed = addressed_port(topology, id);

        NodeRow {
            id: &node.id,
            kind: node.kind,
            description: &node.description,
            name: node.name(),
            aggregation: node.is_aggregation(),
            ports: port_count(topology, id),
            lid: addressed.and_then(|port| port.lid),
            lmc: addressed.map(|port| port.lmc),
            vendor_id: node.vendor_id,
            device_id: node.device_id,
        }
    }
}

#[derive(Serialize)]
struct LinkRow {
    a: PortRef,
    b: PortRef,
    width: Option<u8>,
    speed: Option<&'static str>,
    gbps: Option<f64>,
    state: Option<PortState>,
}

impl LinkRow {
    fn new(topology: &Topology, near: PortId, far: PortId) -> LinkRow {
        let rate = topology.link_rate(near);
        let ends = [near, far].into_iter();
        let gbps = ends.filter_map(|end| topology[end].nominal_gbps());

        LinkRow {
            a: topology.reference(near),
            b: topology.reference(far),
            width: rate.map(|rate| rate.width),
            speed: rate.map(|rate| rate.speed.name()),
            gbps: gbps.min_by(f64::total_cmp),
            state: topology[near].state,
        }
    }
}

#[derive(Serialize)]
struct ManagerRow {
    port_guid: String,
    port: Option<PortRef>,
    priority: u8,
    state: &'static str,
    activity: Option<u32>,
}

impl ManagerRow {
    fn new(topology: &Topology, manager: &Manager) -> ManagerRow {
        let port = topology.find_port_guid(manager.port_guid);

        ManagerRow {
            port_guid: manager.port_guid.to_string(),
            port: port.map(|port| topology.reference(port)),
            priority: manager.priority,
            state: manager.state_name(),
            activity: manager.activity,
        }
    }
}

fn manager_rows(topology: &Topology) -> Option<Vec<ManagerRow>> {
    let managers = topology.managers.as_ref()?.iter();
    let rows = managers.map(|manager| ManagerRow::new(topology, manager));

    Some(rows.collect())
}
