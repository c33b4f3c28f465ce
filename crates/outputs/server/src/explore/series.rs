//! What some ports and all applications did over time.
//!
//! A request lists its ports as `ports=ID,ID`. Within an id, `%` is written `%25` and a comma `%2C`.

use super::{Interval, When, find_port, port_refs};
use fabtop_engine::RecentHistory;
use fabtop_engine::past::{Activity, Past, Step};
use serde::Serialize;
use std::collections::BTreeSet;
use utoipa::ToSchema;

/// The most ports that one request may name.
pub const MAX_SERIES_PORTS: usize = 16;

const MAX_APPS: usize = 200;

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

impl SeriesDocument {
    /// The figures that a history has of these ports. With no time given, they are all that it has.
    pub fn of(history: &RecentHistory, ids: &[String], when: When) -> SeriesDocument {
        let past = &history.past;
        let span = when.span_within(past.span());
        let steps: Vec<&Step> = span.iter().flat_map(|&span| past.steps_in(span)).collect();

        let mut document = SeriesDocument {
            span: span.map(Interval::from),
            steps: steps.iter().map(|step| step.span.into()).collect(),
            ports: Vec::new(),
            apps: app_series(past, &steps),
            notes: Vec::new(),
        };

        for id in ids {
            let row = port_refs(id).find_map(|port| past.row(&port));
            if row.is_none() && find_port(&history.topology, id).is_none() {
                document
                    .notes
                    .push(format!("No port {id} is known at this time."));
            }
            document.ports.push(PortSeries::new(id, row, &steps));
        }

        document
    }
}

impl PortSeries {
    fn new(id: &str, row: Option<usize>, steps: &[&Step]) -> PortSeries {
        let activity_in = |step: &&Step| row.map_or_else(Activity::default, |row| step.port(row));
        let activities = || steps.iter().map(activity_in);

        PortSeries {
            id: id.to_owned(),
            sent: activities().map(|activity| activity.sent).collect(),
            received: activities().map(|activity| activity.received).collect(),
            used: activities().map(|activity| activity.used).collect(),
            stall: activities().map(|activity| activity.stall).collect(),
            errors: activities().map(|activity| activity.errors).collect(),
        }
    }
}

fn app_series(past: &Past, steps: &[&Step]) -> Vec<AppSeries> {
    let names: BTreeSet<&String> = steps.iter().flat_map(|step| step.apps.keys()).collect();
    let mut apps = Vec::new();

    for name in names.into_iter().take(MAX_APPS) {
        let values = steps.iter().map(|step| step.apps.get(name).copied());
        apps.push(AppSeries {
            name: name.strip_suffix("/s").unwrap_or(name).to_owned(),
            unit: past.app_units.get(name).cloned().unwrap_or_default(),
            values: values.collect(),
        });
    }

    apps
}

/// The ids in the value of `ports`.
pub fn parse_port_list(list: &str) -> Vec<String> {
    let ids = list.split(',').filter(|id| !id.is_empty());
    ids.map(|id| id.replace("%2C", ",").replace("%25", "%"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_hold_commas_and_percent_signs() {
        assert_eq!(parse_port_list("a%2Cb:1,%252C:2"), ["a,b:1", "%2C:2"]);
        assert!(parse_port_list("").is_empty());
    }
}
