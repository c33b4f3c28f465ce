//! What a group's address tells, and which multicast LID it gets.

use crate::view::partition_of;
use crate::wire::{Gid, MemberRecord};
use fabtop_infiniband::wire::switch_info;
use fabtop_subnet::{FIRST_MLID, Subnet};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::net::Ipv6Addr;

pub const LINK_LOCAL: u8 = 2;

const MLID_COUNT: u16 = u16::MAX - FIRST_MLID;

// The second word of an address tells who has made it.
const IPV4: u16 = 0x401b;
const IPV6: u16 = 0x601b;
const ADMINISTRATOR: u16 = 0xa01b;

/// The first word of a group that is not permanent, before its scope is filled in.
const TRANSIENT: u16 = 0xff10;

fn words(mgid: Gid) -> [u16; 8] {
    Ipv6Addr::from(mgid.0).segments()
}

fn of_words(words: [u16; 8]) -> Gid {
    Gid(Ipv6Addr::from(words).octets())
}

pub fn scope(mgid: Gid) -> u8 {
    mgid.0[1] & 0xf
}

/// For a group of IPoIB, the P_Key in its address and the address of its broadcast group.
pub fn ip_network(mgid: Gid) -> Option<(u16, Gid)> {
    let [_, signature, pkey, ..] = words(mgid);
    let first = TRANSIENT | u16::from(scope(mgid));
    let broadcast = of_words([first, IPV4, pkey, 0, 0, 0, 0xffff, 0xffff]);

    [IPV4, IPV6]
        .contains(&signature)
        .then_some((pkey, broadcast))
}

/// Whether a host may give a new group this address.
pub fn may_be_requested(mgid: Gid) -> bool {
    let [first, signature, ..] = words(mgid);
    let has_known_flags = first & 0xffe0 == 0xff00;
    let is_reserved = signature == ADMINISTRATOR && scope(mgid) == LINK_LOCAL;

    mgid.is_multicast() && (ip_network(mgid).is_some() || has_known_flags && !is_reserved)
}

/// The address that the administrator chooses for a group that was given none.
pub fn chosen(scope: u8, subnet_prefix: u64, number: u64) -> Gid {
    let head = (u128::from(TRANSIENT | u16::from(scope)) << 16) | u128::from(ADMINISTRATOR);
    let address = (head << 96) | (u128::from(subnet_prefix) << 32) | u128::from(number as u32);

    Gid(address.to_be_bytes())
}

/// Each IPv6 address has a solicited-node group. Those of a partition share one LID, as they would
/// otherwise use up the switches' tables. This gives the partition of such a group.
fn sharing_partition(group: &MemberRecord) -> Option<u16> {
    let is_solicited_node = matches!(words(group.mgid), [_, IPV6, _, 0, 0, 1, 0xff00..=0xffff, _]);
    is_solicited_node.then(|| partition_of(group.pkey.get()))
}

/// The multicast LIDs that are in use.
#[derive(Default)]
pub struct Mlids {
    /// How many the smallest table of any switch holds.
    capacity: u16,
    /// How many have ever been taken.
    issued: u16,
    /// Those of them that are free again.
    returned: BTreeSet<u16>,
    /// For each partition, the LID of its solicited-node groups and their number.
    shared: FxHashMap<u16, (u16, usize)>,
}

impl Mlids {
    pub fn fit(&mut self, subnet: &Subnet) {
        let sizes = subnet
            .nodes()
            .iter()
            .map(|node| node.switch_field(switch_info::MULTICAST_FDB_CAP));
        let smallest = sizes.filter(|&size| size > 0).min();

        self.capacity = smallest.map_or(MLID_COUNT, |size| MLID_COUNT.min(size as u16));
    }

    pub fn capacity(&self) -> usize {
        self.capacity.into()
    }

    /// The LID for a new group. It is the lowest free one, which keeps the tables short.
    pub fn take(&mut self, group: &MemberRecord) -> Option<u16> {
        let partition = sharing_partition(group);
        if let Some((mlid, groups)) = partition.and_then(|key| self.shared.get_mut(&key)) {
            *groups += 1;
            return Some(*mlid);
        }

        let index = self.returned.first().copied().unwrap_or(self.issued);
        if index >= self.capacity {
            return None;
        }
        if !self.returned.remove(&index) {
            self.issued += 1;
        }

        let mlid = FIRST_MLID + index;
        if let Some(partition) = partition {
            self.shared.insert(partition, (mlid, 1));
        }
        Some(mlid)
    }

    pub fn give_back(&mut self, group: &MemberRecord) {
        if let Some(partition) = sharing_partition(group) {
            if let Some((_, groups @ 2..)) = self.shared.get_mut(&partition) {
                *groups -= 1;
                return;
            }
            self.shared.remove(&partition);
        }

        self.returned.insert(group.mlid.get() - FIRST_MLID);
    }
}
