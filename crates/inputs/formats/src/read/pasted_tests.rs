//! What people paste from hosts, in each of its envelopes.

use crate::parse;
use crate::testing::{Loaded, load, load_one, perfquery};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const DEVINFO: &str = include_str!("../../../../../fuzz/seeds/text/ibv_devinfo");
const SCRAPE: &str = include_str!("../../../../../fuzz/seeds/text/node_exporter");
const UFM: &str = include_str!("../../../../../fuzz/seeds/text/ufm-metrics");
const PDSH: &str = include_str!("../../../../../fuzz/seeds/text/pdsh");

/// Each port as `label state rate`.
fn ports(loaded: &Loaded) -> Vec<String> {
    let topology = &loaded.topology;
    let mut ports = Vec::new();

    for id in topology.port_ids() {
        let state = topology[id].state.map_or("?", |state| state.name());
        let rate = topology[id].rate_name().unwrap_or_default();
        ports.push(format!("{} {state} {rate}", topology.label(id)));
    }

    ports.sort();
    ports
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

/// The messages of the problems that leave no verdict.
fn losses(text: &str) -> Vec<String> {
    let mut problems = parse("file", text.as_bytes()).unwrap().unwrap().problems;
    problems.retain(|problem| problem.voids_verdict);
    problems.iter().map(ToString::to_string).collect()
}

#[test]
fn ibv_devinfo_gives_states_and_rates() {
    let loaded = load_one(DEVINFO);

    assert_eq!(ports(&loaded), ["mlx5_0 active 4xNDR"]);
    assert_eq!(loaded.problems, [""; 0]);
}

#[test]
fn interleaved_hosts_stay_apart_even_with_the_same_guids() {
    let mut text = String::new();
    for line in DEVINFO.lines() {
        text += &format!("n1: {line}\nn2: {}\n", line.replace("4X (2)", "1X (1)"));
    }

    let loaded = load_one(&text);

    assert_eq!(
        ports(&loaded),
        ["n1 mlx5_0 active 4xNDR", "n2 mlx5_0 active 1xNDR"]
    );
    assert_eq!(loaded.problems, [""; 0]);
}

#[test]
fn a_heading_gives_its_output_to_each_of_its_hosts() {
    for (rule, heading) in [("-".repeat(15), "n[1-2] (2)"), ("-".repeat(16), "n[1-2]")] {
        let loaded = load_one(&format!("{rule}\n{heading}\n{rule}\n{DEVINFO}"));

        assert_eq!(
            ports(&loaded),
            ["n1 mlx5_0 active 4xNDR", "n2 mlx5_0 active 4xNDR"]
        );
    }
}

#[test]
fn any_format_is_read_in_any_envelope() {
    let plain = perfquery(7, 12);

    for prefix in ["> ", "> > ", ">>", "n1: ", " 3: ", "> n1.site: "] {
        let loaded = load_one(&prefixed(prefix, &format!("```text\n{plain}\n```")));

        assert_eq!(loaded.values(), load_one(&plain).values(), "{prefix}");
    }
}

#[test]
fn a_failed_command_or_host_leaves_no_verdict() {
    assert_eq!(losses(PDSH), [""; 0]);

    for failure in [
        "n1: ibpanic: [7] main: stat of IB device 'mlx5_8' failed: No such file or directory",
        "n9: bash: ibstat: command not found",
        "login: bash: ibstat: command not found",
        "pdsh@login: n9: ssh exited with exit code 255",
        "clush: n9: command timeout",
    ] {
        assert_eq!(losses(&format!("{failure}\n{PDSH}")).len(), 1, "{failure}");
        assert_eq!(losses(&format!("{PDSH}{failure}\n")).len(), 1, "{failure}");
    }
}

#[test]
fn a_header_of_a_mail_is_no_host() {
    assert_eq!(losses(&format!("X-MS-O365: yes\n{PDSH}")), [""; 0]);
}

#[test]
fn a_failure_is_not_put_down_to_the_host_of_the_heading_above_it() {
    let rule = "-".repeat(15);
    let text = format!("{rule}\nn1\n{rule}\n{DEVINFO}clush: n2: command timeout\n");

    assert!(!losses(&text)[0].contains("n1"));
}

#[test]
fn a_listing_that_was_cut_before_a_state_leaves_no_verdict() {
    assert!(losses("CA 'mlx5_0'\nPort 1:\n")[0].contains("mlx5_0 is missing"));
}

#[test]
fn a_listing_that_was_cut_before_the_end_of_a_rate_leaves_no_verdict() {
    let ibstat = "CA 'mlx5_0'\nCA type: MT4129\nNumber of ports: 1\nFirmware version: 28.1\n\
        Hardware version: 0\nNode GUID: 0x10\nPort 1:\nState: Active\n";
    let ibstatus = "Infiniband device 'mlx5_0' port 1 status:\n\
        default gid: fe80:0000:0000:0000:0002:c903:0000:0011\nsm lid: 0x1\nstate: 4: ACTIVE\n";

    for text in [
        ibstat.into(),
        format!("{ibstat}Physical state: LinkUp\n"),
        format!("{ibstat}Rate: 40"),
        format!("{ibstat}Rate: 400\nBase lid: 2\n").replace("ports: 1", "ports: 2"),
        ibstatus.into(),
        format!("{ibstatus}rate: 40"),
        "CA 'mlx5_1'\nState: Active\nRate: 400\nCA 'mlx5_0'\nState: Active\n".into(),
    ] {
        assert!(
            losses(&text).concat().contains("mlx5_0 is cut short"),
            "{text}"
        );
    }

    for text in [
        format!("{ibstat}Rate: 400\nBase lid: 2\n"),
        ibstat.replace("Active", "Down"),
        format!("{ibstatus}rate: 400 Gb/sec (4X NDR)\n"),
        "CA 'mlx5_0'\nCA type: MT4129\nState: Active\n".into(),
    ] {
        assert_eq!(losses(&text), [""; 0], "{text}");
    }
}

#[test]
fn scrapes_give_the_host_the_times_and_the_latest_state() {
    let later = SCRAPE
        .replace("436e+09", "437e+09")
        .replace("} 4\n", "} 2\n");

    for loaded in [
        load_one(&format!("{SCRAPE}{later}")),
        load(&[("a", SCRAPE), ("b", &later)]),
    ] {
        assert_eq!(ports(&loaded), ["n1 mlx5_0 init 400 Gb/s"]);
        assert_eq!(loaded.frames.len(), 2);
        assert_eq!(loaded.values()[0], "n1 mlx5_0 PortXmitData=4200000000000.0");
    }
}

#[test]
fn a_scrape_and_a_listing_of_one_host_give_one_device() {
    let loaded = load(&[("a", SCRAPE), ("b", &prefixed("n1: ", DEVINFO))]);

    assert_eq!(ports(&loaded), ["n1 mlx5_0 active 4xNDR"]);
}

#[test]
fn nameless_scrapes_never_hide_each_other() {
    let state = |code| format!("node_infiniband_state_id{{device=\"d\",port=\"1\"}} {code}\n");

    let loaded = load(&[("a", &state(4)), ("b", &state(1))]);

    assert_eq!(ports(&loaded), ["a d active ", "b d down "]);
    assert_eq!(losses(&(state(4) + &state(1))).len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), ..ProptestConfig::default() })]

    #[test]
    fn every_digit_of_a_count_from_ufm_is_kept(count in 1..u64::MAX / 2) {
        let loaded = load_one(&UFM.replace("900", &count.to_string()));

        prop_assert_eq!(loaded.frames[0].values[0], count);
    }

    #[test]
    fn a_prefix_names_the_host(host in "[a-z]{1,6}-?[0-9]{1,4}", quote in "(> ?){0,3}") {
        let loaded = load_one(&prefixed(&format!("{quote}{host}: "), DEVINFO));

        prop_assert_eq!(ports(&loaded), [format!("{host} mlx5_0 active 4xNDR")]);
    }

    #[test]
    fn no_mutation_panics(seed in 0..4usize, at: prop::sample::Index, junk in "[ -~é\n]{0,6}") {
        let mut text = [DEVINFO, SCRAPE, UFM, PDSH][seed].to_owned();
        let at = at.index(text.len());
        text.replace_range(at..=at, &junk);

        prop_assert!(parse("file", text.as_bytes()).is_ok());
    }
}
