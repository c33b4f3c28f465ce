//! Subscriptions to events, and the choice of who is told of each.

mod outbox;

pub use outbox::{REPORT_TIMEOUT, Report};

use crate::groups::News;
use crate::request::{Peer, Request};
use crate::totals::Totals;
use crate::view::View;
use crate::wire::{Gid, Header, InformInfo, Notice, Refusal};
use fabtop_infiniband::wire::{Field, SMP_DATA_BYTES, notice};
use fabtop_model::Guid;
use fabtop_subnet::{Attribute, PortAt};
use outbox::Outbox;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Instant;

const MAX_SUBSCRIPTIONS: usize = 65_536;
const MAX_SUBSCRIPTIONS_OF_PORT: usize = 32;

const PORT_IN_SERVICE: u64 = 64;
const PORT_OUT_OF_SERVICE: u64 = 65;
const GROUP_CREATED: u64 = 66;
const GROUP_DELETED: u64 = 67;

/// The traps that tell of wrong keys, and hold them.
const KEY_TRAPS: RangeInclusive<u64> = 256..=259;
const BAD_M_KEY: u64 = 256;
const OFFERED_M_KEY: Field = Field::new(192, 64);

const TYPE_SUBNET_MANAGEMENT: u64 = 3;
const PRODUCER_CLASS_MANAGER: u64 = 4;

/// The byte of traps 64 to 67 at which their subject's address starts.
const SUBJECT: usize = 16;

const ANY: u16 = u16::MAX;
const ANY_PRODUCER: u32 = 0xff_ffff;

struct Subscription {
    /// What it asks for, without the fields that do not tell it from another.
    wanted: InformInfo,
    peer: Peer,
    is_trusted: bool,
}

impl Subscription {
    fn wants(&self, notice: &Notice, subject: Gid) -> bool {
        let wanted = &self.wanted;
        let is_generic = notice::IS_GENERIC.get(&notice.trap) != 0;
        let number = notice::TRAP_NUMBER.get(&notice.trap);
        let lid = notice::ISSUER_LID.get(&notice.trap) as u16;

        let is_from_its_ports = match (wanted.gid, wanted.first_lid.get()) {
            (Gid::NONE, ANY) => true,
            (Gid::NONE, first) => (first..=first.max(wanted.last_lid.get())).contains(&lid),
            (gid, _) => gid == notice.issuer || gid == subject,
        };

        let producer = notice::PRODUCER.get(&notice.trap) as u32;
        is_from_its_ports
            && is_generic == (wanted.is_generic != 0)
            && [ANY, notice::TYPE.get(&notice.trap) as u16].contains(&wanted.kind.get())
            && [ANY, number as u16].contains(&wanted.trap_number.get())
            && [ANY_PRODUCER, producer].contains(&wanted.producer.get())
            && (self.is_trusted || !is_generic || !KEY_TRAPS.contains(&number))
    }
}

#[derive(Default)]
pub struct Events {
    by_port: BTreeMap<Guid, Vec<Subscription>>,
    subscriptions: usize,
    outbox: Outbox,
}

impl Events {
    /// Begins or ends a subscription, and gives the record for the reply.
    pub fn subscribe(&mut self, view: &View, request: &Request) -> Result<InformInfo, Refusal> {
        let stated: InformInfo = request.record();
        let wanted = InformInfo {
            reserved: 0.into(),
            subscribes: 0,
            queue_pair_and_time: 0.into(),
            producer: (stated.producer.get() & ANY_PRODUCER).into(),
            ..stated
        };

        let is_of_keys =
            stated.is_generic != 0 && KEY_TRAPS.contains(&stated.trap_number.get().into());
        if is_of_keys && !request.is_trusted {
            return Err(Refusal::Denied);
        }

        let guid = view.guid(request.requester);
        let of_port = self.by_port.get(&guid).map_or(&[][..], Vec::as_slice);
        let existing = of_port.iter().position(|known| {
            known.wanted == wanted && known.peer.queue_pair == request.peer.queue_pair
        });
        let is_full =
            of_port.len() >= MAX_SUBSCRIPTIONS_OF_PORT || self.subscriptions >= MAX_SUBSCRIPTIONS;

        match (stated.subscribes, existing) {
            (0, None) | (2.., _) => return Err(Refusal::Invalid),
            (1, None) if is_full => return Err(Refusal::NoResources),
            _ => {}
        }

        let of_port = self.by_port.entry(guid).or_default();
        if let Some(index) = existing {
            of_port.swap_remove(index);
            self.subscriptions -= 1;
        }

        if stated.subscribes == 1 {
            of_port.push(Subscription {
                wanted,
                peer: request.peer,
                is_trusted: request.is_trusted,
            });
            self.subscriptions += 1;
        }

        Ok(stated)
    }

