//! Errors that were counted before the watch began, and so may be of any age.

use super::rises::{Series, WatchedRises};
use fabtop_engine::{
    Context, Description, Detection, Evidence, Verdict, View, cable_ends, require,
};
use fabtop_model::text::{listed, printable};
use fabtop_model::{Frame, PortId, Severity};
use std::collections::BTreeMap;

struct Total {
    port: PortId,
    counter: String,
    count: u64,
}

struct OldTotals(Vec<Total>);

pub(super) fn judge(view: &View, last: &Frame) -> Verdict {
    let mut owners = last.layout.owners.iter();
    let has_error_counters = owners.any(|owner| !owner.set.errors.is_empty());
    require(has_error_counters, "the input has no error counters")?;

    let mut by_cable: BTreeMap<PortId, Vec<Total>> = BTreeMap::new();
    for total in view.with_shared(|watched| old_totals(last, watched)) {
        let first_end = cable_ends(view.topology, total.port)[0];
        by_cable.entry(first_end).or_default().push(total);
    }

    let mut detections = Vec::new();
    for (port, totals) in by_cable {
        let weight = totals.iter().map(|total| total.count as f64).sum();
        let detection = Detection::on_cable(view.topology, port, Severity::Info, OldTotals(totals));
        detections.push(detection.weighing(weight));
    }

    Ok(detections.into())
}

/// Each error counter's value, less what it was seen to rise by.
fn old_totals(last: &Frame, watched: &WatchedRises) -> Vec<Total> {
    let mut totals = Vec::new();

    for (owner, port) in last.layout.ports() {
        let owner = &last.layout.owners[owner];

        for &index in &owner.set.errors {
            let Some(raw @ 1..) = last.get(owner.first + index) else {
                continue;
            };

            let series = Series {
                port: last.layout.topology.reference(port),
                counter: owner.set.counters[index].name.clone(),
            };
            let watched_rise = watched.0.get(&series).copied().unwrap_or(0);

            if raw > watched_rise {
                totals.push(Total {
                    port,
                    counter: series.counter,
                    count: raw - watched_rise,
                });
            }
        }
    }

    totals
}

impl Evidence for OldTotals {
    fn describe(&self, context: &Context) -> Description {
        let mut totals = Vec::new();
        for total in &self.0 {
            let end = context.topology.label(total.port);
            totals.push(format!(
                "{} {} at {end}",
                printable(&total.counter),
                total.count
            ));
        }

        let summary = format!("Old totals, of unknown age: {}.", listed(&totals, 4));
        let advice = "save a snapshot now, and compare later with --baseline.";

        Description::new(context.cable(), summary, advice).with("totals", totals)
    }
}
