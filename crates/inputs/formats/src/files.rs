//! Several files as one source.

use crate::Content;
use crate::readings::{Frames, Readings};
use fabtop_model::text::listed;
use fabtop_model::{Collector, Frame, Guid, Nanos, PortId, Problem, Topology, Window};
use std::path::Path;
use std::sync::Arc;

pub struct Files {
    topology: Arc<Topology>,
    frames: Frames,
    differences: Option<(Frames, f64)>,
}

impl Files {
    /// The result does not depend on the order of the files. `undated` stands for the time of counters that have none.
    pub fn merge(mut contents: Vec<Content>, undated: Nanos, problems: &mut Vec<Problem>) -> Files {
        contents.sort_by(|a, b| {
            (a.rank, a.topology.damaged, &a.name).cmp(&(b.rank, b.topology.damaged, &b.name))
        });
        let (mut topology, mut readings, mut differences) =
            (Topology::default(), Readings::default(), None);
        let (mut runs, mut winners, mut names, mut lids) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for content in contents {
            let mut conflicts = Vec::new();
            let ports: Vec<PortId> = if winners.is_empty() {
                topology = content.topology;
                topology.port_ids().collect()
            } else {
                fabtop_topology::merge(&mut topology, &content.topology, &mut conflicts)
            };
            problems.extend(content.problems);
            if !conflicts.is_empty() {
                problems.push(Problem::new(
                    &content.name,
                    format!(
                        "says that {}; {} won",
                        listed(conflicts, 3),
                        listed(&winners, 3)
                    ),
                ));
            }
            // One ibdiagnet2 run writes its counters twice, and the two must not pass for two readings.
            let folder = Path::new(&content.name).parent().map(Path::to_owned);
            if content.formats.contains(&crate::read::DB_CSV) && !content.readings.is_empty() {
                runs.push(folder.clone());
            }
            if !(content.formats.contains(&crate::read::PM) && runs.contains(&folder)) {
                readings.append(content.readings, &ports);
            }
            if !content.differences.is_empty() {
                let mut moved = Readings::default();
                moved.append(content.differences, &ports);
                differences = Some((moved, content.pause.unwrap_or(1.0)));
            }
            names.extend(content.names);
            lids.extend(content.lids);
            winners.push(content.name);
        }
        for (port, lid) in lids
            .into_iter()
            .filter_map(|(guid, lid)| Some((topology.find_port_guid(guid)?, lid)))
            .collect::<Vec<_>>()
        {
            topology[port].lid.get_or_insert(lid);
        }
        Files::rename(&mut topology, &names);
        let topology = Arc::new(topology);
        let differences = differences
            .map(|(readings, pause)| (Frames::new(readings, topology.clone(), undated), pause));
        Files {
            frames: Frames::new(readings, topology.clone(), undated),
            differences,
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

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        self.frames.read(frame)
    }

    fn differences(&mut self) -> Option<Window> {
        let ((mut frames, pause), mut frame) = (self.differences.take()?, Frame::default());
        frames
            .read(&mut frame)
            .then(|| Window::from_differences(frame, pause))
    }
}
