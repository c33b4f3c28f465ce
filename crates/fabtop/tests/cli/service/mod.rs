//! `serve`, with Prometheus and VictoriaMetrics on loopback.

mod agent;
mod databases;
mod incidents;
mod limits;
mod live;
mod ranks;
mod recording;
mod webhook;

pub use agent::Agent;
pub use databases::{Database, start_application};
