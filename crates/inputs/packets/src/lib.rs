//! Packet captures: reading those of `ibdump` and `tcpdump`, and writing our own.
//!
//! [`read`] turns a file into [`Packet`]s, and [`Flows`] sums those by queue pair. [`Pauses`]
//! sums pause frames. A [`Capture`] saves the MADs that fabtop itself sends and receives.

mod checksums;
mod copies;
mod erf;
mod file;
mod flows;
mod headers;
mod infiniband;
mod link;
mod mad_names;
mod opcode;
mod packet;
mod pause;
mod rewrite;
mod roce;
mod sequence;
mod tap;
#[cfg(test)]
mod testing;

pub use checksums::seal;
pub use erf::Writer;
pub use file::{Damage, ReadError, Record, read};
pub use flows::{Flow, FlowKey, Flows};
pub use headers::Header;
pub use opcode::Opcode;
pub use packet::{Address, DirectedRoute, Layer, Packet};
pub use pause::{Mac, Pause, PauseRequest, PauseSums, Pauses};
pub use rewrite::rewrite_mads;
pub use tap::Capture;
