//! Giving each end port its LIDs, and the same ones whenever it comes back.

use crate::model::{PortAt, Subnet};
use fabtop_infiniband::wire::{port_info, switch_info};
use fabtop_model::{Guid, Lid, NodeId};
use fabtop_opensm::LidRange;
use std::collections::BTreeMap;
use std::ops::Range;

/// The LIDs of every port that has been seen, present or not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LidStore(BTreeMap<Guid, LidRange>);

impl LidStore {
    /// Adds the entries of a file, in place of any for the same ports.
    pub fn add(&mut self, ranges: &[LidRange]) {
        for &range in ranges {
            self.0.insert(Guid(range.guid), range);
        }
    }

    /// The store in the format of OpenSM's `guid2lid`, which has an empty line after each entry.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (guid, range) in &self.0 {
            text += &format!("{guid} {:#06x} {:#06x}\n\n", range.first, range.last);
        }
        text
    }
}

/// The ports need more LIDs than there are.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "the ports need more than the {lids} LIDs that {limit} can route; lower the LMC, or use \
     switches with larger forwarding tables"
)]
pub struct OutOfLids {
    lids: usize,
    /// The switch with the smallest table, or the subnet itself.
    limit: String,
}

/// Assigns LIDs, and notes them in `store`.
///
/// A port that carries traffic keeps what it has, since a change would break its connections.
/// Then come the store, a LID that an idle port still has, and the lowest that is free.
pub fn assign(
    subnet: &mut Subnet,
    store: &mut LidStore,
    lmc: u8,
    prefers_store: bool,
) -> Result<(), OutOfLids> {
    let mut waiting = in_order(subnet);
    for &port in &waiting {
        subnet[port].lid = None;
        subnet[port].lmc = if subnet[port.node].is_switch() {
            0
        } else {
            lmc
        };
    }

    let mut space = Space::new(subnet, store);
    let stored = |subnet: &Subnet, port: PortAt| Some(store.0.get(&subnet[port].guid?)?.first);
    let present = |subnet: &Subnet, port: PortAt| Some(subnet[port].get(port_info::LID) as u16);
    let running =
        |subnet: &Subnet, port| present(subnet, port).filter(|_| is_running(subnet, port));

    // Of two running ports with one LID, the one that had it first keeps it.
    space.grant(subnet, &mut waiting, |subnet, port| {
        stored(subnet, port).filter(|&lid| prefers_store || Some(lid) == running(subnet, port))
    });
    space.grant(subnet, &mut waiting, running);
    space.grant(subnet, &mut waiting, stored);

    space.spares_reserved = true;
    space.grant(subnet, &mut waiting, present);
    space.grant_lowest(subnet, &mut waiting);

    // The LIDs of absent ports are given away last.
    space.spares_reserved = false;
    space.grant_lowest(subnet, &mut waiting);

    subnet.reindex();
    if !waiting.is_empty() {
        let limit = smallest_switch(subnet).map(|switch| subnet[switch].name());
        return Err(OutOfLids {
            lids: space.is_taken.len() - 1,
            limit: limit.unwrap_or_else(|| "a subnet".to_owned()),
        });
    }

    remember(subnet, store);
    Ok(())
}

/// The order is OpenSM's, so that a new subnet gets the same LIDs under either.
fn in_order(subnet: &Subnet) -> Vec<PortAt> {
    let mut ports: Vec<PortAt> = subnet.end_ports().collect();

    ports.sort_by_cached_key(|&port| {
        let guid = subnet[port].guid.map(|guid| guid.0.swap_bytes());
        (port != subnet.own_port(), guid)
    });
    ports
}

fn is_running(subnet: &Subnet, end: PortAt) -> bool {
    let node = &subnet[end.node];

    if node.is_switch() {
        node.carries_traffic()
    } else {
        subnet[end].is_active()
    }
}

/// How many entries a switch's forwarding table has, with that of LID 0.
fn capacity(subnet: &Subnet, switch: NodeId) -> usize {
    let entries = subnet[switch].switch_field(switch_info::LINEAR_FDB_CAP);
    entries.max(1) as usize
}

