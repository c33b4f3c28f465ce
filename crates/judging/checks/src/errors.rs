//! What error counters say: bad cables, flapping links and counters that are stuck.

use crate::Thresholds;
use fabtop_model::text::{count, duration, listed, printable, shell_word};
use fabtop_model::{
    Change, Check, Fault, Finding, Frame, Nanos, PortId, PortRef, Role, Severity, Topology, Window,
    Windower, time,
};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

struct Cable {
    topology: Arc<Topology>,
    port: PortId,
    /// By the label of the end that counted, and the counter's name.
    rises: BTreeMap<(String, String), (Fault, u64)>,
    last_rise: Nanos,
    /// Drops since the link last settled, when it last dropped, and the longest it stayed up between two drops.
    drops: u64,
    last_drop: Nanos,
    longest_up: f64,
}

#[derive(Default)]
pub struct Errors {
    cables: BTreeMap<PortRef, Cable>,
    start: Option<Nanos>,
    end: Nanos,
    last_window: f64,
}

fn cable_key(topology: &Topology, port: PortId) -> PortRef {
    let own = topology.reference(port);
    topology[port]
        .peer
        .map(|peer| topology.reference(peer))
        .filter(|far| *far < own)
        .unwrap_or(own)
}

impl Cable {
    /// Quiet for three times as long as it ever stayed up while it flapped.
    fn settled(&self, now: Nanos, window: f64, thresholds: &Thresholds) -> bool {
        time::seconds(self.last_drop, now)
            > (3.0 * self.longest_up.max(window)).min(thresholds.settle_seconds)
    }
}

impl Errors {
    pub fn push(&mut self, window: &Window, thresholds: &Thresholds) {
        let topology = &window.layout.topology;
        (self.start, self.end, self.last_window) = (
            self.start.or(Some(window.start)),
            window.end,
            window.duration(),
        );
        for (owner, port) in window.layout.ports() {
            for (counter, rise) in window.errors(owner) {
                let Role::Error(fault) = counter.role else {
                    continue;
                };
                let new = || Cable {
                    topology: topology.clone(),
                    port,
                    rises: BTreeMap::new(),
                    last_rise: 0,
                    drops: 0,
                    last_drop: 0,
                    longest_up: 0.0,
                };
                let cable = self
                    .cables
                    .entry(cable_key(topology, port))
                    .or_insert_with(new);
                let total = &mut cable
                    .rises
                    .entry((topology.label(port), counter.name.clone()))
                    .or_insert((fault, 0))
                    .1;
                (*total, cable.last_rise) = (total.saturating_add(rise), window.end);
                // Both ends count each drop, so one of them is enough.
                if fault == Fault::Downed && cable.last_drop != window.end {
                    let up = time::seconds(cable.last_drop, window.end);
                    (cable.drops, cable.longest_up) = if up > thresholds.settle_seconds {
                        (rise, 0.0)
                    } else {
                        (cable.drops.saturating_add(rise), cable.longest_up.max(up))
                    };
                    cable.last_drop = window.end;
                }
            }
        }
    }

    /// A counter that was cleared since the baseline has risen by at least what it now shows.
    pub fn push_baseline(&mut self, mut baseline: Frame, frame: &Frame, thresholds: &Thresholds) {
        // Dumps without a time of their own may carry any, and the baseline is the earlier by definition.
        baseline.time = baseline.time.min(frame.time.saturating_sub(time::SECOND));
        baseline.times.fill(baseline.time);
        let mut windower = Windower::default();
        windower.push(&baseline);
        let Some(mut window) = windower.push(frame).cloned() else {
            return;
        };
        (0..window.deltas.len())
            .filter(|&slot| window.changes[slot] == Change::Reset)
            .for_each(|slot| window.deltas[slot] = frame.values[slot]);
        self.push(&window, thresholds);
        self.cables
            .values_mut()
            .for_each(|cable| cable.longest_up = window.duration());
    }

