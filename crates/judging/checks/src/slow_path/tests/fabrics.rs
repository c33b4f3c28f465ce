//! Fabrics whose switches, rates and routes are known.

use super::*;

fn slow_at(topology: Topology, name: &str, share: f64) -> Topology {
    let known = topology.clone();
    let sender = port(&known, name);

    probed(topology, |from, to, pair| {
        scale(pair, crosses(&known, from, to, sender), share)
    })
}

fn add_activity(topology: &mut Topology, name: &str, errors: u64, stall: f64, used: f64) {
    let activity = PortActivity {
        port: topology.reference(port(topology, name)),
        errors: Some(errors),
        peak_stall: Some(stall),
        peak_use: Some(used),
    };
    probe_of(topology).activity.push(activity);
}

#[test]
fn a_sound_tree_has_no_finding_and_every_link_is_crossed() {
    let topology = probed(tree(), |_, _, _| {});

    assert_eq!(judged(&topology).findings, []);
    assert!(!notes(&topology).contains("probe"), "{}", notes(&topology));
}

#[test]
fn links_that_no_pair_crossed_are_a_gap() {
    let mut topology = probed(tree(), |_, _, _| {});
    probe_of(&mut topology).pairs.retain(|pair| pair.round == 0);

    assert!(notes(&topology).contains("did not cross 16 links"));
}

#[test]
fn a_slow_link_between_switches_is_named_with_its_direction() {
    let topology = slow_at(tree(), "spine02[3]", 0.5);

    let finding = only(&topology);

    let ends = ["leaf03[6]", "spine02[3]"].map(|name| topology.reference(port(&topology, name)));
    assert!(finding.ports.len() == 2 && ends.iter().all(|end| finding.ports.contains(end)));
    assert!(
        finding
            .summary
            .starts_with("Data crosses it from spine02 at 96.0 Gb/s")
    );
    assert_eq!(finding.repairs.len(), 1);
}

#[test]
fn a_dead_link_between_switches_is_one_finding() {
    let known = tree();
    let ends = ["leaf03[6]", "spine02[3]"].map(|name| port(&known, name));
    let topology = probed(tree(), |from, to, pair| {
        let is_cut =
            |&end: &PortId| crosses(&known, from, to, end) || crosses(&known, to, from, end);
        fail(pair, ends.iter().any(is_cut), PairFailure::Unreachable);
    });

    assert!(only(&topology).ports.contains(&known.reference(ends[0])));
}

#[test]
fn a_leaf_that_slows_all_its_pairs_is_one_finding_with_or_without_routes() {
    for adaptive in [false, true] {
        let mut known = tree();
        known.adaptive = Some(adaptive);
        let leaf = known.far_node(port(&known, "node005"));

        let whole = probed(known.clone(), |from, to, pair| {
            scale(
                pair,
                known.far_node(from) == leaf || known.far_node(to) == leaf,
                0.5,
            );
        });
        let uplinks = probed(known.clone(), |from, to, pair| {
            scale(
                pair,
                known.far_node(from) == leaf && known.far_node(to) != leaf,
                0.5,
            );
        });

        assert_eq!(only(&whole).location, "leaf02");
        assert_eq!(only(&uplinks).location, "leaf02 (uplinks)");
    }
}

#[test]
fn tables_are_not_believed_where_routing_is_adaptive() {
    let mut topology = tree();
    topology.adaptive = Some(true);
    let topology = slow_at(topology, "leaf03[6]", 0.4);

    let finding = only(&topology);

    assert_eq!(finding.ports, []);
    assert!(finding.location.contains("leaf03"), "{}", finding.location);
    assert!(notes(&topology).contains("Routing is adaptive"));
}

#[test]
fn counters_tell_a_sick_link_from_a_slow_host_and_from_other_traffic() {
    let cases = [
        (7, 0.0, 0.4, "errors", Severity::Warning, 2),
        (0, 0.6, 0.4, "host", Severity::Warning, 1),
        (0, 0.0, 0.97, "other-traffic", Severity::Info, 1),
        (0, 0.0, 0.4, "unknown", Severity::Warning, 1),
    ];

    for (errors, stall, used, cause, severity, ports) in cases {
        let mut topology = slow_at(tree(), "leaf01[2]", 0.4);
        add_activity(&mut topology, "leaf01[2]", errors, stall, used);

        let finding = only(&topology);

        assert_eq!(finding.evidence["cause"], cause);
        assert_eq!((finding.severity, finding.ports.len()), (severity, ports));
        assert_eq!(finding.hosts, ["node002"]);
    }
}

