//! The subnet administrator, as hosts' own tools see it.
//!
//! ibsim's shim cuts a table to its first MAD, so long tables are asked for piece by piece.

mod groups;

use crate::support::Running;
use fabtop_lab::{Lab, eventually, net};
use std::fs;

/// The second and third host are limited members of a partition, and the fourth its full one.
const PARTITIONS: &str = "Default=0x7fff, ipoib, mtu=4 : ALL=full, ALL_CAS=limited, SELF=full;
Storage=0x0005, ipoib, sl=1, mtu=3 : 0x0200000000200003, 0x0200000000200005, 0x0200000000200007=full;
";

const ONE_PARTITION: &str = "Default=0x7fff, ipoib : ALL=full;";

/// Two bits of the CapabilityMask in ClassPortInfo.
const NOTICES_AND_MULTIPATH: u64 = 0x402;

/// What a tool prints on a host.
fn run_on(lab: &Lab, host: usize, line: &str) -> String {
    let mut words = line.split(' ');
    let mut command = lab.command(words.next().unwrap());
    let output = command
        .args(words)
        .env("SIM_HOST", format!("host{host}"))
        .output()
        .unwrap();

    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The value of the first field with this name in what infiniband-diags prints.
fn field(text: &str, name: &str) -> u64 {
    let mut rests = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix(name));
    let rest = rests.find(|rest| rest.starts_with(['.', ':']));
    let value = rest
        .unwrap_or_else(|| panic!("no {name} in {text}"))
        .trim_start_matches(['.', ':']);

    match value.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None => value.parse().unwrap(),
    }
}

fn lid_of(lab: &Lab, host: usize) -> u64 {
    field(&run_on(lab, host, "smpquery -D portinfo 0"), "Lid")
}

fn port_gid(host: usize) -> u128 {
    (0xfe80 << 112) | u128::from(net::FIRST_HOST + 2 * host as u64 + 1)
}

/// The questions that both administrators are asked, each with the host that asks.
fn questions(lab: &Lab) -> Vec<(usize, String)> {
    let switch_lids = lab.run("ibswitches");
    let switch_lids = switch_lids
        .lines()
        .filter_map(|line| line.split(" lid ").nth(1)?.split(' ').next());
    let switches: Vec<u64> = switch_lids.map(|lid| lid.parse().unwrap()).collect();
    let hosts: Vec<u64> = (0..5).map(|host| lid_of(lab, host)).collect();
    assert_eq!(switches.len(), 6);

    let tables = [
        "NR", "PIR", "LR", "SMIR", "-s", "-g", "MCMR", "-p", "NR 999",
    ];
    let mut questions = Vec::from(tables.map(|table| (0, table.to_owned())));

    for lid in [hosts[0], hosts[3], hosts[3] + 1, switches[0], switches[5]] {
        let records = [
            format!("NR {lid}"),
            format!("LR {lid}"),
            format!("PIR {lid}/1"),
        ];
        questions.extend(records.map(|record| (0, record)));
        questions.push((0, format!("-p --slid {} --dlid {lid}", hosts[0])));
        questions.push((0, format!("-p --slid {lid} --dlid {}", hosts[0])));
    }

    for (host, other) in [(1, 0), (1, 2), (1, 3), (3, 1), (1, 4), (4, 3)] {
        let [sgid, dgid] = [host, other].map(|host| std::net::Ipv6Addr::from(port_gid(host)));

        questions.push((host, format!("NR {}", hosts[other])));
        questions.push((
            host,
            format!("-p --slid {} --dlid {}", hosts[host], hosts[other]),
        ));
        questions.push((host, format!("-p --sgid-to-dgid {sgid}-{dgid}")));
    }

    for host in [1, 4] {
        questions.push((host, "-g".to_owned()));
        questions.push((host, "-p --dgid ff12:401b:ffff::ffff:ffff".to_owned()));
    }

    questions.push((0, format!("PIR {}/0", switches[0])));
    questions.push((0, format!("SL2VL {}/1/3", switches[0])));
    questions.push((0, format!("VLAR {}/1/1", switches[0])));
    questions
}

fn answers(lab: &Lab, questions: &[(usize, String)]) -> Vec<String> {
    let answer = |(host, question): &(usize, String)| {
        let text = run_on(lab, *host, &format!("saquery -t 30000 {question}"));

        // Where the shim has cut a table, saquery prints stray bytes in the last record.
        let mut text = text.as_str();
        for (heading, whole_records) in [("PathRecord", 2), ("LinkRecord", 23)] {
            if let Some((start, _)) = text.match_indices(heading).nth(whole_records) {
                text = &text[..start];
            }
        }

        // These tell what a manager last did, and not what the subnet is. A switch gives as its
        // local port the one by which the query came in, and any route that arrives is right.
        let passing = ["ActCount", "ClientReregister", "LocalPort"];
        let lines = text
            .lines()
            .filter(|line| !passing.iter().any(|name| line.contains(name)));
        lines.collect::<Vec<_>>().join("\n")
    };

    questions.iter().map(answer).collect()
}

