use super::*;
use crate::watching::{Watch, layout, small_fabric};
use fabtop_engine::{Engine, Options, Outlook};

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

    send(&mut watch, [80, 0, 80, 80], 90);
    send(&mut watch, [80, 80, 80, 80], 600);

    assert_eq!(watch.report().findings, []);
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

    assert_eq!(watch.report().findings, []);
}
