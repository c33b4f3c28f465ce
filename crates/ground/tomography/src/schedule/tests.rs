use super::*;
use crate::parts::trunks;
use fabtop_model::{Guid, NodeKind};
use fabtop_routing::engine::{self, Engine};
use std::collections::BTreeSet;

fn adapters(number: u64) -> Topology {
    let mut topology = Topology::default();

    for guid in 1..=number {
        let node = topology.node(Guid(guid), NodeKind::Adapter);
        topology.port(node, 1);
    }

    topology
}

fn routed(form: &str) -> Topology {
    let mut topology = fabtop_sim::build::topology(form).unwrap();
    engine::route(&mut topology, Engine::FatTree, &Default::default()).unwrap();
    topology
}

/// The rounds of a probe in which nothing comes into doubt. No port may be in one twice.
fn rounds(topology: &Topology, groups: Vec<Vec<PortId>>, scope: Scope) -> Vec<Vec<Match>> {
    let mut schedule = Schedule::new(topology, groups, scope);
    let rounds: Vec<_> = std::iter::from_fn(|| schedule.next_round(&[])).collect();
    assert_eq!(rounds.len(), schedule.min_rounds());

    for round in &rounds {
        assert_eq!(ports(round).len(), 2 * round.len());
    }
    rounds
}

fn ports(matches: &[Match]) -> BTreeSet<PortId> {
    let ends = matches.iter().flat_map(|ends| [ends.first, ends.second]);
    ends.collect()
}

#[test]
fn all_pairs_meet_exactly_once() {
    for number in 2..=9 {
        let topology = adapters(number);
        let group = topology.port_ids().collect();

        let matches = rounds(&topology, vec![group], Scope::AllPairs).concat();

        let pairs: BTreeSet<_> = matches.chunks(1).map(ports).collect();
        assert_eq!(pairs.len() as u64, number * (number - 1) / 2);
        assert_eq!(matches.len(), pairs.len());
    }
}

#[test]
fn every_port_meets_several_partners_whatever_the_count() {
    for number in 3..=33 {
        let topology = adapters(number);
        let group = topology.port_ids().collect();

        let matches = rounds(&topology, vec![group], Scope::FewRounds).concat();

        for port in topology.port_ids() {
            let mut own = matches.clone();
            own.retain(|ends| ends.first == port || ends.second == port);
            assert!(ports(&own).len() > 2, "{port:?} of {number}");
        }
    }
}

#[test]
fn a_port_without_a_partner_gives_no_round() {
    let topology = adapters(2);
    let groups = vec![vec![PortId(0), PortId(0)], vec![PortId(1)], Vec::new()];

    assert!(rounds(&topology, groups, Scope::FewRounds).is_empty());
}

#[test]
fn a_port_that_is_alone_on_its_leaf_is_measured_too() {
    for has_routes in [true, false] {
        let mut topology = routed("fat-tree:7,1,2");
        topology.adaptive = Some(!has_routes);
        let group = topology.host_ports().collect();

        let matches = rounds(&topology, vec![group], Scope::FewRounds).concat();

        assert_eq!(ports(&matches).len(), 7);
    }
}

#[test]
fn every_link_is_crossed_both_ways_and_never_by_two_flows_at_once() {
    for form in [
        "fat-tree:8,8,8",
        "fat-tree:5,7,2",
        "fat-tree3:4,8",
        "fat-tree3:4,4,5",
    ] {
        let topology = routed(form);
        let plan = || {
            rounds(
                &topology,
                vec![topology.host_ports().collect()],
                Scope::FewRounds,
            )
        };
        let mut crossed = BTreeSet::new();

        for round in plan() {
            let out = round.iter().map(|ends| (ends.first, ends.second));
            let back = round.iter().map(|ends| (ends.second, ends.first));

            for half in [out.collect::<Vec<_>>(), back.collect()] {
                let route = |(from, to)| trunks(&topology, from, to).unwrap();
                let hops: Vec<PortId> = half.into_iter().flat_map(route).collect();

                assert_eq!(BTreeSet::from_iter(&hops).len(), hops.len(), "{form}");
                crossed.extend(hops);
            }
        }

        let between_switches = topology.links().count() - topology.host_ports().count();
        assert_eq!(crossed.len(), 2 * between_switches, "{form}");
        assert_eq!(plan(), plan());
    }
}

#[test]
fn eight_rails_of_ten_thousand_hosts_take_four_rounds_and_stay_apart() {
    let topology = adapters(80_000);
    let rail = |port: PortId| port.0 % 8;
    let on_rail = |number| {
        topology
            .port_ids()
            .filter(|&port| rail(port) == number)
            .collect()
    };

    let rounds = rounds(&topology, (0..8).map(on_rail).collect(), Scope::FewRounds);

    assert_eq!(rounds.len(), 4);
    for round in rounds {
        assert_eq!(round.len(), 40_000);
        assert!(
            round
                .iter()
                .all(|ends| rail(ends.first) == rail(ends.second))
        );
    }
}
