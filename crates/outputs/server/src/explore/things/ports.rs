//! A port as a row of a table, and what sums up several ports.

use super::concerns::Standing;
use super::{ThingLink, Things, shown};
use fabtop_engine::dbm;
use fabtop_model::{Measure, Port, PortId, PortState};
use serde::Serialize;
use utoipa::ToSchema;

/// One port.
#[derive(Debug, Serialize, ToSchema)]
pub struct PortRow {
    /// Its id, as `NODE:PORT`.
    pub id: String,
    /// Its name for people.
    pub label: String,
    /// The name of the port at the other end of its cable.
    pub peer: Option<String>,
    /// The host or switch that has that port.
    pub neighbour: Option<ThingLink>,
    /// Its link.
    #[serde(flatten)]
    pub link: LinkFacts,
    /// What it did.
    #[serde(flatten)]
    pub activity: Activity,
    /// Its findings.
    #[serde(flatten)]
    pub standing: Standing,
}

/// The state and the signal of a link. Of two ends, the worse counts.
#[derive(Debug, Serialize, ToSchema)]
pub struct LinkFacts {
    /// `down`, `init`, `armed` or `active`.
    pub state: Option<&'static str>,
    /// Its rate as people say it.
    pub rate: Option<String>,
    /// Its rate in Gb/s.
    pub gbps: Option<f64>,
    /// The bit error ratio before correction.
    pub raw_ber: Option<f64>,
    /// The bit error ratio after correction.
    pub effective_ber: Option<f64>,
    /// The light that the weakest lane receives.
    pub rx_light_dbm: Option<f64>,
    /// The part numbers of its modules.
    pub part: Option<String>,
    /// Their serial numbers.
    pub serial: Option<String>,
}

/// What some ports did. A figure is null if none of them gave it.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Activity {
    /// The largest share of its link's rate that one of them sent.
    pub used: Option<f32>,
    /// The largest share of the time for which one of them waited.
    pub stall: Option<f32>,
    /// How many errors they counted.
    pub errors: Option<u64>,
    /// How many of those that are up gave no figure at all.
    pub unread: usize,
}

/// An input that lists a cable and no state has seen that link up.
pub(super) fn is_up(port: &Port) -> bool {
    match port.state {
        Some(state) => state != PortState::Down,
        None => port.peer.is_some(),
    }
}

impl Things<'_> {
    pub(super) fn port_row(&self, port: PortId) -> PortRow {
        let topology = self.topology;
        let far_node = topology.far_node(port);

        PortRow {
            id: topology.reference(port).to_string(),
            label: topology.label(port),
            peer: topology[port].peer.map(|peer| topology.label(peer)),
            neighbour: far_node.map(|node| ThingLink::to_node(topology, node)),
            link: self.link_facts(&[port]),
            activity: self.activity(&[port]),
            standing: self.concerns.standing(&self.port_subjects(&[port])),
        }
    }

    pub(super) fn link_facts(&self, ends: &[PortId]) -> LinkFacts {
        let ports = || ends.iter().map(|&end| &self.topology[end]);
        let modules = || ports().filter_map(Port::module);
        let speed = |port: &Port| port.nominal_gbps().unwrap_or(f64::INFINITY);

        // An input may give a link's rate at only one of its ends.
        let peers = ports().filter_map(|port| Some(&self.topology[port.peer?]));
        let both_ends = ports().chain(peers);
        let slowest = both_ends.min_by(|a, b| speed(a).total_cmp(&speed(b)));

        let mut facts = LinkFacts {
            state: ports()
                .filter_map(|port| port.state)
                .min()
                .map(PortState::name),
            rate: slowest.and_then(Port::rate_name),
            gbps: slowest.and_then(Port::nominal_gbps),
            raw_ber: None,
            effective_ber: None,
            rx_light_dbm: None,
            part: distinct(modules().map(|module| &module.part)),
            serial: distinct(modules().map(|module| &module.serial)),
        };

        for &end in ends {
            for (measure, value) in self.levels.at(&self.topology.reference(end)).all() {
                match measure {
                    Measure::RawBer => fold(&mut facts.raw_ber, Some(value), f64::max),
                    Measure::EffectiveBer => fold(&mut facts.effective_ber, Some(value), f64::max),
                    Measure::ReceivedLight(_) => {
                        fold(&mut facts.rx_light_dbm, Some(dbm(value)), f64::min)
                    }
                    _ => {}
                }
            }
        }

        facts
    }

    pub(super) fn activity(&self, ports: &[PortId]) -> Activity {
        let mut activity = Activity::default();

        for &port in ports {
            let figures = self.scene.figures[port.index()];
            fold(&mut activity.used, figures.used, f32::max);
            fold(&mut activity.stall, figures.stall, f32::max);
            fold(&mut activity.errors, figures.errors, u64::saturating_add);

            let is_unread =
                figures.used.is_none() && figures.stall.is_none() && figures.errors.is_none();
            if is_unread && is_up(&self.topology[port]) {
                activity.unread += 1;
            }
        }

        activity
    }
}

/// Takes a value into a result. What is unknown changes nothing.
fn fold<T: Copy>(result: &mut Option<T>, value: Option<T>, combine: fn(T, T) -> T) {
    if let Some(value) = value {
        *result = Some(result.map_or(value, |earlier| combine(earlier, value)));
    }
}

/// The known texts as one, with each of them once.
pub(super) fn distinct<'a>(texts: impl Iterator<Item = &'a Option<String>>) -> Option<String> {
    let mut texts: Vec<&str> = texts.filter_map(Option::as_deref).collect();
    texts.sort_unstable();
    texts.dedup();

    shown(Some(&texts.join(", "))).filter(|text| !text.is_empty())
}
