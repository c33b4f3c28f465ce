//! The multicast groups and their members.
//!
//! A group of `partitions.conf` always exists. Any other lasts while it has a full member.

mod addresses;
mod joining;
mod query;

use crate::selection::exactly;
use crate::totals::Totals;
use crate::view::View;
use crate::wire::{Gid, MemberRecord};
use addresses::Mlids;
use fabtop_model::Guid;
use fabtop_opensm::FULL_MEMBER;
use fabtop_subnet::{GroupMember, MulticastGroup};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::net::Ipv6Addr;

// The bits of JoinState.
const FULL: u8 = 1 << 0;
const NON_MEMBER: u8 = 1 << 1;
const SEND_ONLY_FULL: u8 = 1 << 3;

const RECEIVING: u8 = FULL | NON_MEMBER;
const SUSTAINING: u8 = FULL | SEND_ONLY_FULL;

/// A group that has come or gone.
pub struct News {
    pub mgid: Gid,
    pub pkey: u16,
    pub is_created: bool,
}

#[derive(Clone, Copy, Default)]
struct Member {
    join_state: u8,
    /// Whether another port has made it a member.
    is_proxied: bool,
}

struct Group {
    /// Its description, which names no port.
    record: MemberRecord,
    /// The port that it counts against. A configured group has none.
    creator: Option<Guid>,
    members: BTreeMap<Guid, Member>,
    /// How many of those keep it alive.
    full_members: usize,
}

/// What one port has made the administrator keep.
#[derive(Clone, Copy, Default)]
struct Usage {
    groups: usize,
    memberships: usize,
}

#[derive(Default)]
pub struct Groups {
    by_mgid: BTreeMap<Gid, Group>,
    mlids: Mlids,
    usage: FxHashMap<Guid, Usage>,
    memberships: usize,
    /// The number in the last address that the administrator chose.
    last_chosen: u64,
    news: Vec<News>,
    /// Whether the switches' tables are behind.
    have_changed: bool,
}

impl Groups {
    /// The description of a group.
    pub fn find(&self, mgid: Gid) -> Option<&MemberRecord> {
        self.by_mgid.get(&mgid).map(|group| &group.record)
    }

