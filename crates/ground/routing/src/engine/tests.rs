use crate::Audit;
use crate::engine::{Engine, Options, RouteError, route};
use crate::testing::{node, port, routed, unrouted};
use fabtop_model::{PortId, Topology};

/// Pulls this many random cables between switches, and all cables of this many random switches.
fn with_failures(form: &str, seed: u64, links: usize, switches: usize) -> Topology {
    let mut topology = unrouted(form);
    let mut rng = fastrand::Rng::with_seed(seed);

    let mut between_switches = Vec::new();
    for (near, far) in topology.links() {
        if topology.leads_to_switch(near) && topology.leads_to_switch(far) {
            between_switches.push(near);
        }
    }

    let mut failed: Vec<PortId> = Vec::new();
    for switch in rng.choose_multiple(topology.switches(), switches) {
        failed.extend(topology[switch].ports());
    }
    failed.extend(rng.choose_multiple(between_switches, links));

    for port in failed {
        topology.disconnect(port);
    }
    topology
}

/// Checks that the engine either refuses, or gives whole routes that cannot deadlock.
fn assert_survives_failures(form: &str, engine: Engine) {
    let mut routed = 0;

    for seed in 0..40 {
        let failed_links = seed as usize % 4;
        let failed_switches = usize::from(seed % 5 == 4);
        let mut topology = with_failures(form, seed, failed_links, failed_switches);

        let lmc = seed as u8 % 2;
        let options = Options {
            lmc: Some(lmc),
            ..Options::default()
        };
        if route(&mut topology, engine, &options).is_err() {
            continue;
        }
        routed += 1;

        let audit = Audit::of(&topology);
        let hosts = topology.host_ports().count() as u64;
        let pairs = (hosts * (hosts - 1)) << lmc;
        assert_eq!(audit.arrived(), pairs, "{form}, seed {seed}");
        assert_eq!(audit.loops.len(), 0, "{form}, seed {seed}");
    }

    assert!(routed >= 30, "{form}: routed only {routed} of 40");
}

fn refusal(mut topology: Topology, engine: Engine, roots: &[&str]) -> RouteError {
    let options = Options {
        roots: roots.iter().map(|name| node(&topology, name)).collect(),
        ..Options::default()
    };

    route(&mut topology, engine, &options).unwrap_err()
}

#[test]
fn ftree_survives_failures() {
    assert_survives_failures("fat-tree:6,4,4", Engine::FatTree);
    assert_survives_failures("fat-tree3:4,6", Engine::FatTree);
}

#[test]
fn updn_survives_failures() {
    assert_survives_failures("fat-tree3:4,4", Engine::UpDown);
    assert_survives_failures("torus:5x4", Engine::UpDown);
    assert_survives_failures("dragonfly+:4,6", Engine::UpDown);
}

#[test]
fn torus_survives_failures() {
    assert_survives_failures("torus:6x5", Engine::Torus);
    assert_survives_failures("torus:4x4x3", Engine::Torus);
}

#[test]
fn dragonfly_survives_failures() {
    assert_survives_failures("dragonfly+:4,6", Engine::Dragonfly);
    assert_survives_failures("dragonfly+:5,8", Engine::Dragonfly);
}

#[test]
fn an_engine_that_does_not_fit_says_why() {
    let cases = [
        ("torus", Engine::FatTree, "4x3x3 torus"),
        ("fat-tree", Engine::Torus, "needs a ring"),
        ("fat-tree", Engine::Dragonfly, "fat-tree of 2 levels"),
    ];

    for (form, engine, reason) in cases {
        let message = refusal(unrouted(form), engine, &[]).to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn leaves_that_no_cables_join_are_named() {
    let mut topology = unrouted("fat-tree:2,2,1");
    topology.disconnect(port(&topology, "leaf02[3]"));

    let error = refusal(topology, Engine::Minhop, &[]);

    assert_eq!(error.to_string(), "no cables lead from leaf01 to leaf02");
}

#[test]
fn a_host_is_refused_as_a_root() {
    let error = refusal(unrouted("ring"), Engine::UpDown, &["node001"]);

    assert_eq!(error, RouteError::RootIsNoSwitch("node001 HCA-1".into()));
}

#[test]
fn roots_that_cannot_reach_each_other_are_refused() {
    let error = refusal(unrouted("ring:6"), Engine::UpDown, &["sw01", "sw04"]);

    assert!(matches!(error, RouteError::NoUpDownPath { .. }), "{error}");
}

#[test]
fn ftree_gives_each_link_downwards_one_destination() {
    let topology = routed("fat-tree:4,4,4", Engine::FatTree);

    let audit = Audit::of(&topology);

    for port in topology[node(&topology, "spine01")].ports() {
        assert_eq!(audit.destinations[port.index()], 1);
    }
}

#[test]
fn a_whole_torus_is_routed_without_detours() {
    let audit = Audit::of(&routed("torus:5x4", Engine::Torus));

    assert_eq!(audit.arrived(), 20 * 19);
    assert_eq!(audit.detours, 0);
}

#[test]
fn an_unknown_name_is_answered_with_the_engines() {
    assert_eq!("dragonfly+".parse().ok(), Some(Engine::Dragonfly));

    let message = "lash".parse::<Engine>().unwrap_err().to_string();
    assert_eq!(
        message,
        "the engines are minhop, updn, ftree, torus, dragonfly+"
    );
}