#[test]
fn a_link_is_called_clean_only_if_both_ends_were_read() {
    let mut topology = slow_at(tree(), "leaf01[2]", 0.4);

    add_activity(&mut topology, "node002", 0, 0.0, 0.4);
    assert!(only(&topology).summary.contains("the other was not read"));

    add_activity(&mut topology, "leaf01[2]", 0, 0.0, 0.4);
    assert!(
        only(&topology)
            .summary
            .contains("Its link counted no errors")
    );
}

#[test]
fn a_slow_pcie_link_is_the_cause_and_is_told_once() {
    let mut topology = tree();
    let adapter = port(&topology, "node002");
    let node = topology[adapter].node;
    topology[node].pcie = Some(Pcie {
        width: 8,
        max_width: 16,
        speed: 16.0,
        max_speed: 16.0,
    });
    let topology = probed(topology, |from, to, pair| {
        scale(pair, from == adapter || to == adapter, 0.54);
    });

    assert_eq!(only(&topology).evidence["cause"], "pcie");

    let mut findings = report(REGISTRY, topology).findings;
    findings.retain(|finding| finding.severity > Severity::Info);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!(findings[0].check, "link-degraded");
}

#[test]
fn older_adapters_and_narrow_links_are_held_to_their_own_rate() {
    let mut known = tree();
    let older = ["node001", "node006", "node007", "leaf04[5]"].map(|name| port(&known, name));
    let older = older.map(|port| [port, known[port].peer.unwrap()]).concat();
    for &end in &older {
        known[end].rate = Rate::parse("4xEDR");
    }

    let topology = probed(known.clone(), |from, to, pair| {
        scale(
            pair,
            older.iter().any(|&end| crosses(&known, from, to, end)),
            0.5,
        );
    });

    assert_eq!(judged(&topology).findings, []);
}

#[test]
fn pairs_that_are_all_far_below_line_rate_are_slow_unless_the_messages_are_small() {
    let with_size = |size| {
        probed(tree(), |_, _, pair| {
            scale(pair, true, 0.4);
            pair.size = size;
        })
    };

    assert_eq!(only(&with_size(65536)).evidence["kind"], "below-line-rate");
    assert_eq!(judged(&with_size(64)).findings, []);
}

#[test]
fn an_adapter_with_only_slower_partners_is_a_gap() {
    let mut topology = tree();
    let older: Vec<PortId> = topology.host_ports().skip(1).collect();
    for port in older {
        topology[port].rate = Rate::parse("4xEDR");
    }
    let topology = probed(topology, |_, _, pair| scale(pair, true, 0.5));

    assert!(notes(&topology).contains("did not try node001"));
}

#[test]
fn longer_paths_may_take_longer() {
    let known = tree();
    let topology = probed(tree(), |from, to, pair| {
        if known.far_node(from) != known.far_node(to) {
            pair.latency = Some(latency(9e-6));
        }
    });

    assert_eq!(judged(&topology).findings, []);
}

#[test]
fn a_rank_that_left_is_not_also_a_dead_link() {
    let gone = port(&tree(), "node002");
    let mut topology = probed(tree(), |from, to, pair| {
        fail(
            pair,
            (from == gone || to == gone) && pair.round >= 1,
            PairFailure::Unreachable,
        );
    });
    probe_of(&mut topology).absent.push(AbsentRank {
        rank: 1,
        host: Some("node002".into()),
        left_in_round: Some(1),
        reason: None,
    });

    assert_eq!(only(&topology).evidence["kind"], "absent");
}

#[test]
fn an_older_model_may_send_fewer_small_messages() {
    let mut topology = tree();
    let older = port(&topology, "node002");
    let node = topology[older].node;
    topology[node].device_id = 0x1013;

    let topology = probed(topology, |from, to, pair| {
        scale(pair, from == older || to == older, 0.5);
        pair.size = 64;
    });

    assert_eq!(judged(&topology).findings, []);
}
