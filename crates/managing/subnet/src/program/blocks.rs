//! The tables that are too many to keep whole, so that only a digest of each block is remembered.

use super::{Programmer, Smp};
use crate::model::{Attribute, PortAt, Subnet};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::Arc;

/// One block of a table, as it is to be.
pub(super) struct Block {
    pub port: PortAt,
    pub attribute: u16,
    pub modifier: u32,
    pub data: Attribute,
    /// How many of the bytes count. A device may return anything in the others.
    pub length: usize,
}

impl Block {
    fn digest(&self, data: &Attribute) -> u64 {
        FxBuildHasher.hash_one(&data[..self.length])
    }

    fn held_digest(&self, subnet: &Subnet) -> Option<u64> {
        let digests = subnet[self.port].blocks.as_ref()?;
        digests.get(&(self.attribute, self.modifier)).copied()
    }

    /// Whether the port is known to hold it already.
    pub fn is_held(&self, subnet: &Subnet) -> bool {
        self.held_digest(subnet) == Some(self.digest(&self.data))
    }

    fn remember(&self, subnet: &mut Subnet, held: Option<&Attribute>) {
        let digests = Arc::make_mut(subnet[self.port].blocks.get_or_insert_default());
        let key = (self.attribute, self.modifier);

        match held {
            Some(data) => digests.insert(key, self.digest(data)),
            None => digests.remove(&key),
        };
    }

    fn smp(&self, data: Option<Attribute>) -> Smp {
        Smp {
            port: self.port,
            attribute: self.attribute,
            modifier: self.modifier,
            data,
        }
    }
}

impl Programmer<'_> {
    /// Reads the blocks of active ports that are not known, so that right ones need not be written.
    pub(super) fn read_blocks(&mut self, subnet: &mut Subnet, blocks: &[Block]) {
        let is_unknown =
            |block: &&Block| subnet[block.port].is_active() && block.held_digest(subnet).is_none();
        let unknown: Vec<&Block> = blocks.iter().filter(is_unknown).collect();

        let smps: Vec<Smp> = unknown.iter().map(|block| block.smp(None)).collect();
        for (block, reply) in unknown.iter().zip(self.exchange(subnet, &smps)) {
            block.remember(subnet, reply.as_ref().ok());
        }
    }

    /// Writes the blocks that are not held, and returns their number.
    pub(super) fn write_blocks(
        &mut self,
        subnet: &mut Subnet,
        blocks: &[Block],
        what: &str,
    ) -> usize {
        let stale: Vec<&Block> = blocks
            .iter()
            .filter(|block| !block.is_held(subnet))
            .collect();

        let smps: Vec<Smp> = stale
            .iter()
            .map(|block| block.smp(Some(block.data)))
            .collect();
        for (block, reply) in stale.iter().zip(self.exchange(subnet, &smps)) {
            block.remember(subnet, reply.is_ok().then_some(&block.data));

            if let Err(failure) = reply {
                self.note_failure(subnet, block.port, failure, what);
            }
        }

        stale.len()
    }
}
