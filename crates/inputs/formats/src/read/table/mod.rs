//! Tables with a header: counters, TofuD's port statistics, cabling plans and flows.

mod counters;
mod header;
mod plan;
mod ports;
mod reader;
#[cfg(test)]
mod tests;

pub use reader::{TableReader, opens};