    pub fn retain_subscribers(&mut self, stays: impl Fn(Guid) -> bool) {
        self.by_port
            .retain(|&guid, of_port| stays(guid) && !of_port.is_empty());
        self.subscriptions = self.by_port.values().map(Vec::len).sum();
    }

    pub fn forget(&mut self) {
        self.retain_subscribers(|_| false);
        self.outbox.clear();
    }

    /// Tells of the ports that have gone out of service or come into it.
    pub fn announce_ports(&mut self, before: &View, now: &View) {
        // Who may hear of a port is judged by the view that has it.
        for (number, with, without) in [
            (PORT_OUT_OF_SERVICE, before, now),
            (PORT_IN_SERVICE, now, before),
        ] {
            for &end in with.ends.iter().filter(|&&end| with.is_in_service(end)) {
                let other = without.subnet.find_port(with.guid(end));

                if !other.is_some_and(|other| without.is_in_service(other)) {
                    self.announce(with, number, with.gid(end), |port| with.shows(port, end));
                }
            }
        }
    }

    pub fn announce_groups(&mut self, view: &View, news: Vec<News>) {
        for News {
            mgid,
            pkey,
            is_created,
        } in news
        {
            let number = if is_created {
                GROUP_CREATED
            } else {
                GROUP_DELETED
            };
            self.announce(view, number, mgid, |port| view.key_in(port, pkey).is_some());
        }
    }

    /// Reports one of the administrator's own traps.
    fn announce(
        &mut self,
        view: &View,
        number: u64,
        subject: Gid,
        may_know: impl Fn(PortAt) -> bool,
    ) {
        let own = view.subnet.own_port();
        let mut trap = [0; SMP_DATA_BYTES];

        notice::IS_GENERIC.set(&mut trap, 1);
        notice::TYPE.set(&mut trap, TYPE_SUBNET_MANAGEMENT);
        notice::PRODUCER.set(&mut trap, PRODUCER_CLASS_MANAGER);
        notice::TRAP_NUMBER.set(&mut trap, number);
        notice::ISSUER_LID.set(&mut trap, view.lid(own).into());
        trap[SUBJECT..][..subject.0.len()].copy_from_slice(&subject.0);

        let issuer = view.gid(own);
        self.report(view, &Notice { trap, issuer }, subject, may_know);
    }

    /// Reports a trap that a port has sent to the manager.
    pub fn forward(&mut self, view: &View, trap: &Attribute) {
        let Some(issuer) = view.find_lid(notice::ISSUER_LID.get(trap) as u16) else {
            return;
        };
        let mut notice = Notice {
            trap: *trap,
            issuer: view.gid(issuer),
        };

        if notice::IS_GENERIC.get(trap) != 0 {
            match notice::TRAP_NUMBER.get(trap) {
                // No host may tell others that a port or a group has gone.
                PORT_IN_SERVICE..=GROUP_DELETED => return,
                // A key that is wrong for one port may be right for another.
                BAD_M_KEY => OFFERED_M_KEY.set(&mut notice.trap, 0),
                _ => {}
            }
        }

        self.report(view, &notice, notice.issuer, |port| {
            view.shows(port, issuer)
        });
    }

    fn report(
        &mut self,
        view: &View,
        notice: &Notice,
        subject: Gid,
        may_know: impl Fn(PortAt) -> bool,
    ) {
        for (&guid, of_port) in &self.by_port {
            for subscription in of_port.iter().filter(|known| known.wants(notice, subject)) {
                let Some(port) = view.subnet.find_port(guid).filter(|&port| may_know(port)) else {
                    break;
                };

                let peer = Peer {
                    lid: view.lid(port),
                    ..subscription.peer
                };
                self.outbox.add(notice, peer);
            }
        }
    }

    pub fn acknowledge(&mut self, header: &Header, from: Peer) {
        // The kernel has put its own number in the upper half.
        self.outbox
            .acknowledge(header.transaction.get() as u32, from.lid);
    }

    pub fn due_reports(&mut self, now: Instant) -> Vec<Report> {
        self.outbox.due(now)
    }

    pub fn count(&self, totals: &mut Totals) {
        totals.subscriptions = self.subscriptions;
        totals.reports_delivered = self.outbox.delivered;
        totals.reports_lost = self.outbox.lost;
    }
}
