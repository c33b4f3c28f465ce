//! What some ports and all applications did over time.
//!
//! A request lists its ports as `ports=ID,ID`. Within an id, `%` is written `%25` and a comma `%2C`.

use super::Interval;
use serde::Serialize;
use utoipa::ToSchema;

/// The most ports that one request may name.
pub const MAX_SERIES_PORTS: usize = 16;

/// The figures of some ports and of applications. Each list has one value for each step.
#[derive(Serialize, ToSchema)]
pub struct SeriesDocument {
    /// The time that this document covers. It is null if the input has no times.
    pub span: Option<Interval>,
    /// The steps, oldest first. Nothing is known of a time that no step covers.
    pub steps: Vec<Interval>,
    /// The ports, in the order of the request.
    pub ports: Vec<PortSeries>,
    /// Applications' counters, each summed over all processes.
    pub apps: Vec<AppSeries>,
    /// What the document lacks and why, as sentences.
    pub notes: Vec<String>,
}

/// What one port did in each step. Null is unknown.
#[derive(Serialize, ToSchema)]
pub struct PortSeries {
    /// Its id, as it was asked for.
    pub id: String,
    /// The bytes a second that it sent, on average.
    pub sent: Vec<Option<f32>>,
    /// The bytes a second that it received, on average.
    pub received: Vec<Option<f32>>,
    /// The largest share of its link's rate that it sent between two readings, from 0 to 1.
    #[serde(rename = "use")]
    pub used: Vec<Option<f32>>,
    /// The largest share of the time between two readings for which it waited, from 0 to 1.
    pub stall: Vec<Option<f32>>,
    /// How many errors it counted.
    pub errors: Vec<Option<u64>>,
}

/// One counter of applications.
#[derive(Serialize, ToSchema)]
pub struct AppSeries {
    /// Its name.
    pub name: String,
    /// The unit of its values, such as `bytes/s`, `events/s` or, for a gauge, `bytes`.
    pub unit: String,
    /// Its average in each step, with null for unknown.
    pub values: Vec<Option<f64>>,
}
