//! The fabric as it was over one span of time.

use fabtop_engine::{Figure, RecentHistory};
use fabtop_model::{Event, Frame, Nanos, PortId, PortKey, PortRef, Report, Span, Topology, time};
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

impl When {
    /// Refuses a span that runs backwards.
    pub fn check(self) -> Result<(), &'static str> {
        match (self.from, self.to) {
            (Some(from), Some(to)) if from > to => Err("`from` is after `to`; swap them."),
            _ => Ok(()),
        }
    }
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
    /// The name of the input.
    pub title: String,
    /// The time that its readings cover. It is `None` if there is no reading.
    pub span: Option<Span>,
    /// Whether it is the present of live input, and so is soon replaced.
    pub is_live: bool,
    /// The topology at its end. It is empty for a time of which nothing is known.
    pub topology: Arc<Topology>,
    /// The findings that held during it. Their lack means "fine" only if `no_verdict` is empty.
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
            title: history.title.clone(),
            span: history.report.window,
            is_live: !history.whole_past,
            topology: history.topology.clone(),
            report: history.report.clone(),
            figures: history.topology.port_ids().map(figures_of).collect(),
            events: history.events.iter().cloned().collect(),
            frame,
        }
    }
}

/// The port with the id `NODE:PORT`.
///
/// Both a node's id and an interface's name may hold colons, so each is tried as the divider.
pub fn find_port(topology: &Topology, id: &str) -> Option<PortId> {
    id.rmatch_indices(':').find_map(|(colon, _)| {
        topology.find_port(&PortRef {
            node: id[..colon].to_owned().into(),
            port: PortKey::parse(&id[colon + 1..]),
        })
    })
}