    pub fn forget_before(&mut self, time: Nanos, thresholds: &Thresholds) {
        self.cables
            .values_mut()
            .filter(|cable| cable.last_rise < time)
            .for_each(|cable| cable.rises.clear());
        self.cables.retain(|_, cable| {
            !cable.rises.is_empty()
                || time::seconds(cable.last_drop, self.end) < thresholds.settle_seconds
        });
        if self.cables.values().all(|cable| cable.rises.is_empty()) {
            self.start = self.start.map(|start| start.max(time));
        }
    }

    pub fn counted(&self, last: Option<&Frame>) -> bool {
        last.is_some_and(|frame| {
            frame
                .layout
                .owners
                .iter()
                .any(|owner| !owner.set.errors.is_empty())
        })
    }

    pub fn findings(&self, last: Option<&Frame>, thresholds: &Thresholds) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self
            .cables
            .values()
            .filter(|cable| !cable.rises.is_empty())
            .map(|cable| self.risen(cable, thresholds))
            .collect();
        for cable in self.cables.values().filter(|cable| {
            cable.drops >= thresholds.flaps
                && !cable.settled(self.end, self.last_window, thresholds)
        }) {
            let summary = format!(
                "The link went down {}, last by {}, and has not settled.",
                count(cable.drops, "time"),
                time::brief(cable.last_drop)
            );
            let finding = Finding::on_cable(
                Check::LinkFlapping,
                Severity::Critical,
                &cable.topology,
                cable.port,
            );
            findings.push(
                finding
                    .says(
                        summary,
                        "disable the port, since each drop makes the subnet reroute, and replace the cable.",
                    )
                    .with("drops", cable.drops)
                    .weighing(cable.drops as f64),
            );
        }
        last.into_iter()
            .for_each(|frame| self.totals(frame, &mut findings));
        findings
    }

    fn risen(&self, cable: &Cable, thresholds: &Thresholds) -> Finding {
        let (topology, seconds) = (
            &*cable.topology,
            time::seconds(self.start.unwrap_or(self.end), self.end),
        );
        let most = |fault| {
            cable
                .rises
                .values()
                .filter(|rise| rise.0 == fault)
                .map(|rise| rise.1)
                .max()
                .unwrap_or(0)
        };
        let rate = topology.link_rate(cable.port);
        let ratio = rate
            .and_then(|rate| rate.signalled_bits_per_second())
            .map(|bits| most(Fault::Symbol) as f64 / (bits * seconds))
            .filter(|&ratio| ratio > 0.0);
        let of_cable = most(Fault::Physical) > 0
            || most(Fault::Downed) > 0
            || most(Fault::Symbol) > 0
                && ratio.is_none_or(|ratio| ratio >= thresholds.bit_error_ratio);
        let query = topology.lid(cable.port).map(|lid| {
            format!(
                " Then watch it with `perfquery {lid} {}`.",
                topology[cable.port].number
            )
        });
        let (severity, advice) = if of_cable {
            let severity = if ratio >= Some(thresholds.critical_bit_error_ratio) {
                Severity::Critical
            } else {
                Severity::Warning
            };
            (
                severity,
                format!(
                    "reseat the cable at both ends, and replace it if errors return.{}",
                    query.unwrap_or_default()
                ),
            )
        } else if most(Fault::Dropped) > 0 {
            (Severity::Warning, "packets were dropped by congestion, routing or partitions, not by the cable; see the other findings.".into())
        } else {
            (
                Severity::Info,
                "nothing yet: the rate is tolerable, or the cause is on another link.".into(),
            )
        };
        let rises = cable
            .rises
            .iter()
            .map(|((end, name), (_, rise))| format!("{} +{rise} at {end}", printable(name)));
        let mut finding = Finding::on_cable(Check::LinkErrors, severity, topology, cable.port)
            .says(
                format!("In {}: {}.", duration(seconds), listed(rises, 4)),
                advice,
            );
        let corrected = rate.is_some_and(|rate| rate.speed.corrects_errors());
        let caveat = if corrected {
            "; with FEC, this counts only what correction missed"
        } else {
            ""
        };
        finding
            .details
            .extend(ratio.map(|ratio| format!("Bit error ratio about {ratio:.1e}{caveat}.")));
        let rises: Vec<_> = cable
            .rises
            .iter()
            .map(|((end, name), (_, rise))| json!({"end": end, "counter": name, "rise": rise}))
            .collect();
        finding
            .with("rises", rises)
            .with("seconds", seconds)
            .with("bit_error_ratio", ratio)
            .with("after_fec", corrected)
            .weighing(cable.rises.values().map(|rise| rise.1 as f64).sum())
    }

    /// What the last reading says by itself.
    fn totals(&self, frame: &Frame, findings: &mut Vec<Finding>) {
        let topology = &*frame.layout.topology;
        let mut old: BTreeMap<PortRef, (PortId, Vec<String>, f64)> = BTreeMap::new();
        let mut answered = BTreeSet::new();
        for (at, port) in frame.layout.ports() {
            let values = || {
                frame.layout.owners[at]
                    .series()
                    .filter_map(|(slot, counter)| Some((counter, frame.get(slot)?)))
            };
            answered.extend(frame.was_read(at).then_some(topology[port].node));
            for (counter, raw) in
                values().filter(|&(counter, raw)| raw > 0 && matches!(counter.role, Role::Error(_)))
            {
                let (_, totals, weight) =
                    old.entry(cable_key(topology, port))
                        .or_insert((port, Vec::new(), 0.0));
                totals.push(format!(
                    "{} {raw} at {}",
                    printable(&counter.name),
                    topology.label(port)
                ));
                *weight += raw as f64;
            }
            let stuck: Vec<_> = values()
                .filter(|&(counter, raw)| counter.is_saturated(raw))
                .map(|(counter, _)| counter)
                .collect();
            if !stuck.is_empty() {
                let (names, wait) = (
                    stuck
                        .iter()
                        .map(|counter| printable(&counter.name))
                        .collect::<Vec<_>>(),
                    stuck.iter().any(|counter| counter.role == Role::Stall),
                );
                let summary = format!(
                    "Stuck at the top, so no rise can be seen: {}.{}",
                    listed(&names, 4),
                    if wait { " Stall unknown." } else { "" }
                );
                let advice = format!(
                    "clear them with `fabtop reset --fabric --saturated`, or this port alone with `fabtop reset --fabric --node {}`.",
                    shell_word(&topology.reference(port).to_string())
                );
                let finding = Finding::new(
                    Check::CounterSaturated,
                    Severity::Info,
                    topology.reference(port),
                    topology.label(port),
                );
                findings.push(
                    finding
                        .at(topology, [port])
                        .says(summary, advice)
                        .with("counters", names)
                        .with("stall_unknown", wait),
                );
            }
        }
        for (_, (port, totals, weight)) in old.into_iter().filter(|(key, _)| {
            self.cables
                .get(key)
                .is_none_or(|cable| cable.rises.is_empty())
        }) {
            let finding = Finding::on_cable(Check::LinkErrors, Severity::Info, topology, port)
                .weighing(weight);
            findings.push(
                finding
                    .says(
                        format!("Old totals, of unknown age: {}.", listed(&totals, 4)),
                        "save a snapshot now, and compare later with --baseline.",
                    )
                    .with("totals", totals),
            );
        }
        for (_, port) in frame.layout.ports().filter(|&(_, port)| {
            topology.node_of(port).local.is_none()
                && topology[port].state.is_some()
                && !topology.simulated
        }) {
            if answered.insert(topology[port].node) {
                let node = topology.node_of(port);
                let finding = Finding::new(
                    Check::UnresponsiveNode,
                    Severity::Warning,
                    &node.id,
                    node.name(),
                )
                .at(topology, [port]);
                findings.push(finding.says(
                    "It was discovered, but gave no counters.",
                    format!("check the routes to it with `fabtop ping {}`.", node.id),
                ));
            }
        }
    }
}
