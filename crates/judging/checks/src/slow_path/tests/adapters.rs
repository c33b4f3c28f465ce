//! A few adapters whose switch is not known.

use super::*;

const ODD: PortId = PortId(1);

#[test]
fn an_adapter_that_receives_a_quarter_is_the_only_finding_despite_noise() {
    for (devices, seed) in (3..=8).flat_map(|devices| (0..30).map(move |seed| (devices, seed))) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let topology = probed(lab(devices), |_, to, pair| {
            scale(pair, to == ODD, 0.25);
            scale(pair, true, 0.8 + 0.4 * rng.f64());
        });

        let finding = only(&topology);

        assert_eq!(finding.ports, [topology.reference(ODD)]);
        assert_eq!(finding.evidence["direction"], "receive");
        assert_eq!(finding.hosts, ["lab"]);
    }
}

#[test]
fn an_even_fabric_with_noise_has_no_finding() {
    for (devices, seed) in (2..=12).flat_map(|devices| (0..50).map(move |seed| (devices, seed))) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let topology = probed(lab(devices), |_, _, pair| {
            scale(pair, true, 0.8 + 0.4 * rng.f64());
            pair.latency = Some(latency(1e-3 * (1.0 + 2.0 * rng.f64())));
        });

        assert_eq!(
            judged(&topology).findings,
            [],
            "{devices} devices, seed {seed}"
        );
    }
}

#[test]
fn one_bad_round_is_cleared_by_the_others() {
    for (devices, round) in (2..=8).flat_map(|devices| (0..4).map(move |round| (devices, round))) {
        let slow = probed(lab(devices), |_, to, pair| {
            scale(pair, to == ODD && pair.round == round, 0.2);
        });
        let silent = probed(lab(devices), |_, to, pair| {
            fail(
                pair,
                to == ODD && pair.round == round,
                PairFailure::Unreachable,
            );
        });

        assert_eq!(
            judged(&slow).findings,
            [],
            "{devices} devices, round {round}"
        );
        assert_eq!(
            judged(&silent).findings,
            [],
            "{devices} devices, round {round}"
        );
    }
}

#[test]
fn both_directions_are_one_finding() {
    let topology = probed(lab(3), |from, to, pair| {
        scale(pair, from == ODD || to == ODD, 0.25)
    });

    let finding = only(&topology);

    assert_eq!(finding.evidence["direction"], "both");
    assert_eq!(
        finding.summary,
        "Data leaves it at 8.00 Mb/s and reaches it at 8.00 Mb/s, where like pairs reach 32.0 Mb/s."
    );
}

#[test]
fn a_slow_half_is_named_and_the_other_half_is_not() {
    for (devices, is_slow) in [4, 8, 64].into_iter().flat_map(|devices| {
        let tests: [fn(u32, u32) -> bool; 2] =
            [|port, _| port % 2 == 1, |port, all| port < all / 2];
        tests.map(|test| (devices, move |port: PortId| test(port.0, devices)))
    }) {
        let topology = probed(lab(devices), |from, to, pair| {
            scale(pair, is_slow(from) || is_slow(to), 0.6);
        });

        let findings = judged(&topology).findings;
        let blamed = findings.iter().flat_map(|finding| &finding.ports);
        let mut blamed: Vec<_> = blamed
            .map(|port| topology.find_port(port).unwrap())
            .collect();
        blamed.sort();

        let slow: Vec<_> = topology.port_ids().filter(|&port| is_slow(port)).collect();
        assert_eq!(blamed, slow);
        assert_eq!(findings.len(), slow.len());
    }
}

#[test]
fn each_failure_of_one_adapter_is_one_finding() {
    let cases = [
        (PairFailure::Unreachable, Severity::Critical),
        (PairFailure::Corrupt, Severity::Critical),
        (PairFailure::Refused, Severity::Warning),
    ];

    for (failure, severity) in cases {
        for (devices, since) in (3..=9).flat_map(|devices| [(devices, 0), (devices, 2)]) {
            let topology = probed(lab(devices), |from, to, pair| {
                fail(
                    pair,
                    (from == ODD || to == ODD) && pair.round >= since,
                    failure,
                );
            });

            let finding = only(&topology);

            assert_eq!(
                finding.ports,
                [topology.reference(ODD)],
                "{devices} {since}"
            );
            assert_eq!(finding.severity, severity);
            assert_eq!(finding.evidence["kind"], failure.name());
        }
    }
}

#[test]
fn data_that_was_corrupt_only_once_is_still_critical() {
    let topology = probed(lab(4), |_, to, pair| {
        fail(pair, to == ODD && pair.round == 0, PairFailure::Corrupt);
    });

    assert_eq!(only(&topology).severity, Severity::Critical);
}

#[test]
fn where_no_pair_works_no_adapter_is_blamed() {
    for devices in [2, 3, 8] {
        let topology = probed(lab(devices), |_, _, pair| {
            fail(pair, true, PairFailure::Unreachable)
        });

        let finding = only(&topology);

        assert_eq!(finding.ports, []);
        assert!(finding.location.contains("rxe0") && finding.location.contains("rxe1"));
    }
}

