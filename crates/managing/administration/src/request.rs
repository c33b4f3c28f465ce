//! A request, and the reply that is built for it.

use crate::selection::Mask;
use crate::wire::{DATA_BYTES, Header, Refusal, Rmpp, WORD_BYTES, method};
use fabtop_subnet::PortAt;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A longer table is refused. All ports of 40,000 hosts and their switches fit.
const MAX_TABLE_BYTES: usize = 16 << 20;

/// The way to a port that has sent a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peer {
    /// Its LID.
    pub lid: u16,
    /// The queue pair from which it asked.
    pub queue_pair: u32,
    /// The service level on which it asked.
    pub sl: u8,
    /// The entry of the local partition table by which it asked.
    pub pkey_index: u16,
}

/// A request from a port of the subnet.
#[derive(Clone, Copy)]
pub struct Request {
    pub header: Header,
    pub data: [u8; DATA_BYTES],
    pub peer: Peer,
    pub requester: PortAt,
    /// Whether it has the administrator's key.
    pub is_trusted: bool,
}

impl Request {
    /// The record that it holds.
    pub fn record<T: FromBytes>(&self) -> T {
        const { assert!(size_of::<T>() <= DATA_BYTES) };

        T::read_from_prefix(&self.data).map_or_else(|_| T::new_zeroed(), |(record, _)| record)
    }

    pub fn mask(&self) -> Mask {
        Mask(self.header.component_mask.get())
    }

    pub fn wants_table(&self) -> bool {
        self.header.method == method::GET_TABLE
    }

    fn reply_header(&self) -> Header {
        let answered = match self.header.method {
            method::SET => method::GET,
            other => other,
        };

        Header {
            method: answered | method::RESPONSE_BIT,
            status: 0.into(),
            rmpp: Rmpp::default(),
            sm_key: 0.into(),
            attribute_offset: 0.into(),
            ..self.header
        }
    }

    /// The reply that gives the request's record back with a status.
    pub fn refuse(&self, refusal: Refusal) -> Vec<u8> {
        let mut header = self.reply_header();
        header.status.set(refusal as u16);

        [header.as_bytes(), &self.data].concat()
    }

    /// The reply that holds these records. Only a table may have none, or several.
    pub fn reply(&self, records: &Records) -> Result<Vec<u8>, Refusal> {
        let mut header = self.reply_header();
        header.attribute_offset.set(records.words as u16);

        match records.count {
            _ if self.wants_table() => header.rmpp = Rmpp::ACTIVE,
            0 => return Err(Refusal::NoRecords),
            1 => {}
            _ => return Err(Refusal::TooManyRecords),
        }

        Ok([header.as_bytes(), &records.bytes].concat())
    }
}

/// The records of one reply, and the work that finding them may still take.
pub struct Records {
    bytes: Vec<u8>,
    count: usize,
    /// The length of each.
    words: usize,
    steps_left: usize,
}

impl Records {
    pub fn new(steps: usize) -> Records {
        Records {
            bytes: Vec::new(),
            count: 0,
            words: 0,
            steps_left: steps,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn steps_left(&self) -> usize {
        self.steps_left
    }

    /// Pays for work. Looking at one record is one step.
    pub fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.ok_or(Refusal::NoResources)?;
        Ok(())
    }

    pub fn add<T: IntoBytes + Immutable + ?Sized>(&mut self, record: &T) -> Result<(), Refusal> {
        self.words = size_of_val(record).div_ceil(WORD_BYTES);
        self.count += 1;

        let length = self.count * self.words * WORD_BYTES;
        if length > MAX_TABLE_BYTES {
            return Err(Refusal::NoResources);
        }

        self.bytes.extend_from_slice(record.as_bytes());
        self.bytes.resize(length, 0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_ends_at_its_limit() {
        let mut records = Records::new(0);

        while records.add(&[1u8; 4090]).is_ok() {}

        assert_eq!(records.bytes.len(), MAX_TABLE_BYTES);
    }
}
