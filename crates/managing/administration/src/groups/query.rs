//! Questions about groups. Only a trusted requester learns of other ports' part in them.

use super::{Group, Groups, Member};
use crate::request::{Records, Request};
use crate::selection::{Filter, Mask, Scale};
use crate::view::{View, partition_of};
use crate::wire::{Gid, MemberRecord, Refusal, member};
use zerocopy::IntoBytes;

/// What a request demands of a record.
pub struct Conditions<'a> {
    wanted: MemberRecord,
    mask: Mask,
    equal: Filter<'a>,
}

impl Conditions<'_> {
    pub fn new(request: &Request, mask: Mask) -> Conditions<'_> {
        let mut compared = mask.without(&[member::PKEY]);
        for component in [member::MTU, member::RATE, member::LIFETIME] {
            compared = compared.without(&[component - 1, component]);
        }

        Conditions {
            wanted: request.record(),
            mask,
            equal: Filter::new(&request.data, compared, MemberRecord::WIDTHS),
        }
    }

    pub fn accept(&self, record: &MemberRecord) -> bool {
        let Conditions { wanted, mask, .. } = *self;

        // A limited member states its own key, which lacks the bit that the group's has.
        let is_same_partition = partition_of(wanted.pkey.get()) == partition_of(record.pkey.get());
        let lifetime = mask.wish(member::LIFETIME, Scale::Lifetime, wanted.lifetime);

        self.equal.accepts(record.as_bytes())
            && (is_same_partition || !mask.has(member::PKEY))
            && mask
                .wish(member::MTU, Scale::Mtu, wanted.mtu)
                .accepts(record.mtu)
            && mask
                .wish(member::RATE, Scale::Rate, wanted.rate)
                .accepts(record.rate)
            && lifetime.accepts(record.lifetime)
    }
}

impl Member {
    /// The group's description, with this member's part filled in.
    pub(super) fn record(self, group: &MemberRecord, port_gid: Gid) -> MemberRecord {
        let mut record = MemberRecord {
            port_gid,
            proxy: if self.is_proxied {
                MemberRecord::PROXY_BIT
            } else {
                0
            },
            ..*group
        };

        record.set_join_state(self.join_state);
        record
    }
}

impl Groups {
    pub fn query(
        &self,
        view: &View,
        request: &Request,
        found: &mut Records,
    ) -> Result<(), Refusal> {
        let wanted: MemberRecord = request.record();
        let mask = request.mask();
        let conditions = Conditions::new(request, mask);

        let groups = match mask.stated(member::MGID, wanted.mgid) {
            Some(mgid) => self.by_mgid.range(mgid..=mgid),
            None => self.by_mgid.range(..),
        };

        for (_, group) in groups {
            found.spend(1)?;
            if view
                .key_in(request.requester, group.record.pkey.get())
                .is_none()
            {
                continue;
            }

            if request.is_trusted && !mask.has(member::PORT_GID) {
                found.spend(group.members.len())?;
            }

            for record in shown_records(view, request, group) {
                if conditions.accept(&record) {
                    found.add(&record)?;
                }
            }
        }

        Ok(())
    }
}

fn shown_records(view: &View, request: &Request, group: &Group) -> Vec<MemberRecord> {
    let port_gid = request.record::<MemberRecord>().port_gid;

    if request.mask().has(member::PORT_GID) {
        let may_know = request.is_trusted || port_gid.guid() == view.guid(request.requester);
        let member = group.members.get(&port_gid.guid()).filter(|_| may_know);

        return Vec::from_iter(member.map(|member| member.record(&group.record, port_gid)));
    }

    if !request.is_trusted {
        return vec![group.record];
    }

    let members = group.members.iter().map(|(&guid, member)| {
        member.record(&group.record, Gid::new(view.options.subnet_prefix, guid))
    });
    members.collect()
}
