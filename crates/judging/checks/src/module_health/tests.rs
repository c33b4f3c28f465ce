use super::CHECK;
use crate::measured::testing::{findings, physical, set, watch};
use crate::watching::{port, small_fabric, unplugged};
use fabtop_model::{Limits, Measure, Medium, Module, Rate, Topology};

const PORT: &str = "leaf01[1]";

fn between(low: f64, high: f64) -> Limits {
    Limits {
        low: Some(low),
        high: Some(high),
    }
}

fn transceiver() -> Module {
    Module {
        serial: Some("X0001".into()),
        temperature: between(-10.0, 80.0),
        received_light: between(0.1, 5.0),
        ..Module::default()
    }
}

fn warns(mut topology: Topology, module: Module, values: &[(Measure, f64)]) -> bool {
    physical(&mut topology, PORT).module = Some(module);

    let mut watch = watch(&[CHECK], topology);
    for &(measure, value) in values {
        set(&mut watch, PORT, measure, value);
    }
    !findings(&mut watch).is_empty()
}

#[test]
fn a_hot_twin_module_is_one_finding_with_its_serial() {
    let mut topology = small_fabric();
    for name in [PORT, "leaf01[2]"] {
        physical(&mut topology, name).module = Some(transceiver());
    }
    let mut watch = watch(&[CHECK], topology);
    for name in [PORT, "leaf01[2]"] {
        set(&mut watch, name, Measure::ModuleTemperature, 84.0);
    }

    let findings = findings(&mut watch);

    assert_eq!(findings.len(), 1);
    assert!(findings[0].location.contains("X0001"));
    assert_eq!(findings[0].hosts, ["node001", "node002"]);
    assert_eq!(findings[0].repairs.len(), 1);
}

#[test]
fn the_fallback_serves_only_where_the_module_gives_no_limit() {
    let warm = [(Measure::ModuleTemperature, 78.0)];
    assert!(!warns(small_fabric(), transceiver(), &warm));
    assert!(warns(small_fabric(), Module::default(), &warm));

    let blank = Module {
        temperature: between(0.0, 0.0),
        ..Module::default()
    };
    assert!(!warns(
        small_fabric(),
        blank,
        &[(Measure::ModuleTemperature, 61.0)]
    ));
}

#[test]
fn idle_ports_and_copper_are_not_judged() {
    let hot = [(Measure::ModuleTemperature, 99.0)];
    let copper = Module {
        medium: Some(Medium::Passive),
        ..transceiver()
    };

    assert!(!warns(unplugged(&[PORT]), transceiver(), &hot));
    assert!(!warns(small_fabric(), copper, &hot));
}

#[test]
fn a_dim_lane_counts_only_if_the_link_uses_it() {
    for (rate, light, expected) in [
        ("4xHDR", [1.0, 1.0, 0.05, 1.0], true),
        ("4xHDR", [1.0, 1.0, 1.0, 1.0], false),
        ("4xHDR", [0.0, 0.0, 0.0, 0.0], false),
        ("2xHDR", [0.0, 0.0, 1.0, 1.0], false),
        ("unknown", [1.0, 1.0, 1.0, 1e-4], true),
        ("unknown", [1.0, 1e-4, 1.0, 1e-4], true),
        ("unknown", [1.0, 1.0, 1e-4, 1e-4], false),
        ("unknown", [1e-4, 1e-4, 1.0, 1.0], false),
        ("unknown", [1e-4, 1e-4, 1e-4, 1e-4], false),
    ] {
        let mut topology = small_fabric();
        for name in [PORT, "node001"] {
            let end = port(&topology, name);
            topology[end].rate = Rate::parse(rate);
        }
        let values: Vec<_> = (0..4).map(Measure::ReceivedLight).zip(light).collect();

        assert_eq!(
            warns(topology, transceiver(), &values),
            expected,
            "{light:?}"
        );
    }
}

#[test]
fn light_without_limits_is_skipped() {
    let mut watch = watch(&[CHECK], small_fabric());
    set(&mut watch, PORT, Measure::ReceivedLight(0), 0.01);
    watch.read_after(1);

    assert_eq!(watch.report().skipped[0].check, "module-health");
}
