//! Several sources' frames as one.

use fabtop_model::{Frame, Layout, Subject, Topology, tofu};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Combiner {
    inputs: Vec<Arc<Layout>>,
    /// For each input, the place of each of its owners. `None` where another input has the same owner.
    places: Vec<Vec<Option<usize>>>,
    layout: Arc<Layout>,
    /// Decides which TofuD routers are neighbours across the ends of a ring.
    pub tofu_extent: Option<tofu::Coordinates>,
}

impl Combiner {
    pub fn topology<'a>(
        &self,
        parts: impl IntoIterator<Item = &'a Topology>,
    ) -> (Topology, Vec<Vec<fabtop_model::PortId>>) {
        let mut topology = Topology::default();
        let ports = parts
            .into_iter()
            .map(|part| fabtop_topology::merge(&mut topology, part, &mut Vec::new()))
            .collect();
        topology.extent = self.tofu_extent.or(topology.extent);
        tofu::connect(&mut topology);
        (topology, ports)
    }

    /// Where two inputs read the same port, the earlier one is kept.
    pub fn combine(&mut self, frames: &[&Frame], into: &mut Frame) {
        let same = self.inputs.len() == frames.len()
            && self
                .inputs
                .iter()
                .zip(frames)
                .all(|(known, frame)| Arc::ptr_eq(known, &frame.layout));
        if !same {
            self.arrange(frames.iter().map(|frame| frame.layout.clone()).collect());
        }
        into.reset(
            &self.layout,
            frames.iter().map(|frame| frame.time).max().unwrap_or(0),
        );
        for (frame, places) in frames.iter().zip(&self.places) {
            for (at, (owner, place)) in frame.layout.owners.iter().zip(places).enumerate() {
                let Some(place) = *place else { continue };
                let slots = self.layout.owners[place].slots();
                into.times[place] = frame.times[at];
                into.values[slots.clone()].copy_from_slice(&frame.values[owner.slots()]);
                into.present[slots].copy_from_slice(&frame.present[owner.slots()]);
            }
        }
    }

    fn arrange(&mut self, inputs: Vec<Arc<Layout>>) {
        let (topology, ports) = self.topology(inputs.iter().map(|layout| &*layout.topology));
        let (mut owners, mut taken) = (Vec::new(), HashMap::new());
        self.places.clear();
        for (input, (layout, ports)) in inputs.iter().zip(ports).enumerate() {
            let place = |owner: &fabtop_model::Owner| {
                let subject = owner.port().map_or(owner.subject.clone(), |port| {
                    Subject::Port(ports[port.index()])
                });
                (*taken.entry(subject.clone()).or_insert(input) == input).then(|| {
                    owners.push((subject, owner.set.clone()));
                    owners.len() - 1
                })
            };
            self.places.push(layout.owners.iter().map(place).collect());
        }
        // An unchanged topology keeps its identity, so that what was derived from it stays valid.
        let topology = if topology == *self.layout.topology {
            self.layout.topology.clone()
        } else {
            Arc::new(topology)
        };
        (self.layout, self.inputs) = (Layout::new(topology, owners), inputs);
    }
}
