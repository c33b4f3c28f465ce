//! Roots of congestion on cases from htsim and BookSim, whose causes are known from their queues.
//!
//! With `--ignored --nocapture` this prints the figures of `docs/figures.md`.

use crate::as_ethernet::EthernetCase;
use crate::support::{Folder, list, text};
use fabtop_formats::Files;
use fabtop_lab::sample;
use fabtop_model::{Collector, Frame, PortRef, Windower};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

/// The tick in which the cases' waits are written.
const TICK_SECONDS: f64 = 4e-9;

type Ports = BTreeSet<PortRef>;

struct Truth {
    is_healthy: bool,
    /// Each cause is found if any of its ports is named.
    causes: Vec<Ports>,
    /// The causes' ports, and other bottlenecks that it is not wrong to name.
    true_ports: Ports,
}

#[derive(Debug, Default)]
struct Score {
    named: usize,
    right: usize,
    causes: usize,
    found: usize,
    false_alarms: usize,
}

impl Truth {
    fn read(folder: &Path) -> Truth {
        let file = File::open(folder.join("truth.json")).unwrap();
        let truth: Value = serde_json::from_reader(file).unwrap();

        let port = |pair: &Value| PortRef {
            node: text(&pair[0]).to_owned().into(),
            port: serde_json::from_value(pair[1].clone()).unwrap(),
        };
        let ports = |pairs: &Value| list(pairs).iter().map(port).collect::<Ports>();

        let causes: Vec<Ports> = list(&truth["causes"]).iter().map(ports).collect();
        let mut true_ports = ports(&truth["also_true"]);
        true_ports.extend(causes.iter().flatten().cloned());

        Truth {
            is_healthy: truth["kind"] == "healthy",
            causes,
            true_ports,
        }
    }
}

impl Score {
    /// Adds one case, in which each answer is the ports of one finding.
    fn add(&mut self, truth: &Truth, answers: &[Ports]) {
        let mut right = answers.to_vec();
        right.retain(|ports| !ports.is_disjoint(&truth.true_ports));
        let is_found = |cause: &&Ports| right.iter().any(|ports| !ports.is_disjoint(cause));

        self.named += answers.len();
        self.right += right.len();
        self.causes += truth.causes.len();
        self.found += truth.causes.iter().filter(is_found).count();
        self.false_alarms += usize::from(truth.is_healthy && right.len() < answers.len());
    }

    fn precision(&self) -> f64 {
        100.0 * self.right as f64 / self.named as f64
    }

    fn recall(&self) -> f64 {
        100.0 * self.found as f64 / self.causes as f64
    }
}

/// The topology and the counters of the case in this folder.
pub fn read_case(case: &Path) -> Files {
    let parse = |name| {
        let file = fabtop_formats::open(&case.join(name)).unwrap();
        fabtop_formats::parse(name, file).unwrap().unwrap()
    };
    let contents = vec![parse("topology.txt"), parse("counters.csv")];
    Files::merge(contents, 0, &mut Vec::new())
}

/// The ports that are full and not stalled, or stalled by a host, in any window.
fn simple_rule(case: &Path) -> Vec<Ports> {
    let mut files = read_case(case);
    let topology = files.topology();

    let mut frame = Frame::default();
    let mut windower = Windower::default();
    let mut named = Ports::new();

    while files.read(&mut frame, &mut Vec::new()) {
        let Some(window) = windower.push(&frame) else {
            continue;
        };

        for (owner, port) in window.layout.ports() {
            let load = window.load(owner, Some(TICK_SECONDS));
            let is_stalled = load.stall >= Some(0.05);
            let is_full = load.used >= Some(0.9) && !is_stalled;
            let is_stalled_by_host = is_stalled && !topology.leads_to_switch(port);

            if topology.node_of(port).is_switch() && (is_full || is_stalled_by_host) {
                named.insert(topology.reference(port));
            }
        }
    }

    named.into_iter().map(|port| Ports::from([port])).collect()
}

/// The ports of each finding that names a root and passes the test.
fn answers(report: &Value, test: impl Fn(&Value) -> bool) -> Vec<Ports> {
    let mut answers = Vec::new();

    for finding in list(&report["findings"]) {
        let names_a_root = matches!(text(&finding["check"]), "congestion-root" | "credit-loop");
        if names_a_root && test(finding) {
            answers.push(serde_json::from_value(finding["ports"].clone()).unwrap());
        }
    }

    answers
}

