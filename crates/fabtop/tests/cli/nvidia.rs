//! The physical layer from end to end, on the lab's stand-in for NVIDIA's devices.

use crate::service::Agent;
use crate::support::{BINARY, Run, list, on, run, text};
use fabtop_lab::{EVERY_NODE, Lab, eventually, net};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::Command;

const LEAF0: u64 = net::FIRST_SWITCH;
const SPINE0: u64 = net::FIRST_SWITCH + 1;
const SPINE1: u64 = net::FIRST_SWITCH + 2;
const LEAF1: u64 = net::FIRST_SWITCH + 3;
const LEAF2: u64 = net::FIRST_SWITCH + 4;
const LEAF3: u64 = net::FIRST_SWITCH + 5;
const HOST1: u64 = net::FIRST_HOST + 2;

const PPCNT: u16 = 0x5008;
const PDDR: u16 = 0x5031;

const DIAGNOSE: &str = "diagnose --duration 1s --json";

/// Four leaves, each with hosts on ports 1 and 2, and spines on ports 3 and 4.
fn lab() -> Lab {
    Lab::nvidia(&net::fat_tree(4, 2), "minhop")
}

/// What `cables` says of one port.
#[track_caller]
fn end(cables: &Run, guid: u64, port: u8) -> Value {
    let node = format!("{guid:#018x}");

    for cable in list(&cables.json()["cables"]) {
        for end in [&cable["a"], &cable["b"]] {
            if end["node"] == node && end["port"] == port {
                return end.clone();
            }
        }
    }
    panic!("no port {port} of {node} in {}", cables.out);
}

/// Asserts that the warnings are these and no others. Each is a check and words of its finding.
#[track_caller]
fn warns_of(report: &Run, expected: &[(&str, &str)]) {
    let mut lines = Vec::new();
    for finding in report.warnings() {
        let [check, location, summary] =
            ["check", "location", "summary"].map(|key| text(&finding[key]));
        lines.push(format!("{check} {location}: {summary}"));
    }

    for (check, words) in expected {
        let is_it = |line: &String| line.starts_with(check) && line.contains(words);
        assert!(lines.iter().any(is_it), "no \"{words}\" in {lines:#?}");
    }
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
}

