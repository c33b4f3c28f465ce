//! Reading other exporters' counters of Ethernet switches and hosts, through mappings.
//!
//! A [`Mapping`] says which series mean what. Each target's series are sorted by interface, their
//! counts are cleaned, and all ports are then read at common moments, as one collector.

mod cables;
mod collector;
mod counts;
mod fabric;
mod mapping;
mod names;
mod query;
mod rules;
mod target;
#[cfg(test)]
mod tests;

pub use mapping::{Mapping, MappingError, PRESETS, Preset};
pub use query::read_mapped;
