//! A packet-level simulator. Its counters come out of buffers and credits; nothing scripts them.

pub mod build;
mod forwarding;
mod network;
mod readings;
pub mod scenario;
mod setup;
mod tofu;
mod traffic;
mod truth;

pub use network::{Mechanics, Network};
pub use readings::Simulation;
pub use scenario::Scenario;
pub use traffic::{Flow, Goal};
pub use truth::Truth;
