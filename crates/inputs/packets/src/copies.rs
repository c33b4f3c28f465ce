//! Packets that one capture holds more than once.
//!
//! A capture of several interfaces sees a packet at each that it crosses, such as a bond and its
//! member. A retransmission looks the same, but passes the same place again. So a packet was sent
//! as often as the place that saw it most has seen it, and all other sightings are copies.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::{BuildHasher, Hash};

/// A packet is remembered for at least this many others, which is more than any queue holds.
const REMEMBERED_PACKETS: usize = 1 << 15;

/// A packet crosses no more places than this within one host.
const MAX_PLACES: usize = 8;

/// Where a packet was seen.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    /// The interface's id in a pcapng file, or the kernel's index of it.
    pub interface: u32,
    pub is_outgoing: bool,
}

/// How often each place has seen one packet. The entries that are in use come first.
#[derive(Default)]
struct Sightings([(Place, u32); MAX_PLACES]);

impl Sightings {
    /// Counts a sighting, and returns whether another place was ahead.
    fn add(&mut self, place: Place) -> bool {
        let most = self.0.iter().map(|&(_, count)| count).max().unwrap_or(0);

        for (known, count) in &mut self.0 {
            if *known == place || *count == 0 {
                *known = place;
                *count = count.saturating_add(1);
                return *count <= most;
            }
        }

        true
    }
}

/// The latest packets, by their hashes.
#[derive(Default)]
pub struct Copies {
    newer: FxHashMap<u64, Sightings>,
    older: FxHashMap<u64, Sightings>,
}

impl Copies {
    /// Notes that `packet` was seen at `place`, and tells whether it was seen elsewhere before.
    pub fn is_copy(&mut self, packet: impl Hash, place: Place) -> bool {
        if self.newer.len() >= REMEMBERED_PACKETS {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }

        let hash = FxBuildHasher.hash_one(packet);
        let from_older = || self.older.remove(&hash).unwrap_or_default();
        self.newer.entry(hash).or_insert_with(from_older).add(place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(interface: u32) -> Place {
        Place {
            interface,
            is_outgoing: false,
        }
    }

    /// How many of one packet's sightings at these interfaces are no copies.
    fn times_sent(interfaces: &[u32]) -> usize {
        let mut copies = Copies::default();
        let is_original = |&&interface: &&u32| !copies.is_copy("packet", at(interface));
        interfaces.iter().filter(is_original).count()
    }

    #[test]
    fn a_retransmission_is_no_copy() {
        assert_eq!(times_sent(&[1, 2, 3]), 1);
        assert_eq!(times_sent(&[1, 1]), 2);
        assert_eq!(times_sent(&[1, 2, 1, 2]), 2);
        assert_eq!(times_sent(&[1, 1, 2, 2]), 2);
    }

    #[test]
    fn a_retransmission_by_another_member_of_a_bond_counts_once() {
        const BOND: u32 = 9;

        assert_eq!(times_sent(&[1, BOND, 2, BOND]), 2);
    }

    #[test]
    fn copies_are_known_throughout_a_long_capture_in_bounded_memory() {
        let mut copies = Copies::default();

        for packet in 0..3 * REMEMBERED_PACKETS {
            assert!(!copies.is_copy(packet, at(1)));
            if let Some(earlier) = packet.checked_sub(100) {
                assert!(copies.is_copy(earlier, at(2)));
            }
        }

        assert!(copies.newer.len() + copies.older.len() <= 2 * REMEMBERED_PACKETS);
    }
}
