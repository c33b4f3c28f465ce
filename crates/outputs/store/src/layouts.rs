//! A layout as a file: a table of ports for people, and the whole of it as JSON in the file's metadata.

use crate::tables::{self, Cells, Kind, Table, text};
use fabtop_model::{Counter, CounterSet, Layout, Nanos, PortId, Subject, Topology, limits};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const NOTE: &str = "fabtop.layout";

#[derive(Serialize, Deserialize)]
struct Stored {
    topology: Arc<Topology>,
    sets: Vec<Vec<Counter>>,
    /// Each with its place in `sets`.
    owners: Vec<(Subject, usize)>,
}

pub fn encode(layout: &Layout, epoch: Nanos) -> std::io::Result<Vec<u8>> {
    let (topology, mut sets, mut places) = (
        &layout.topology,
        Vec::new(),
        std::collections::HashMap::new(),
    );
    let mut place = |set: &Arc<CounterSet>| {
        *places
            .entry(Arc::as_ptr(set))
            .or_insert_with(|| (sets.len(), sets.push(set.counters.clone())).0)
    };
    let owners = layout
        .owners
        .iter()
        .map(|owner| (owner.subject.clone(), place(&owner.set)))
        .collect();
    let json = serde_json::to_string(&Stored {
        topology: topology.clone(),
        sets,
        owners,
    })?;
    let ports: Vec<PortId> = topology
        .nodes()
        .iter()
        .flat_map(|node| node.ports())
        .collect();
    let numbers = |of: &dyn Fn(PortId) -> Option<i64>| {
        Cells::Numbers(ports.iter().map(|&port| of(port)).collect())
    };
    let texts = |of: &dyn Fn(PortId) -> Option<String>| {
        Cells::Texts(ports.iter().map(|&port| of(port).map(text)).collect())
    };
    let columns = [
        ("since", Kind::Time),
        ("node", Kind::Text),
        ("port", Kind::Signed),
        ("name", Kind::Text),
        ("rate", Kind::Text),
        ("peer_node", Kind::Text),
        ("peer_port", Kind::Signed),
    ];
    let cells = |column| match column {
        0 => numbers(&|_| Some(epoch)),
        1 => texts(&|port| Some(topology.node_of(port).id.to_string())),
        2 => numbers(&|port| Some(topology[port].number.into())),
        3 => texts(&|port| Some(topology.label(port))),
        4 => texts(&|port| topology[port].rate_name()),
        5 => texts(&|port| Some(topology.node_of(topology[port].peer?).id.to_string())),
        _ => numbers(&|port| Some(topology[topology[port].peer?].number.into())),
    };
    Ok(tables::write(
        &columns.map(|(name, kind)| (name.into(), kind)),
        vec![(NOTE, json)],
        cells,
    )?)
}

pub fn decode(bytes: Vec<u8>) -> Result<Arc<Layout>, String> {
    from_json(
        Table::open(bytes)
            .map_err(|error| error.to_string())?
            .note(NOTE)
            .ok_or("holds no layout")?,
    )
}

pub fn from_json(json: &str) -> Result<Arc<Layout>, String> {
    let stored: Stored =
        serde_json::from_str(json).map_err(|error| format!("holds a damaged layout: {error}"))?;
    let sets: Vec<Arc<CounterSet>> = stored.sets.into_iter().map(CounterSet::new).collect();
    let known = |subject: &Subject| !matches!(subject, Subject::Port(port) if port.index() >= stored.topology.ports().len());
    let owners: Option<Vec<_>> = stored
        .owners
        .into_iter()
        .map(|(subject, set)| Some((Some(subject).filter(known)?, sets.get(set)?.clone())))
        .collect();
    let layout = owners
        .map(|owners| Layout::new(stored.topology, owners))
        .filter(|layout| layout.series() <= limits::SERIES);
    layout.ok_or("holds a layout that is inconsistent or too large".into())
}
