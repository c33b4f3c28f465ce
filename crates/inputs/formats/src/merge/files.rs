//! Several files as one collector.

use super::clocks;
use super::differences;
use super::ethernet;
use super::foreign_routes;
use super::frames::Frames;
use super::host_devices;
use super::lid_ports;
use super::merged_part::{MergedPart, PortMap};
use super::table_nodes;
use super::{modules, runs, silent_routes};
use crate::content::Content;
use crate::labels;
use crate::part::{IbdiagnetFile, Part, Place};
use crate::readings::Readings;
use crate::subnet_map::SubnetMap;
use fabtop_model::text::listed;
use fabtop_model::{Collector, Frame, Guid, Nanos, PortId, Problem, Topology, Window};
use fabtop_topology::Merger;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

/// The most conflicts, files or nodes that one problem names.
const MAX_LISTED: usize = 3;

/// The topology and the counters of several files.
pub struct Files {
    topology: Arc<Topology>,
    frames: Frames,
    differences: Vec<Window>,
}

impl Files {
    /// Joins what the files say. The result does not depend on their order.
    ///
    /// `undated` stands for the time of counters that have none.
    pub fn merge(mut contents: Vec<Content>, undated: Nanos, problems: &mut Vec<Problem>) -> Files {
        contents.sort_by(|a, b| a.name.cmp(&b.name));

        let mut parts = Vec::new();
        let mut names = Vec::new();
        for content in contents {
            problems.extend(content.problems);
            parts.extend(content.parts);
            names.extend(content.names);
        }

        let older_cables = runs::leave_out_stale(&mut parts, problems);
        runs::mark_scoped(&mut parts, problems);
        foreign_routes::leave_out(&mut parts, problems);
        runs::forget_earlier_managers(&mut parts);
        parts.sort_by_key(|part| (part.rank, part.topology.damaged, Reverse(part.time)));
        labels::renumber(&mut parts);
        let descriptions = runs::latest_descriptions(&parts);
        ethernet::lldp::cable(&mut parts, problems);
        ethernet::unnamed::separate(&mut parts, problems);
        host_devices::identify(&mut parts);

        let mut topology = Topology::default();
        let mut parts = merge_topologies(&mut topology, parts, problems);
        ethernet::share_rates(&mut topology);
        modules::add_older(&mut topology, &older_cables);
        assign_lids(&mut topology, &parts);
        lid_ports::place_all(&mut topology, &mut parts, problems);
        describe(&mut topology, descriptions);
        Files::rename(&mut topology, &names);
        silent_routes::mark_all(&mut topology, &parts, problems);
        report_shared_path_sls(&topology, problems);

        let mut readings = take_readings(&mut parts);
        problems.extend(clocks::align(&mut readings, &topology));

        let topology = Arc::new(topology);
        Files {
            frames: Frames::new(readings, topology.clone(), undated),
            differences: differences::take_windows(&mut parts, &topology, undated),
            topology,
        }
    }

    /// Applies a node name map.
    pub fn rename(topology: &mut Topology, names: &[(Guid, String)]) {
        for (guid, name) in names {
            if let Some(node) = topology.find_guid(*guid) {
                topology[node].alias = Some(name.clone());
            }
        }
    }
}

impl Collector for Files {
    fn topology(&self) -> Arc<Topology> {
        self.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        self.frames.read(frame, problems)
    }

    fn differences(&mut self) -> Option<Window> {
        self.differences.pop()
    }
}

