//! A root's victims, and what else the window says about it.

use super::loads::{Activity, Loads};
use super::roots::{Cause, Root};
use fabtop_model::{PortId, Topology, Window};
use std::sync::Arc;

/// This many roots get their whole tree. The others share out the victims, which keeps the work linear.
const WHOLE_TREES: usize = 64;

#[derive(Clone)]
pub struct Victim {
    pub port: PortId,
    pub parent: Option<usize>,
    pub stall: Option<f64>,
}

#[derive(Clone)]
pub struct Case {
    pub topology: Arc<Topology>,
    pub root: Root,
    pub activity: Activity,
    pub rivals: Vec<(PortId, Activity)>,
    pub victims: Vec<Victim>,
    pub peak_stall: f64,
    pub weight: f64,
    pub lane_stalls: Vec<(u8, f64)>,
    pub tick_scale: f64,
    pub static_routes: bool,
}

/// Also returns how many stalled ports belong to no tree.
pub fn cases(loads: &Loads, window: &Window, mut roots: Vec<Root>) -> (Vec<Case>, usize) {
    let pressure = |root: &Root| {
        (1e6 * loads
            .inputs(root.port)
            .map(|input| loads.stall(input))
            .sum::<f64>()) as u64
    };
    roots.sort_by_cached_key(|root| (std::cmp::Reverse(pressure(root)), root.port));
    let (mut marks, mut cases) = (vec![0; loads.topology.ports().len()], Vec::new());
    for (rank, root) in roots.into_iter().enumerate() {
        let victims = grow(loads, &root, &mut marks, rank.min(WHOLE_TREES) + 1);
        let stalls = || {
            victims
                .iter()
                .filter_map(|victim| victim.stall)
                .chain([loads.stall(root.port)])
        };
        let lanes = loads[root.port].owner.into_iter().flat_map(|owner| {
            window.layout.owners[owner]
                .set
                .lane_stalls
                .iter()
                .filter_map(move |&(lane, at)| {
                    Some((lane, window.stall(owner, at, loads.tick)?.min(1.0)))
                })
        });
        cases.push(Case {
            topology: loads.topology.clone(),
            activity: Activity {
                stall: loads[root.port].stall.map(|stall| stall.min(1.0)),
                ..loads[root.port]
            },
            rivals: root
                .rivals
                .iter()
                .map(|&port| (port, loads[port]))
                .collect(),
            peak_stall: stalls().fold(0.0, f64::max),
            weight: stalls().sum(),
            lane_stalls: lanes.collect(),
            tick_scale: loads.tick_scale,
            static_routes: loads.static_routes,
            root,
            victims,
        });
    }
    (
        cases,
        loads
            .stalled
            .iter()
            .filter(|port| marks[port.index()] == 0)
            .count(),
    )
}

/// Breadth first, upstream. A port that was not read belongs to the tree only if a stalled one waits for it.
fn grow(loads: &Loads, root: &Root, marks: &mut [usize], mark: usize) -> Vec<Victim> {
    let own: Vec<PortId> = [root.port]
        .into_iter()
        .chain(root.fellows.iter().copied())
        .collect();
    own.iter().for_each(|port| marks[port.index()] = mark);
    let victim = |port, parent| Victim {
        port,
        parent,
        stall: loads[port].stall.map(|_| loads.stall(port)),
    };
    let mut victims = Vec::new();
    let mut add_inputs = |output: PortId, parent: Option<usize>, victims: &mut Vec<Victim>| {
        let implied = |input: PortId| {
            loads[input].stall.is_none()
                && !loads.is_full(input)
                && loads
                    .inputs(input)
                    .any(|before| loads.is_stalled(before) && loads.feeds(before, input))
        };
        let read = loads[output].stall.is_some() || parent.is_none();
        let first = victims.len();
        for input in loads.inputs(output) {
            if marks[input.index()] != mark
                && (loads.is_stalled(input) || read && implied(input))
                && loads.feeds(input, output)
            {
                marks[input.index()] = mark;
                victims.push(victim(input, parent));
            }
        }
        victims[first..].sort_by(|a, b| loads.stall(b.port).total_cmp(&loads.stall(a.port)));
    };
    match root.cause {
        Cause::OutOfView => victims.extend(own.iter().map(|&port| victim(port, None))),
        _ => own
            .iter()
            .for_each(|&port| add_inputs(port, None, &mut victims)),
    }
    let mut next = 0;
    while let Some(port) = victims.get(next).map(|victim| victim.port) {
        add_inputs(port, Some(next), &mut victims);
        next += 1;
    }
    victims
}
