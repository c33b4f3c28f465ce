//! The ports by which a link's traffic leaves the next switch.

use fabtop_model::{Lft, NodeId, PortId, Topology};

const WORD_BITS: u8 = 64;

/// A set of a switch's port numbers, with one bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exits([u64; 4]);

impl Exits {
    const ALL: Exits = Exits([u64::MAX; 4]);

    /// The ports by which traffic that `sender` sends leaves the next switch.
    ///
    /// Where the tables cannot tell, that is all of them.
    pub fn after(topology: &Topology, sender: PortId) -> Exits {
        let Some(near_lft) = whole_lft(topology, topology[sender].node) else {
            return Exits::ALL;
        };
        let far_node = topology.far_node(sender);
        let Some(far_lft) = far_node.and_then(|node| whole_lft(topology, node)) else {
            return Exits::ALL;
        };

        let number = topology[sender].number;
        let mut exits = Exits::default();
        for (&near_output, &far_output) in near_lft.ports.iter().zip(&far_lft.ports) {
            if near_output == number {
                exits.add(far_output);
            }
        }

        exits
    }

    /// Whether the port with this number is in the set.
    #[inline]
    pub fn has(&self, number: u8) -> bool {
        self.0[word(number)] & bit(number) != 0
    }

    #[inline]
    pub(crate) fn add(&mut self, number: u8) {
        self.0[word(number)] |= bit(number);
    }

    pub(crate) fn add_all(&mut self, other: Exits) {
        for (word, other_word) in self.0.iter_mut().zip(other.0) {
            *word |= other_word;
        }
    }
}

#[inline]
fn word(number: u8) -> usize {
    usize::from(number / WORD_BITS)
}

#[inline]
fn bit(number: u8) -> u64 {
    1 << (number % WORD_BITS)
}

fn whole_lft(topology: &Topology, node: NodeId) -> Option<&Lft> {
    topology[node].lft.as_deref().filter(|lft| !lft.damaged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{port, two_leaves};

    #[test]
    fn traffic_from_a_spine_leaves_the_leaf_only_downwards() {
        let topology = two_leaves();

        let exits = Exits::after(&topology, port(&topology, "spine01[1]"));

        let found = [1, 2, 3].map(|number| exits.has(number));
        assert_eq!(found, [true, true, false]);
    }

    #[test]
    fn a_sender_without_a_table_may_use_any_exit() {
        let topology = two_leaves();

        let exits = Exits::after(&topology, port(&topology, "node001"));

        assert!((0..=u8::MAX).all(|number| exits.has(number)));
    }
}
