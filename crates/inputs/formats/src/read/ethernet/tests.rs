//! The files of RoCE hosts and Ethernet switches, alone and together.

use crate::testing::{Loaded, load, load_one};
use crate::{Files, adopt_plans, parse};
use fabtop_model::{Collector, LinkLayer, PortState};
use serde_json::json;

const PAUSES: &str = "NIC statistics:\n     rx_prio3_pause: 7\n";

/// Each cable is an interface, the far system and its port.
fn lldp(cables: &[[&str; 3]]) -> String {
    let entry = |[interface, system, port]: &[&str; 3]| {
        json!({*interface: {
            "chassis": {*system: {
                "id": {"type": "mac", "value": "02:00:00:00:00:01"},
                "capability": [{"type": "Bridge", "enabled": true}],
            }},
            "port": {"id": {"type": "ifname", "value": port}},
        }})
    };
    let entries: Vec<_> = cables.iter().map(entry).collect();

    format!("{:#}\n", json!({"lldp": {"interface": entries}}))
}

fn prefixed(host: &str, text: &str) -> String {
    let lines = text.lines().map(|line| format!("{host}: {line}\n"));
    lines.collect()
}

fn clean(loaded: Loaded) -> Loaded {
    assert_eq!(loaded.problems, [""; 0]);
    loaded
}

#[test]
fn an_interface_is_named_by_whatever_stands_above_it() {
    let in_shell = format!(
        "$ pdsh -w gpu01 ethtool -S eth2\n{}",
        prefixed("gpu01", PAUSES)
    );

    for (text, name) in [
        (PAUSES.to_owned(), "unknown interface"),
        (format!("ethtool -S eth2\n{PAUSES}"), "unknown eth2"),
        (format!("eth2\n{PAUSES}"), "unknown eth2"),
        (
            format!("[root@gpu01 ~]# ethtool -S eth2\n{PAUSES}"),
            "gpu01 eth2",
        ),
        (
            format!("me@login:~$ ssh gpu01 ethtool -S eth2\n{PAUSES}"),
            "gpu01 eth2",
        ),
        (
            "# ethtool -S eth2 | grep pause\n rx_prio3_pause: 7\n".into(),
            "unknown eth2",
        ),
        (in_shell, "gpu01 eth2"),
    ] {
        let values = clean(load_one(&text)).values();

        assert_eq!(values, [format!("{name} rx_prio3_pause=7.0")], "{text}");
    }
}

#[test]
fn several_interfaces_stay_apart() {
    for text in [
        format!("$ for i in eth2 eth3; do ethtool -S $i; done\n{PAUSES}{PAUSES}"),
        format!("+ ethtool -S eth2\n{PAUSES}+ ethtool -S eth3\n{PAUSES}"),
        format!("== eth2 ==\n{PAUSES}== eth3 ==\n{PAUSES}"),
        format!("--- eth2\n{PAUSES}--- eth3\n{PAUSES}"),
    ] {
        let expected = ["eth2", "eth3"].map(|name| format!("unknown {name} rx_prio3_pause=7.0"));

        assert_eq!(clean(load_one(&text)).values(), expected, "{text}");
    }
}

#[test]
fn nameless_files_are_not_one_interface() {
    let loaded = load(&[("a/ethtool.txt", PAUSES), ("b/ethtool.txt", PAUSES)]);

    assert_eq!(
        clean(loaded).values(),
        [
            "a interface rx_prio3_pause=7.0",
            "b interface rx_prio3_pause=7.0"
        ]
    );
}

