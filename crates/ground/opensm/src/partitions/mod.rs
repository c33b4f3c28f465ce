//! `partitions.conf`, which says who belongs to each partition, and which groups it starts with.

mod groups;
mod parse;

pub use groups::Group;

use groups::GroupFlags;
use std::collections::HashMap;

/// The P_Key of the partition to which every port belongs.
pub const DEFAULT_PKEY: u16 = 0x7fff;

/// The bit of a P_Key that makes a port a full member.
pub const FULL_MEMBER: u16 = 0x8000;

/// How a port belongs to a partition. Two limited members cannot talk to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// It talks only to full members.
    Limited,
    /// It talks to all members.
    Full,
    /// It has both keys where `allow_both_pkeys` is on, and is otherwise a full member.
    Both,
}

/// The kinds of node that have end ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EndPortKind {
    /// A channel adapter.
    Adapter,
    /// A switch, by its port 0.
    Switch,
    /// A router.
    Router,
}

/// A port that can belong to partitions.
#[derive(Clone, Copy, Debug)]
pub struct EndPort {
    /// Its GUID.
    pub guid: u64,
    /// Its node's kind.
    pub kind: EndPortKind,
    /// Whether the master manager runs on it.
    pub is_manager: bool,
}

/// What an entry in a list of members names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ports {
    /// `ALL`.
    All,
    /// `ALL_CAS`, `ALL_SWITCHES` or `ALL_ROUTERS`.
    OfKind(EndPortKind),
    /// `SELF`.
    Manager,
    /// One port.
    Guid(u64),
}

/// An entry in a list of members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its place in the list. Of the entries that name a port, the last holds.
    pub position: usize,
    /// Its line, or 0 if it is implied.
    pub line: usize,
    /// How its ports belong.
    pub membership: Membership,
}

/// One partition, from all the definitions that have its key.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// The name in its first definition, which may be empty.
    pub name: String,
    /// Its key, without the bit of membership.
    pub pkey: u16,
    /// The line of its first definition, or 0 if it is implied.
    pub line: usize,
    /// The service level of its paths, where `qos` is on.
    pub sl: u8,
    /// Whether its key goes first in its members' tables.
    pub is_first_in_tables: bool,
    /// The last entry for each thing that its lists name.
    pub members: HashMap<Ports, Member>,
    /// The multicast groups that exist from the start, with IPoIB's broadcast group.
    pub groups: Vec<Group>,
    entries: usize,
}

impl Partition {
    fn new(name: &str, pkey: u16, line: usize) -> Partition {
        Partition {
            name: name.to_owned(),
            pkey,
            line,
            sl: 0,
            is_first_in_tables: false,
            members: HashMap::new(),
            groups: Vec::new(),
            entries: 0,
        }
    }

    fn add_member(&mut self, ports: Ports, membership: Membership, line: usize) {
        let member = Member {
            position: self.entries,
            line,
            membership,
        };

        self.members.insert(ports, member);
        self.entries += 1;
    }

    /// How the port belongs, if it does.
    pub fn membership(&self, port: EndPort) -> Option<Membership> {
        let names = [
            Some(Ports::All),
            Some(Ports::OfKind(port.kind)),
            Some(Ports::Guid(port.guid)),
            port.is_manager.then_some(Ports::Manager),
        ];

        let entries = names
            .iter()
            .flatten()
            .flat_map(|name| self.members.get(name));
        let last = entries.max_by_key(|member| member.position)?;
        Some(last.membership)
    }
}

/// A subnet's partitions. The default one is always there, and comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct Partitions(Vec<Partition>);

impl Default for Partitions {
    /// What holds without a file: all are full members of one partition, which carries IPoIB.
    fn default() -> Partitions {
        let mut partitions = Partitions::implied(Membership::Full);

        let groups = GroupFlags::default().broadcast_groups(DEFAULT_PKEY, 0);
        partitions.0[0].groups = groups;
        partitions
    }
}

impl Partitions {
    fn implied(membership: Membership) -> Partitions {
        let mut default = Partition::new("Default", DEFAULT_PKEY, 0);
        default.add_member(Ports::All, membership, 0);
        default.add_member(Ports::Manager, Membership::Full, 0);

        Partitions(vec![default])
    }

    /// Every partition, in the order of the file.
    pub fn all(&self) -> &[Partition] {
        &self.0
    }

    /// The partition with this key, whatever its bit of membership.
    pub fn find(&self, pkey: u16) -> Option<&Partition> {
        let pkey = pkey & !FULL_MEMBER;
        self.0.iter().find(|partition| partition.pkey == pkey)
    }

    /// The keys that the port's table must hold, with that for index 0 first.
    pub fn pkeys(&self, port: EndPort, allow_both_pkeys: bool) -> Vec<u16> {
        let mut pkeys = Vec::new();

        for partition in &self.0 {
            let Some(mut membership) = partition.membership(port) else {
                continue;
            };

            // Limited members could not reach the subnet administrator otherwise.
            let must_be_full = port.is_manager && partition.pkey == DEFAULT_PKEY;
            if must_be_full && membership == Membership::Limited {
                membership = Membership::Full;
            }

            let full = partition.pkey | FULL_MEMBER;
            let keys: &[u16] = match membership {
                Membership::Limited => &[partition.pkey],
                Membership::Both if allow_both_pkeys => &[full, partition.pkey],
                Membership::Full | Membership::Both => &[full],
            };

            if partition.is_first_in_tables {
                pkeys.splice(..0, keys.iter().copied());
            } else {
                pkeys.extend(keys);
            }
        }

        pkeys
    }
}