/// The switch whose table limits the LIDs.
///
/// A new switch that is too small for the running subnet does not count, since running ports
/// would lose their LIDs to it. It gets no table, and so its links stay inactive.
fn smallest_switch(subnet: &Subnet) -> Option<NodeId> {
    let size = |&switch: &NodeId| capacity(subnet, switch);
    let running_switches = subnet
        .switches()
        .filter(|&switch| subnet[switch].carries_traffic());
    let routable = running_switches.map(|switch| size(&switch)).min();

    let highest_running = subnet
        .end_ports()
        .filter(|&port| is_running(subnet, port))
        .map(|port| subnet[port].get(port_info::LID) as usize)
        .filter(|&lid| lid < routable.unwrap_or(0))
        .max();

    subnet
        .switches()
        .filter(|switch| size(switch) > highest_running.unwrap_or(0))
        .min_by_key(size)
}

fn remember(subnet: &Subnet, store: &mut LidStore) {
    let is_free = |lid| subnet.find_lid(Lid(lid)).is_none();
    store
        .0
        .retain(|_, range| (range.first..=range.last).all(is_free));

    for port in subnet.end_ports().map(|port| &subnet[port]) {
        if let (Some(guid), Some(Lid(first))) = (port.guid, port.lid) {
            let range = LidRange {
                guid: guid.0,
                first,
                last: first + ((1 << port.lmc) - 1),
            };
            store.0.insert(guid, range);
        }
    }
}

/// The LIDs that every switch can route. Both vectors are indexed by LID.
struct Space {
    is_taken: Vec<bool>,
    /// The store keeps it for a port that is absent.
    is_reserved: Vec<bool>,
    spares_reserved: bool,
}

impl Space {
    fn new(subnet: &Subnet, store: &LidStore) -> Space {
        let mut size = usize::from(Lid::LAST_UNICAST) + 1;
        if let Some(switch) = smallest_switch(subnet) {
            size = size.min(capacity(subnet, switch));
        }

        let mut is_reserved = vec![false; size];
        for (&guid, range) in &store.0 {
            let lids = usize::from(range.first)..=usize::from(range.last);

            if subnet.find_port(guid).is_none()
                && let Some(lids) = is_reserved.get_mut(lids)
            {
                lids.fill(true);
            }
        }

        Space {
            is_taken: vec![false; size],
            is_reserved,
            spares_reserved: false,
        }
    }

    fn is_free(&self, lids: Range<usize>) -> bool {
        let is_aligned = lids.start != 0 && lids.start.is_multiple_of(lids.len());

        is_aligned
            && lids.end <= self.is_taken.len()
            && !self.is_taken[lids.clone()].contains(&true)
            && !(self.spares_reserved && self.is_reserved[lids].contains(&true))
    }

    /// Gives the port the LIDs from `base` on, if it can have them.
    fn take(&mut self, subnet: &mut Subnet, port: PortAt, base: usize) -> bool {
        let lids = base..base + (1 << subnet[port].lmc);
        if !self.is_free(lids.clone()) {
            return false;
        }

        self.is_taken[lids].fill(true);
        subnet[port].lid = Some(Lid(base as u16));
        true
    }

    /// Gives each waiting port the base LID that `wish` names for it, where that is free.
    fn grant(
        &mut self,
        subnet: &mut Subnet,
        waiting: &mut Vec<PortAt>,
        wish: impl Fn(&Subnet, PortAt) -> Option<u16>,
    ) {
        waiting.retain(|&port| {
            let wished = wish(subnet, port);
            !wished.is_some_and(|base| self.take(subnet, port, base.into()))
        });
    }

