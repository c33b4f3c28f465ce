//! The administrator's state, and the way from a request's bytes to those of its reply.

use crate::Snapshot;
use crate::allowance::Allowance;
use crate::events::{Events, Report};
use crate::groups::Groups;
use crate::records::{self, TableRead};
use crate::request::{Peer, Records, Request};
use crate::totals::Totals;
use crate::view::View;
use crate::wire::{AttributeId, BASE_VERSION, CLASS_VERSION, Header, Refusal, method};
use fabtop_infiniband::wire::class;
use fabtop_subnet::{Attribute, MulticastGroup};
use std::collections::BTreeMap;
use std::time::Instant;
use zerocopy::FromBytes;

const ANSWERED: &str = "ok";

/// What is to be done about a request.
pub enum Answer {
    /// This goes back to its sender. The kernel splits it if it is longer than one MAD.
    Reply(Vec<u8>),
    /// A table must first be read from a port, and given to [`Administrator::finish`].
    Read(Box<TableRead>),
}

/// A subnet administrator. It answers from its first snapshot on.
#[derive(Default)]
pub struct Administrator {
    view: Option<View>,
    groups: Groups,
    events: Events,
    allowance: Allowance,
    /// The requests by attribute and outcome.
    requests: BTreeMap<(&'static str, &'static str), u64>,
}

impl Administrator {
    /// Answers from this snapshot from now on. Ports that have gone lose what they had registered.
    pub fn publish(&mut self, snapshot: Snapshot) {
        let view = View::new(snapshot);

        if let Some(before) = self.view.take() {
            let stays = |guid| match (before.subnet.find_port(guid), view.subnet.find_port(guid)) {
                // A port whose link has bounced registers again, and may have restarted meanwhile.
                (Some(then), Some(now)) => view.is_in_service(now) || !before.is_in_service(then),
                _ => false,
            };

            self.events.retain_subscribers(stays);
            self.groups.retain_members(&view, stays);
            self.events.announce_ports(&before, &view);
        }

        self.groups.configure(&view);
        self.events.announce_groups(&view, self.groups.take_news());
        self.view = Some(view);
    }

    /// Forgets all groups and subscriptions, and answers nothing until the next snapshot.
    pub fn resign(&mut self) {
        self.view = None;
        self.groups = Groups::default();
        self.events.forget();
    }

    /// The answer to a MAD, if it gets one.
    pub fn answer(&mut self, mad: &[u8], from: Peer, now: Instant) -> Option<Answer> {
        let (header, data) = Header::read_from_prefix(mad).ok()?;
        let data = *data.first_chunk()?;

        if header.class != class::ADMINISTRATION {
            return None;
        }
        if header.method & method::RESPONSE_BIT != 0 {
            if header.method == method::REPORT | method::RESPONSE_BIT {
                self.events.acknowledge(&header, from);
            }
            return None;
        }

        let Some(view) = &self.view else {
            return self.ignore(&header, "not_master");
        };
        let Some(requester) = view.find_lid(from.lid) else {
            return self.ignore(&header, "unknown_sender");
        };

        let key = header.sm_key.get();
        if key != 0 && key != view.options.sa_key.0 {
            return self.ignore(&header, "wrong_key");
        }

        let request = Request {
            header,
            data,
            peer: from,
            requester,
            is_trusted: key != 0,
        };

        let guid = view.guid(requester);
        let steps = self.allowance.steps(guid, now);
        let mut found = Records::new(steps);

        let read = carry_out(
            view,
            &mut self.groups,
            &mut self.events,
            &request,
            &mut found,
        );
        self.allowance.charge(guid, steps - found.steps_left());
        self.events.announce_groups(view, self.groups.take_news());

        let reply = match read {
            Ok(Some(read)) => return Some(Answer::Read(Box::new(read))),
            Ok(None) => request.reply(&found),
            Err(refusal) => Err(refusal),
        };
        Some(Answer::Reply(self.conclude(&request, reply)))
    }

    /// The reply to a request that waited for a table. Without that, its sender is told to retry.
    pub fn finish(&mut self, read: &TableRead, table: Option<&Attribute>) -> Vec<u8> {
        let reply = table.map_or(Err(Refusal::Busy), |table| read.reply(table));
        self.conclude(&read.request, reply)
    }

