//! Several inputs' frames of one moment as one frame.
//!
//! Where inputs contradict each other about the topology, the earlier in the list wins. Where they
//! read the same port, device or process, the freshest reading counts.

mod shared;
#[cfg(test)]
mod tests;

use fabtop_model::{CounterSet, Frame, Layout, PortId, Subject, Topology};
use rustc_hash::FxHashMap;
use shared::{InputOwner, SharedOwner};
use std::sync::Arc;

/// Makes one frame of several, and keeps its layout for as long as they keep theirs.
#[derive(Default)]
pub struct Combiner {
    /// The size of a machine whose cabling follows from coordinates, if the user stated it.
    extent: Option<[u8; 6]>,
    /// The layouts from which `layout` was made.
    inputs: Vec<Arc<Layout>>,
    layout: Arc<Layout>,
    /// Where each owner of `layout` gets its values.
    origins: Vec<Origin>,
}

enum Origin {
    Single(InputOwner),
    Shared(Box<SharedOwner>),
}

/// A merged topology, with the id that each port of each input has in it.
struct MergedTopology {
    topology: Arc<Topology>,
    ports: Vec<Vec<PortId>>,
}

/// A subject of the merged topology, with every input's owner that reads it.
struct Readers {
    subject: Subject,
    owners: Vec<InputOwner>,
}

impl Combiner {
    /// A combiner for a machine of this size, which decides what is cabled across a ring's ends.
    pub fn with_extent(extent: Option<[u8; 6]>) -> Combiner {
        Combiner {
            extent,
            ..Combiner::default()
        }
    }

    /// Merges topologies, and adds the cables that their nodes imply.
    pub fn topology<'a>(&self, inputs: impl IntoIterator<Item = &'a Topology>) -> Arc<Topology> {
        self.merge(inputs).topology
    }

    /// Overwrites `combined` with the values of all the frames. It gets the latest of their times.
    pub fn combine(&mut self, frames: &[&Frame], combined: &mut Frame) {
        if !self.is_arranged_for(frames) {
            self.arrange(frames);
        }

        let latest = frames.iter().map(|frame| frame.time).max();
        combined.reset(&self.layout, latest.unwrap_or(0));

        for (index, origin) in self.origins.iter_mut().enumerate() {
            match origin {
                Origin::Single(source) => copy_owner(frames, *source, combined, index),
                Origin::Shared(shared) => shared.fill(frames, combined, index),
            }
        }
    }

    fn is_arranged_for(&self, frames: &[&Frame]) -> bool {
        let mut pairs = self.inputs.iter().zip(frames);

        self.inputs.len() == frames.len()
            && pairs.all(|(known, frame)| Arc::ptr_eq(known, &frame.layout))
    }

    fn merge<'a>(&self, inputs: impl IntoIterator<Item = &'a Topology>) -> MergedTopology {
        let mut topology = Topology::default();
        let mut ports = Vec::new();
        let mut conflicts = Vec::new();

        for input in inputs {
            ports.push(fabtop_topology::merge(&mut topology, input, &mut conflicts));
        }
        if let Some(first) = conflicts.first() {
            let count = conflicts.len();
            tracing::info!(count, ?first, "the inputs disagree about the topology");
        }

        topology.extent = self.extent.or(topology.extent);
        topology.add_implied_cables();

        // An unchanged topology keeps its identity, so that what was derived from it stays valid.
        let topology = if topology == *self.layout.topology {
            self.layout.topology.clone()
        } else {
            Arc::new(topology)
        };
        MergedTopology { topology, ports }
    }

    fn arrange(&mut self, frames: &[&Frame]) {
        self.inputs = frames.iter().map(|frame| frame.layout.clone()).collect();
        let merged = self.merge(self.inputs.iter().map(|layout| &*layout.topology));

        let mut subjects: Vec<(Subject, Arc<CounterSet>)> = Vec::new();
        self.origins.clear();

        for Readers { subject, owners } in readers_of_subjects(&self.inputs, &merged.ports) {
            if let [only] = owners[..] {
                subjects.push((subject, only.in_frames(frames).set.clone()));
                self.origins.push(Origin::Single(only));
            } else {
                let shared = SharedOwner::new(frames, &owners);
                subjects.push((subject, shared.set.clone()));
                self.origins.push(Origin::Shared(Box::new(shared)));
            }
        }

        share_equal_sets(&mut subjects);
        self.layout = Layout::new(merged.topology, subjects);
    }
}

/// Each host's input brings its own copy of the same counters, and one copy stays in the cache.
fn share_equal_sets(subjects: &mut [(Subject, Arc<CounterSet>)]) {
    let mut by_outline: FxHashMap<(usize, String), Arc<CounterSet>> = FxHashMap::default();

    for (_, set) in subjects {
        let Some(first) = set.counters.first() else {
            continue;
        };

        let outline = (set.counters.len(), first.name.clone());
        let known = by_outline.entry(outline).or_insert_with(|| set.clone());
        if Arc::ptr_eq(known, set) || known == set {
            *set = known.clone();
        }
    }
}

/// Groups the inputs' owners by their subject, in the order in which subjects first appear.
fn readers_of_subjects(inputs: &[Arc<Layout>], merged_ports: &[Vec<PortId>]) -> Vec<Readers> {
    let mut groups: Vec<Readers> = Vec::new();
    let mut latest_group: FxHashMap<Subject, usize> = FxHashMap::default();

    for (input, layout) in inputs.iter().enumerate() {
        for (index, owner) in layout.owners.iter().enumerate() {
            let subject = match owner.port() {
                Some(port) => Subject::Port(merged_ports[input][port.index()]),
                None => owner.subject.clone(),
            };
            let reader = InputOwner { input, index };

            // One input may list a subject twice, as for a process that has two segments.
            if let Some(&group) = latest_group.get(&subject)
                && groups[group].owners[0].input != input
            {
                groups[group].owners.push(reader);
                continue;
            }

            latest_group.insert(subject.clone(), groups.len());
            groups.push(Readers {
                subject,
                owners: vec![reader],
            });
        }
    }

    groups
}

fn copy_owner(frames: &[&Frame], source: InputOwner, combined: &mut Frame, index: usize) {
    let frame = frames[source.input];
    let from = source.in_frames(frames).slots();
    let to = combined.layout.owners[index].slots();

    combined.times[index] = frame.times[source.index];
    combined.values[to.clone()].copy_from_slice(&frame.values[from.clone()]);
    combined.present[to].copy_from_slice(&frame.present[from]);
}