    pub fn have_changed(&self) -> bool {
        self.have_changed
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// The members of each multicast LID. A port comes once for each of its groups.
    pub fn take_members(&mut self) -> Vec<MulticastGroup> {
        let mut by_mlid: BTreeMap<u16, Vec<GroupMember>> = BTreeMap::new();

        for group in self.by_mgid.values() {
            let members = group.members.iter().map(|(&port, member)| GroupMember {
                port,
                receives: member.join_state & RECEIVING != 0,
            });
            by_mlid
                .entry(group.record.mlid.get())
                .or_default()
                .extend(members);
        }

        self.have_changed = false;
        let groups = by_mlid.into_iter();
        groups
            .map(|(mlid, members)| MulticastGroup { mlid, members })
            .collect()
    }

    pub fn count(&self, totals: &mut Totals) {
        totals.groups = self.by_mgid.len();
        totals.memberships = self.memberships;
    }

    /// Drops the members that have gone, or have been taken out of their group's partition.
    pub fn retain_members(&mut self, view: &View, stays: impl Fn(Guid) -> bool) {
        let mut leaving = Vec::new();

        for (&mgid, group) in &self.by_mgid {
            let has_key = |guid| {
                let port = view.subnet.find_port(guid);
                port.is_some_and(|port| view.key_in(port, group.record.pkey.get()).is_some())
            };

            let gone = group
                .members
                .keys()
                .filter(|&&guid| !stays(guid) || !has_key(guid));
            leaving.extend(gone.map(|&guid| (mgid, guid)));
        }

        for (mgid, guid) in leaving {
            self.set_member(mgid, guid, Member::default());
        }
    }

    /// Creates the groups of `partitions.conf`, and deletes those that it no longer has.
    pub fn configure(&mut self, view: &View) {
        self.mlids.fit(&view.subnet);

        let configured = configured_groups(view);
        let by_mgid: BTreeMap<Gid, &MemberRecord> = configured
            .iter()
            .map(|record| (record.mgid, record))
            .collect();

        let mut unwanted = Vec::new();
        for (&mgid, group) in &self.by_mgid {
            let was_configured = group.creator.is_none();
            let is_wanted = by_mgid.contains_key(&mgid) == was_configured;

            if !is_wanted || view.options.disable_multicast {
                unwanted.push(mgid);
            }
        }
        for mgid in unwanted {
            self.delete(mgid);
        }

        for &record in &configured {
            if let Some(group) = self.by_mgid.get_mut(&record.mgid) {
                // Members use what they were told, and would not learn of a change.
                if group.members.is_empty() {
                    let mlid = group.record.mlid;
                    group.record = MemberRecord { mlid, ..record };
                }
            } else if !self.create(record, None) {
                let address = Ipv6Addr::from(record.mgid.0);
                tracing::warn!("the switches have no room for the group {address}");
            }
        }
    }

    /// Gives a new group its LID, and returns whether one was free.
    fn create(&mut self, mut record: MemberRecord, creator: Option<Guid>) -> bool {
        let Some(mlid) = self.mlids.take(&record) else {
            return false;
        };
        record.mlid.set(mlid);

        if let Some(creator) = creator {
            self.usage.entry(creator).or_default().groups += 1;
        }

        let group = Group {
            record,
            creator,
            members: BTreeMap::new(),
            full_members: 0,
        };
        self.by_mgid.insert(record.mgid, group);
        self.tell(&record, true);
        true
    }

    fn delete(&mut self, mgid: Gid) {
        let Some(group) = self.by_mgid.remove(&mgid) else {
            return;
        };

        if let Some(creator) = group.creator {
            self.usage.entry(creator).or_default().groups -= 1;
        }
        for &guid in group.members.keys() {
            self.usage.entry(guid).or_default().memberships -= 1;
        }

        self.memberships -= group.members.len();
        self.mlids.give_back(&group.record);
        self.tell(&group.record, false);
    }

    fn tell(&mut self, record: &MemberRecord, is_created: bool) {
        self.have_changed = true;
        self.news.push(News {
            mgid: record.mgid,
            pkey: record.pkey.get(),
            is_created,
        });
    }

    /// Sets a port's part in a group. With no join state it has none.
    fn set_member(&mut self, mgid: Gid, guid: Guid, member: Member) {
        let Some(group) = self.by_mgid.get_mut(&mgid) else {
            return;
        };
        let usage = self.usage.entry(guid).or_default();

        let before = group
            .members
            .remove(&guid)
            .map_or(0, |before| before.join_state);
        if before != 0 {
            group.full_members -= usize::from(before & SUSTAINING != 0);
            usage.memberships -= 1;
            self.memberships -= 1;
        }

        if member.join_state != 0 {
            group.members.insert(guid, member);
            group.full_members += usize::from(member.join_state & SUSTAINING != 0);
            usage.memberships += 1;
            self.memberships += 1;
        }

        self.have_changed |= before != member.join_state;
        if group.full_members == 0 && group.creator.is_some() {
            self.delete(mgid);
        }
    }
}

fn configured_groups(view: &View) -> Vec<MemberRecord> {
    let options = &view.options;
    let mut records = Vec::new();

    for partition in view
        .partitions
        .all()
        .iter()
        .filter(|_| !options.disable_multicast)
    {
        for group in &partition.groups {
            let mgid = Gid(group.mgid.octets());
            let scope = addresses::scope(mgid);

            let sl = if options.qos { u32::from(group.sl) } else { 0 };
            let hop_limit = if scope == addresses::LINK_LOCAL {
                0
            } else {
                u8::MAX
            };
            let sl_flow_and_hops =
                (sl << MemberRecord::SL_SHIFT) | (group.flow_label << 8) | u32::from(hop_limit);

            records.push(MemberRecord {
                mgid,
                q_key: group.q_key.into(),
                mtu: exactly(group.mtu),
                traffic_class: group.traffic_class,
                pkey: (partition.pkey | FULL_MEMBER).into(),
                rate: exactly(group.rate),
                lifetime: exactly(options.subnet_timeout),
                sl_flow_and_hops: sl_flow_and_hops.into(),
                scope_and_state: scope << 4,
                ..MemberRecord::default()
            });
        }
    }

    records
}
