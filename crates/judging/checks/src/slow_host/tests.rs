use super::*;
use crate::watching::{Watch, layout, port, small_fabric};
use fabtop_engine::{Engine, Options, Outlook, Thresholds};
use fabtop_model::{Rate, Topology};

const HOSTS: [&str; 4] = ["node001", "node002", "node003", "node004"];

/// What PortXmitData counts in a second at a hundredth of an HDR link's rate.
const PERCENT_OF_RATE: u64 = 62_500_000;

fn watch() -> Watch {
    let options = Options {
        hosts: Some(HOSTS.map(String::from).into()),
        tick: Some(1e-9),
        ..Options::default()
    };
    let engine = Engine::new(&[CHECK], options, Outlook::WholeSpan);
    let counters = ["PortXmitDataExt", "PortXmitWaitExt"];

    let mut watch = Watch::of(engine, layout(small_fabric(), &counters));
    watch.read_after(1);
    watch
}

fn send(watch: &mut Watch, percents: [u64; 4], seconds: usize) {
    for _ in 0..seconds {
        for (host, percent) in HOSTS.into_iter().zip(percents) {
            watch.add(host, 0, percent * PERCENT_OF_RATE);
        }
        watch.read_after(1);
    }
}

#[test]
fn an_adapter_that_turns_slow_after_a_healthy_hour_is_named() {
    let mut watch = watch();

    send(&mut watch, [80, 80, 80, 80], 3600);
    send(&mut watch, [80, 20, 80, 80], 150);

    let findings = watch.report().findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].hosts, ["node002"]);
}

#[test]
fn a_rank_that_starts_late_is_not_slow() {
    let mut watch = watch();

    send(&mut watch, [80, 10, 80, 80], 90);
    send(&mut watch, [80, 80, 80, 80], 600);

    assert_eq!(watch.report().findings, []);
}

#[test]
fn a_lag_of_five_minutes_is_reported_though_it_was_named_late_and_has_ended() {
    let mut watch = watch();

    send(&mut watch, [80, 80, 80, 80], 600);
    let began = watch.frame.time;
    send(&mut watch, [80, 20, 80, 80], 300);
    send(&mut watch, [80, 80, 80, 80], 600);

    let findings = watch.report().findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].first_seen, Some(began));
}

#[test]
fn an_adapter_that_waits_for_credit_is_a_victim() {
    let mut watch = watch();

    watch.add("node002", 1, 700_000_000);
    send(&mut watch, [80, 20, 80, 80], 1);

    assert_eq!(watch.report().findings, []);
}

#[test]
fn peers_that_are_nearly_idle_set_no_standard() {
    let mut watch = watch();

    send(&mut watch, [5, 0, 5, 5], 10);

    let report = watch.report();
    assert_eq!(report.findings, []);
    assert_eq!(report.judged, [""; 0]);
}

/// Watches eight hosts with four rails each.
fn watch_of_rails(topology: Topology, thresholds: Thresholds) -> Watch {
    let hosts = (1..=8).map(|number| format!("gpu{number:03}"));
    let mut options = Options {
        hosts: Some(hosts.collect()),
        ..Options::default()
    };
    options.config.thresholds = thresholds;

    let engine = Engine::new(&[CHECK], options, Outlook::WholeSpan);
    let counters = ["PortXmitDataExt", "PortRcvDataExt"];
    let mut watch = Watch::of(engine, layout(topology, &counters));
    watch.read_after(1);
    watch
}

/// Each adapter sends and receives the share that `used` gives for the index of its host and rail.
fn send_on_rails(watch: &mut Watch, seconds: usize, mut used: impl FnMut(usize, usize) -> f64) {
    for _ in 0..seconds {
        for index in 0..32 {
            let name = format!("gpu{:03} mlx5_{}", index / 4 + 1, index % 4);
            let words = used(index / 4, index % 4) * 100.0 * PERCENT_OF_RATE as f64;
            watch.add(&name, 0, words as u64);
            watch.add(&name, 1, words as u64);
        }
        watch.read_after(1);
    }
}

/// The findings' locations after 20 seconds of such traffic.
fn slow_on_rails(
    topology: Topology,
    thresholds: Thresholds,
    used: impl FnMut(usize, usize) -> f64,
) -> Vec<String> {
    let mut watch = watch_of_rails(topology, thresholds);
    send_on_rails(&mut watch, 20, used);

    let findings = watch.report().findings.into_iter();
    findings.map(|finding| finding.location).collect()
}

/// Every link runs at the rate that `PERCENT_OF_RATE` is of.
fn rails() -> Topology {
    let mut topology = fabtop_sim::build::topology("rails:8,4").unwrap();
    for port in topology.port_ids() {
        topology[port].rate = Rate::parse("4xHDR");
    }
    topology
}