/// OpenSM and this manager on two copies of one fabric, with the same files and LIDs.
fn side_by_side(net: &str, options: &str, partitions: &str) -> ([Lab; 2], Running) {
    let [mut theirs, ours] = [(); 2].map(|()| Lab::unmanaged(net));
    for lab in [&theirs, &ours] {
        fs::write(lab.path("opensm.conf"), options).unwrap();
        fs::write(lab.path("partitions.conf"), partitions).unwrap();
    }

    theirs.manage("updn", &["-F", "opensm.conf", "-P", "partitions.conf"]);
    let lids = "cache-first/guid2lid";
    eventually("OpenSM's LIDs", || !theirs.read(lids).is_empty());
    fs::write(ours.path("guid2lid"), theirs.read(lids)).unwrap();

    let files = "--config opensm.conf --partitions partitions.conf --guid2lid guid2lid";
    let manager = Running::master(&ours, files);
    ([theirs, ours], manager)
}

/// Asserts that both give the same answers, and returns the questions that found no record.
fn compare(labs: &[Lab; 2], questions: &[(usize, String)]) -> Vec<(usize, String)> {
    let [theirs, ours] = labs.each_ref().map(|lab| answers(lab, questions));
    let mut unanswered = Vec::new();

    for ((question, theirs), ours) in questions.iter().zip(theirs).zip(ours) {
        assert!(
            theirs == ours,
            "{question:?}\nOpenSM: {theirs}\nfabtop-sm: {ours}"
        );

        if ours.is_empty() {
            unanswered.push(question.clone());
        }
    }

    unanswered
}

#[test]
fn saquery_gives_what_it_gives_under_opensm_with_partitions_and_an_lmc() {
    let (labs, _manager) = side_by_side(&net::fat_tree(4, 2), "lmc 1\nqos TRUE\n", PARTITIONS);

    // OpenSM loses the links of limited members, and those of switches whose LID is odd.
    let mut questions = questions(&labs[0]);
    questions.retain(|(_, question)| !question.starts_with("LR"));

    // Three pairs share no partition, and each is asked for a node and twice for a path.
    let unanswered = compare(&labs, &questions);
    let of_tenants = unanswered.iter().filter(|(host, _)| *host != 0);
    assert_eq!(of_tenants.count(), 9, "{unanswered:?}");
}

#[test]
fn saquery_gives_what_it_gives_under_opensm() {
    let (labs, _manager) = side_by_side(&net::fat_tree(4, 2), "", ONE_PARTITION);

    // Without `qos`, OpenSM does not read the tables of lanes, and gives zeros.
    let mut questions = questions(&labs[0]);
    questions.retain(|(_, question)| !question.contains("VL"));

    let unanswered = compare(&labs, &questions);
    assert_eq!(unanswered, [(0, "NR 999".to_owned())]);

    // OpenSM also claims notices, multipath records and alias GUIDs, which this administrator lacks.
    let [theirs, ours] = labs.each_ref().map(|lab| lab.run("saquery -t 30000 -c"));
    let without_masks = |text: &str| -> Vec<String> {
        let lines = text
            .lines()
            .filter(|line| !line.contains("Capability mask"));
        lines.map(str::to_owned).collect()
    };
    assert_eq!(without_masks(&ours), without_masks(&theirs));
    assert_eq!(
        field(&ours, "Capability mask"),
        field(&theirs, "Capability mask") & !NOTICES_AND_MULTIPATH
    );
}

#[test]
fn osmtest_passes_the_flows_that_it_passes_under_opensm() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let _manager = Running::master(&lab, "");

    for flow in ["c", "q", "e", "t"] {
        let output = lab.run(&format!("osmtest -t 30000 -f {flow}"));
        assert!(output.contains("\" PASS"), "{flow}: {output}");
    }

    assert!(lab.read("osmtest.dat").contains("DEFINE_PATH"));
    assert!(lab.read("qos.txt").contains("SLtoVL_MAP_TABLE"));
}

#[test]
fn paths_on_a_torus_have_the_levels_of_the_datelines_that_they_cross() {
    let lab = Lab::unmanaged(&net::torus(5, 5));
    let _manager = Running::master(&lab, "--engine torus,no_fallback");
    let lids: Vec<u64> = (0..25).map(|host| lid_of(&lab, host)).collect();

    let sl = |from: usize, to: usize| {
        let query = format!(
            "saquery -t 30000 -p --slid {} --dlid {}",
            lids[from], lids[to]
        );
        field(&lab.run(&query), "sl")
    };

    // Each ring has one dateline, and each of the two axes a bit of its own.
    let ring = |step: usize| -> Vec<u64> {
        let levels = (0..5).map(|place| sl(place * step, (place + 1) % 5 * step));
        levels.filter(|&level| level != 0).collect()
    };
    let mut datelines = [ring(1), ring(5)];
    datelines.sort();
    assert_eq!(datelines, [[1], [2]]);

    let diagonal = [0, 6, 12, 18, 24];
    for (from, to) in diagonal
        .into_iter()
        .zip(diagonal.into_iter().cycle().skip(2))
    {
        assert_eq!(sl(from, to), sl(to, from));
    }
}
