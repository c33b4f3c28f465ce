//! Transaction ids, which match a reply to its request.

use crate::wire::{Mad, header};

const ATTEMPT_BITS: u32 = 4;

/// The most attempts that an id can count.
pub(super) const MAX_ATTEMPTS: u32 = 1 << ATTEMPT_BITS;

/// Our half of a transaction id.
///
/// Its low bits count attempts, so that a late reply to an earlier attempt is still recognised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transaction(pub(super) u32);

impl Transaction {
    /// The id that a MAD carries.
    #[inline]
    pub fn of(mad: &Mad) -> Transaction {
        Transaction(header::OWN_TRANSACTION.get(mad) as u32)
    }

    /// The number that all attempts at one request share.
    #[inline]
    pub fn request_number(self) -> u32 {
        self.0 >> ATTEMPT_BITS
    }

    /// How many attempts came before this one.
    #[inline]
    pub(super) fn earlier_attempts(self) -> u32 {
        self.0 % MAX_ATTEMPTS
    }

    #[inline]
    pub(super) fn next_request(self) -> Transaction {
        Transaction(self.0.wrapping_add(MAX_ATTEMPTS))
    }

    pub(super) fn next_attempt(self) -> Transaction {
        Transaction(self.0 + 1)
    }
}
