//! A packet-level simulator. Its counters come out of buffers and flow control, unscripted.
//!
//! A [`Scenario`] says what to simulate. From it come a routed topology and a [`Network`] of
//! queues, and a [`Simulation`] reads that network as a collector reads a real one.
//!
//! The same scenario and seed always give the same readings. So the order in which random numbers
//! are drawn, and in which ports are served, is part of the behaviour.

pub mod build;
mod counter_model;
mod ethernet;
mod infiniband;
mod network;
mod ranks;
pub mod scenario;
mod setup;
mod simulation;
mod tofu;
mod traffic;
mod truth;

pub use network::{Mechanics, Network, Tally, Thresholds, WaitingPacket};
pub use scenario::Scenario;
pub use setup::SetupError;
pub use simulation::Simulation;
pub use traffic::{Flow, Goal};
pub use truth::{Cause, CauseKind, Truth};
