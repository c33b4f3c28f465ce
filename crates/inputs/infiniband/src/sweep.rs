//! Reading the counters at both ends of every link.

use crate::client::{Client, Failure, Request};
use crate::performance::{Offer, Recipe};
use crate::port_info::IS_MANAGER;
use crate::wire::{attribute, samples_control};
use fabtop_model::{Frame, Layout, Lid, PortId, PortState, Problem, Subject, Topology, time};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub struct Sweep {
    pub layout: Arc<Layout>,
    recipes: Vec<Recipe>,
    /// For each owner.
    targets: Vec<Target>,
}

#[derive(Clone, Copy)]
struct Target {
    port: PortId,
    lid: Lid,
    recipe: usize,
}

/// The ports that a sweep can read, node by node.
pub fn readable(topology: &Topology) -> Vec<(PortId, Lid)> {
    let mut holders: HashMap<Lid, usize> = HashMap::new();
    topology
        .ports()
        .iter()
        .flat_map(|port| port.lid)
        .for_each(|lid| *holders.entry(lid).or_default() += 1);
    let ports = topology.nodes().iter().flat_map(|node| node.ports());
    let up = |&port: &PortId| match topology.node_of(port).is_switch() {
        true => topology[port].state > Some(PortState::Down),
        false => topology[port].state == Some(PortState::Active),
    };
    // A repeated LID would give one port's counters under another's name.
    ports
        .filter(up)
        .filter_map(|port| Some((port, topology.lid(port).filter(|lid| holders[lid] == 1)?)))
        .collect()
}

/// Asks each device once what it offers, and notes its tick in the topology.
pub fn probe(
    client: &mut Client,
    topology: &mut Topology,
    ports: &[(PortId, Lid)],
    lanes: bool,
) -> Vec<Offer> {
    let mut firsts = ports.to_vec();
    firsts.dedup_by_key(|(port, _)| topology[*port].node);
    let mut nodes = vec![(Offer::default(), None, false); topology.nodes().len()];
    let request = |&(port, lid): &(PortId, Lid), asked| {
        let (node, number) = (topology[port].node, topology[port].number);
        (
            node,
            Request::performance(
                lid,
                asked,
                if asked == attribute::CLASS_PORT_INFO {
                    0
                } else {
                    number
                },
            ),
            (node, asked),
        )
    };
    let of_lanes = firsts
        .iter()
        .filter(|(port, _)| lanes && topology.node_of(*port).is_switch())
        .map(|first| request(first, attribute::LANE_WAIT));
    let requests = firsts
        .iter()
        .map(|first| request(first, attribute::CLASS_PORT_INFO))
        .chain(of_lanes);
    client.run(requests, |(node, asked), reply| {
        match (asked, reply, &mut nodes[node.index()]) {
            (attribute::CLASS_PORT_INFO, Ok(info), (offer, ..)) => *offer = Offer::of(info),
            (_, Ok(_), (.., counts_lanes)) => *counts_lanes = true,
            _ => {}
        }
    });
    // The tick is optional, so two devices of each model are tried before the rest. A request that a device does not
    // handle may be passed to a subnet manager on its port, and OpenSM can crash on it: such a port is never asked.
    let model =
        |port| Some(topology.node_of(port)).map(|node| (node.kind, node.vendor_id, node.device_id));
    let manages = |port| {
        topology[topology.addressed(port)]
            .capability_mask
            .is_some_and(|mask| mask & IS_MANAGER != 0)
    };
    let mut models: BTreeMap<_, Vec<(PortId, Lid)>> = BTreeMap::new();
    firsts
        .iter()
        .filter(|(port, _)| !manages(*port))
        .for_each(|&first| models.entry(model(first.0)).or_default().push(first));
    for (trial, rest) in models
        .values()
        .map(|devices| devices.split_at(devices.len().min(2)))
    {
        let mut tick = None;
        for devices in [trial, rest] {
            client.run(
                devices
                    .iter()
                    .map(|first| request(first, attribute::SAMPLES_CONTROL)),
                |(node, _), reply| {
                    nodes[node.index()].1 = reply
                        .ok()
                        .map(|control| samples_control::TICK.get(control) as u8);
                    tick = tick.or(nodes[node.index()].1);
                },
            );
            if tick.is_none() {
                break;
            }
        }
    }
    let offer = |&(port, _): &(PortId, Lid)| {
        let (offer, tick, counts_lanes) = nodes[topology[port].node.index()];
        topology[port].tick = tick;
        Offer {
            lanes: topology[port]
                .operational_vls
                .filter(|&lanes| counts_lanes && lanes > 1)
                .unwrap_or(0),
            ..offer
        }
    };
    ports.iter().map(offer).collect()
}

impl Sweep {
    pub fn new(topology: Arc<Topology>, ports: &[(PortId, Lid)], offers: &[Offer]) -> Sweep {
        let (mut recipes, mut known) = (Vec::new(), HashMap::new());
        let target = |(&(port, lid), &offer)| {
            let recipe = *known.entry(offer).or_insert_with(|| {
                recipes.push(Recipe::new(offer));
                recipes.len() - 1
            });
            Target { port, lid, recipe }
        };
        let targets: Vec<Target> = ports.iter().zip(offers).map(target).collect();
        let layout = Layout::new(
            topology,
            targets.iter().map(|target| {
                (
                    Subject::Port(target.port),
                    recipes[target.recipe].set.clone(),
                )
            }),
        );
        Sweep {
            layout,
            recipes,
            targets,
        }
    }

    /// Returns how many requests failed.
    pub fn run(
        &self,
        client: &mut Client,
        frame: &mut Frame,
        problems: &mut Vec<Problem>,
    ) -> usize {
        let (topology, start, clock) = (
            &self.layout.topology,
            time::now(),
            std::time::Instant::now(),
        );
        frame.reset(&self.layout, start);
        let requests = self.targets.iter().enumerate().flat_map(|(owner, target)| {
            let port = &topology[target.port];
            let reads = self.recipes[target.recipe].reads.iter().enumerate();
            reads.map(move |(read, (attribute, _))| {
                (
                    port.node,
                    Request::performance(target.lid, *attribute, port.number),
                    (owner, read),
                )
            })
        });
        let mut failures: BTreeMap<_, (usize, Failure)> = BTreeMap::new();
        client.run(requests, |(owner, read), reply| match reply {
            Ok(data) => {
                if read == 0 || !frame.was_read(owner) {
                    frame.times[owner] = start + clock.elapsed().as_nanos() as i64;
                }
                let first = self.layout.owners[owner].first;
                for (at, field) in &self.recipes[self.targets[owner].recipe].reads[read].1 {
                    frame.set(first + at, field.get(data));
                }
            }
            Err(failure) => {
                failures
                    .entry(topology[self.targets[owner].port].node)
                    .or_insert((0, failure))
                    .0 += 1
            }
        });
        let problem = |(&node, (_, failure)): (&fabtop_model::NodeId, &(usize, Failure))| {
            Problem::new(
                topology[node].name(),
                format!("{failure} when asked for counters"),
            )
        };
        problems.extend(failures.iter().map(problem));
        failures.values().map(|(count, _)| count).sum()
    }
}
