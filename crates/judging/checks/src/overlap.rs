//! One cause is one finding: what is inferred from the design gives way to what is known.
//!
//! A plan or an earlier topology names the very cable that is missing or has moved. The checks of
//! the design see the same fault, and can only guess at its place.

use fabtop_model::{Finding, FindingState, Place, Repair, Severity};

/// Whether other findings already tell of everything that this one has to mend.
pub fn is_known_better(inferred: &Finding, others: &[Finding]) -> bool {
    let known: Vec<&Finding> = others
        .iter()
        .filter(|other| can_stand_in(other, inferred))
        .collect();
    let mut cables: Vec<&Repair> = known.iter().flat_map(|other| &other.repairs).collect();

    for repair in &inferred.repairs {
        // Each known cable accounts for one, or a lost uplink would hide its missing twin.
        if let Some(index) = cables
            .iter()
            .position(|cable| is_same(repair, cable, inferred))
        {
            cables.swap_remove(index);
        } else if !is_part_of_a_larger_loss(repair, inferred, &known) {
            return false;
        }
    }

    !inferred.repairs.is_empty()
}

/// Whether `other` is at least as grave and as lasting a fault, and is at one of the same ports.
pub fn covers(other: &Finding, finding: &Finding) -> bool {
    let places = |finding: &Finding| -> Vec<Place> {
        let repairs = finding.repairs.iter();
        repairs.flat_map(|repair| repair.ends.clone()).collect()
    };
    let own = places(finding);

    is_as_pressing(other, finding) && places(other).iter().any(|place| own.contains(place))
}

/// Whether `other` is a fault that is at least as grave, and lasts as long.
pub fn is_as_pressing(other: &Finding, finding: &Finding) -> bool {
    let lasts_as_long = other.state == finding.state || other.state == FindingState::Open;
    let is_as_grave = other.severity >= finding.severity && other.severity > Severity::Info;

    lasts_as_long && is_as_grave
}

fn can_stand_in(other: &Finding, inferred: &Finding) -> bool {
    let is_of_a_lost_cable = match other.check.as_str() {
        "link-down" => true,
        "topology-mismatch" => {
            let kind = other.evidence.get("kind");
            kind.is_some_and(|kind| kind != "extra" && kind != "wrong-rate")
        }
        _ => false,
    };

    is_of_a_lost_cable && is_as_pressing(other, inferred)
}

/// An inferred port's number is a guess, so it counts only where nothing else tells.
fn is_same(repair: &Repair, cable: &Repair, inferred: &Finding) -> bool {
    let has_device = |end: &Place| cable.ends.iter().any(|known| known.device == end.device);
    let is_adapter = |end: &&Place| end.host_among(&inferred.hosts).is_some();

    if let Some(adapter) = repair.ends.iter().find(is_adapter) {
        return has_device(adapter);
    }

    match repair.ends.as_slice() {
        [only] => {
            let mut ends = cable.ends.iter();
            ends.any(|known| known.device == only.device && known.port == only.port)
        }
        ends => ends.iter().all(has_device),
    }
}

/// A switch or a host that is gone takes cables with it that no finding lists one by one.
fn is_part_of_a_larger_loss(repair: &Repair, inferred: &Finding, known: &[&Finding]) -> bool {
    let lost_switches = || {
        let is_switch = |other: &&&Finding| {
            other
                .evidence
                .get("kind")
                .is_some_and(|kind| kind == "switch")
        };
        known.iter().filter(is_switch)
    };
    let is_named = |host: &String| known.iter().any(|other| other.hosts.contains(host));

    repair.ends.iter().any(|end| {
        if let Some(host) = end.host_among(&inferred.hosts) {
            let is_whole_host = *host == end.device;
            return (is_whole_host && is_named(host))
                || lost_switches().any(|other| other.hosts.contains(host));
        }

        let Some(id) = &end.id else {
            return !inferred.hosts.is_empty() && inferred.hosts.iter().all(is_named);
        };

        let mut ports = lost_switches().flat_map(|other| &other.ports);
        ports.any(|port| port.node.to_string() == *id && Some(port.port.to_string()) == end.port)
    })
}

#[cfg(test)]
mod tests {
    use crate::REGISTRY;
    use crate::auditing::{node, port, report_with};
    use fabtop_engine::{Engine, Options, Outlook, cable_ends};
    use fabtop_model::{EventKind, Frame, Layout, PortState, Severity, Topology};
    use std::sync::Arc;

    /// Each of six leaves has four hosts, and then a cable to each of four spines.
    fn whole() -> Topology {
        fabtop_sim::build::topology("fat-tree:6,4,4").unwrap()
    }

    fn without_uplinks(mut topology: Topology, leaf: &str, numbers: &[u8]) -> Topology {
        for &number in numbers {
            let uplink = topology[node(&topology, leaf)].port(number).unwrap();
            for end in cable_ends(&topology, uplink) {
                topology[end].state = Some(PortState::Down);
            }
            topology.disconnect(uplink);
        }
        topology
    }

    fn warnings_against(plan: &Topology, today: Topology) -> Vec<String> {
        let options = Options {
            expected: Some(plan.cables()),
            ..Options::default()
        };

        let mut findings = report_with(REGISTRY, options, today).findings;
        findings.retain(|finding| finding.severity > Severity::Info);
        findings.into_iter().map(|finding| finding.check).collect()
    }

    #[test]
    fn an_uplink_that_the_plan_misses_is_told_of_once() {
        let today = without_uplinks(whole(), "leaf02", &[5]);

        assert_eq!(warnings_against(&whole(), today), ["topology-mismatch"]);
    }

    #[test]
    fn an_uplink_that_the_plan_lacks_too_is_still_missing() {
        let plan = without_uplinks(whole(), "leaf02", &[5]);
        let mut today = without_uplinks(plan.clone(), "leaf02", &[6]);
        today.disconnect(port(&today, "node009"));

        assert!(warnings_against(&plan, today).contains(&"uplinks-missing".into()));
    }

    #[test]
    fn an_uplink_that_goes_down_opens_and_clears_one_finding() {
        let mut engine = Engine::new(REGISTRY, Options::default(), Outlook::Now);
        let mut changes = Vec::new();

        let broken = without_uplinks(whole(), "leaf02", &[5]);
        for (time, topology) in [(1, whole()), (2, broken), (3, whole())] {
            engine.push(&Frame::empty(Layout::new(Arc::new(topology), []), time));

            for event in engine.take_events() {
                changes.extend(event.finding.map(|finding| (event.kind, finding.check)));
            }
        }

        assert_eq!(
            changes,
            [
                (EventKind::FindingOpened, "link-down".into()),
                (EventKind::FindingCleared, "link-down".into())
            ]
        );
    }
}