/// Moves each part's topology into `topology`. Where they disagree, the earlier part wins.
fn merge_topologies(
    topology: &mut Topology,
    parts: Vec<Part>,
    problems: &mut Vec<Problem>,
) -> Vec<MergedPart> {
    let mut merged = Vec::new();
    let mut merger = Merger::default();
    let mut earlier_files: Vec<String> = Vec::new();

    for mut part in parts {
        let mut own = mem::take(&mut part.topology);
        let mut conflicts = Vec::new();
        let mut map = PortMap::default();

        let mut placed_ports = None;
        if part.readings.is_table()
            && let Some(placed) = ethernet::tables::place(&own, topology)
        {
            own = placed.topology;
            placed_ports = Some(placed.ports);
        }

        // A port that was renumbered is in its right place only in a copy.
        if merged.is_empty() && part.ports_by_label.is_empty() {
            map.ports = own.port_ids().collect();
            *topology = own;
        } else {
            if part.readings.is_table() {
                table_nodes::identify(&mut own, topology);
            }
            map.ports = merger.merge(topology, &own, &mut conflicts);
        }

        if let Some(placed) = placed_ports {
            map.ports = placed.iter().map(|port| map.ports[port.index()]).collect();
        }

        if !conflicts.is_empty() {
            let conflicts = listed(conflicts, MAX_LISTED);
            let winners = listed(&earlier_files, MAX_LISTED);
            let message = format!("says that {conflicts}; {winners} won");
            problems.push(Problem::new(&part.file, message));
        }

        if earlier_files.last() != Some(&part.file) {
            earlier_files.push(part.file.clone());
        }
        merged.push(MergedPart { part, map });
    }

    merged
}

fn describe(topology: &mut Topology, descriptions: FxHashMap<Guid, String>) {
    for (guid, description) in descriptions {
        if let Some(node) = topology.find_guid(guid) {
            topology[node].description = description;
        }
    }
}

/// Gives the ports that have no LID the one that `guid2lid` lists.
fn assign_lids(topology: &mut Topology, parts: &[MergedPart]) {
    for merged in parts {
        for &(guid, lid) in &merged.part.assigned_lids {
            if let Some(port) = topology.find_port_guid(guid) {
                topology[port].lid.get_or_insert(lid);
            }
        }
    }
}

/// A path's service level is listed by its source node and its destination's LID. That does not
/// tell one path from another where the node has ports in several subnets.
fn report_shared_path_sls(topology: &Topology, problems: &mut Vec<Problem>) {
    let mut sources: Vec<_> = topology.node_ids().collect();
    sources.retain(|&node| topology[node].path_sls.is_some());
    if sources.is_empty() {
        return;
    }

    let subnets = SubnetMap::of(topology);
    sources.retain(|&node| subnets.of_node(topology, node).len() > 1);
    if sources.is_empty() {
        return;
    }

    let names = sources.iter().map(|&node| topology[node].name());
    problems.push(Problem::new(
        listed(names, MAX_LISTED),
        "has ports in several subnets, and the service levels of its paths do not say which \
         subnet they are for; judge the routes of one subnet at a time",
    ));
}

/// The ports for which a database has more than the physical layer.
fn places_with_counters(part: &Part) -> FxHashSet<Place> {
    if part.ibdiagnet_file != Some(IbdiagnetFile::Database) {
        return FxHashSet::default();
    }

    let readings = &part.readings;
    let rows = readings.rows().iter();
    let counted = rows.filter(|row| !readings.are_physical(readings.cells(row)));
    counted.map(|row| row.port).collect()
}

/// Gathers the counters of all parts.
///
/// One run of ibdiagnet2 writes its counters twice, and the two must not pass for two readings.
/// So a `.pm` file gives only the ports that no database in its folder has.
fn take_readings(parts: &mut [MergedPart]) -> Readings<PortId> {
    let mut readings = Readings::default();
    let mut in_databases: FxHashMap<Option<PathBuf>, FxHashSet<PortId>> = FxHashMap::default();

    for merged in parts {
        let folder = merged.path().parent().map(PathBuf::from);
        let in_database = in_databases.entry(folder).or_default();

        let counted = places_with_counters(&merged.part);

        readings.append(mem::take(&mut merged.part.readings), |place| {
            let port = merged.map.get(place)?;

            match merged.part.ibdiagnet_file {
                Some(IbdiagnetFile::Database) => {
                    if counted.contains(&place) {
                        in_database.insert(port);
                    }
                    Some(port)
                }
                Some(IbdiagnetFile::Pm) if in_database.contains(&port) => None,
                _ => Some(port),
            }
        });
    }

    readings
}