#[test]
fn what_is_cut_or_repeated_is_reported() {
    let neighbours = lldp(&[["eth2", "leaf", "swp1"]]);

    for (text, words) in [
        (
            format!("$ ethtool -S eth2\n{PAUSES}").repeat(2),
            "--baseline",
        ),
        ("link mlx5_0/1 out_of_buffer 1\n".repeat(2), "--baseline"),
        (
            "[{\n\"dup_req\": 5,\n\"ifname\": \"a\",\n\"port\": 1\n}]".into(),
            "reordered",
        ),
        ("NIC statistics:\n".into(), "has no counters"),
        ("link mlx5_0/1 out_of_buffer\n".into(), "has no count"),
        ("Port Rx PFC0\nEthernet0 1 2\n".into(), "cut or damaged"),
        (neighbours[..100].into(), "cut or damaged"),
        (neighbours.repeat(2), "does not say whose"),
    ] {
        let problems = load_one(&text).problems.join("\n");

        assert!(problems.contains(words), "{text}: {problems}");
    }
}

#[test]
fn every_form_of_rdma_statistic_gives_the_same_counters() {
    let document = json!([{"ifname": "mlx5_0", "port": 1, "out_of_buffer": 2, "np_cnp_sent": 3}]);

    for text in [
        "link mlx5_0/1 out_of_buffer 2 np_cnp_sent 3 \n".into(),
        "link mlx5_0/1\n    out_of_buffer 2\n    np_cnp_sent 3\n".into(),
        format!("{document}\n"),
        format!("{document:#}\n"),
    ] {
        let values = clean(load_one(&text)).values();

        assert_eq!(
            values,
            ["mlx5_0 out_of_buffer=2.0", "mlx5_0 np_cnp_sent=3.0"],
            "{text}"
        );
    }
}

#[test]
fn only_a_link_without_a_lid_is_ethernet() {
    let text = "link mlx5_0/1 lid 5 sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP netdev ib0\n\
                link mlx5_1/1 state DOWN physical_state DISABLED netdev eth2\n";

    let loaded = clean(load_one(text));

    let [infiniband, ethernet] = loaded.topology.ports() else {
        panic!("there are two ports");
    };
    assert_eq!(infiniband.link_layer, LinkLayer::Infiniband);
    assert_eq!(infiniband.netdev, None);
    assert_eq!(ethernet.link_layer, LinkLayer::Ethernet);
    assert_eq!(ethernet.state, Some(PortState::Down));
    assert_eq!(ethernet.physical_state, Some(3));
}

#[test]
fn one_hosts_outputs_make_one_port() {
    let log = format!(
        "root@gpu01:~# ethtool -S eth2\n{PAUSES}\
         root@gpu01:~# rdma statistic\nlink mlx5_0/1 out_of_buffer 2\n\
         root@gpu01:~# lldpctl -f json\n{}\
         root@gpu01:~# rdma link\nlink mlx5_0/1 state ACTIVE netdev eth2\n",
        lldp(&[["eth2", "leaf.site", "Ethernet0"]])
    );
    let switch = "admin@leaf:~$ show pfc counters\n Port Tx PFC0 PFC1\n---- ----\n\
                  Ethernet0 N/A N/A N/A 1,200 N/A N/A N/A N/A\n";

    let loaded = clean(load(&[("log", &log), ("switch", switch)]));

    assert_eq!(loaded.links(), ["gpu01 mlx5_0 - leaf.site[Ethernet0]"]);
    assert_eq!(
        loaded.values(),
        [
            "gpu01 mlx5_0 out_of_buffer=2.0",
            "gpu01 mlx5_0 rx_prio3_pause=7.0",
            "leaf.site[Ethernet0] tx_prio3_pause=1200.0"
        ]
    );
}

#[test]
fn a_cable_that_both_ends_list_is_one_whatever_they_announce() {
    let leaf = lldp(&[
        ["Ethernet0", "gpu01.site", "02:00:00:00:00:02"],
        ["Ethernet8", "spine", "etp1"],
        ["Ethernet12", "spine", "etp2"],
        ["eth0", "office", "swp7"],
    ]);
    let spine = lldp(&[["Ethernet0", "leaf", "etp3"], ["Ethernet4", "leaf", "etp4"]]);
    let host = lldp(&[["eth2", "leaf", "etp1"], ["eth2.100", "leaf", "etp1"]]);

    let text = prefixed("gpu01", &host);
    let loaded = load(&[
        ("leaf.json", &leaf),
        ("spine.json", &spine),
        ("hosts", &text),
    ]);

    assert_eq!(
        clean(loaded).links(),
        [
            "gpu01 eth2 - leaf[Ethernet0]",
            "leaf[Ethernet12] - spine[Ethernet4]",
            "leaf[Ethernet8] - spine[Ethernet0]"
        ]
    );
}

