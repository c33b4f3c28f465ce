//! Joining a group, which may create it, and leaving one.

use super::query::Conditions;
use super::{Groups, Member, SUSTAINING, addresses};
use crate::request::Request;
use crate::selection::{Mask, Scale, exactly, rate_code, value_of};
use crate::view::{View, partition_of};
use crate::wire::{Gid, MemberRecord, PathRecord, Refusal, member};
use fabtop_model::Guid;
use fabtop_opensm::FULL_MEMBER;
use fabtop_subnet::PortAt;

const MAX_GROUPS: usize = 65_536;
const MAX_MEMBERSHIPS: usize = 1 << 20;

/// A port may create this many groups, and no more than this share of the multicast LIDs.
const MAX_GROUPS_OF_PORT: usize = 1024;
const MLID_SHARES: usize = 4;

/// A router sends to the solicited-node group of every host.
const MAX_MEMBERSHIPS_OF_PORT: usize = 16_384;

const NEEDED_TO_CREATE: [u32; 5] = [
    member::Q_KEY,
    member::TRAFFIC_CLASS,
    member::PKEY,
    member::SL,
    member::FLOW_LABEL,
];

/// The components that do not describe the group.
const OF_THE_MEMBER: [u32; 3] = [member::PORT_GID, member::JOIN_STATE, member::PROXY];

impl Groups {
    /// Adds to a port's join state, and gives the record that results.
    pub fn join(&mut self, view: &View, request: &Request) -> Result<MemberRecord, Refusal> {
        let wanted: MemberRecord = request.record();
        let port = subject(view, request)?;
        let guid = view.guid(port);

        let group = match self.find(wanted.mgid) {
            Some(&group) => {
                let conditions = Conditions::new(request, request.mask().without(&OF_THE_MEMBER));
                conditions
                    .accept(&group)
                    .then_some(group)
                    .ok_or(Refusal::Invalid)?
            }
            None => self.describe_new(view, request, port)?,
        };

        let is_admitted = view.key_in(port, group.pkey.get()).is_some()
            && view.key_in(request.requester, group.pkey.get()).is_some()
            && Scale::Mtu.is_within(value_of(group.mtu), view.mtu(port))
            && Scale::Rate.is_within(value_of(group.rate), rate_code(view.gbps(port)));
        if !is_admitted {
            return Err(Refusal::Invalid);
        }

        let is_new = self.find(group.mgid).is_none();
        if !self.has_room(group.mgid, guid) || is_new && !self.create(group, Some(guid)) {
            return Err(Refusal::NoResources);
        }

        let member = Member {
            join_state: self.member(group.mgid, guid).join_state | wanted.join_state(),
            is_proxied: port != request.requester,
        };
        self.set_member(group.mgid, guid, member);

        let group = self.find(group.mgid).ok_or(Refusal::Invalid)?;
        Ok(member.record(group, wanted.port_gid))
    }

    /// Takes from a port's join state, and gives the record that is left.
    pub fn leave(&mut self, view: &View, request: &Request) -> Result<MemberRecord, Refusal> {
        let wanted: MemberRecord = request.record();
        let guid = view.guid(subject(view, request)?);

        let group = *self.find(wanted.mgid).ok_or(Refusal::Invalid)?;
        let mut member = self.member(group.mgid, guid);

        let is_held = wanted.join_state() & !member.join_state == 0;
        if !is_held || view.key_in(request.requester, group.pkey.get()).is_none() {
            return Err(Refusal::Invalid);
        }

        member.join_state &= !wanted.join_state();
        self.set_member(group.mgid, guid, member);
        Ok(member.record(&group, wanted.port_gid))
    }

    fn member(&self, mgid: Gid, guid: Guid) -> Member {
        let member = self
            .by_mgid
            .get(&mgid)
            .and_then(|group| group.members.get(&guid));
        member.copied().unwrap_or_default()
    }

    fn has_room(&self, mgid: Gid, guid: Guid) -> bool {
        let usage = self.usage.get(&guid).copied().unwrap_or_default();
        let may_join =
            usage.memberships < MAX_MEMBERSHIPS_OF_PORT && self.memberships < MAX_MEMBERSHIPS;

        let Some(group) = self.by_mgid.get(&mgid) else {
            let share = self.mlids.capacity().div_ceil(MLID_SHARES);
            let may_create = usage.groups < MAX_GROUPS_OF_PORT.min(share);

            return may_join && may_create && self.by_mgid.len() < MAX_GROUPS;
        };

        // Whatever others have used up, a host can join its broadcast group.
        may_join || group.creator.is_none() || group.members.contains_key(&guid)
    }

