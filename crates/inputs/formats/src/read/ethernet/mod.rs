//! The tools of RoCE hosts and Ethernet switches.
//!
//! None of them prints the name of its host, and `ethtool` not even that of its interface. So
//! these readers follow the command lines above the output.

pub mod command;
pub mod ethtool;
mod json;
pub mod lldpctl;
pub mod rdma;
pub mod sonic;
#[cfg(test)]
mod tests;
