//! The table of ports' names and cables. It is for SQL: fabtop reads the inventory.

use crate::error::FileError;
use crate::files::name::FileName;
use crate::parquet_file::writer::{Packing, TableWriter};
use crate::tables::arrays::{
    integer_column, integers, port_number, text_column, texts, time_column, times,
};
use arrow_array::ArrayRef;
use fabtop_model::{Nanos, PortId, Topology};
use std::path::Path;

/// How many ports are turned into arrays at a time.
const BATCH_ROWS: usize = 4096;

/// Writes a row for each port that can take a cable, and returns the file's full name.
pub fn write(recording: &Path, name: FileName, topology: &Topology) -> Result<FileName, FileError> {
    let since = name.span.start;
    let columns = vec![
        time_column("since", Packing::Differences),
        text_column("node"),
        integer_column("port"),
        text_column("name"),
        text_column("rate"),
        text_column("peer_node"),
        integer_column("peer_port"),
        text_column("interface"),
        text_column("peer_interface"),
    ];

    let nodes = topology.nodes().iter();
    let ports: Vec<PortId> = nodes.flat_map(|node| node.ports()).collect();

    let mut table = TableWriter::create(recording, name, columns)?;
    for batch in ports.chunks(BATCH_ROWS) {
        table.write(arrays(topology, batch, since))?;
    }
    table.finish()
}

fn arrays(topology: &Topology, ports: &[PortId], since: Nanos) -> Vec<ArrayRef> {
    let near_ends = || ports.iter().map(|&port| Some(port));
    let far_ends = || ports.iter().map(|&port| topology[port].peer);

    let node = |port: Option<PortId>| Some(topology.node_of(port?).id.to_string());
    let number = |port: Option<PortId>| port_number(&topology[port?].key());
    let interface = |port: Option<PortId>| topology[port?].interface.as_deref();

    vec![
        times(ports.iter().map(|_| since)),
        texts(near_ends().map(node)),
        integers(near_ends().map(number)),
        texts(ports.iter().map(|&port| Some(topology.label(port)))),
        texts(ports.iter().map(|&port| topology[port].rate_name())),
        texts(far_ends().map(node)),
        integers(far_ends().map(number)),
        texts(near_ends().map(interface)),
        texts(far_ends().map(interface)),
    ]
}
