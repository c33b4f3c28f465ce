//! Whole requests and their replies, on [`Subnet::example`].

mod events;
mod groups;
mod records;

use crate::wire::{AttributeId, CLASS_VERSION, Gid, Header, MemberRecord, Refusal, member, method};
use crate::{Administrator, Answer, Peer, Snapshot};
use fabtop_infiniband::wire::{MAD_BYTES, class};
use fabtop_model::{Guid, Lid};
use fabtop_opensm::{Options, Partitions};
use fabtop_subnet::{Port, Subnet};
use proptest::prelude::*;
use std::net::Ipv6Addr;
use std::sync::Arc;
use std::time::Instant;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The hosts' LIDs. The first two are on one switch.
const MANAGER: u16 = 4;
const ALICE: u16 = 6;
const BOB: u16 = 8;
const CAROL: u16 = 10;

const BROADCAST: &str = "ff12:401b:ffff::ffff:ffff";

/// Alice is the only full member of a partition with Bob and Carol.
const TENANTS: &str = "Default=0x7fff, ipoib : ALL=limited, SELF=full;
    Storage=0x0005, ipoib, sl=3 : 0x106=full, 0x108, 0x10a;";

/// The default `sa_key`.
const KEY: u64 = 1;

fn guid(lid: u16) -> Guid {
    Guid(0x100 + u64::from(lid))
}

fn gid(lid: u16) -> Gid {
    Gid::new(Gid::LINK_LOCAL_PREFIX, guid(lid))
}

fn mgid(address: &str) -> Gid {
    Gid(address.parse::<Ipv6Addr>().unwrap().octets())
}

fn peer(lid: u16) -> Peer {
    Peer {
        lid,
        queue_pair: 1,
        ..Peer::default()
    }
}

fn header(method: u8, attribute: AttributeId, components: &[u32]) -> Header {
    let mask: u64 = components.iter().map(|component| 1 << component).sum();

    Header {
        base_version: 1,
        class: class::ADMINISTRATION,
        class_version: CLASS_VERSION,
        method,
        attribute: (attribute as u16).into(),
        component_mask: mask.into(),
        ..Header::default()
    }
}

fn trusted(mut header: Header) -> Header {
    header.sm_key.set(KEY);
    header
}

fn mad(header: Header, record: &[u8]) -> Vec<u8> {
    let mut mad = [header.as_bytes(), record].concat();
    mad.resize(MAD_BYTES, 0);
    mad
}

/// The status of a refusal, as [`Bench::ask`] gives it.
fn refused<T>(reply: Result<T, u16>, refusal: Refusal) -> bool {
    reply.err() == Some(refusal as u16)
}

struct Bench {
    administrator: Administrator,
    subnet: Subnet,
    options: Options,
    partitions: Partitions,
    now: Instant,
}

impl Bench {
    fn new() -> Bench {
        Bench::with("Default=0x7fff, ipoib : ALL=full;")
    }

    fn with(partitions: &str) -> Bench {
        let parsed = Partitions::parse(partitions);
        assert!(parsed.mistakes.is_empty());

        let mut bench = Bench {
            administrator: Administrator::default(),
            subnet: Subnet::example(),
            options: Options::default(),
            partitions: parsed.value,
            now: Instant::now(),
        };
        bench.publish();
        bench
    }

    fn publish(&mut self) {
        self.administrator.publish(Snapshot {
            subnet: self.subnet.clone(),
            options: Arc::new(self.options.clone()),
            partitions: Arc::new(self.partitions.clone()),
            managers: Vec::new(),
        });
    }

    /// Changes a port of the node that has the LID, and publishes that.
    fn change(&mut self, lid: u16, number: usize, change: impl FnOnce(&mut Port)) {
        let node = self.subnet.find_lid(Lid(lid)).unwrap().node;

        change(&mut self.subnet[node].ports[number]);
        self.publish();
    }

    /// The records of the reply, or else its status.
    fn ask<T>(&mut self, from: u16, header: Header, record: &T) -> Result<Vec<T>, u16>
    where
        T: FromBytes + IntoBytes + Immutable,
    {
        let request = mad(header, record.as_bytes());
        let Some(Answer::Reply(reply)) = self.administrator.answer(&request, peer(from), self.now)
        else {
            panic!("there was no reply");
        };

        let (header, records) = Header::read_from_prefix(&reply).unwrap();
        assert_eq!(header.sm_key, 0);
        if header.status != 0 {
            return Err(header.status.get());
        }

        let length = 8 * usize::from(header.attribute_offset.get()).max(1);
        let records = records
            .chunks(length)
            .map(|bytes| T::read_from_prefix(bytes).unwrap().0);
        Ok(records.collect())
    }

    /// Joins a group as Linux does when it would create it, or leaves it.
    fn membership(
        &mut self,
        method: u8,
        lid: u16,
        group: &str,
        state: u8,
    ) -> Result<MemberRecord, u16> {
        let header = header(method, AttributeId::MemberRecord, &CREATING);
        Ok(self.ask(lid, header, &member_record(lid, group, state))?[0])
    }

    fn join(&mut self, lid: u16, group: &str) -> Result<MemberRecord, u16> {
        self.membership(method::SET, lid, group, 1)
    }