#[test]
fn cables_shows_what_the_devices_hold() {
    let lab = lab();
    lab.fault(LEAF3, 4, "raw_ber", 3e-7);
    lab.fault(LEAF3, 4, "effective_ber", 4e-14);
    lab.fault(LEAF3, 4, "symbol_ber", 5e-15);
    lab.fault(LEAF3, 4, "module_celsius", -2.5);
    lab.fault(HOST1, 1, "copper", 1.0);

    let cables = on(&lab, "cables --json");

    // The second port of a twin module has its lanes 4 to 7, which receive 1.24 to 1.27 mW.
    let optical = end(&cables, LEAF3, 4);
    let expected = json!({
        "faceplate": "1/2/2", "medium": "transceiver", "vendor": "NVIDIA", "part": "MMA4Z00-NS",
        "serial": "MT100005C02S0", "firmware": "46.120.70", "temperature": -2.5, "fec": "rs544",
        "rx_light_dbm": [0.93, 0.97, 1.0, 1.04], "tx_light_dbm": [1.58, 1.61, 1.64, 1.67],
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(optical[name], *value, "{name}");
    }
    for (name, ratio) in [
        ("raw_ber", 3e-7),
        ("effective_ber", 4e-14),
        ("symbol_ber", 5e-15),
    ] {
        let error = optical[name].as_f64().unwrap() / ratio - 1.0;
        assert!(error.abs() < 1e-6, "{name} in {optical}");
    }

    let copper = end(&cables, HOST1, 1);
    assert_eq!(copper["length_metres"], 1.5);
    assert_eq!(copper["temperature"], Value::Null);
}

#[test]
fn a_healthy_fabric_gives_no_warning() {
    let lab = lab();

    // None of these is a fault.
    lab.fault(EVERY_NODE, 0, "adaptive", 1.0);
    lab.fault(EVERY_NODE, 0, "wide_errors", 1.0);
    lab.fault(EVERY_NODE, 0, "delay_ms", 3.0);
    lab.fault(LEAF0, 2, "copper", 1.0);
    lab.fault(HOST1, 1, "copper", 1.0);
    lab.fault(LEAF1, 3, "raw_ber", 1e-6);
    lab.fault(LEAF1, 4, "own_reason", 22.0);
    lab.fault(LEAF2, 1, "module_celsius", 68.0);

    let report = on(&lab, DIAGNOSE);

    warns_of(&report, &[]);
    assert_eq!(report.status, 0, "{}", report.err);

    let skipped = report.json()["skipped"].to_string();
    assert!(skipped.contains("topology-mismatch"), "{skipped}");
    for check in ["link-ber", "module-health", "switch-health"] {
        assert!(!skipped.contains(&format!("\"{check}\"")), "{skipped}");
    }
}

#[test]
fn a_port_that_is_down_for_its_module_warns_from_one_reading() {
    let mut lab = lab();
    lab.console("Unlink \"leaf0\"[2]");
    lab.console("Unlink \"leaf1\"[2]");

    // The module's lane 5 is lane 1 of its second port.
    lab.fault(LEAF0, 2, "tx_fault", f64::from(1 << 5));

    let report = on(&lab, "diagnose --duration 0s --only module-health --json");
    warns_of(
        &report,
        &[("module-health", "transmitter on lane 1 of leaf0[2]")],
    );
}

#[test]
fn each_fault_gives_its_finding_live_and_from_a_recording() {
    let lab = lab();
    lab.fault(LEAF0, 1, "raw_ber", 1e-4);
    lab.fault(HOST1, 1, "effective_ber", 1e-9);
    lab.fault(LEAF3, 3, "symbol_ber", 1e-10);
    lab.fault(LEAF1, 1, "fec_tail", 14.0);
    lab.fault(LEAF1, 2, "resent", 1e-2);
    lab.fault(LEAF2, 3, "trouble", 15.0);
    lab.fault(LEAF2, 1, "module_celsius", 85.0);
    lab.fault(LEAF3, 2, "light", 0.01);
    lab.fault(LEAF0, 0, "chip_celsius", 106.0);
    lab.fault(SPINE0, 0, "failed_fan", 11.0);
    lab.fault(SPINE1, 0, "failed_supply", 1.0);

    let expected = [
        ("link-ber", "raw BER at leaf0[1]"),
        ("link-ber", "effective BER at host1"),
        ("link-ber", "symbol BER at leaf3[3]"),
        ("link-ber", "FEC at leaf1[1]"),
        ("link-ber", "leaf1[2](1/1/2) sent one codeword in 100"),
        ("link-ber", "firmware at leaf2[3]"),
        ("module-health", "85 °C"),
        ("module-health", "lane 2 of leaf3[2](1/1/2) is -20.0 dBm"),
        ("switch-health", "leaf0: The chip is at 106 °C"),
        ("switch-health", "spine0: It has 1 fan"),
        ("switch-health", "spine1: It has 1 power supply"),
    ];

    let live = on(&lab, DIAGNOSE);
    warns_of(&live, &expected);
    live.says("MT100000C01S0");

    on(
        &lab,
        "record --fabric -o run --duration 2s --interval 250ms",
    )
    .says("recorded");
    let recorded = on(&lab, "diagnose run --json");
    warns_of(&recorded, &expected);
    recorded.says("MT100000C01S0");
}

#[test]
fn a_refusal_costs_that_one_reading() {
    let lab = lab();
    lab.fault(LEAF0, 2, "refuse", PPCNT.into());
    lab.fault(LEAF1, 0, "refuse", PDDR.into());
    lab.fault(LEAF2, 1, "busy", PDDR.into());
    lab.fault(SPINE0, 0, "no_registers", 1.0);
    lab.fault(SPINE1, 0, "no_vendor_class", 1.0);

    let cables = on(&lab, "cables --json");

    let has_ber_and_serial = |guid, port| {
        let end = end(&cables, guid, port);
        [end["raw_ber"].is_number(), end["serial"].is_string()]
    };
    assert_eq!(has_ber_and_serial(LEAF0, 2), [false, true]);
    assert_eq!(has_ber_and_serial(LEAF0, 3), [true, true]);
    assert_eq!(has_ber_and_serial(LEAF1, 4), [true, false]);
    assert_eq!(has_ber_and_serial(LEAF2, 1), [true, false]);
    assert_eq!(has_ber_and_serial(LEAF2, 2), [true, true]);
    assert_eq!(has_ber_and_serial(SPINE0, 1), [false, false]);
    assert_eq!(has_ber_and_serial(SPINE1, 1), [false, false]);
    assert_eq!(has_ber_and_serial(LEAF3, 4), [true, true]);

    warns_of(&on(&lab, DIAGNOSE), &[]);
}

#[test]
fn a_register_that_is_never_answered_costs_no_other() {
    let lab = lab();
    lab.fault(LEAF0, 2, "ignore", PDDR.into());

    let cables = on(&lab, "cables --json");

    assert!(end(&cables, LEAF0, 2)["raw_ber"].is_number());
    assert!(end(&cables, LEAF0, 4)["serial"].is_string());
    assert!(end(&cables, LEAF3, 4)["serial"].is_string());
}

#[test]
fn a_multi_plane_adapter_opens_a_fabric_with_keys_for_each_port() {
    let lab = lab();
    lab.fault(LEAF3, 1, "raw_ber", 1e-4);
    lab.fault(EVERY_NODE, 0, "planes", 1.0);
    let expected = [("link-ber", "raw BER at leaf3[1]")];

    warns_of(&on(&lab, DIAGNOSE), &expected);

    let keys = lab.protect();
    on(&lab, DIAGNOSE).refuses("FABTOP_");

    let with_keys = run(lab.command(BINARY).env("FABTOP_KEY_DIR", keys), DIAGNOSE);
    warns_of(&with_keys, &expected);
}

#[test]
fn symbol_errors_are_seen_where_the_wide_counter_stays_zero() {
    let mut lab = lab();
    lab.fault(EVERY_NODE, 0, "wide_errors", 1.0);
    lab.console("PerformanceSet \"host1\"[1] PortCounters.SymbolErrorCounter=500");

    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --interval 100ms");

    let host = format!("{HOST1:#018x}");
    eventually("the errors", || {
        agent.metric(&["port_errors_total", &host]) == Some(500.0)
    });
}

#[test]
fn a_server_tells_why_a_link_flaps_and_that_its_module_was_swapped() {
    let mut lab = lab();
    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --interval 100ms");

    let port = format!("node=\"{LEAF3:#018x}\",port=\"3\"");
    eventually("the module's temperature", || {
        agent.metric(&["port_level", &port, "module_temperature"]) == Some(48.5)
    });

    lab.fault(LEAF3, 3, "own_reason", 2.0);
    lab.fault(LEAF3, 0, "swaps", 1.0);
    let mut drops = 0;
    eventually("the reason", || {
        drops += 1;
        lab.console(&format!(
            "PerformanceSet \"leaf3\"[3] PortCounters.LinkDownedCounter={}",
            drops.min(250)
        ));

        let document: Value = serde_json::from_str(&agent.get("api/v1/findings")).unwrap();
        let mut findings = list(&document["findings"]).iter();
        findings.any(|finding| {
            let last_drop = &finding["evidence"]["last_drop"];
            finding["check"] == "link-flapping" && text(&last_drop["reason"]).contains("error")
        })
    });

    eventually("the swap", || {
        let events = agent.get("api/v1/events");
        events.contains("MT100005C02S1 replaced MT100005C02S0")
    });
}

/// Asserts by tshark that a capture has Gets alone, that none clears PPCNT, and that it has PPCNT.
#[track_caller]
fn only_reads(lab: &Lab, capture: &str) {
    // The register starts 12 bytes into the MAD's data, and `clr` is the top bit of its second word.
    const CLEAR_DIGIT: usize = 2 * (12 + 4);

    let mut tshark = Command::new("tshark");
    tshark.arg("-r").arg(lab.path(capture));
    let fields = "-T fields -e infiniband.mad.method -e infiniband.mad.mgmtclass \
                  -e infiniband.mad.attributemodifier -e infiniband.mad.data";

    let mut methods = BTreeSet::new();
    let mut ppcnt_reads = 0;
    for line in run(&mut tshark, fields).out.lines() {
        let [method, class, modifier, data] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        methods.insert(method.to_owned());

        if class == "0x0a" && modifier == format!("{PPCNT:#010x}") {
            assert!(data.as_bytes()[CLEAR_DIGIT] < b'8', "{line}");
            ppcnt_reads += 1;
        }
    }

    assert_eq!(Vec::from_iter(methods), ["0x01", "0x81"]);
    assert!(ppcnt_reads > 0);
}

#[test]
fn diagnose_and_serve_send_no_set_and_clear_nothing() {
    let mut lab = lab();
    lab.fault(LEAF0, 1, "raw_ber", 1e-4);
    let faults = lab.read("faults");

    // A counter that has stopped at its top is the one that a tool is tempted to clear.
    lab.console("PerformanceSet \"leaf3\"[3] PortCounters.SymbolErrorCounter=65535");

    on(&lab, "diagnose --duration 1s --capture diagnose.pcap").says("link-ber");
    only_reads(&lab, "diagnose.pcap");

    let flags = "--fabric --interval 100ms --capture serve.pcap";
    let agent = Agent::start(&mut lab.command(BINARY), flags);
    eventually("a finding", || {
        agent.get("api/v1/findings").contains("raw BER at")
    });
    agent.stop();
    only_reads(&lab, "serve.pcap");

    // The stand-in writes each clearing into this file.
    assert_eq!(lab.read("faults"), faults);
}
