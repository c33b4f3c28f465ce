//! Finding the nodes, ports and cables of a subnet, by directed routes.

mod access;
mod discover;
mod matching;
mod subnet;
#[cfg(test)]
mod tests;
mod walk;

pub use access::{Access, ORIGIN};
pub use discover::{discover, own_port_guid};
pub use matching::match_nodes;
pub use subnet::Subnet;
