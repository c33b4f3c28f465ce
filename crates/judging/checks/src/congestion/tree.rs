//! Each root's victims: the ports that wait for it, and those that wait for them.

use super::case::{Case, Tick, Victim};
use super::loads::{Activity, Loads};
use super::root::{Cause, Root};
use fabtop_model::{PortId, Window};
use std::cmp::Reverse;

/// This many roots get their whole tree. The others share out the victims, to keep the work linear.
const MAX_WHOLE_TREES: usize = 64;

/// The trees of one window.
#[derive(Default)]
pub struct Forest {
    pub cases: Vec<Case>,
    /// How many stalled ports belong to no tree.
    pub unexplained_ports: usize,
}

pub fn grow(loads: &Loads, window: &Window, mut roots: Vec<Root>) -> Forest {
    if loads.stalled.is_empty() {
        return Forest::default();
    }

    roots.sort_by_cached_key(|root| {
        let input_stalls: f64 = loads
            .inputs(root.port)
            .map(|input| loads.stall(input))
            .sum();
        let in_millionths = (1e6 * input_stalls) as u64;
        (Reverse(in_millionths), root.port)
    });

    let mut tree_of_port = vec![None; loads.topology.ports().len()];
    let mut cases = Vec::new();

    for (rank, root) in roots.into_iter().enumerate() {
        let grower = Grower {
            loads,
            tree: Some(rank.min(MAX_WHOLE_TREES)),
            tree_of_port: &mut tree_of_port,
            victims: Vec::new(),
        };
        let victims = grower.victims_of(&root);
        cases.push(case(loads, window, root, victims));
    }

    let is_unexplained = |port: &&PortId| tree_of_port[port.index()].is_none();
    Forest {
        cases,
        unexplained_ports: loads.stalled.iter().filter(is_unexplained).count(),
    }
}

fn case(loads: &Loads, window: &Window, root: Root, victims: Vec<Victim>) -> Case {
    let mut peak_stall = loads.stall(root.port);
    let mut total_stall = peak_stall;
    for stall in victims.iter().filter_map(|victim| victim.stall) {
        peak_stall = peak_stall.max(stall);
        total_stall += stall;
    }

    let mut lane_stalls = match loads[root.port].owner {
        Some(owner) => window.class_stalls(owner, loads.given_tick),
        None => Vec::new(),
    };
    for (_, stall) in &mut lane_stalls {
        *stall = stall.min(1.0);
    }

    let tick = match loads.given_tick {
        Some(seconds) => Tick::Given(seconds),
        None => Tick::Estimated {
            scale: loads.tick_scale,
        },
    };

    let candidates = root.other_candidates.iter();
    Case {
        activity: Activity {
            stall: known_stall(loads, root.port),
            ..loads[root.port]
        },
        candidates_used: candidates.map(|&port| (port, loads[port].used)).collect(),
        peak_stall,
        total_stall,
        lane_stalls,
        tick,
        has_static_routes: loads.has_static_routes,
        root,
        victims,
    }
}

fn known_stall(loads: &Loads, port: PortId) -> Option<f64> {
    loads.is_read(port).then(|| loads.stall(port))
}

/// Grows one tree upstream, breadth first.
struct Grower<'a> {
    loads: &'a Loads,
    tree: Option<usize>,
    /// By port, the last tree that took it.
    tree_of_port: &'a mut [Option<usize>],
    victims: Vec<Victim>,
}

impl Grower<'_> {
    fn victims_of(mut self, root: &Root) -> Vec<Victim> {
        for port in root.ports() {
            self.tree_of_port[port.index()] = self.tree;
        }

        for port in root.ports() {
            if root.cause == Cause::OutOfView {
                // The real root is further on, so these ports are its victims.
                self.add(port, None);
            } else {
                self.add_inputs_of(port, None);
            }
        }

        let mut next = 0;
        while next < self.victims.len() {
            self.add_inputs_of(self.victims[next].port, Some(next));
            next += 1;
        }

        self.victims
    }

    fn add(&mut self, port: PortId, parent: Option<usize>) {
        self.tree_of_port[port.index()] = self.tree;
        self.victims.push(Victim {
            port,
            parent,
            stall: known_stall(self.loads, port),
        });
    }

    fn add_inputs_of(&mut self, output: PortId, parent: Option<usize>) {
        let loads = self.loads;
        let first_new = self.victims.len();

        // One stall may be implied, but not two in a row.
        let may_imply = loads.is_read(output) || parent.is_none();

        for input in loads.inputs(output) {
            if self.tree_of_port[input.index()] == self.tree {
                continue;
            }

            let waits = loads.is_stalled(input) || may_imply && self.has_implied_stall(input);
            if waits && loads.feeds(input, output) {
                self.add(input, parent);
            }
        }

        self.victims[first_new..]
            .sort_by(|a, b| loads.stall(b.port).total_cmp(&loads.stall(a.port)));
    }

    /// A port that was not read belongs to the tree if a stalled one waits for it.
    fn has_implied_stall(&self, port: PortId) -> bool {
        let loads = self.loads;
        let waits_for_port = |input| loads.is_stalled(input) && loads.feeds(input, port);

        !loads.is_read(port) && !loads.is_full(port) && loads.inputs(port).any(waits_for_port)
    }
}
