//! From a scenario to a network that is ready to run.

mod draft;
mod error;
mod faults;
mod patterns;
mod planting;
#[cfg(test)]
mod tests;

pub use error::SetupError;

use crate::build;
use crate::ethernet;
use crate::network::{Mechanics, Network, Thresholds};
use crate::scenario::{Fabric, Scenario};
use crate::tofu;
use crate::truth::{Referee, Truth};
use draft::Draft;
use fabtop_model::Topology;
use fabtop_routing::engine::{self, Engine, Options};

const DEFAULT_FORM: &str = "fat-tree";

/// The engines that suit one shape each. All are free of credit loops.
const SPECIAL_ENGINES: [Engine; 3] = [Engine::FatTree, Engine::Dragonfly, Engine::Torus];

/// A scenario that is ready to run.
pub struct Setup {
    /// The topology that a reader sees. The network may have more ports, whose ids come later.
    pub topology: Topology,
    /// The network, with no packets yet.
    pub network: Network,
    /// The faults that are known from the start.
    pub truth: Truth,
    /// What finds the rest of the truth while the network runs.
    pub referee: Referee,
}

/// Routes the `given` topology, or else the scenario's own, and adds the traffic and the faults.
pub fn prepare(scenario: &Scenario, given: Option<Topology>) -> Result<Setup, SetupError> {
    let mut topology = match given {
        Some(topology) => topology,
        None => build::topology(scenario.topology.as_deref().unwrap_or(DEFAULT_FORM))?,
    };
    topology.simulated = true;

    // Readers of a real TofuD see neither its nodes' ports nor its routes, so these stay hidden.
    let mut routers_alone = None;
    let mut links_per_host = 1;
    let mut pfc = None;
    if scenario.fabric == Fabric::Ethernet || ethernet::is_ethernet(&topology) {
        topology = as_ethernet(topology, scenario)?;
        pfc = Some(thresholds(scenario)?);
    } else if scenario.pfc.is_some() {
        return Err(SetupError::WrongFabric("[pfc] needs fabric = \"ethernet\""));
    } else if tofu::has_routers(&topology) {
        routers_alone = Some(topology.clone());
        links_per_host = tofu::INTERFACES;
        tofu::add_nodes_and_routes(&mut topology)?;
    } else {
        route(&mut topology, scenario)?;
    }
    configure_switches(&mut topology, scenario);

    let mut draft = Draft::new(topology, links_per_host, scenario.seed)?;
    for traffic in &scenario.traffic {
        draft.add_traffic(traffic)?;
    }
    for fault in &scenario.faults {
        draft.add_fault(fault)?;
    }
    if let Some(bystanders) = scenario.bystanders {
        draft.add_bystanders(bystanders);
    }

    tracing::info!(
        hosts = draft.hosts.len(),
        flows = draft.flows.len(),
        seed = scenario.seed,
        "simulating"
    );
    let network = draft.take_network(mechanics(scenario, pfc));

    let visible = routers_alone.as_ref().unwrap_or(&draft.topology);
    let duties = scenario.traffic.iter().map(|traffic| traffic.duty);
    let referee = Referee::new(
        draft.planted,
        duties.fold(1.0, f64::min),
        &draft.topology,
        visible.ports().len(),
    );

    let topology = match routers_alone {
        Some(routers) => with_rates_of(routers, &draft.topology),
        None => draft.topology,
    };
    Ok(Setup {
        topology,
        network,
        truth: draft.truth,
        referee,
    })
}

fn as_ethernet(mut topology: Topology, scenario: &Scenario) -> Result<Topology, SetupError> {
    let refuse = |rule| Err(SetupError::WrongFabric(rule));

    if tofu::has_routers(&topology) {
        return refuse("TofuD cannot be simulated as Ethernet; choose another topology");
    }
    if scenario.engine.is_some() {
        return refuse("Ethernet routes by ECMP; remove `engine`");
    }
    if scenario.lane_weights.len() > ethernet::PRIORITIES {
        return refuse("Ethernet has 8 priorities; give at most as many lane_weights");
    }

    if !ethernet::is_ethernet(&topology) {
        topology = build::ethernet(&topology);
    }
    ethernet::configure(&mut topology, scenario);
    Ok(topology)
}

fn thresholds(scenario: &Scenario) -> Result<Thresholds, SetupError> {
    let given = scenario.pfc.unwrap_or_default();
    let buffer = scenario.buffer_packets;

    // The fastest link brings one packet in each slot of the delay.
    let lossless_xoff = buffer.saturating_sub(given.delay_slots);
    let xoff = given.xoff_packets.unwrap_or(lossless_xoff);
    let xon = given.xon_packets.unwrap_or(xoff - xoff.div_ceil(3));

    if xon >= xoff || xoff > buffer {
        return Err(SetupError::Thresholds { xon, xoff, buffer });
    }

    Ok(Thresholds {
        xoff_packets: xoff,
        xon_packets: xon,
        delay_slots: given.delay_slots,
    })
}

fn route(topology: &mut Topology, scenario: &Scenario) -> Result<(), SetupError> {
    if let Some(name) = &scenario.engine {
        return route_with(topology, name.parse()?);
    }
    if topology.has_routes() {
        return Ok(());
    }

    for engine in SPECIAL_ENGINES {
        match route_with(topology, engine) {
            Ok(()) => return Ok(()),
            Err(error) => tracing::debug!(%error, "trying the next engine"),
        }
    }

    route_with(topology, Engine::UpDown)
}

fn route_with(topology: &mut Topology, engine: Engine) -> Result<(), SetupError> {
    engine::route(topology, engine, &Options::default())
        .map(drop)
        .map_err(|reason| SetupError::Unfit { engine, reason })
}

/// Writes the scenario's settings into the topology, where a diagnosis looks for them.
fn configure_switches(topology: &mut Topology, scenario: &Scenario) {
    topology.adaptive = Some(scenario.adaptive || scenario.sprayed);

    if !scenario.lane_weights.is_empty() && !ethernet::is_ethernet(topology) {
        for port in topology.port_ids() {
            topology[port].vl_arbitration = Some(scenario.lane_weights.clone().into());
        }
    }
}

fn mechanics(scenario: &Scenario, pfc: Option<Thresholds>) -> Mechanics {
    Mechanics {
        buffer_packets: scenario.buffer_packets,
        weights: scenario.lane_weights.clone(),
        adaptive: scenario.adaptive,
        sprayed: scenario.sprayed,
        fifo_inputs: scenario.fifo_inputs,
        timeout: scenario.timeout_slots,
        pfc,
        seed: scenario.seed,
    }
}

/// Copies the ports' rates, so that a link that a fault has narrowed shows as such.
fn with_rates_of(mut visible: Topology, whole: &Topology) -> Topology {
    for port in visible.port_ids() {
        visible[port].rate = whole[port].rate;
    }

    visible
}
