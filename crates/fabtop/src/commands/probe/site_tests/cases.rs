//! What an operator should be told of each site.

use super::*;

#[test]
fn sound_fabrics_pass_and_a_fifth_of_slow_adapters_is_named() {
    for form in [
        "fat-tree:4,4,4",
        "fat-tree3:4,6",
        "dragonfly+:4,6",
        "torus:4x4",
    ] {
        for knowledge in ["routes", "adaptive", "nothing"] {
            let mut site = Site::new(form);
            site.file.adaptive = Some(knowledge == "adaptive");
            if knowledge == "nothing" {
                site.file = Topology::default();
            }
            assert_eq!(site.slow_paths(), [""; 0], "{form} {knowledge}");

            let slow: Vec<PortId> = site.ports.iter().copied().step_by(5).collect();
            for &port in &slow {
                site.slow(port, 0.6);
            }
            assert_eq!(site.slow_paths().len(), slow.len(), "{form} {knowledge}");
        }
    }
}

#[test]
fn a_slow_link_between_switches_is_named_by_the_files_routes() {
    let mut site = Site::new("fat-tree:4,4,4");
    let leaf = site.real.far_node(site.ports[0]).unwrap();
    let trunk = site.real[leaf].port(6).unwrap();
    site.slow(trunk, 0.5);

    assert_eq!(site.slow_paths(), [site.real.link_label(trunk, "<->")]);
}

#[test]
fn a_few_hosts_have_one_finding_for_one_slow_adapter() {
    for hosts in [2, 3, 5] {
        let mut site = Site::new("fat-tree:4,4,4");
        site.ports.truncate(hosts);
        assert_eq!(site.slow_paths(), [""; 0]);

        site.slow(site.ports[1], 0.5);
        let found = site.slow_paths();
        assert!(
            found.len() == 1 && found[0].contains("node002"),
            "{found:?}"
        );
    }
}

#[test]
fn a_fault_at_a_host_outside_the_job_does_not_fail_it() {
    let mut site = Site::new("fat-tree:4,4,4");
    site.set_rate(site.ports[15], "1xHDR");
    assert_eq!(site.warnings().len(), 1);

    site.ports.truncate(6);
    assert_eq!(site.warnings(), []);
}

#[test]
fn what_hosts_see_of_their_ports_outdates_the_file() {
    let mut site = Site::new("rails:8,4");
    let port = site.ports[1];
    for end in site.ends(port) {
        site.file[end].rate = Rate::parse("1xSDR");
    }
    assert_eq!(site.warnings(), []);

    site.file = site.real.clone();
    site.real[port].state = Some(PortState::Down);
    let found = site.warnings();
    let is_named = |found: &Finding| found.ports.contains(&site.real.reference(port));
    assert!(found.iter().any(is_named), "{found:#?}");
}

#[test]
fn a_host_that_is_slow_on_all_rails_is_one_finding() {
    for hosts in [3, 5, 16] {
        let mut site = Site::new(&format!("rails:{hosts},8"));
        let host = site.host(site.ports[0]);
        for port in site.ports.clone() {
            if site.host(port) == host {
                site.slow(port, 0.5);
            }
        }

        assert_eq!(site.slow_paths(), [host]);
    }
}

#[test]
fn a_host_with_other_names_is_measured_or_else_is_a_finding() {
    for (form, is_measured) in [("fat-tree:4,4,4", true), ("rails:8,4", false)] {
        let mut site = Site::new(form);
        site.renamed.push(site.host(site.ports[0]));
        assert_eq!(site.slow_paths(), [""; 0]);

        site.file = Topology::default();
        assert_eq!(site.slow_paths().is_empty(), is_measured);
    }
}

#[test]
fn a_slower_partner_does_not_clear_an_adapter_at_half_its_rate() {
    for index in [0, 5, 6, 15] {
        let mut site = Site::new("fat-tree:4,4,4");
        for (place, port) in site.ports.clone().into_iter().enumerate() {
            if place % 3 == 1 {
                site.set_rate(port, "4xEDR");
            }
        }
        assert_eq!(site.slow_paths(), [""; 0]);

        let port = site.ports[index];
        site.slow(port, 0.5);
        let found = site.slow_paths();
        assert!(
            found.len() == 1 && found[0].contains(&site.host(port)),
            "{index} {found:?}"
        );
    }
}

#[test]
fn an_adapter_that_is_alone_on_its_leaf_is_named_and_the_leaf_is_not() {
    let mut site = Site::new("fat-tree:4,4,4");
    site.ports.truncate(9);
    site.slow(site.ports[8], 0.5);

    assert_eq!(site.slow_paths(), [site.real.label(site.ports[8])]);
}

#[test]
fn one_slow_rail_between_two_hosts_is_one_finding_that_names_both_adapters() {
    let mut site = Site::new("rails:2,8");
    site.slow(site.ports[0], 0.5);
    assert_eq!(site.slow_paths(), ["gpu001 mlx5_0 or gpu002 mlx5_0"]);

    site.file = Topology::default();
    assert_eq!(site.slow_paths(), ["gpu001 mlx5_0 or gpu002 mlx5_0"]);
}

#[test]
fn slow_uplinks_are_found_though_they_slow_half_of_the_pairs() {
    for share in [0.5, 0.72] {
        let mut site = Site::new("fat-tree:4,8,8");
        let leaf = site.real.far_node(site.ports[0]).unwrap();
        for number in 9..=16 {
            site.slow(site.real[leaf].port(number).unwrap(), share);
        }
        assert_eq!(site.slow_paths(), ["leaf01 (uplinks)"]);

        site.file = Topology::default();
        assert_eq!(site.slow_paths().len(), 1, "{share}");
    }
}