#[test]
fn a_bond_on_two_leaves_is_no_conflict_but_a_plain_interface_is() {
    for (interface, problems) in [("bond0", 0), ("eth2", 1)] {
        let leaf = lldp(&[["swp1", "gpu01", interface]]);

        let loaded = load(&[("a.json", &leaf), ("b.json", &leaf)]);

        assert_eq!(loaded.problems.len(), problems);
        assert_eq!(loaded.links().len(), 2 - problems);
    }
}

#[test]
fn a_table_names_interfaces_and_states_their_rate() {
    let leaf = lldp(&[["swp1", "gpu01", "gpu0"]]).replace("true", "false");
    let table = "switch,ifName,ifHighSpeed,SAI_PORT_STAT_PFC_3_RX_PAUSE_DURATION_US\n\
                 leaf.site,swp1,400000,500000\n\
                 gpu01,gpu0,,250000\n";

    let loaded = clean(load(&[("leaf.json", &leaf), ("table", table)]));

    assert_eq!(
        loaded.values(),
        [
            "leaf[swp1] rx_prio3_pause_duration=0.5",
            "gpu01 gpu0 rx_prio3_pause_duration=0.25"
        ]
    );
    for port in loaded.topology.ports() {
        assert_eq!(port.stated_gbps, Some(400.0));
    }
}

#[test]
fn only_a_plan_of_ethernet_stands_for_a_topology_that_is_lacking() {
    let plan = "from,from_port,to,to_port,rate\nleaf,swp1,gpu01,eth2,25G\n";
    let of_infiniband = "from,from_port,to,to_port\nleaf,1,gpu01,1\n";
    let leaf = lldp(&[["swp9", "gpu01", "eth2"]]);

    for (texts, expected) in [
        (vec![plan], vec!["leaf[swp1] - gpu01 eth2 (25 Gb/s)"]),
        (vec![plan, &leaf], vec!["leaf[swp9] - gpu01 eth2"]),
        (vec![of_infiniband], vec![]),
    ] {
        let read = |text: &&str| parse("leaf", text.as_bytes()).unwrap().unwrap();
        let mut contents: Vec<_> = texts.iter().map(read).collect();

        adopt_plans(&mut contents);
        let topology = Files::merge(contents, 0, &mut Vec::new()).topology();

        let label = |(near, _)| topology.link_label(near, "-");
        assert_eq!(topology.links().map(label).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_counter_of_irdma_may_have_spaces_in_its_name() {
    let text = "link irdma0/1 cnpSent 1 Nak Sequence Error 2 RTO 3 RNR sent 4\n";

    assert_eq!(
        clean(load_one(text)).values(),
        [
            "irdma0 cnpSent=1.0",
            "irdma0 Nak Sequence Error=2.0",
            "irdma0 RTO=3.0",
            "irdma0 RNR sent=4.0"
        ]
    );
}

#[test]
fn an_echoed_interface_may_follow_another_commands_output() {
    let round = |n| format!("link mlx5_{n}/1 state ACTIVE netdev eth{n}\neth{n}\n{PAUSES}");

    let loaded = clean(load_one(&prefixed("gpu01", &(round(0) + &round(1)))));

    let expected = [0, 1].map(|n| format!("gpu01 mlx5_{n} rx_prio3_pause=7.0"));
    assert_eq!(loaded.values(), expected);
}

#[test]
fn a_host_on_which_ethtool_failed_is_a_loss() {
    let failure = "link mlx5_0/1 out_of_buffer 2\n\
                   Cannot get stats strings information: No such device\n";

    let problems = load_one(&prefixed("gpu01", failure)).problems.join("\n");

    assert!(
        problems.contains("on gpu01, the command gave up"),
        "{problems}"
    );
}
