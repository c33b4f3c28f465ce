//! Every engine, on fabrics with random failures, either refuses or gives whole routes that cannot deadlock.

use fabtop_model::Topology;
use fabtop_routing::Audit;
use fabtop_routing::engine::{Engine, Options, route};

fn damaged(form: &str, seed: u64, links: usize, switches: usize) -> Topology {
    let (mut topology, mut rng) = (
        fabtop_sim::build::topology(form).unwrap(),
        fastrand::Rng::with_seed(seed),
    );
    let inner: Vec<_> = topology
        .links()
        .filter(|&(a, b)| topology.leads_to_switch(a) && topology.leads_to_switch(b))
        .map(|(a, _)| a)
        .collect();
    let failed = rng.choose_multiple(topology.switches(), switches);
    let ports: Vec<_> = failed
        .iter()
        .flat_map(|&node| topology[node].ports())
        .chain(rng.choose_multiple(inner, links))
        .collect();
    ports.into_iter().for_each(|port| topology.disconnect(port));
    topology
}

#[test]
fn failures_never_give_broken_or_looping_routes() {
    let cases = [
        ("fat-tree:6,4,4", Engine::FatTree),
        ("fat-tree3:4,6", Engine::FatTree),
        ("fat-tree3:4,4", Engine::UpDown),
        ("torus:5x4", Engine::UpDown),
        ("dragonfly+:4,6", Engine::UpDown),
        ("torus:6x5", Engine::Torus),
        ("torus:4x4x3", Engine::Torus),
        ("dragonfly+:4,6", Engine::Dragonfly),
        ("dragonfly+:5,8", Engine::Dragonfly),
    ];
    for (form, engine) in cases {
        let mut routed = 0;
        for seed in 0..40 {
            let mut topology = damaged(form, seed, seed as usize % 4, usize::from(seed % 5 == 4));
            if route(
                &mut topology,
                engine,
                &Options {
                    lmc: Some(seed as u8 % 2),
                    ..Options::default()
                },
            )
            .is_ok()
            {
                let (audit, hosts) = (Audit::of(&topology), topology.host_ports().count() as u64);
                assert_eq!(
                    (audit.arrived(), audit.loops.len()),
                    ((hosts * (hosts - 1)) << (seed % 2), 0),
                    "{form} {engine:?} seed {seed}"
                );
                routed += 1;
            }
        }
        assert!(routed >= 30, "{form} {engine:?} routed only {routed} of 40");
    }
}

#[test]
fn an_engine_that_does_not_fit_says_why() {
    for (form, engine, why) in [
        ("torus", Engine::FatTree, "4x3x3 torus"),
        ("fat-tree", Engine::Torus, "needs a ring"),
        ("fat-tree", Engine::Dragonfly, "fat-tree of 2 levels"),
    ] {
        let error = route(&mut damaged(form, 0, 0, 0), engine, &Options::default()).unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}