    fn leave(&mut self, lid: u16, group: &str) -> Result<MemberRecord, u16> {
        self.membership(method::DELETE, lid, group, 1)
    }
}

const CREATING: [u32; 8] = [
    member::MGID,
    member::PORT_GID,
    member::Q_KEY,
    member::TRAFFIC_CLASS,
    member::PKEY,
    member::SL,
    member::FLOW_LABEL,
    member::JOIN_STATE,
];

fn member_record(lid: u16, group: &str, state: u8) -> MemberRecord {
    MemberRecord {
        mgid: mgid(group),
        port_gid: gid(lid),
        q_key: 0x0b1b.into(),
        pkey: 0xffff.into(),
        scope_and_state: state,
        ..MemberRecord::default()
    }
}

#[test]
fn what_is_not_supported_gets_the_status_that_says_why() {
    let mut bench = Bench::new();
    let mut is_refused = |header, refusal| refused(bench.ask(ALICE, header, &0u8), refusal);
    let nodes = header(method::GET_TABLE, AttributeId::NodeRecord, &[]);

    let service_record = 0x31.into();
    assert!(is_refused(
        Header {
            attribute: service_record,
            ..nodes
        },
        Refusal::UnsupportedAttribute
    ));
    assert!(is_refused(
        Header {
            method: method::SET,
            ..nodes
        },
        Refusal::UnsupportedAttribute
    ));
    assert!(is_refused(
        Header {
            method: method::GET_MULTI,
            ..nodes
        },
        Refusal::UnsupportedMethod
    ));
    assert!(is_refused(
        Header {
            class_version: 1,
            ..nodes
        },
        Refusal::BadVersion
    ));
    assert!(is_refused(
        Header {
            method: method::GET,
            ..nodes
        },
        Refusal::TooManyRecords
    ));
}

#[test]
fn a_wrong_key_an_unknown_sender_and_a_standby_get_no_answer_and_are_counted() {
    let Bench {
        mut administrator,
        now,
        ..
    } = Bench::new();
    let right = header(method::GET, AttributeId::ClassPortInfo, &[]);
    let wrong = Header {
        sm_key: 2.into(),
        ..right
    };

    assert!(
        administrator
            .answer(&mad(right, &[]), peer(ALICE), now)
            .is_some()
    );
    assert!(
        administrator
            .answer(&mad(wrong, &[]), peer(ALICE), now)
            .is_none()
    );
    assert!(
        administrator
            .answer(&mad(right, &[]), peer(99), now)
            .is_none()
    );
    administrator.resign();
    assert!(
        administrator
            .answer(&mad(right, &[]), peer(ALICE), now)
            .is_none()
    );

    let totals = administrator.totals();
    let outcomes: Vec<&String> = totals.requests["ClassPortInfo"].keys().collect();
    assert_eq!(
        outcomes,
        ["not_master", "ok", "unknown_sender", "wrong_key"]
    );
}

/// A request that is right as far as its header, and whose record is right but for a few bytes.
fn near_miss() -> impl Strategy<Value = (u16, Vec<u8>)> {
    let attributes = (0..0x40)
        .filter_map(AttributeId::from_repr)
        .collect::<Vec<_>>();
    let parts = (
        prop::sample::select(vec![1, MANAGER, ALICE, BOB + 1]),
        prop::sample::select(&crate::REQUEST_METHODS[..]),
        prop_oneof![
            prop::sample::select(attributes),
            Just(AttributeId::MemberRecord)
        ],
        prop_oneof![any::<u64>(), 0..64u64, Just(0x1_30c7)],
        prop::collection::vec((0..64usize, prop_oneof![any::<u8>(), 0..12u8]), 0..4),
        0..=KEY,
    );

    parts.prop_map(|(lid, method, attribute, mask, changes, key)| {
        let mut header = header(method, attribute, &[]);
        header.component_mask.set(mask);
        header.sm_key.set(key);

        let mut record = [0; 64];
        if attribute == AttributeId::MemberRecord {
            member_record(lid & !1, "ff12::1", 1)
                .write_to_prefix(&mut record)
                .unwrap();
        }
        for (index, byte) in changes {
            record[index] = byte;
        }

        (lid, mad(header, &record))
    })
}

proptest! {
    #[test]
    fn no_bytes_panic_it_and_each_reply_is_a_response(
        noise in prop::collection::vec(any::<u8>(), 0..300),
        requests in prop::collection::vec(near_miss(), 0..40),
    ) {
        let mut bench = Bench::new();
        let behind_header = [&[1, class::ADMINISTRATION, CLASS_VERSION], &noise[..]].concat();

        for (lid, request) in [(ALICE, noise), (ALICE, behind_header)].into_iter().chain(requests) {
            let reply = match bench.administrator.answer(&request, peer(lid), bench.now) {
                None => continue,
                Some(Answer::Reply(reply)) => reply,
                Some(Answer::Read(read)) => bench.administrator.finish(&read, Some(&[0; 64])),
            };

            prop_assert_ne!(reply[3] & method::RESPONSE_BIT, 0);
            prop_assert_eq!(&reply[8..18], &request[8..18]);
        }

        let groups = bench.administrator.take_groups();
        let members: usize = groups.iter().map(|group| group.members.len()).sum();
        prop_assert_eq!(members, bench.administrator.totals().memberships);
    }
}