    fn grant_lowest(&mut self, subnet: &mut Subnet, waiting: &mut Vec<PortAt>) {
        // Indexed by LMC.
        let mut lowest_untried = [1; 8];

        waiting.retain(|&port| {
            let base = &mut lowest_untried[usize::from(subnet[port].lmc)];

            while *base < self.is_taken.len() {
                if self.take(subnet, port, *base) {
                    return false;
                }
                *base += 1;
            }
            true
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Bench, Fabric};

    const ABSENT: u64 = 0x999;

    fn lid(bench: &Bench, name: &str) -> u16 {
        bench.subnet[bench.port(name)].lid.unwrap().0
    }

    fn note(bench: &mut Bench, guid: u64, first: u16, last: u16) {
        bench.store.add(&[LidRange { guid, first, last }]);
    }

    /// A subnet in which `host3` has LID 50, and has LID 60 in the store.
    fn disputed(is_running: bool) -> Bench {
        let mut bench = Bench::new(Fabric::tree());
        if is_running {
            bench.bring_up();
        }

        port_info::LID.set(bench.fabric().device("host3").end_port(), 50);
        let guid = bench.fabric().device("host3").port_guid;
        note(&mut bench, guid, 60, 60);

        bench.sweep().unwrap();
        bench
    }

    #[test]
    fn only_a_running_port_goes_before_the_store_unless_that_is_preferred() {
        for (is_running, prefers_store, expected) in
            [(true, false, 50), (true, true, 60), (false, false, 60)]
        {
            let mut bench = disputed(is_running);

            assign(&mut bench.subnet, &mut bench.store, 0, prefers_store).unwrap();

            assert_eq!(lid(&bench, "host3"), expected);
        }
    }

    #[test]
    fn ranges_are_aligned_and_apart_whatever_ports_had() {
        let mut fabric = Fabric::tree();
        for (name, lid) in [
            ("host1", 6),
            ("host2", 8),
            ("host3", 8),
            ("leaf1", 9),
            ("host4", 0xffff),
        ] {
            port_info::LID.set(fabric.device(name).end_port(), lid);
        }
        let mut bench = Bench::new(fabric);

        assign(&mut bench.subnet, &mut bench.store, 2, false).unwrap();

        let subnet = &bench.subnet;
        let lids: std::collections::BTreeSet<Lid> = subnet
            .end_ports()
            .flat_map(|port| subnet[port].lids())
            .collect();
        assert_eq!(lids.len(), 6 * 4 + 5);
        assert!((0..6).all(|host| lid(&bench, &format!("host{host}")).is_multiple_of(4)));
    }

    #[test]
    fn the_lids_of_an_absent_port_are_given_away_last() {
        for (last, is_kept) in [(116, true), (117, false)] {
            let mut bench = Bench::new(Fabric::tree());
            note(&mut bench, ABSENT, 1, last);

            assign(&mut bench.subnet, &mut bench.store, 0, false).unwrap();

            assert_eq!(lid(&bench, "host0"), last + 1);
            assert_eq!(bench.store.0.contains_key(&Guid(ABSENT)), is_kept);
        }
    }

    #[test]
    fn too_high_an_lmc_is_refused_and_leaves_the_store_alone() {
        let mut fabric = Fabric::tree();
        fabric.device("leaf1").lft_capacity = 64;
        let mut bench = Bench::new(fabric);

        let refusal = assign(&mut bench.subnet, &mut bench.store, 4, false);

        let refusal = refusal.unwrap_err().to_string();
        assert!(refusal.contains("the 63 LIDs that leaf1 ("), "{refusal}");
        assert_eq!(bench.store, LidStore::default());
    }

    #[test]
    fn a_new_switch_with_too_small_a_table_is_named_and_costs_no_port_its_lid() {
        let mut bench = Bench::new(Fabric::tree());
        let guid = bench.fabric().device("host3").port_guid;
        note(&mut bench, guid, 100, 100);
        bench.bring_up();
        let before = bench.store.clone();

        for is_up in [false, true] {
            for port in 1..=3 {
                bench.fabric().set_link("spine1", port, is_up);
            }
            bench.fabric().device("spine1").lft_capacity = 64;
            bench.pass().unwrap();
        }
        let (_, problems) = bench.pass().unwrap();

        assert_eq!(bench.store, before);
        assert_eq!(problems.len(), 1, "{problems:?}");
        assert!(problems[0].subject.starts_with("spine1 ("));
        assert!(problems[0].message.contains("only up to 63"));
        assert!(!bench.subnet[bench.port("spine1").node].carries_traffic());
    }

    #[test]
    fn the_store_is_read_back_from_its_text() {
        let mut bench = Bench::new(Fabric::tree());
        assign(&mut bench.subnet, &mut bench.store, 1, false).unwrap();

        let mut again = LidStore::default();
        again.add(&fabtop_opensm::guid2lid(&bench.store.to_text()).value);

        assert_eq!(again.0.len(), 11);
        assert_eq!(again, bench.store);
    }
}
