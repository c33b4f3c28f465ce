//! Against infiniband-diags, ibdmchk and OpenSM, on ibsim.

use crate::{BINARY, compare, in_turn, with};
use fabtop_infiniband::client::{Client, Received, Settings};
use fabtop_infiniband::umad::{Umad, local_ports};
use fabtop_infiniband::wire::{self, attribute, header};
use fabtop_infiniband::{DiscoveryOptions, Fabric};
use fabtop_lab::{Lab, eventually, median, net, timed};
use fabtop_model::{Collector, Frame};
use std::time::{Duration, Instant};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Runs under the lab's preloaded library. The bare loop sends the same MADs, 16 at a time, and reads no field.
pub fn sweeps() {
    let port = local_ports().unwrap().remove(0);
    let (mut fabric, mut frame) = (
        Fabric::discover(
            Client::new(Box::new(Umad::open(&port).unwrap()), Settings::default()),
            DiscoveryOptions::default(),
        )
        .unwrap(),
        Frame::default(),
    );
    fabric.read(&mut frame, &mut Vec::new());
    let (topology, mut mads) = (fabric.topology(), Vec::new());
    for (port, asked) in frame.layout.ports().flat_map(|(_, port)| {
        [
            (port, attribute::COUNTERS_EXTENDED),
            (port, attribute::COUNTERS),
        ]
    }) {
        let mut mad = [0; wire::MAD_BYTES];
        (mad[0], mad[1], mad[2], mad[3], mad[wire::DATA + 1]) =
            (1, wire::class::PERFORMANCE, 1, 1, topology[port].number);
        header::ATTRIBUTE.set(&mut mad, asked.into());
        header::OWN_TRANSACTION.set(&mut mad, mads.len() as u64);
        mads.push((mad, topology.lid(port).unwrap().0));
    }
    let mut times = Vec::new();
    for _ in 0..9 {
        let sent = fabric.mads_sent();
        let ours = seconds(|| _ = fabric.read(&mut frame, &mut Vec::new()));
        assert_eq!(fabric.mads_sent() - sent, mads.len() as u64);
        let (transport, mut reply) = (fabric.transport(), [0; wire::MAD_BYTES]);
        let bare = seconds(|| {
            for at in 0..mads.len() + 16 {
                assert!(
                    at < 16
                        || matches!(
                            transport.receive(&mut reply, Duration::from_secs(1)),
                            Received::Reply
                        )
                );
                mads.get(at).into_iter().for_each(|(mad, lid)| {
                    transport.send(mad, *lid, Duration::from_secs(1)).unwrap()
                });
            }
        });
        times.push((ours, bare));
    }
    let (ours, bare) = (
        median(times.iter().map(|time| time.0)),
        median(times.iter().map(|time| time.1)),
    );
    println!(
        "{ours:.3} s for a repeated sweep of {} MADs, against {bare:.3} s for a bare loop: {:.2}x its time",
        mads.len(),
        ours / bare
    );
}

pub fn fabric() {
    let lab = Lab::up(&net::fat_tree(24, 3), "ftree", &["-D", "0x03"]);
    compare(
        "Discovery of 3,456 hosts, and ibnetdiscover",
        in_turn(
            7,
            [
                with(lab.command(BINARY), "discover --format ibnetdiscover"),
                lab.command("ibnetdiscover"),
            ],
        ),
    );
    let sweeps = String::from_utf8(
        lab.command(std::env::current_exe().unwrap())
            .arg("--inside-lab")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let [theirs] = in_turn(5, [with(lab.command("ibqueryerrors"), "--counters")]);
    println!(
        "{sweeps}ibqueryerrors --counters: {:.3} s, of which the sweep is {:.2}",
        theirs.seconds,
        sweeps.split(' ').next().unwrap().parse::<f64>().unwrap() / theirs.seconds
    );
    compare(
        "Fetching and printing all tables, and dump_fts",
        in_turn(
            3,
            [
                with(lab.command(BINARY), "routes --format lfts"),
                lab.command("dump_fts"),
            ],
        ),
    );
    compare(
        "Fetching and checking all tables, and dump_fts",
        in_turn(
            3,
            [with(lab.command(BINARY), "routes"), lab.command("dump_fts")],
        ),
    );
}

/// OpenSM's time runs from its last log line of LID assignment to the one that says that its tables are configured.
fn routing(radix: usize, engine: &str) -> Lab {
    let mut lab = Lab::unmanaged(&net::fat_tree(radix, 3));
    lab.manage(engine, &["-D", "0x07"]);
    let log = lab.read("opensm-first.log");
    let at = |words: &str| {
        let stamped = log[..log.find(words).expect(words)]
            .lines()
            .rev()
            .find(|line| line.contains(" -> "))
            .unwrap();
        let parts: Vec<f64> = stamped
            .split([' ', ':'])
            .filter_map(|word| word.parse().ok())
            .take(5)
            .collect();
        parts[1] * 3600.0 + parts[2] * 60.0 + parts[3] + parts[4] / 1e6
    };
    let theirs = at("tables configured on all switches")
        - at("LID ASSIGNMENT COMPLETE - STARTING SWITCH TABLE CONFIG");
    let plan = |_| {
        serde_json::from_slice::<serde_json::Value>(
            &with(
                lab.command(BINARY),
                &format!("plan net --json --engine {engine}"),
            )
            .output()
            .unwrap()
            .stdout,
        )
        .unwrap()
    };
    let ours = median(
        (0..3)
            .map(plan)
            .map(|plan| plan["plans"][0]["routing_seconds"].as_f64().unwrap()),
    );
    println!(
        "Routing {} hosts with {engine}: {ours:.3} s against OpenSM's {theirs:.2} s: {:.0}x as fast",
        radix.pow(3) / 4,
        theirs / ours
    );
    lab
}

pub fn routes() {
    ["minhop", "updn", "ftree"]
        .into_iter()
        .for_each(|engine| drop(routing(24, engine)));
    let lab = Lab::up(&net::fat_tree(24, 3), "ftree", &[]);
    eventually("OpenSM's dumps", || lab.path("opensm.mcfdbs").exists());
    let [ours] = in_turn(
        5,
        [with(
            lab.command(BINARY),
            "diagnose opensm-subnet.lst opensm.fdbs",
        )],
    );
    compare(
        "Checking routes from dumps, and ibdmchk",
        [
            ours,
            timed(&with(
                lab.command("ibdmchk"),
                "-s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs",
            )),
        ],
    );
}

pub fn large() {
    ["minhop", "updn"]
        .into_iter()
        .for_each(|engine| drop(routing(36, engine)));
    let lab = routing(36, "ftree");
    std::fs::write(
        lab.path("topology"),
        with(lab.command(BINARY), "discover --format ibnetdiscover")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    std::fs::write(
        lab.path("tables"),
        with(lab.command(BINARY), "routes --format lfts")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    for line in [
        "discover --json",
        "counters --fabric --json",
        "diagnose --duration 2s --skip credit-loop,route-unreachable,route-imbalance",
        "diagnose --duration 2s",
        "diagnose topology tables",
    ] {
        let timing = timed(&with(lab.command(BINARY), line));
        println!(
            "11,664 hosts, {line}: {:.2} s and {:.0} MB",
            timing.seconds, timing.megabytes
        );
    }
}
