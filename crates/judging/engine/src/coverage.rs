//! What a report saw, and what it could not.

use crate::view::View;
use fabtop_model::text::count;
use fabtop_model::{Coverage, Frame, Measure, Owner, Port};
use std::collections::BTreeMap;
use std::fmt;

/// Something that limits what any check can say.
#[derive(Debug, PartialEq)]
pub(crate) enum CoverageGap {
    DamagedDump,
    NoCounters { ports: usize },
    StallUnknown { ports: usize, why: &'static str },
    NoErrorRatios { ports: usize },
    NoModules { ports: usize },
    OneReading,
    StepsBack { times: usize },
}

impl fmt::Display for CoverageGap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            CoverageGap::DamagedDump => f.write_str(
                "A dump is scoped, cut or damaged, or some ports could not be read, \
                 so what is missing is not held against the fabric.",
            ),
            CoverageGap::NoCounters { ports } => {
                write!(f, "No counters for {}.", count(ports, "port"))
            }
            CoverageGap::StallUnknown { ports, why } => {
                write!(f, "Stall unknown on {}: {why}.", count(ports, "port"))
            }
            CoverageGap::NoErrorRatios { ports } => write!(
                f,
                "No bit error ratios for {}: the slow reads did not reach so far, or were \
                 refused. A longer --duration reaches more.",
                count(ports, "port")
            ),
            CoverageGap::NoModules { ports } => write!(
                f,
                "The modules of {} were not read. A longer --duration reaches more, \
                 and `fabtop cables` asks for all.",
                count(ports, "port")
            ),
            CoverageGap::StepsBack { times } => write!(
                f,
                "The readings step back in time {}, and nothing is known across such a step. \
                 A clock was set back, or older readings were recorded onto newer ones.",
                count(times, "time")
            ),
            CoverageGap::OneReading => f.write_str(
                "With one reading of each port, errors are lifetime totals. \
                 To judge what rose, give an earlier file as --baseline.",
            ),
        }
    }
}

/// Counts what the topology has.
pub(crate) fn of_topology(view: &View) -> Coverage {
    let topology = view.topology;
    let nodes = topology.nodes().iter();
    let links = topology.links().count();

    let mut coverage = Coverage {
        switches: topology.switches().count(),
        adapters: nodes.filter(|node| node.is_host_adapter()).count(),
        links,
        subnets: view.subnets().len(),
        ports: 2 * links,
        shape: Option::clone(&view.shape()),
        ..Coverage::default()
    };

    if topology.damaged {
        coverage.notes.push(CoverageGap::DamagedDump.to_string());
    }

    coverage
}

/// Counts the ports that have values in `last`, and returns what is lacking.
pub(crate) fn add_counters(coverage: &mut Coverage, last: &Frame) -> Vec<CoverageGap> {
    let mut without_ratios = 0;
    let mut without_modules = 0;
    let mut without_stalls: BTreeMap<&str, usize> = BTreeMap::new();

    for (index, port) in last.layout.ports() {
        // A switch's port 0 has its health, and no cable.
        if !last.was_read(index) || is_only_health(last, &last.layout.owners[index]) {
            continue;
        }

        let lacks = |measure| lacks_value(last, &last.layout.owners[index], measure);
        if lacks(Measure::ReceivedBits) {
            without_ratios += 1;
        }
        if lacks(Measure::ModuleTemperature) && last.layout.topology[port].module().is_none() {
            without_modules += 1;
        }

        coverage.ports_read += 1;
        if last.layout.topology[port].peer.is_none() {
            coverage.ports += 1;
        }
        if !has_usable_wait(last, &last.layout.owners[index]) {
            coverage.ports_stall_unknown += 1;

            let why = last.layout.topology.fabric(port).terms().stall_unknown;
            *without_stalls.entry(why).or_default() += 1;
        }
    }

    let mut gaps = Vec::new();

    let unread_ports = coverage.ports.saturating_sub(coverage.ports_read);
    if unread_ports > 0 {
        gaps.push(CoverageGap::NoCounters {
            ports: unread_ports,
        });
    }

    for (why, ports) in without_stalls {
        gaps.push(CoverageGap::StallUnknown { ports, why });
    }

    if without_ratios > 0 {
        gaps.push(CoverageGap::NoErrorRatios {
            ports: without_ratios,
        });
    }

    if without_modules > 0 {
        gaps.push(CoverageGap::NoModules {
            ports: without_modules,
        });
    }

    gaps
}

fn is_only_health(frame: &Frame, owner: &Owner) -> bool {
    let port = owner.port().map(|port| &frame.layout.topology[port]);

    port.is_some_and(Port::is_management) && owner.set.measures.len() == owner.set.counters.len()
}

/// Whether a port has a series for a measure, and no value in it yet.
fn lacks_value(frame: &Frame, owner: &Owner, wanted: Measure) -> bool {
    let mut measures = owner.set.measures.iter();

    measures.any(|&(measure, position)| {
        measure == wanted && frame.get(owner.first + position).is_none()
    })
}

fn has_usable_wait(frame: &Frame, owner: &Owner) -> bool {
    let first_lane = owner.set.lane_stalls.first().map(|&(_, index)| index);
    let Some(index) = owner.set.stall.or(first_lane) else {
        return false;
    };

    let value = frame.get(owner.first + index);
    value.is_some_and(|raw| !owner.set.counters[index].is_saturated(raw))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{CounterSet, Guid, Layout, NodeKind, Subject, Topology, catalogue};

    #[test]
    fn ports_that_the_slow_reads_missed_are_counted_and_a_switchs_health_is_no_port() {
        let mut topology = Topology::default();
        let switch = topology.node(Guid(1), NodeKind::Switch);

        let health = CounterSet::new(vec![Measure::ChipTemperature.counter()]);
        let link = CounterSet::new(vec![
            catalogue::counter("PortXmitWait"),
            Measure::ReceivedBits.counter(),
            Measure::ModuleTemperature.counter(),
        ]);
        let subjects = [(0, health), (1, link.clone()), (2, link)]
            .map(|(number, set)| (Subject::Port(topology.port(switch, number)), set));

        // The switch's heat and both waits were read, and the bits of port 1.
        let mut frame = Frame::empty(Layout::new(topology.into(), subjects), 0);
        for slot in [0, 1, 2, 4] {
            frame.set(slot, 1);
        }

        let mut coverage = Coverage::default();
        let gaps = add_counters(&mut coverage, &frame);

        let expected = [
            CoverageGap::NoErrorRatios { ports: 1 },
            CoverageGap::NoModules { ports: 2 },
        ];
        assert_eq!(gaps, expected);
        assert_eq!(coverage.ports_read, 2);
    }
}
