//! Deciding from each interval's ledger which ports were bottlenecks, and which causes bit.

use super::ledger::{Ledger, MIN_CAUSED_WAIT};
use super::planted::Planted;
use super::verdict::{Cause, Truth};
use fabtop_model::{PortId, PortRef, Topology};
use std::collections::BTreeSet;

/// A port is confirmed if it is a bottleneck for this share of the time that the traffic is on.
const CONFIRMED_SHARE: f64 = 0.5;

/// A cause that bites for only this share of that time need not be named, but may be.
const MARGINAL_SHARE: f64 = 0.2;

/// A planted cause, and what the intervals so far have shown of it.
struct Trial {
    planted: Planted,
    has_bitten: bool,
    /// The ports that name it. There are none until it has bitten at least marginally.
    names: BTreeSet<PortId>,
}

impl Trial {
    fn judge(&mut self, ledger: &Ledger) {
        let duty = self.planted.duty;

        for &port in &self.planted.suspects {
            if ledger.account(port).as_bottleneck >= MARGINAL_SHARE * duty {
                self.names.insert(port);
                self.names.extend(&self.planted.names);
            }

            self.has_bitten |= is_confirmed(ledger, port, duty);
        }
    }
}

/// Gathers the truth about congestion over all intervals.
pub struct Referee {
    trials: Vec<Trial>,
    /// The share of the time that the most bursty traffic is on.
    duty: f64,
    /// It is empty where a reader sees every port.
    links_to_hidden_ports: Vec<HiddenLink>,
    bottlenecks: BTreeSet<PortId>,
}

/// A port that no reader sees, and a link that leads into its switch.
struct HiddenLink {
    hidden: PortId,
    feeder: PortId,
}

impl Referee {
    /// `whole` is the network's topology, of whose ports a reader sees the first `visible_ports`.
    pub fn new(
        planted: Vec<Planted>,
        duty: f64,
        whole: &Topology,
        visible_ports: usize,
    ) -> Referee {
        let trials = planted.into_iter().map(|planted| Trial {
            planted,
            has_bitten: false,
            names: BTreeSet::new(),
        });

        let mut links_to_hidden_ports = Vec::new();
        for hidden in whole.port_ids().skip(visible_ports) {
            for own in whole.node_of(hidden).ports() {
                if let Some(feeder) = whole[own].peer {
                    links_to_hidden_ports.push(HiddenLink { hidden, feeder });
                }
            }
        }

        Referee {
            trials: trials.collect(),
            duty,
            links_to_hidden_ports,
            bottlenecks: BTreeSet::new(),
        }
    }

    /// Takes one more interval into account.
    pub fn judge(&mut self, ledger: &Ledger) {
        for trial in &mut self.trials {
            trial.judge(ledger);
        }

        for port in ledger.ports() {
            if is_confirmed(ledger, port, self.duty) {
                self.bottlenecks.insert(port);
            }
        }

        // A hidden bottleneck shows only in the links that it holds up.
        for link in &self.links_to_hidden_ports {
            let is_held_up = ledger.account(link.feeder).waited >= MIN_CAUSED_WAIT;
            if is_held_up && is_confirmed(ledger, link.hidden, self.duty) {
                self.bottlenecks.insert(link.feeder);
            }
        }
    }

    /// Writes what is known so far into `truth`, in terms of the `visible` topology.
    pub fn write(&self, visible: &Topology, truth: &mut Truth) {
        truth.roots = references(visible, &self.bottlenecks);
        truth.also_true = truth.roots.clone();
        truth.causes.clear();

        for trial in &self.trials {
            let kind = trial.planted.kind;
            let ports = references(visible, &trial.names);

            if trial.has_bitten && !ports.is_empty() {
                truth.causes.push(Cause { kind, ports });
            } else {
                truth.also_true.extend(ports);
            }
        }

        for cause in &truth.causes {
            truth.also_true.retain(|port| !cause.ports.contains(port));
        }
    }
}

fn is_confirmed(ledger: &Ledger, port: PortId, duty: f64) -> bool {
    let account = ledger.account(port);
    account.as_bottleneck >= CONFIRMED_SHARE * duty && account.caused >= MIN_CAUSED_WAIT
}

/// Leaves out the ports that the topology does not have.
fn references(visible: &Topology, ports: &BTreeSet<PortId>) -> BTreeSet<PortRef> {
    ports
        .iter()
        .filter(|port| port.index() < visible.ports().len())
        .map(|&port| visible.reference(port))
        .collect()
}
