//! The mechanics against what queueing theory predicts.

use fabtop_model::{PortId, Topology};
use fabtop_routing::engine::{Engine, Options, route};
use fabtop_sim::{Flow, Goal, Mechanics, Network, build};
use std::sync::Arc;

fn routed(form: &str, engine: Engine) -> Topology {
    let mut topology = build::topology(form).unwrap();
    route(&mut topology, engine, &Options::default()).unwrap();
    topology
}

fn host_count(topology: &Topology) -> u32 {
    topology.host_ports().count() as u32
}

fn uniform(topology: &Topology) -> Vec<Flow> {
    let hosts: Arc<[u32]> = (0..host_count(topology)).collect();
    let flow = |&from: &u32| Flow::new(from, Goal::Any(hosts.clone()), 1.0);

    hosts.iter().map(flow).collect()
}

fn shift(topology: &Topology, distance: u32) -> Vec<Flow> {
    let hosts = host_count(topology);
    let flow = |from| Flow::new(from, Goal::One((from + distance) % hosts), 1.0);

    (0..hosts).map(flow).collect()
}

/// The packets that are delivered in each slot, once the queues have settled.
fn throughput(topology: &Topology, flows: Vec<Flow>, mechanics: Mechanics) -> f64 {
    let mut network = Network::new(topology, flows, mechanics);
    network.run(3000);

    let before = network.delivered;
    network.run(5000);
    (network.delivered - before) as f64 / 5000.0
}

fn sent_by_each_host(topology: &Topology, network: &Network) -> Vec<u32> {
    let sent = |port: PortId| network.tallies[port.index()].sent;
    topology.host_ports().map(sent).collect()
}

fn assert_conservation(form: &str, engine: Engine, mechanics: Mechanics) {
    let topology = routed(form, engine);
    let mut network = Network::new(&topology, uniform(&topology), mechanics);
    network.slow_receiver(1, 0.2);
    network.damage(topology.host_ports().next().unwrap(), 0.1);

    for _ in 0..20 {
        network.run(97);

        let mut credits: Vec<u16> = network.credits().collect();
        let mut waiting = 0;
        for packet in network.waiting() {
            credits[packet.held] += 1;
            waiting += 1;
        }

        let accounted_for = network.delivered + network.dropped + waiting;
        assert!(credits.iter().all(|&total| total == 16), "{form}");
        assert_eq!(network.injected, accounted_for, "{form}");
    }

    assert!(network.delivered > 100, "{form}");
    assert!(network.dropped > 0, "{form}");
}

#[test]
fn packets_and_credits_are_conserved() {
    let cases = [
        ("fat-tree3", Engine::FatTree),
        ("torus", Engine::Torus),
        ("dragonfly+", Engine::Dragonfly),
        ("ring:8,2", Engine::Minhop),
    ];
    let plain = Mechanics {
        timeout: Some(200),
        ..Mechanics::default()
    };
    let adaptive = Mechanics {
        adaptive: true,
        ..plain.clone()
    };
    let sprayed = Mechanics {
        sprayed: true,
        ..plain.clone()
    };
    let fifo = Mechanics {
        fifo_inputs: true,
        ..plain.clone()
    };

    for (form, engine) in cases {
        for mechanics in [&plain, &adaptive, &sprayed, &fifo] {
            assert_conservation(form, engine, mechanics.clone());
        }
    }
}

#[test]
fn an_incast_gives_each_sender_an_equal_share() {
    let topology = routed("fat-tree:1,9,1", Engine::Minhop);
    let flows = (1..9).map(|from| Flow::new(from, Goal::One(0), 1.0));
    let mut network = Network::new(&topology, flows.collect(), Mechanics::default());

    network.run(16_000);

    for &sent in &sent_by_each_host(&topology, &network)[1..] {
        let share = f64::from(sent) / 16_000.0;
        assert!((share - 0.125).abs() < 0.003, "{share}");
    }
}

#[test]
fn fifo_inputs_limit_a_large_switch_to_two_minus_root_two() {
    let topology = routed("fat-tree:1,120,1", Engine::Minhop);
    let mechanics = Mechanics {
        fifo_inputs: true,
        ..Mechanics::default()
    };

    let share = throughput(&topology, uniform(&topology), mechanics) / 120.0;

    assert!((share - 0.586).abs() < 0.01, "{share}");
}

#[test]
fn a_shift_runs_at_full_rate_on_a_non_blocking_fat_tree() {
    for (form, distance) in [("fat-tree:8,4,4", 5), ("fat-tree3:6,6", 20)] {
        let topology = routed(form, Engine::FatTree);
        let flows = shift(&topology, distance);

        let delivered = throughput(&topology, flows, Mechanics::default());

        assert_eq!(delivered, f64::from(host_count(&topology)), "{form}");
    }
}

#[test]
fn a_sprayed_stream_spreads_evenly_over_the_uplinks() {
    let topology = routed("fat-tree:2,1,4", Engine::Minhop);
    let mechanics = Mechanics {
        sprayed: true,
        ..Mechanics::default()
    };
    let mut network = Network::new(&topology, vec![Flow::new(0, Goal::One(1), 1.0)], mechanics);

    network.run(20_000);

    let sender = topology.host_ports().next().unwrap();
    let leaf = &topology[topology.far_node(sender).unwrap()];
    let uplinks = leaf.ports().filter(|&port| topology.leads_to_switch(port));
    let sent: Vec<u32> = uplinks
        .map(|port| network.tallies[port.index()].sent)
        .collect();
    assert_eq!(sent.len(), 4);
    assert!(sent.iter().all(|one| one.abs_diff(5000) < 250), "{sent:?}");
}

#[test]
fn a_credit_loop_deadlocks_unless_routes_or_a_timeout_break_it() {
    let round_a_ring = |engine, timeout| {
        let topology = routed("ring:8,2", engine);
        let mechanics = Mechanics {
            timeout,
            ..Mechanics::default()
        };
        throughput(&topology, shift(&topology, 6), mechanics)
    };

    assert_eq!(round_a_ring(Engine::Minhop, None), 0.0);
    assert!(round_a_ring(Engine::Minhop, Some(50)) > 0.0);
    assert!(round_a_ring(Engine::UpDown, None) > 1.0);
    assert!(round_a_ring(Engine::Torus, None) > 1.0);
}

#[test]
fn lanes_share_a_link_by_weight() {
    let topology = routed("fat-tree:1,3,1", Engine::Minhop);
    let light = Flow::new(1, Goal::One(0), 1.0);
    let heavy = Flow {
        level: 1,
        ..Flow::new(2, Goal::One(0), 1.0)
    };
    let mechanics = Mechanics {
        weights: vec![1, 3],
        ..Mechanics::default()
    };
    let mut network = Network::new(&topology, vec![light, heavy], mechanics);

    network.run(10_000);

    let sent = sent_by_each_host(&topology, &network);
    assert!(sent[1].abs_diff(2500) < 30, "{sent:?}");
    assert!(sent[2].abs_diff(7500) < 30, "{sent:?}");
}
