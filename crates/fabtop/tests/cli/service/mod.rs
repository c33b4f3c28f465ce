//! `serve`, with Prometheus and VictoriaMetrics on loopback.

mod agent;
mod databases;
mod limits;
mod live;
mod recording;

pub use agent::Agent;