/// A folder with each case in `cases`.
fn unpack() -> Folder {
    let folder = Folder::new();
    let archive = sample("outside-simulators/cases.tar.xz");
    folder.tool(&format!(
        "tar -xf {} --one-top-level=cases",
        archive.display()
    ));

    folder
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn roots_are_named_rightly_on_simulators_that_are_not_ours() {
    let folder = unpack();

    let mut scores: BTreeMap<&str, Score> = BTreeMap::new();
    for entry in folder.path("cases").read_dir().unwrap() {
        let case = entry.unwrap().path();
        let truth = Truth::read(&case);
        let mut score =
            |name, answers: Vec<Ports>| scores.entry(name).or_default().add(&truth, &answers);

        let line = format!(
            "diagnose {0}/topology.txt {0}/counters.csv --json",
            case.display()
        );
        let with_tick = folder.fabtop(&format!("{line} --tick 4ns")).json();
        let without_tick = folder.fabtop(&line).json();
        let warns = |finding: &Value| finding["severity"] != "info";

        score("with the tick", answers(&with_tick, warns));
        score("without it", answers(&without_tick, warns));
        score("the simple rule", simple_rule(&case));
        for level in ["high", "medium", "low"] {
            score(
                level,
                answers(&with_tick, |finding| finding["confidence"] == level),
            );
        }
    }

    for (name, score) in &scores {
        println!(
            "{name}: precision {:.1} of {}, recall {:.1}, {} false alarms",
            score.precision(),
            score.named,
            score.recall(),
            score.false_alarms
        );
    }

    assert!(scores["with the tick"].precision() >= 93.0);
    assert!(scores["with the tick"].recall() >= 95.0);
    assert!(scores["with the tick"].false_alarms <= 2);
    assert!(scores["without it"].precision() >= 88.0);
    assert!(scores["without it"].recall() >= 92.0);
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn pauses_on_ethernet_score_as_waits_do_with_the_tick() {
    let folder = unpack();
    let warns = |finding: &Value| finding["severity"] != "info";
    let diagnose = |files: String| {
        let report = folder.fabtop(&format!("diagnose {files} --json")).json();
        let is_narrow = |finding: &Value| finding["evidence"]["kind"] == "narrow-link";

        (answers(&report, warns), answers(&report, is_narrow).len())
    };

    let mut with_tick = Score::default();
    let mut on_ethernet = Score::default();

    let entries = folder.path("cases").read_dir().unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.retain(|name| name.starts_with("htsim"));
    names.sort();

    for (index, name) in names.iter().enumerate() {
        let path = folder.path("cases").join(name);
        let truth = Truth::read(&path);
        let case = EthernetCase::read(&path);
        case.write(&folder, name);

        let files = format!("cases/{name}/topology.txt cases/{name}/counters.csv --tick 4ns");
        let (expected, narrow_links) = diagnose(files);
        with_tick.add(&truth, &expected);

        let topology = ["lldp", "plan.csv"][index % 2];
        let (mut found, narrow) = diagnose(format!("{name}/{topology} {name}/counters.csv"));
        assert_eq!(narrow, narrow_links, "{name}");

        for ports in &mut found {
            *ports = ports.iter().map(|port| case.original(port)).collect();
        }
        on_ethernet.add(&truth, &found);
    }

    println!("with the tick: {with_tick:?}\non Ethernet: {on_ethernet:?}");
    assert_eq!(names.len(), 119);
    assert!(on_ethernet.recall() >= 90.0);
    assert_eq!(on_ethernet.named, with_tick.named);
    assert_eq!(on_ethernet.false_alarms, with_tick.false_alarms);

    // In htsim-collision-08 five outputs tie at 100%, and the finding says that it cannot decide.
    assert!(on_ethernet.right + 1 >= with_tick.right);
    assert!(on_ethernet.found + 1 >= with_tick.found);
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn a_slow_receiver_from_another_packet_model_is_the_one_root() {
    let case = sample("congestion");
    let line = format!(
        "diagnose {0}/topology.txt {0}/counters.csv --tick 4ns --json",
        case.display()
    );

    let warnings = Folder::new().fabtop(&line).warnings();

    assert_eq!(warnings.len(), 1);
    assert_eq!(warnings[0]["id"], "congestion-root:0x0002c903003d7d70:2");
}
