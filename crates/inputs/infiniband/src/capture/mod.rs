//! Packet captures: reading those of `ibdump` and `tcpdump`, and writing our own.

mod file;
mod flows;
mod headers;
mod packet;
mod tap;

pub use file::{Record, read};
pub use flows::{Flow, Flows};
pub use headers::opcode_name;
pub use packet::{Address, Packet, seal};
pub use tap::{Tap, Writer};