    fn conclude(&mut self, request: &Request, reply: Result<Vec<u8>, Refusal>) -> Vec<u8> {
        let outcome = reply.as_ref().map_or_else(<&str>::from, |_| ANSWERED);
        self.count(&request.header, outcome);

        reply.unwrap_or_else(|refusal| {
            let attribute = attribute_name(&request.header);
            tracing::debug!(
                lid = request.peer.lid,
                attribute,
                outcome,
                "refused a request"
            );
            request.refuse(refusal)
        })
    }

    fn ignore(&mut self, header: &Header, reason: &'static str) -> Option<Answer> {
        self.count(header, reason);
        None
    }

    fn count(&mut self, header: &Header, outcome: &'static str) {
        let key = (attribute_name(header), outcome);
        *self.requests.entry(key).or_default() += 1;
    }

    /// Reports a trap's notice to those who have subscribed to it.
    pub fn forward_trap(&mut self, notice: &Attribute) {
        if let Some(view) = &self.view {
            self.events.forward(view, notice);
        }
    }

    /// A few of the reports that are to be sent now, for the first time or again.
    pub fn due_reports(&mut self, now: Instant) -> Vec<Report> {
        self.events.due_reports(now)
    }

    /// Whether the groups have changed since [`Administrator::take_groups`] gave them.
    pub fn has_new_groups(&self) -> bool {
        self.groups.have_changed()
    }

    /// The members of each multicast LID, for the switches' tables.
    pub fn take_groups(&mut self) -> Vec<MulticastGroup> {
        self.groups.take_members()
    }

    /// Its counts.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();

        for (&(attribute, outcome), &count) in &self.requests {
            let outcomes = totals.requests.entry(attribute.to_owned()).or_default();
            outcomes.insert(outcome.to_owned(), count);
        }

        self.groups.count(&mut totals);
        self.events.count(&mut totals);
        totals
    }
}

fn attribute_name(header: &Header) -> &'static str {
    AttributeId::from_repr(header.attribute.get()).map_or("other", Into::into)
}

/// Puts the reply's records in `found`, unless a table must be read first.
fn carry_out(
    view: &View,
    groups: &mut Groups,
    events: &mut Events,
    request: &Request,
    found: &mut Records,
) -> Result<Option<TableRead>, Refusal> {
    use AttributeId as Id;
    use method::{DELETE, GET, GET_TABLE, SET};

    let header = &request.header;
    if header.base_version != BASE_VERSION || header.class_version != CLASS_VERSION {
        return Err(Refusal::BadVersion);
    }
    if ![GET, GET_TABLE, SET, DELETE].contains(&header.method) {
        return Err(Refusal::UnsupportedMethod);
    }

    let attribute = Id::from_repr(header.attribute.get()).ok_or(Refusal::UnsupportedAttribute)?;
    if attribute == Id::MemberRecord && view.options.disable_multicast {
        return Err(Refusal::UnsupportedAttribute);
    }

    match (attribute, header.method) {
        (Id::ClassPortInfo, GET) => found.add(&records::class_port_info(view))?,
        (Id::InformInfo, SET) => found.add(&events.subscribe(view, request)?)?,
        (Id::MemberRecord, SET) => found.add(&groups.join(view, request)?)?,
        (Id::MemberRecord, DELETE) => found.add(&groups.leave(view, request)?)?,
        (Id::MemberRecord, _) => groups.query(view, request, found)?,
        (_, SET | DELETE) | (Id::ClassPortInfo | Id::InformInfo, _) => {
            return Err(Refusal::UnsupportedAttribute);
        }
        (Id::NodeRecord, _) => records::nodes(view, request, found)?,
        (Id::PortInfoRecord, _) => records::ports(view, request, found)?,
        (Id::LinkRecord, _) => records::links(view, request, found)?,
        (Id::SmInfoRecord, _) => records::managers(view, request, found)?,
        (Id::PathRecord, _) => records::paths(view, groups, request, found)?,
        (Id::Sl2VlRecord, _) => return records::sl2vl(view, request),
        (Id::ArbitrationRecord, _) => return records::arbitration(view, request, found),
    }

    Ok(None)
}
