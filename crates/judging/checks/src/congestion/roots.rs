//! The search for roots in one window: first what the window proves, and then what it suggests.

use super::background::Background;
use super::graph::Direction;
use super::loads::Loads;
use super::root::{Cause, Root};
use super::suspicion::Suspicions;
use super::switch::{StalledInput, Switch};
use super::{deadlock, receivers};
use fabtop_model::{Confidence, Nanos, NodeId, PortId};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

/// Fewer switches than this with all their uplinks full are no pattern.
const MIN_ALIKE: usize = 3;

/// Fewer ports than this that stand still are told of one by one.
const MIN_STANDING_PORTS: usize = 8;

/// The roots of the window that ends at `now`.
pub fn find(loads: &Loads, suspicions: &mut Suspicions, now: Nanos) -> Vec<Root> {
    suspicions.begin_window(now);

    let mut roots = deadlock::find(loads);
    if roots.is_empty()
        && let Some(root) = standstill(loads)
    {
        return vec![root];
    }

    roots.extend(receivers::find(loads));
    if loads.has_unknown_waits {
        roots.extend(receivers::unprovable(loads));
    }

    let mut switches = follow_stalls(loads, &mut roots);

    let topology = &loads.graph.topology;
    let proven = roots
        .iter()
        .chain(switches.iter().flat_map(|switch| &switch.roots));
    let mut proven_by_switch: BTreeMap<NodeId, Vec<PortId>> = BTreeMap::new();
    for port in proven.map(|root| root.port) {
        proven_by_switch
            .entry(topology[port].node)
            .or_default()
            .push(port);
    }

    let leads_to_root = |port: PortId| {
        let beyond = topology
            .far_node(port)
            .and_then(|node| proven_by_switch.get(&node));
        beyond.is_some_and(|roots| roots.iter().any(|&root| loads.graph.feeds(port, root)))
    };
    let background = LazyCell::new(|| {
        let with_roots = proven_by_switch.keys().copied().collect();
        Background::measure(loads, &with_roots)
    });

    for switch in &mut switches {
        if !switch.unexplained.is_empty() {
            switch.find_waiting_backlogs(leads_to_root);
        }
        if !switch.roots.is_empty() {
            switch.group_uplinks();
            suspicions.note_proven(switch);
        }
        if !switch.unexplained.is_empty() {
            suspicions.judge(switch, &background, now);
        }
    }

    drop_uplinks_full_by_design(loads, &mut switches);
    roots.extend(switches.into_iter().flat_map(|switch| switch.roots));
    roots
}

/// One root for a fabric in which nearly all busy ports stand still, unless a few hosts cause it.
fn standstill(loads: &Loads) -> Option<Root> {
    let graph = &loads.graph;

    let mut standing = loads.stalled.clone();
    standing.retain(|&port| loads.stands_still(port));
    if standing.len() < MIN_STANDING_PORTS {
        return None;
    }

    let ports = graph.topology.port_ids();
    let busy_ports = ports.filter(|&port| loads.busy_share(port) >= loads.thresholds.stall);
    let to_hosts = standing
        .iter()
        .filter(|&&port| graph.direction(port) == Direction::ToHost);

    let is_nearly_all = 10 * standing.len() > 9 * busy_ports.count();
    let few_hosts_are_dead = (1..MIN_STANDING_PORTS).contains(&to_hosts.count());
    (is_nearly_all && !few_hosts_are_dead)
        .then(|| Root::of_group(&standing, Cause::Standstill, Confidence::High))
}

