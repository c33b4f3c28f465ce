//! Choosing the forwarding tables, and auditing them before any is sent.

mod drained;
#[cfg(test)]
mod drained_tests;
mod view;

pub use drained::{DrainError, Drained};

use crate::model::{PortAt, Subnet};
use fabtop_infiniband::port_info::lane_count;
use fabtop_model::text::{count, listed};
use fabtop_model::{Guid, Topology};
use fabtop_opensm::Options;
use fabtop_routing::Audit;
use fabtop_routing::engine::{self, Engine, Routed};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use view::View;

const MAX_LISTED_HOPS: usize = 8;

/// How routes are to be chosen.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The engines to try, in order.
    pub engines: Vec<Engine>,
    /// Whether `updn`, which fits any subnet, is tried when none of those fits.
    pub falls_back: bool,
    /// The root switches. Those that are absent are passed over.
    pub roots: Vec<Guid>,
    /// Whether tables that fail their audit are used when no others are found.
    pub force: bool,
}

/// What is known of the routes that the subnet has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Present {
    /// They stay wherever the engine allows them.
    Kept,
    /// They stay only if this engine, which made them, is chosen again or no longer fits.
    MadeBy(Engine),
    /// All routes are chosen afresh.
    Discarded,
}

/// The routes that were chosen.
#[derive(Debug, Default)]
pub struct Plan {
    /// Their engine. Two adapters that are cabled back to back need none.
    pub engine: Option<Engine>,
    /// How many pairs of a host and a LID were followed and arrive.
    pub pairs: u64,
    /// Why earlier engines were passed over, and what was forced.
    pub notes: Vec<String>,
}

/// No engine gave tables that may be sent.
#[derive(Debug, thiserror::Error)]
#[error("no routes were sent, since {}; choose another engine with --engine{}",
    reasons.join(", and "),
    if *can_be_forced { ", or send them all the same with --force" } else { "" })]
pub struct Refusal {
    reasons: Vec<String>,
    can_be_forced: bool,
}

/// One engine's tables.
struct Candidate {
    engine: Engine,
    topology: Topology,
    routed: Routed,
    pairs: u64,
    /// What its audit found wrong.
    fault: Option<String>,
}

/// Plans the tables of every switch. Each end port must have its LID.
pub fn plan(
    subnet: &mut Subnet,
    policy: &Policy,
    options: &Options,
    drained: &BTreeSet<Drained>,
    present: Present,
) -> Result<Plan, Refusal> {
    if subnet.switches().next().is_none() {
        return Ok(Plan::default());
    }

    let mut notes = absent_names(subnet, policy, drained);
    let mut left_out = drained::ports(subnet, drained);
    if drained::cuts_off_hosts(subnet, &left_out) {
        notes.push("what is drained is in use again, since hosts have no other path".to_owned());
        left_out.clear();
    }

    // Where the routes cannot avoid such links, the rest of the subnet must still be looked after.
    let stuck = subnet.stuck_ports();
    let with_stuck = left_out.iter().chain(&stuck).copied().collect();
    if !stuck.is_empty()
        && !drained::cuts_off_hosts(subnet, &with_stuck)
        && let Ok(mut plan) =
            plan_without(subnet, policy, options, with_stuck, present, notes.clone())
    {
        let links = count(stuck.len() / 2, "link");
        plan.notes.push(format!(
            "the routes avoid {links} that cannot be made active"
        ));
        return Ok(plan);
    }

    plan_without(subnet, policy, options, left_out, present, notes)
}

/// A mistyped GUID would otherwise pass for one that is obeyed.
fn absent_names(subnet: &Subnet, policy: &Policy, drained: &BTreeSet<Drained>) -> Vec<String> {
    let mut notes = Vec::new();

    let is_absent = |&root: &Guid| subnet.find_node(root).is_none();
    if !policy.roots.is_empty() && policy.roots.iter().all(is_absent) {
        notes.push("none of the given roots is in the subnet, so they are not used".to_owned());
    }

    for item in drained {
        let switch = subnet.find_node(item.switch).map(|switch| &subnet[switch]);
        let number = usize::from(item.port.unwrap_or(0));

        if !switch.is_some_and(|switch| switch.is_switch() && number < switch.ports.len()) {
            notes.push(format!("{item} is drained, and is not in the subnet now"));
        }
    }

    notes
}

fn plan_without(
    subnet: &mut Subnet,
    policy: &Policy,
    options: &Options,
    mut left_out: FxHashSet<PortAt>,
    present: Present,
    mut notes: Vec<String>,
) -> Result<Plan, Refusal> {
    drained::add_stranded(subnet, &mut left_out);

    let view = View::of(subnet, &left_out);
    let planner = Planner {
        subnet,
        view: &view,
        policy,
        options,
        present,
    };
    let chosen = planner.choose(&mut notes)?;

    view.adopt(subnet, &chosen.topology, &chosen.routed);
    drained::route_management(subnet, &view.absent_switches);
    subnet.drained_ports = left_out;

    Ok(Plan {
        engine: Some(chosen.engine),
        pairs: chosen.pairs,
        notes,
    })
}

