//! What carries MADs: libibumad, or a stand-in for it.

use crate::wire::Mad;
use std::io;
use std::time::Duration;

/// What a wait for a MAD brought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Received {
    /// A MAD from the subnet.
    Reply,
    /// The request itself, given back because no reply came.
    Lost,
    /// Nothing came in time.
    Nothing,
}

/// A local port through which MADs are sent and received.
pub trait Transport: Send {
    /// Sends `mad` to `lid`. It may come back as [`Received::Lost`] after `timeout`.
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> io::Result<()>;

    /// Waits up to `wait` for a MAD, and writes it to `mad`.
    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received;
}