    /// The description of the group that the request asks for, which has no LID yet.
    fn describe_new(
        &mut self,
        view: &View,
        request: &Request,
        port: PortAt,
    ) -> Result<MemberRecord, Refusal> {
        let wanted: MemberRecord = request.record();
        let mask = request.mask();

        if wanted.join_state() & SUSTAINING == 0 {
            return Err(Refusal::Invalid);
        }
        if !mask.has_all(&NEEDED_TO_CREATE) {
            return Err(Refusal::InsufficientComponents);
        }

        let mgid = match wanted.mgid {
            Gid::NONE => self.choose_address(view, mask.stated(member::SCOPE, wanted.scope())),
            stated if addresses::may_be_requested(stated) => stated,
            _ => return Err(Refusal::Invalid),
        };

        let mut most = MemberRecord {
            mtu: view.mtu(port),
            rate: rate_code(view.gbps(port)),
            lifetime: view.options.subnet_timeout,
            ..wanted
        };

        // A group of IPoIB is like its network's broadcast group, so that all hosts can join it.
        if let Some((pkey, broadcast)) = addresses::ip_network(mgid) {
            let compared = mask
                .without(&OF_THE_MEMBER)
                .without(&[member::MGID, member::MLID]);

            match self.find(broadcast) {
                _ if partition_of(pkey) != partition_of(wanted.pkey.get()) => {
                    return Err(Refusal::Invalid);
                }
                Some(broadcast) if Conditions::new(request, compared).accept(broadcast) => {
                    most = *broadcast
                }
                None if mgid == broadcast => {}
                _ => return Err(Refusal::Invalid),
            }
        }

        let mut sl_flow_and_hops = wanted.sl_flow_and_hops.get();
        if !mask.has(member::HOP_LIMIT) {
            sl_flow_and_hops &= !PathRecord::HOP_LIMIT_BITS;
        }

        Ok(MemberRecord {
            mgid,
            q_key: wanted.q_key,
            mtu: best(mask, member::MTU, Scale::Mtu, wanted.mtu, most.mtu)?,
            traffic_class: wanted.traffic_class,
            pkey: (wanted.pkey.get() | FULL_MEMBER).into(),
            rate: best(mask, member::RATE, Scale::Rate, wanted.rate, most.rate)?,
            lifetime: best(
                mask,
                member::LIFETIME,
                Scale::Lifetime,
                wanted.lifetime,
                most.lifetime,
            )?,
            sl_flow_and_hops: sl_flow_and_hops.into(),
            scope_and_state: addresses::scope(mgid) << 4,
            ..MemberRecord::default()
        })
    }

    fn choose_address(&mut self, view: &View, scope: Option<u8>) -> Gid {
        let scope = scope.unwrap_or(addresses::LINK_LOCAL);

        // There are far more numbers than groups, so this ends.
        loop {
            self.last_chosen += 1;
            let mgid = addresses::chosen(scope, view.options.subnet_prefix, self.last_chosen);

            if self.find(mgid).is_none() {
                return mgid;
            }
        }
    }
}

/// The best value up to `most` that the request's selector allows.
fn best(mask: Mask, component: u32, scale: Scale, wanted: u8, most: u8) -> Result<u8, Refusal> {
    let code = mask
        .wish(component, scale, wanted)
        .best_within(value_of(most));
    code.map(exactly).ok_or(Refusal::Invalid)
}

/// The port that is to join or leave. Only a trusted requester may speak for another.
fn subject(view: &View, request: &Request) -> Result<PortAt, Refusal> {
    let wanted: MemberRecord = request.record();

    if !request
        .mask()
        .has_all(&[member::MGID, member::PORT_GID, member::JOIN_STATE])
    {
        return Err(Refusal::InsufficientComponents);
    }
    if wanted.join_state() == 0 {
        return Err(Refusal::Invalid);
    }

    // The refusal is the same for a port that does not exist, and so tells of none.
    if wanted.port_gid.guid() != view.guid(request.requester) && !request.is_trusted {
        return Err(Refusal::Denied);
    }

    let port = view.find_gid(wanted.port_gid);
    port.filter(|&port| view.shows(request.requester, port))
        .ok_or(Refusal::InvalidGid)
}