struct Planner<'a> {
    subnet: &'a Subnet,
    view: &'a View,
    policy: &'a Policy,
    options: &'a Options,
    present: Present,
}

impl Planner<'_> {
    fn choose(&self, notes: &mut Vec<String>) -> Result<Candidate, Refusal> {
        let mut reasons = Vec::new();
        let mut first_faulty = None;
        let mut may_keep = self.present == Present::Kept;

        let roots = self.policy.roots.as_slice();
        let mut attempts: Vec<_> = self
            .policy
            .engines
            .iter()
            .map(|&engine| (engine, roots))
            .collect();
        if self.policy.falls_back {
            attempts.push((Engine::UpDown, &[]));
        }

        for (turn, (engine, roots)) in attempts.into_iter().enumerate() {
            // Who asks for an engine that fits is told of its faults, and not given another.
            if turn == self.policy.engines.len() && first_faulty.is_some() {
                break;
            }

            may_keep |= self.present == Present::MadeBy(engine);
            match self.candidate(engine, roots, may_keep) {
                Ok(candidate) => match &candidate.fault {
                    None => {
                        notes.append(&mut reasons);
                        return Ok(candidate);
                    }
                    Some(fault) => {
                        reasons.push(format!("the tables of {} have {fault}", engine.name()));
                        first_faulty.get_or_insert(candidate);
                    }
                },
                Err(reason) => reasons.push(format!("{} does not fit: {reason}", engine.name())),
            }
        }

        match first_faulty {
            Some(candidate) if self.policy.force => {
                notes.append(&mut reasons);
                notes.push("--force has those tables sent all the same".to_owned());
                Ok(candidate)
            }
            faulty => Err(Refusal {
                reasons,
                can_be_forced: faulty.is_some(),
            }),
        }
    }

    fn candidate(
        &self,
        engine: Engine,
        roots: &[Guid],
        may_keep: bool,
    ) -> Result<Candidate, String> {
        if may_keep && self.view.topology.has_routes() {
            let candidate = self.route(engine, roots, true)?;
            if candidate.fault.is_none() {
                return Ok(candidate);
            }
        }

        self.route(engine, roots, false)
    }

    fn route(
        &self,
        engine: Engine,
        roots: &[Guid],
        keeps_routes: bool,
    ) -> Result<Candidate, String> {
        let mut topology = self.view.topology.clone();

        let present_roots = roots.iter().filter_map(|&guid| topology.find_guid(guid));
        let options = engine::Options {
            roots: present_roots.collect(),
            lmc: None,
            keeps_routes,
            torus: self.subnet.torus.clone(),
        };

        let routed = engine::route(&mut topology, engine, &options);
        let routed = routed.map_err(|error| error.to_string())?;
        self.check_lanes(&topology)?;

        let audit = Audit::of(&topology);
        Ok(Candidate {
            engine,
            routed,
            pairs: audit.arrived(),
            fault: fault(&audit, &topology),
            topology,
        })
    }

    /// Lanes that a link lacks would be folded onto others, which the audit would not know.
    fn check_lanes(&self, topology: &Topology) -> Result<(), String> {
        for &(node, switch) in &self.view.switches {
            let Some(needed) = topology[node].sl2vl.as_ref().map(|tables| tables.lanes()) else {
                continue;
            };

            for port in self.subnet.ports_of(switch) {
                let lanes = lane_count(self.subnet.link_lanes(port, self.options)).unwrap_or(1);

                if self.subnet.joins_switches(port) && usize::from(lanes) < needed {
                    return Err(format!(
                        "it needs {needed} lanes, and {} runs {lanes} (raise max_op_vls, and \
                         reset the links that are active)",
                        self.subnet.port_name(port)
                    ));
                }
            }
        }

        Ok(())
    }
}

/// The worst that an audit found, as words that follow "the tables have".
fn fault(audit: &Audit, topology: &Topology) -> Option<String> {
    if let Some(&(switch, _)) = audit.breaks.keys().next() {
        let routes = count(audit.broken() + audit.unknown(), "route");
        let name = topology[switch].name();
        return Some(format!("a dead end for {routes}, as at {name}"));
    }

    let hops = audit.loops.first()?.hops.iter().map(|hop| {
        let name = topology.node_of(hop.port).name();
        format!("{name} port {}", topology[hop.port].number)
    });
    Some(format!(
        "a credit loop through {}",
        listed(hops, MAX_LISTED_HOPS)
    ))
}
