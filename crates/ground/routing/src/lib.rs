//! Following, checking and computing the routes of one subnet. Nothing here touches a fabric.
//!
//! [`path`] follows one route, [`Audit`] follows all of them, and [`engine`] computes new ones.
//! LIDs mean nothing outside their subnet, so split a topology that may hold several with
//! `fabtop_topology::subnets` first.

mod audit;
mod crossing;
mod cycles;
pub mod engine;
mod exits;
mod graph;
mod score;
#[cfg(test)]
mod testing;
mod walk;

pub use audit::{Audit, Break, Hop, Loop};
pub use crossing::{Crossing, crossing};
pub use cycles::cycles;
pub use exits::Exits;
pub use score::Score;
pub use walk::{End, Path, path};
