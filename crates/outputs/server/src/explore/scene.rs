//! The fabric as it was over one span of time.

use super::ranks::{Rank, ranks_in};
use fabtop_engine::RecentHistory;
use fabtop_engine::past::{Activity, Past, Step};
use fabtop_model::{Event, Frame, Nanos, PortId, PortKey, PortRef, Report, Span, Topology, time};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

/// So much time may lack readings without a word being said.
const TRIFLE_SECONDS: f64 = 1.0;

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
    /// The span that is meant, where `range` is all that there is. A moment has no length.
    pub fn span_within(self, range: Option<Span>) -> Option<Span> {
        let Some(start) = self.from.or(self.to) else {
            return range;
        };
        let end = self.to.or(range.map(|range| range.end)).unwrap_or(start);

        Some(Span {
            start,
            end: end.max(start),
        })
    }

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
#[derive(Clone)]
pub struct Scene {
    /// The name of the input.
    pub title: String,
    /// The time that its readings cover. It is `None` if there is no reading.
    pub span: Option<Span>,
    /// Whether it is the present of live input, and so is soon replaced.
    pub is_live: bool,
    /// Whether anything is known of its time.
    pub is_known: bool,
    /// Whether some of the time that was asked about has no readings.
    pub has_gaps: bool,
    /// The topology at its end. It is empty for a time of which nothing is known.
    pub topology: Arc<Topology>,
    /// The findings that held during it. Their lack means "fine" only if `no_verdict` is empty.
    pub report: Arc<Report>,
    /// Its last reading, for totals, bit error ratios and light. It has a topology of its own.
    pub frame: Arc<Frame>,
    /// What each port of the topology did.
    pub figures: Vec<Figures>,
    /// What each process did, by job and then by rank.
    pub ranks: Vec<Rank>,
    /// What changed up to its end, oldest first.
    pub events: Vec<Event>,
}

impl Scene {
    /// The latest step of live input's history, or all of any other. `frame` is its last reading.
    pub fn of(history: &RecentHistory, frame: Arc<Frame>) -> Scene {
        let past = &history.past;
        let topology = history.topology.clone();
        let span = if history.whole_past {
            past.span()
        } else {
            past.latest_window
        };

        Scene {
            title: history.title.clone(),
            span,
            is_live: !history.whole_past,
            is_known: true,
            has_gaps: history.whole_past && span.is_some_and(|span| has_gaps(past, span)),
            report: history.report.clone(),
            figures: match span {
                Some(span) => figures(past, &topology, span),
                None => vec![Figures::default(); topology.ports().len()],
            },
            ranks: span.map_or_else(Vec::new, |span| ranks_in(past, span)),
            events: history.events.iter().cloned().collect(),
            topology,
            frame,
        }
    }

    /// The scene of a time of which nothing is known.
    pub fn unknown(title: &str, cause: String) -> Scene {
        Scene {
            title: title.to_owned(),
            span: None,
            is_live: false,
            is_known: false,
            has_gaps: true,
            topology: Arc::default(),
            report: Arc::new(Report {
                no_verdict: vec![cause],
                ..Report::default()
            }),
            frame: Arc::default(),
            figures: Vec::new(),
            ranks: Vec::new(),
            events: Vec::new(),
        }
    }
}

/// Whether the steps leave more than a trifle of a span uncovered.
pub fn has_gaps(past: &Past, span: Span) -> bool {
    let steps = past.steps_in(span).filter(|step| !step.is_gap);
    let seen: f64 = steps.map(|step| step.span.seconds()).sum();

    span.seconds() - seen > TRIFLE_SECONDS
}

/// What each port of a topology did in the steps that have any of a span.
pub(super) fn figures(past: &Past, topology: &Topology, span: Span) -> Vec<Figures> {
    let steps: Vec<&Step> = past.steps_in(span).collect();

    let figures_of = |port: PortId| {
        let mut total = Activity::default();
        if let Some(row) = past.row(&topology.reference(port)) {
            for step in &steps {
                total = total.join(step.port(row), 0.0);
            }
        }

        Figures {
            used: total.used,
            stall: total.stall,
            errors: total.errors,
        }
    };

    topology.port_ids().map(figures_of).collect()
}

/// The port with the id `NODE:PORT`.
pub fn find_port(topology: &Topology, id: &str) -> Option<PortId> {
    port_refs(id).find_map(|port| topology.find_port(&port))
}

/// Both a node's id and an interface's name may hold colons, so each may be the divider.
pub fn port_refs(id: &str) -> impl Iterator<Item = PortRef> {
    id.rmatch_indices(':').map(|(colon, _)| PortRef {
        node: id[..colon].to_owned().into(),
        port: PortKey::parse(&id[colon + 1..]),
    })
}
