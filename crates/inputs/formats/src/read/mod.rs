//! A reader for each format, and the parser that tells the formats apart.

mod comments;
mod debris;
mod envelope;
mod ethernet;
mod ibdiagnet;
mod iblinkinfo;
mod ibnetdiscover;
mod ibqueryerrors;
mod ibstat;
mod ibswinfo;
mod ibv_devinfo;
mod link_lists;
mod metrics;
mod mlxlink;
mod nccl;
mod node_lists;
mod opensm;
mod parser;
#[cfg(test)]
mod pasted_tests;
mod perfquery;
mod physical;
mod plan;
mod reader;
mod registry;
mod routes;
mod streams;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use comments::last_port;
pub use comments::{EXTENT_COMMENT, ROUTING_COMMENT, SIMULATED_COMMENT};
pub(crate) use ethernet::command::Command;
pub(crate) use fabtop_topology::UNKNOWN_HOST;
pub(crate) use ibstat::unknown_identity;
pub use parser::parse;