/// The same with default thresholds, where each share is off by up to `noise` of itself.
fn slow_with_noise(seed: u64, noise: f64, used: impl Fn(usize, usize) -> f64) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let noisy = |host, rail| used(host, rail) * (1.0 + noise * (2.0 * rng.f64() - 1.0));

    slow_on_rails(rails(), Thresholds::default(), noisy)
}

fn one_adapter_behind(host: usize, rail: usize) -> f64 {
    if (host, rail) == (2, 1) { 0.68 } else { 0.8 }
}

#[test]
fn an_adapter_or_a_rail_that_is_steadily_15_percent_behind_is_named() {
    let one_rail_behind = |_, rail| if rail == 3 { 0.68 } else { 0.8 };

    for seed in 0..5 {
        assert_eq!(
            slow_with_noise(seed, 0.04, one_adapter_behind),
            ["gpu003 mlx5_1"]
        );
        assert_eq!(
            slow_with_noise(seed, 0.04, one_rail_behind),
            ["rail mlx5_3"]
        );
    }
}

#[test]
fn noisy_or_uneven_traffic_has_nobody_steadily_behind() {
    let graded = |host, _| 0.6 + 0.04 * host as f64;
    let two_jobs = |host, _| if host < 2 { 0.6 } else { 0.8 };
    let two_storage_rails = |_, rail| if rail < 2 { 0.8 } else { 0.6 };
    let busy_front_end = |host, rail| {
        if rail < 3 {
            0.8
        } else {
            0.45 + 0.04 * host as f64
        }
    };

    for seed in 0..5 {
        assert_eq!(slow_with_noise(seed, 0.3, |_, _| 0.7), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.02, graded), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.02, two_jobs), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.02, two_storage_rails), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.02, busy_front_end), [""; 0]);
    }
}

#[test]
fn the_low_end_of_very_uneven_traffic_is_no_slow_host() {
    let graded = |host, _| 0.1 + 0.11 * host as f64;
    let skewed = |host, _| 0.08 * 1.4_f64.powi(host as i32);

    for seed in 0..5 {
        assert_eq!(slow_with_noise(seed, 0.05, graded), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.05, skewed), [""; 0]);
    }
}

#[test]
fn a_slow_adapter_shows_among_peers_that_are_noisy_or_somewhat_uneven() {
    let among = |peers: fn(usize) -> f64| {
        move |host, rail| match (host, rail) {
            (2, 1) => 0.15,
            _ => peers(host),
        }
    };
    let somewhat_uneven = among(|host| 0.55 + 0.04 * host as f64);

    for seed in 0..5 {
        let uneven = slow_with_noise(seed, 0.02, somewhat_uneven);
        let noisy = slow_with_noise(seed, 0.5, among(|_| 0.6));

        assert_eq!(uneven, ["gpu003 mlx5_1"]);
        assert_eq!(noisy, ["gpu003 mlx5_1"]);
    }
}

#[test]
fn hosts_of_two_kinds_do_not_hide_a_dead_adapter() {
    let used = |host, rail| match (host, rail) {
        (0, 1) => 0.0,
        (0..5, _) => 0.4,
        _ => 0.8,
    };

    assert_eq!(slow_with_noise(0, 0.02, used), ["gpu001 mlx5_1"]);
}

#[test]
fn what_uneven_traffic_leaves_open_is_noted() {
    let mut watch = watch();

    send(&mut watch, [20, 32, 50, 70], 10);

    let report = watch.report();
    let notes = report.coverage.notes.join("\n");
    assert_eq!(report.findings, []);
    assert!(notes.contains("sent least are slow: node001"), "{notes}");
}

#[test]
fn half_of_the_hosts_may_be_slow() {
    let mut watch = watch();

    send(&mut watch, [80, 20, 20, 78], 10);

    assert_eq!(watch.report().findings.len(), 2);
}

#[test]
fn a_faster_link_is_not_behind_for_being_less_full() {
    let mut topology = rails();
    let faster = port(&topology, "gpu003 mlx5_1");
    topology[faster].rate = Rate::parse("4xNDR");

    let used = |host, rail| if (host, rail) == (2, 1) { 1.2 } else { 0.8 };

    assert_eq!(
        slow_on_rails(topology, Thresholds::default(), used),
        [""; 0]
    );
}

#[test]
fn a_file_that_sets_only_slow_host_keeps_that_limit() {
    let mut thresholds = Thresholds {
        slow_host: Some(0.5),
        ..Thresholds::default()
    };
    assert_eq!(
        slow_on_rails(rails(), thresholds, one_adapter_behind),
        [""; 0]
    );

    thresholds.steady_slow_host = Some(0.9);
    assert_eq!(
        slow_on_rails(rails(), thresholds, one_adapter_behind).len(),
        1
    );
}