#[test]
fn of_two_adapters_neither_is_blamed_for_a_slow_direction() {
    let topology = probed(lab(2), |_, to, pair| scale(pair, to == ODD, 0.25));

    let finding = only(&topology);

    assert_eq!(finding.ports, []);
    assert_eq!(finding.location, "lab rxe0 or lab rxe1");
    assert!(finding.summary.contains("cannot tell which"));
}

#[test]
fn two_adapters_with_no_real_rate_are_not_vouched_for() {
    let topology = probed(lab(2), |_, _, _| {});

    assert!(notes(&topology).contains("are fast enough is not known"));
}

#[test]
fn high_latency_is_named_unless_the_adapter_is_slow_too() {
    for (share, kind) in [(1.0, "latency"), (0.25, "bandwidth")] {
        let topology = probed(lab(4), |from, to, pair| {
            scale(pair, to == ODD, share);
            if from == ODD || to == ODD {
                pair.latency = Some(latency(20e-6));
            }
        });

        let finding = only(&topology);

        assert_eq!(finding.ports, [topology.reference(ODD)]);
        assert_eq!(finding.evidence["kind"], kind);
    }
}

#[test]
fn devices_in_software_that_share_busy_processors_are_not_slow() {
    let mut alarms = Vec::new();

    for (devices, seed) in (3..=8).flat_map(|devices| (0..50).map(move |seed| (devices, seed))) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let topology = probed(lab(devices), |_, _, pair| {
            // Most pairs get a part of a processor, and a few have one to themselves.
            let share = if rng.f64() < 0.15 { 1.0 } else { 0.45 };
            scale(pair, true, share * (0.55 + 0.6 * rng.f64()));
        });

        if !judged(&topology).findings.is_empty() {
            alarms.push((devices, seed));
        }
    }

    assert!(alarms.len() <= 3, "over 1% of the probes: {alarms:?}");
}

#[test]
fn two_limited_devices_in_software_are_both_named() {
    for devices in 4..=8 {
        let topology = probed(lab(devices), |_, to, pair| {
            scale(pair, to == ODD || to == PortId(2), 0.25);
        });

        assert_eq!(judged(&topology).findings.len(), 2, "{devices} devices");
    }
}

#[test]
fn lost_acknowledgements_are_no_second_fault() {
    for devices in 3..=6 {
        let mut is_first = true;
        let topology = probed(lab(devices), |from, to, pair| {
            scale(pair, to == ODD, 0.01);

            // One stream loses no acknowledgement that matters, and so clears the sender.
            if from == ODD && !std::mem::take(&mut is_first) {
                scale(pair, true, 0.45);
            }
        });

        assert_eq!(only(&topology).ports, [topology.reference(ODD)]);
    }
}

#[test]
fn a_few_lucky_latencies_make_no_device_in_software_late() {
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let topology = probed(lab(8), |_, _, pair| {
            let is_lucky = rng.f64() < 0.08;
            let milliseconds = if is_lucky { 0.8 } else { rng.u8(6..40).into() };
            pair.latency = Some(latency(milliseconds / 1e3));
        });

        assert_eq!(judged(&topology).findings, [], "seed {seed}");
    }
}

#[test]
fn a_delay_stands_out_from_scattered_latencies() {
    for devices in 3..=8 {
        let mut rng = fastrand::Rng::with_seed(devices.into());
        let topology = probed(lab(devices), |from, to, pair| {
            let delay = if from == ODD || to == ODD { 10e-3 } else { 0.0 };
            pair.latency = Some(latency(delay + 3e-3 * rng.f64()));
        });

        assert_eq!(only(&topology).ports, [topology.reference(ODD)]);
    }
}

#[test]
fn a_busy_processor_is_no_late_path() {
    let topology = probed(lab(4), |from, to, pair| {
        let mut measured = latency(0.4e-3);
        if from == ODD || to == ODD {
            measured.median = 10e-3;
        }
        pair.latency = Some(measured);
    });

    assert_eq!(judged(&topology).findings, []);
}

#[test]
fn a_baseline_shows_that_all_became_slower() {
    let after = |share: f64| {
        let baseline = probed(lab(4), |_, _, _| {});
        let mut frame = Frame::default();
        frame.reset(&Layout::new(Arc::new(baseline), []), 0);

        let mut engine = Engine::new(&[CHECK], Options::default(), Outlook::WholeSpan);
        engine.set_baseline(frame);
        engine.set_topology(&Arc::new(probed(lab(4), |_, _, pair| {
            scale(pair, true, share)
        })));
        engine.report().findings
    };

    assert_eq!(after(0.9), []);
    assert_eq!(after(0.5)[0].evidence["kind"], "slower-than-baseline");
}

#[test]
fn absent_ranks_are_a_finding_though_nothing_was_measured() {
    let mut topology = probed(lab(1), |_, _, _| {});
    for rank in [1, 2] {
        probe_of(&mut topology).absent.push(AbsentRank {
            rank,
            host: Some(format!("node{rank}")),
            left_in_round: None,
            reason: None,
        });
    }

    let finding = only(&topology);

    assert_eq!(finding.location, "ranks 1, 2 on node[1-2]");
    assert_eq!(finding.hosts, ["node1", "node2"]);
}

#[test]
fn nothing_is_judged_without_measurements() {
    for topology in [healthy(), probed(lab(1), |_, _, _| {})] {
        assert_eq!(report(&[CHECK], topology).skipped[0].check, "slow-path");
    }
}
