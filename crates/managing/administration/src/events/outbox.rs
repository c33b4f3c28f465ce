//! The reports that have not been acknowledged yet.

use crate::request::Peer;
use crate::wire::{BASE_VERSION, CLASS_VERSION, Header, Notice, WORD_BYTES, method};
use fabtop_infiniband::wire::{MAD_BYTES, attribute, class};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::time::{Duration, Instant};
use zerocopy::IntoBytes;

/// How long the port is to await a report's acknowledgement.
pub const REPORT_TIMEOUT: Duration = Duration::from_secs(1);

/// It is longer, because the kernel refuses a transaction that it still awaits.
const RESEND_INTERVAL: Duration = Duration::from_millis(1500);
const MAX_SENDS: u8 = 4;

const MAX_WAITING: usize = 65_536;
const MAX_WAITING_FOR_PORT: usize = 1024;

/// Requests get their turn after this many reports.
const BURST: usize = 32;

/// A MAD that tells a subscriber of an event.
pub struct Report {
    /// Its bytes.
    pub mad: Vec<u8>,
    /// The subscriber.
    pub to: Peer,
}

struct Waiting {
    notice: Notice,
    to: Peer,
    sends: u8,
}

#[derive(Default)]
pub struct Outbox {
    by_transaction: FxHashMap<u32, Waiting>,
    count_by_lid: FxHashMap<u16, usize>,
    unsent: VecDeque<u32>,
    /// When each that was sent is due again, with the earliest first.
    sent: VecDeque<(Instant, u32)>,
    last_transaction: u32,
    pub delivered: u64,
    pub lost: u64,
}

impl Outbox {
    pub fn add(&mut self, notice: &Notice, to: Peer) {
        let of_port = self.count_by_lid.entry(to.lid).or_default();
        if *of_port >= MAX_WAITING_FOR_PORT || self.by_transaction.len() >= MAX_WAITING {
            self.lost += 1;
            return;
        }
        *of_port += 1;

        let waiting = Waiting {
            notice: *notice,
            to,
            sends: 0,
        };

        self.last_transaction = self.last_transaction.wrapping_add(1);
        self.by_transaction.insert(self.last_transaction, waiting);
        self.unsent.push_back(self.last_transaction);
    }

    pub fn clear(&mut self) {
        *self = Outbox {
            last_transaction: self.last_transaction,
            delivered: self.delivered,
            lost: self.lost + self.by_transaction.len() as u64,
            ..Outbox::default()
        };
    }

    /// Ends a report, if it was sent to the port that acknowledges it.
    pub fn acknowledge(&mut self, transaction: u32, lid: u16) {
        let waiting = self.by_transaction.get(&transaction);

        if waiting.is_some_and(|waiting| waiting.to.lid == lid && waiting.sends > 0) {
            self.remove(transaction);
            self.delivered += 1;
        }
    }

    fn remove(&mut self, transaction: u32) {
        if let Some(waiting) = self.by_transaction.remove(&transaction) {
            *self.count_by_lid.entry(waiting.to.lid).or_default() -= 1;
        }
    }

    pub fn due(&mut self, now: Instant) -> Vec<Report> {
        let mut reports = Vec::new();

        while reports.len() < BURST {
            let overdue = self.sent.pop_front_if(|(due, _)| *due <= now);
            let next = overdue.map(|(_, transaction)| transaction);
            let Some(transaction) = next.or_else(|| self.unsent.pop_front()) else {
                break;
            };

            match self.by_transaction.get_mut(&transaction) {
                None => {}
                Some(waiting) if waiting.sends < MAX_SENDS => {
                    waiting.sends += 1;
                    reports.push(report(waiting, transaction));
                    self.sent.push_back((now + RESEND_INTERVAL, transaction));
                }
                Some(_) => {
                    self.remove(transaction);
                    self.lost += 1;
                }
            }
        }

        reports
    }
}

fn report(waiting: &Waiting, transaction: u32) -> Report {
    let header = Header {
        base_version: BASE_VERSION,
        class: class::ADMINISTRATION,
        class_version: CLASS_VERSION,
        method: method::REPORT,
        transaction: u64::from(transaction).into(),
        attribute: attribute::NOTICE.into(),
        attribute_offset: ((size_of::<Notice>() / WORD_BYTES) as u16).into(),
        ..Header::default()
    };

    let mut mad = [header.as_bytes(), waiting.notice.as_bytes()].concat();
    mad.resize(MAD_BYTES, 0);
    Report {
        mad,
        to: waiting.to,
    }
}
