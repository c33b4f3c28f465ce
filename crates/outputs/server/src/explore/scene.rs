//! The fabric as it was over one span of time.

use fabtop_engine::{Figure, RecentHistory};
use fabtop_model::{Event, Frame, Nanos, PortId, Report, Topology, time};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

/// The time that a request asks about. With neither end it is the present, or all of stored input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct When {
    /// The start of a span, in RFC 3339. Without it, `to` is a moment.
    #[serde(with = "time::optional")]
    #[param(value_type = Option<String>)]
    pub from: Option<Nanos>,
    /// The end of a span, in RFC 3339.
    #[serde(with = "time::optional")]
    #[param(value_type = Option<String>)]
    pub to: Option<Nanos>,
}

/// What one port did during a scene. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// The largest share of its link's rate that it sent.
    pub used: Option<f32>,
    /// The largest share of the time for which it waited.
    pub stall: Option<f32>,
    /// How many errors it counted.
    pub errors: Option<u64>,
}

/// All that is known of one span of time. It never changes, so no lock is held while it is read.
pub struct Scene {
    /// The topology at its end.
    pub topology: Arc<Topology>,
    /// The findings that held during it.
    pub report: Arc<Report>,
    /// Its last reading, for totals, bit error ratios and light. It has a topology of its own.
    pub frame: Arc<Frame>,
    /// What each port of the topology did.
    pub figures: Vec<Figures>,
    /// What changed up to its end, oldest first.
    pub events: Vec<Event>,
}

impl Scene {
    /// The scene of a history whose last reading is `frame`.
    pub fn of(history: &RecentHistory, frame: Arc<Frame>) -> Scene {
        let figures_of = |port: PortId| {
            let share = |figure| Some(f32::from(history.figure(port, figure)?) / 100.0);
            Figures {
                used: share(Figure::Use),
                stall: share(Figure::Stall),
                errors: history.figure(port, Figure::Errors).map(u64::from),
            }
        };

        Scene {
            topology: history.topology.clone(),
            report: history.report.clone(),
            figures: history.topology.port_ids().map(figures_of).collect(),
            events: history.events.iter().cloned().collect(),
            frame,
        }
    }
}