/// Looks for backlogs at each switch that stalls an input. Stalls that lead out of what was read
/// are added to `roots`.
fn follow_stalls<'a>(loads: &'a Loads, roots: &mut Vec<Root>) -> Vec<Switch<'a>> {
    let topology = &*loads.graph.topology;

    let mut inputs_by_node: BTreeMap<NodeId, Vec<StalledInput>> = BTreeMap::new();
    let mut leading_nowhere: BTreeMap<NodeId, Vec<PortId>> = BTreeMap::new();
    for &port in &loads.stalled {
        let stall = loads.stall(port);

        match topology.far_node(port) {
            Some(far) if !topology[far].is_switch() => {}
            Some(far) => inputs_by_node
                .entry(far)
                .or_default()
                .push(StalledInput { port, stall }),
            None => leading_nowhere
                .entry(topology[port].node)
                .or_default()
                .push(port),
        }
    }
    for ports in leading_nowhere.values() {
        roots.push(Root::of_group(ports, Cause::OutOfView, Confidence::Medium));
    }

    let mut visited: BTreeSet<NodeId> = inputs_by_node.keys().copied().collect();
    let mut pending = Vec::from_iter(inputs_by_node);
    let mut switches = Vec::new();

    while let Some((node, inputs)) = pending.pop() {
        if !topology[node].ports().any(|port| loads.knows_stall(port)) {
            let ports: Vec<PortId> = inputs.iter().map(|input| input.port).collect();

            // The next window will show what lies behind a switch that missed one reading.
            if !topology[node]
                .ports()
                .any(|port| loads[port].is_briefly_unread)
            {
                roots.push(Root::of_group(&ports, Cause::OutOfView, Confidence::Medium));
            }
            continue;
        }

        let mut switch = Switch::new(loads, node, inputs);
        switch.find_backlogs();

        // Stalls pass through a port that was not read, to a switch that may show no stalled input.
        if let Some(exit) = unread_exit(&switch) {
            switch.explain_by(exit.port);

            if let Some(far) = topology.far_node(exit.port)
                && !visited.contains(&far)
            {
                visited.insert(far);
                pending.push((far, vec![exit]));
            }
        }

        switches.push(switch);
    }

    switches
}

/// The busiest output that was not read, and leads from an unexplained stall to another backlog.
fn unread_exit(switch: &Switch) -> Option<StalledInput> {
    let loads = switch.loads;
    let graph = &loads.graph;
    let worst = switch
        .unexplained
        .iter()
        .max_by(|a, b| a.stall.total_cmp(&b.stall))?;

    let leads_to_backlog = |port: PortId| {
        let has_backlog = |next| loads.is_stalled(next) || loads.is_full(next);
        let mut next_outputs = graph.topology.far_ports(port);

        graph.topology.leads_to_switch(port)
            && next_outputs.any(|next| has_backlog(next) && graph.feeds(port, next))
    };

    let mut exits = switch.outputs.clone();
    exits.retain(|&port| {
        !loads.knows_stall(port) && graph.feeds(worst.port, port) && leads_to_backlog(port)
    });

    let port = exits
        .into_iter()
        .max_by(|&a, &b| loads.used(a).total_cmp(&loads.used(b)))?;
    Some(StalledInput { port, ..*worst })
}

/// Where most switches of a level have all their uplinks full, the fabric is simply used to the
/// limit of its design, and no one switch is to blame.
fn drop_uplinks_full_by_design(loads: &Loads, switches: &mut [Switch]) {
    let graph = &loads.graph;

    let mut saturated_by_level: BTreeMap<u32, Vec<&mut Switch>> = BTreeMap::new();
    for switch in switches {
        if let Some(root) = switch
            .roots
            .iter()
            .find(|root| root.cause == Cause::Uplinks)
            && root.ports().count() == switch.uplinks().len()
        {
            let level = graph.tier(root.port).level;
            saturated_by_level.entry(level).or_default().push(switch);
        }
    }

    for (level, saturated) in saturated_by_level {
        if saturated.len() < MIN_ALIKE {
            continue;
        }

        let is_uplink_of_level = |port| {
            let tier = graph.tier(port);
            tier.level == level && tier.direction == Direction::Up
        };
        let all = graph.topology.switches();
        let of_level = all.filter(|&node| graph.topology[node].ports().any(is_uplink_of_level));

        if 2 * saturated.len() > of_level.count() {
            for switch in saturated {
                switch.roots.retain(|root| root.cause != Cause::Uplinks);
            }
        }
    }
}
