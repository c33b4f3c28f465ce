//! The mechanics against what queueing theory predicts.

use fabtop_model::Topology;
use fabtop_routing::engine::{Engine, Options, route};
use fabtop_sim::{Flow, Goal, Mechanics, Network, build};
use std::sync::Arc;

fn routed(form: &str, engine: Engine) -> (Topology, u32) {
    let mut topology = build::topology(form).unwrap();
    route(&mut topology, engine, &Options::default()).unwrap();
    let hosts = topology.host_ports().count() as u32;
    (topology, hosts)
}

fn uniform(hosts: u32) -> Vec<Flow> {
    let all: Arc<[u32]> = (0..hosts).collect();
    (0..hosts)
        .map(|from| Flow::new(from, Goal::Any(all.clone()), 1.0))
        .collect()
}

fn shift(hosts: u32, by: u32) -> Vec<Flow> {
    (0..hosts)
        .map(|from| Flow::new(from, Goal::One((from + by) % hosts), 1.0))
        .collect()
}

/// Packets delivered for each slot, once warm.
fn throughput(network: &mut Network) -> f64 {
    network.run(3000);
    let before = network.delivered;
    network.run(5000);
    (network.delivered - before) as f64 / 5000.0
}

#[test]
fn packets_and_credits_are_conserved() {
    let cases = [
        ("fat-tree3", Engine::FatTree),
        ("torus", Engine::Torus),
        ("dragonfly+", Engine::Dragonfly),
        ("ring:8,2", Engine::Minhop),
    ];
    for ((form, engine), variant) in cases
        .into_iter()
        .flat_map(|case| (0..3).map(move |variant| (case, variant)))
    {
        let (topology, hosts) = routed(form, engine);
        let mut network = Network::new(
            &topology,
            uniform(hosts),
            Mechanics {
                adaptive: variant == 1,
                fifo_inputs: variant == 2,
                timeout: Some(200),
                ..Mechanics::default()
            },
        );
        network.slow_receiver(1, 0.2);
        network.damage(topology.host_ports().next().unwrap(), 0.1);
        for _ in 0..20 {
            network.run(97);
            let mut credits: Vec<u16> = network.credits().collect();
            network.waiting().for_each(|(held, _)| credits[held] += 1);
            assert!(credits.iter().all(|&total| total == 16), "{form}");
            assert_eq!(
                network.injected,
                network.delivered + network.dropped + network.waiting().count() as u64,
                "{form}"
            );
        }
        assert!(network.delivered > 100 && network.dropped > 0, "{form}");
    }
}

#[test]
fn an_incast_gives_each_sender_an_equal_share() {
    let (topology, _) = routed("fat-tree:1,9,1", Engine::Minhop);
    let mut network = Network::new(
        &topology,
        (1..9)
            .map(|from| Flow::new(from, Goal::One(0), 1.0))
            .collect(),
        Mechanics::default(),
    );
    network.run(16_000);
    for port in topology.host_ports().skip(1) {
        assert!((f64::from(network.tallies[port.index()].sent) / 16_000.0 - 0.125).abs() < 0.003);
    }
}

#[test]
fn fifo_inputs_limit_a_large_switch_to_two_minus_root_two() {
    let (topology, hosts) = routed("fat-tree:1,120,1", Engine::Minhop);
    let share = throughput(&mut Network::new(
        &topology,
        uniform(hosts),
        Mechanics {
            fifo_inputs: true,
            ..Mechanics::default()
        },
    )) / 120.0;
    assert!((share - 0.586).abs() < 0.01, "{share}");
}

#[test]
fn a_shift_runs_at_full_rate_on_a_non_blocking_fat_tree() {
    for (form, by) in [("fat-tree:8,4,4", 5), ("fat-tree3:6,6", 20)] {
        let (topology, hosts) = routed(form, Engine::FatTree);
        assert_eq!(
            throughput(&mut Network::new(
                &topology,
                shift(hosts, by),
                Mechanics::default()
            )),
            f64::from(hosts),
            "{form}"
        );
    }
}

#[test]
fn a_credit_loop_deadlocks_unless_routes_or_a_timeout_break_it() {
    let run = |engine, timeout| {
        let (topology, hosts) = routed("ring:8,2", engine);
        throughput(&mut Network::new(
            &topology,
            shift(hosts, 6),
            Mechanics {
                timeout,
                ..Mechanics::default()
            },
        ))
    };
    assert_eq!(run(Engine::Minhop, None), 0.0);
    assert!(
        run(Engine::Minhop, Some(50)) > 0.0
            && run(Engine::UpDown, None) > 1.0
            && run(Engine::Torus, None) > 1.0
    );
}

#[test]
fn lanes_share_a_link_by_weight() {
    let (topology, _) = routed("fat-tree:1,3,1", Engine::Minhop);
    let flows = vec![
        Flow::new(1, Goal::One(0), 1.0),
        Flow {
            level: 1,
            ..Flow::new(2, Goal::One(0), 1.0)
        },
    ];
    let mut network = Network::new(
        &topology,
        flows,
        Mechanics {
            weights: vec![1, 3],
            ..Mechanics::default()
        },
    );
    network.run(10_000);
    let sent: Vec<u32> = topology
        .host_ports()
        .map(|port| network.tallies[port.index()].sent)
        .collect();
    assert!(
        sent[1].abs_diff(2500) < 30 && sent[2].abs_diff(7500) < 30,
        "{sent:?}"
    );
}
