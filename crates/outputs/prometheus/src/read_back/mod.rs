//! Rebuilding each agent's topology and raw counters from what Prometheus stored of it.

mod agent;
pub(crate) mod client;
pub(crate) mod counters;
pub(crate) mod fetch;
mod inventory;
mod netdev;
mod ports;
#[cfg(test)]
mod process_tests;
mod processes;
pub(crate) mod series;
#[cfg(test)]
mod tests;

pub use client::ReadBackError;
pub use fetch::read_back;
