//! Each root's victims: the ports that wait for it, and those that wait for them.

use super::case::Victim;
use super::loads::Loads;
use super::root::{Cause, Root};
use fabtop_model::PortId;

/// Trees overlap, so whole ones could take the square of the fabric's size. Past this many victims
/// in all, each victim belongs only to the root that is nearest.
const MAX_VICTIMS_OF_WHOLE_TREES: usize = 20_000;

/// The victims of each root, in the order of the roots.
pub fn grow(loads: &Loads, roots: &[Root]) -> Vec<Vec<Victim>> {
    whole_trees(loads, roots).unwrap_or_else(|| shared_out_trees(loads, roots))
}

fn whole_trees(loads: &Loads, roots: &[Root]) -> Option<Vec<Vec<Victim>>> {
    let mut is_taken = vec![false; loads.graph.topology.ports().len()];
    let mut trees = Vec::new();
    let mut victims_in_all = 0;

    for root in roots {
        let mut tree = Tree::plant(loads, root, &mut is_taken);
        while tree.grow_one_level(&mut is_taken) {}

        victims_in_all += tree.victims.len();
        if victims_in_all > MAX_VICTIMS_OF_WHOLE_TREES && roots.len() > 1 {
            return None;
        }

        for port in root
            .ports()
            .chain(tree.victims.iter().map(|victim| victim.port))
        {
            is_taken[port.index()] = false;
        }
        trees.push(tree.victims);
    }

    Some(trees)
}

fn shared_out_trees(loads: &Loads, roots: &[Root]) -> Vec<Vec<Victim>> {
    let mut is_taken = vec![false; loads.graph.topology.ports().len()];
    let mut trees = Vec::new();

    // Roots on one switch may have the same inputs, and each keeps those.
    for root in roots {
        let tree = Tree::plant(loads, root, &mut is_taken);
        for victim in &tree.victims {
            is_taken[victim.port.index()] = false;
        }
        trees.push(tree);
    }
    for victim in trees.iter().flat_map(|tree| &tree.victims) {
        is_taken[victim.port.index()] = true;
    }

    let mut growing: Vec<&mut Tree> = trees.iter_mut().collect();
    while !growing.is_empty() {
        growing.retain_mut(|tree| tree.grow_one_level(&mut is_taken));
    }

    trees.into_iter().map(|tree| tree.victims).collect()
}

/// A tree that grows upstream, breadth first.
struct Tree<'a> {
    loads: &'a Loads,
    victims: Vec<Victim>,
    /// How many of the victims have had their own inputs added.
    grown: usize,
}

impl<'a> Tree<'a> {
    /// A tree of the ports that wait for the root directly.
    fn plant(loads: &'a Loads, root: &Root, is_taken: &mut [bool]) -> Tree<'a> {
        let mut tree = Tree {
            loads,
            victims: Vec::new(),
            grown: 0,
        };

        for port in root.ports() {
            is_taken[port.index()] = true;
        }

        for port in root.ports() {
            if matches!(root.cause, Cause::OutOfView | Cause::Standstill) {
                // What holds these ports up cannot be seen, so they are victims themselves.
                tree.add(port, None);
            } else {
                tree.add_inputs_of(port, None, is_taken);
            }
        }

        tree
    }

    /// Returns whether it may grow further.
    fn grow_one_level(&mut self, is_taken: &mut [bool]) -> bool {
        let level = self.grown..self.victims.len();
        self.grown = level.end;

        for index in level {
            self.add_inputs_of(self.victims[index].port, Some(index), is_taken);
        }

        self.grown < self.victims.len()
    }

    fn add(&mut self, port: PortId, parent: Option<usize>) {
        self.victims.push(Victim {
            port,
            parent,
            stall: self.loads.known_stall(port),
        });
    }

    fn add_inputs_of(&mut self, output: PortId, parent: Option<usize>, is_taken: &mut [bool]) {
        let loads = self.loads;
        let first_new = self.victims.len();

        // One stall may be implied, but not two in a row.
        let may_imply = loads.knows_stall(output) || parent.is_none();

        for &input in loads.graph.inputs_beside(output) {
            if is_taken[input.index()] {
                continue;
            }

            let waits = loads.is_stalled(input) || may_imply && self.has_implied_stall(input);
            if waits && loads.graph.feeds(input, output) {
                is_taken[input.index()] = true;
                self.add(input, parent);
            }
        }

        let new_victims = &mut self.victims[first_new..];
        new_victims.sort_by(|a, b| loads.stall(b.port).total_cmp(&loads.stall(a.port)));
    }

    /// A port that was not read belongs to the tree if a stalled one waits for it.
    fn has_implied_stall(&self, port: PortId) -> bool {
        let loads = self.loads;
        if loads.knows_stall(port) || loads.is_full(port) {
            return false;
        }

        let mut inputs = loads.graph.inputs_beside(port).iter();
        inputs.any(|&input| loads.is_stalled(input) && loads.graph.feeds(input, port))
    }
}