#[test]
fn a_lag_is_dated_and_measured_from_where_it_began() {
    for slow in [20, 56] {
        let mut watch = watch();
        send(&mut watch, [80, 80, 80, 80], 100);
        send(&mut watch, [80, slow, 80, 80], 2);
        send(&mut watch, [80, 80, 80, 80], 100);

        let began = watch.frame.time;
        send(&mut watch, [80, slow, 80, 80], 200);

        let evidence = &watch.report().findings[0].evidence;
        let used = evidence["utilisation"].as_f64().unwrap();
        let peers_used = evidence["peers_utilisation"].as_f64().unwrap();
        assert_eq!(evidence["since"], fabtop_model::time::rfc3339(began));
        assert!(
            (used / peers_used - slow as f64 / 80.0).abs() < 0.002,
            "{used}"
        );
    }
}

#[test]
fn a_host_that_sends_nothing_has_another_part_but_one_unused_adapter_is_named() {
    let head_node = |host, _| if host == 0 { 0.001 } else { 0.8 };
    let unused = |host, rail| if (host, rail) == (0, 1) { 0.0 } else { 0.8 };

    assert_eq!(slow_with_noise(0, 0.02, head_node), [""; 0]);
    assert_eq!(slow_with_noise(0, 0.02, unused), ["gpu001 mlx5_1"]);
}

#[test]
fn a_host_on_which_traffic_converges_is_no_slow_sender() {
    for (received, findings) in [(90, 0), (30, 1)] {
        let options = Options {
            hosts: Some(HOSTS.map(String::from).into()),
            ..Options::default()
        };
        let engine = Engine::new(&[CHECK], options, Outlook::WholeSpan);
        let counters = ["PortXmitDataExt", "PortRcvDataExt"];
        let mut watch = Watch::of(engine, layout(small_fabric(), &counters));
        watch.read_after(1);

        for _ in 0..10 {
            watch.add("node002", 1, received * PERCENT_OF_RATE);
            send(&mut watch, [30, 10, 30, 30], 1);
        }

        assert_eq!(watch.report().findings.len(), findings, "{received}");
    }
}

#[test]
fn the_slower_of_two_rails_is_named_if_both_carry_a_collective() {
    let two_rails = |first: f64, second: f64| move |_, rail: usize| [first, second, 0.0, 0.0][rail];
    let storage = |host, rail: usize| [0.8, 0.3 + 0.05 * host as f64, 0.0, 0.0][rail];

    for seed in 0..5 {
        assert_eq!(
            slow_with_noise(seed, 0.02, two_rails(0.8, 0.68)),
            ["rail mlx5_1"]
        );
        assert_eq!(slow_with_noise(seed, 0.02, two_rails(0.8, 0.76)), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.3, two_rails(0.7, 0.7)), [""; 0]);
        assert_eq!(slow_with_noise(seed, 0.02, storage), [""; 0]);
    }
}

#[test]
fn a_light_rail_is_not_named_and_hides_no_slow_one() {
    let storage = |_, rail: usize| [0.5, 0.5, 0.5, 0.05][rail];
    let with_slow_rail = |_, rail: usize| [0.5, 0.3, 0.5, 0.05][rail];

    assert_eq!(slow_with_noise(0, 0.02, storage), [""; 0]);
    assert_eq!(slow_with_noise(0, 0.02, with_slow_rail), ["rail mlx5_1"]);
}

#[test]
fn a_rail_that_stops_beside_busy_ones_has_done_its_work() {
    for staging in [0.14, 0.4] {
        let mut watch = watch_of_rails(rails(), Thresholds::default());

        for (seconds, last) in [(30, staging), (400, 0.0)] {
            send_on_rails(&mut watch, seconds, |_, rail| [0.5, 0.5, 0.5, last][rail]);
        }

        assert_eq!(watch.report().findings, [], "{staging}");
    }
}

#[test]
fn in_windows_of_five_minutes_a_late_start_is_no_lag_but_a_short_slow_job_is() {
    let findings = |windows: &[[u64; 4]]| {
        let mut watch = watch();

        for percents in windows {
            for (host, percent) in HOSTS.into_iter().zip(percents) {
                watch.add(host, 0, 300 * percent * PERCENT_OF_RATE);
            }
            watch.read_after(300);
        }
        watch.report().findings.len()
    };
    let lagging = [80, 25, 80, 80];
    let idle = [0; 4];

    assert_eq!(findings(&[lagging, [80; 4], [80; 4]]), 0);
    assert_eq!(findings(&[lagging, lagging, idle, idle, idle, idle]), 1);
}

#[test]
fn a_second_slow_adapter_does_not_hide_the_first() {
    let used = |host, rail| match (host, rail) {
        (2, 1) => 0.56,
        (5, 1) => 0.64,
        _ => 0.8,
    };

    assert_eq!(
        slow_with_noise(0, 0.02, used),
        ["gpu003 mlx5_1", "gpu006 mlx5_1"]
    );
}
