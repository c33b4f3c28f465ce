//! What is peculiar to format 1, which release 0.1 wrote. This file is frozen.
//!
//! Its journals and its tables of readings are those of format 2. It differs in its names, in
//! having one checksum for a whole file, and in the two things below.

use crate::error::FileError;
use crate::parquet_file::reader::TableReader;
use crate::schema::inventory::{InventoryDocument, StoredFabric, TopologyBuilder};
use crate::schema::node::StoredNode;
use crate::schema::port::StoredPort;
use crate::schema::series::{LayoutBuilder, SeriesDocument, StoredCounter, StoredOwner};
use crate::tables::port_columns::{CounterColumn, PortColumns};
use fabtop_model::{Layout, SeriesKind};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The key in a topology file's metadata under which the whole layout lies.
const LAYOUT_KEY: &str = "fabtop.layout";

/// The columns that come before the counters' in a table of ports.
const KEY_COLUMNS: [&str; 5] = ["frame_time", "time", "series", "node", "port"];

#[derive(Deserialize)]
struct WholeLayout {
    topology: WholeTopology,
    sets: Vec<Vec<StoredCounter>>,
    owners: Vec<StoredOwner>,
}

#[derive(Deserialize)]
struct WholeTopology {
    #[serde(default)]
    nodes: Vec<StoredNode>,
    #[serde(default)]
    ports: Vec<StoredPort>,
    #[serde(flatten)]
    fabric: StoredFabric,
}

/// Reads the layout out of a topology file.
pub fn read_layout(table: &TableReader) -> Result<Arc<Layout>, FileError> {
    let json = table.note(LAYOUT_KEY);
    parse_layout(json.ok_or(FileError::Inconsistent("metadata"))?)
}

/// Reads a layout from the one JSON document in which format 1 keeps it.
pub fn parse_layout(json: &str) -> Result<Arc<Layout>, FileError> {
    let stored: WholeLayout = serde_json::from_str(json)?;

    let mut topology = TopologyBuilder::default();
    topology.add(InventoryDocument::Fabric(stored.topology.fabric))?;
    for node in stored.topology.nodes {
        topology.add(InventoryDocument::Node(node))?;
    }
    for port in stored.topology.ports {
        topology.add(InventoryDocument::Port(port))?;
    }

    let mut layout = LayoutBuilder::new(Arc::new(topology.finish()?));
    for set in stored.sets {
        layout.add(SeriesDocument::Set(set))?;
    }
    for owner in stored.owners {
        layout.add(SeriesDocument::Owner(owner))?;
    }
    layout.finish()
}

/// Format 1 has one unsigned column for each counter's name, in the order of the names.
pub fn port_columns(layout: &Layout) -> PortColumns {
    let mut names = BTreeSet::new();
    for (owner, _) in layout.ports() {
        let counters = &layout.owners[owner].set.counters;
        names.extend(counters.iter().map(|counter| counter.name.as_str()));
    }

    let columns = names.iter().map(|&name| CounterColumn {
        name: name.into(),
        kind: SeriesKind::Count,
    });

    PortColumns::new(layout, KEY_COLUMNS.len(), columns.collect(), |set| {
        // Where an owner has two counters of one name, only the last was stored.
        let position = |name: &&str| set.counters.iter().rposition(|other| other.name == *name);
        names.iter().map(position).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{Fault, Lid, NodeId, Role};

    fn with_ports(ports: &str) -> Result<Arc<Layout>, FileError> {
        let topology = format!(r#"{{"nodes": [{{"id": "0x1"}}], "ports": [{ports}]}}"#);
        parse_layout(&format!(
            r#"{{"topology": {topology}, "sets": [], "owners": []}}"#
        ))
    }

    #[test]
    fn the_released_spellings_are_understood() {
        let json = r#"{
            "topology": {
                "nodes": [{"id": "0x1", "local": ["n1", "mlx5_0"],
                           "table": {"ports": [255, 3], "damaged": false}}],
                "ports": [{"node": 0, "number": 1, "lanes": 4}],
                "tofu_extent": [2, 2, 2, 2, 3, 2]
            },
            "sets": [[{"name": "e", "role": {"error": "downed"}, "gauge": true, "scale": 4.0}]],
            "owners": [[{"port": 0}, 0]]
        }"#;

        let layout = parse_layout(json).unwrap();

        let node = &layout.topology[NodeId(0)];
        assert_eq!(node.name(), "n1 mlx5_0");
        assert_eq!(node.lft.as_ref().unwrap().get(Lid(1)), 3);
        assert_eq!(layout.topology.ports()[0].operational_vls, Some(4));
        assert_eq!(layout.topology.extent, Some([2, 2, 2, 2, 3, 2]));

        let counter = &layout.owners[0].set.counters[0];
        assert_eq!(counter.role, Role::Error(Fault::Downed));
        assert_eq!(counter.value(u64::MAX), -4.0);
    }

    #[test]
    fn ports_that_contradict_each_other_are_refused() {
        for ports in [
            r#"{"node": 1, "number": 1}"#,
            r#"{"number": 1}, {"number": 1}"#,
            r#"{"number": 1, "peer": 9}"#,
            r#"{"number": 1, "peer": 0}"#,
            r#"{"number": 1, "peer": 1}, {"number": 2}"#,
            r#"{"number": 0, "peer": 1}, {"number": 2, "peer": 0}"#,
        ] {
            let result = with_ports(ports);

            assert!(matches!(result, Err(FileError::Inconsistent(_))), "{ports}");
        }
    }

    #[test]
    fn an_owner_must_name_a_known_port_and_set() {
        for owner in [r#"[{"port": 0}, 0]"#, r#"[{"process": {}}, 1]"#] {
            let json = format!(r#"{{"topology": {{}}, "sets": [[]], "owners": [{owner}]}}"#);

            let result = parse_layout(&json);

            assert!(matches!(result, Err(FileError::Inconsistent(_))), "{owner}");
        }
    }
}
