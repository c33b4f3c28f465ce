//! `link-down`: a link was up in the baseline or earlier in the watch, and is not now.

mod departures;
mod evidence;
#[cfg(test)]
mod tests;

use crate::drop_cause::DropCause;
use crate::node_health;
use crate::transitions::is_missing;
use departures::Departures;
use evidence::Outage;
use fabtop_engine::changes::{self, Loss, LossKind};
use fabtop_engine::{Definition, Detection, Verdict, View, require};
use fabtop_model::{Needs, Node, PortId, Severity, Topology};
use std::sync::Arc;

pub const CHECK: Definition = Definition::of_topology("link-down", Needs::TOPOLOGY, judge);

/// The links that have been seen up. It never holds more than the fabric has ports for.
#[derive(Default)]
struct KnownLinks {
    last: Option<Arc<Topology>>,
    /// Those that `last` lacks.
    missing: Arc<Topology>,
    departures: Departures,
}

impl KnownLinks {
    fn update(&mut self, view: &View) -> Arc<Topology> {
        let now = view.topology;
        let earlier = self.last.as_deref().or(view.baseline);
        let has_cables = now.links().next().is_some();

        let mut missing = Topology::default();
        for known in earlier.into_iter().chain([&*self.missing]) {
            for port in changes::links(known) {
                // An input without cables, such as one host's own, says nothing of them.
                let is_in_view = has_cables || known[port].peer.is_none();

                if is_in_view && is_missing(known, port, now) {
                    changes::copy_link(known, port, &mut missing);
                }
            }
        }

        self.departures.update(&missing, now);
        self.last = Some(now.clone());
        self.missing = Arc::new(missing);
        self.missing.clone()
    }
}

/// The switch that this port was cabled to, where this check has seen it go.
pub fn lost_switch_beyond(view: &View, port: PortId) -> Option<Node> {
    let missing = view.with_shared(|known: &mut KnownLinks| known.missing.clone());
    let near = missing.find_port(&view.topology.reference(port))?;
    let far = &missing[missing.far_node(near)?];

    far.is_switch().then(|| far.clone())
}

fn judge(view: &View) -> Verdict {
    let now = view.topology;
    require(!now.damaged, "the topology is damaged")?;

    let has_earlier = view.with_shared(|known: &mut KnownLinks| known.last.is_some());
    let missing = view.with_shared(|known: &mut KnownLinks| known.update(view));

    let mut ports = now.ports().iter();
    let tells_of_links = ports.any(|port| port.peer.is_some() || port.state.is_some());
    require(tells_of_links, "the input has no links")?;

    // A table of counters spans time, but the topology beside it does not.
    let is_watched = view.has_past && !view.options.has_one_topology;
    let can_compare = is_watched || has_earlier || view.baseline.is_some();
    require(can_compare, "it needs --baseline or a watch")?;

    let set_aside = node_health::virtual_and_management_ports(view);
    let mut links: Vec<PortId> = changes::links(&missing).collect();
    links.retain(|&port| {
        let current = now.find_port(&missing.reference(port));
        current.is_none_or(|port| !set_aside.contains(&port))
    });

    let mut losses = Vec::new();
    for loss in changes::losses(&missing, &links, now) {
        let split = |known: &mut KnownLinks| known.departures.split(&missing, loss);
        losses.extend(view.with_shared(split));
    }

    let mut detections = Vec::new();

    for loss in losses {
        // Its links are up, and `unresponsive-node` tells of what does not answer on them.
        let is_silent = |&end: &PortId| changes::is_silent(&missing, end, now);

        if !loss.edge.iter().all(is_silent) {
            detections.push(detect(&missing, loss, now));
        }
    }

    Ok(detections.into())
}

fn detect(missing: &Arc<Topology>, loss: Loss, now: &Topology) -> Detection {
    let key = match loss.kind {
        LossKind::Switches => missing[loss.nodes[0]].id.to_string(),
        LossKind::Adapters => missing[loss.nodes[0]].host(),
        LossKind::Link => missing.reference(loss.edge[0]).to_string(),
    };

    let mut edge = loss.edge.iter();
    let is_disabled = edge.any(|&end| changes::is_disabled(missing, end, now));
    let has_hosts = !loss.hosts(missing).is_empty();

    let severity = match loss.kind {
        LossKind::Switches if has_hosts => Severity::Critical,
        // Disabling a bad link between switches is the remedy, and not a new fault.
        LossKind::Link if is_disabled && !has_hosts => Severity::Info,
        _ => Severity::Warning,
    };

    let mut ports = loss.edge.clone();
    if loss.kind != LossKind::Link {
        ports.extend(loss.edge.iter().filter_map(|&end| missing[end].peer));
    }

    // Where many links went together, no one of them tells why.
    let cause = match loss.links[..] {
        [only] => DropCause::of(missing, only, now),
        _ => None,
    };

    let weight = loss.links.len() as f64;
    Detection::new(
        missing,
        key,
        severity,
        Outage {
            loss,
            is_disabled,
            cause,
        },
    )
    .blaming(ports)
    .weighing(weight)
}
