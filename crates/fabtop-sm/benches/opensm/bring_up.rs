//! From a subnet that has never had a manager to one whose links are all active.

use crate::{BINARY, host_count};
use fabtop_lab::{Lab, Timing, median, net, timed};

const ROUNDS: usize = 3;

const OPENSM_ONCE: &str = "-o -R ftree,no_fallback -F /dev/null -f opensm.log";

struct Contender {
    name: &'static str,
    program: &'static str,
    arguments: String,
}

/// Runs each manager in turn, on a fresh fat-tree each time.
pub fn compare(radix: usize) {
    let net = net::fat_tree(radix, 3);
    let contenders = contenders();

    let mut runs: Vec<Vec<Timing>> = vec![Vec::new(); contenders.len()];
    for _ in 0..ROUNDS {
        for (contender, timings) in contenders.iter().zip(&mut runs) {
            timings.push(bring_up(&net, contender));
        }
    }

    let seconds = |timings: &[Timing]| median(timings.iter().map(|run| run.seconds));
    for (contender, timings) in contenders.iter().zip(&runs) {
        println!(
            "{} hosts, {}: {:.2} s, {:.2} s of CPU and {:.0} MB, or {:.2}x the time of fabtop-sm",
            host_count(radix),
            contender.name,
            seconds(timings),
            median(timings.iter().map(|run| run.cpu_seconds)),
            median(timings.iter().map(|run| run.megabytes)),
            seconds(timings) / seconds(&runs[0])
        );
    }
}

/// OpenSM keeps fewer SMPs in flight than fabtop-sm, so it also runs with as many.
fn contenders() -> [Contender; 3] {
    [
        Contender {
            name: "fabtop-sm",
            program: BINARY,
            arguments: "--once --engine ftree,no_fallback --config /dev/null --state state".into(),
        },
        Contender {
            name: "OpenSM",
            program: "opensm",
            arguments: OPENSM_ONCE.into(),
        },
        Contender {
            name: "OpenSM with 16 SMPs in flight",
            program: "opensm",
            arguments: format!("{OPENSM_ONCE} --maxsmps 16"),
        },
    ]
}

fn bring_up(net: &str, contender: &Contender) -> Timing {
    let lab = Lab::unmanaged(net);

    let mut command = lab.command(contender.program);
    command
        .args(contender.arguments.split(' '))
        .env("OSM_TMP_DIR", ".")
        .env("OSM_CACHE_DIR", ".");
    let timing = timed(&command);

    let links = lab.run("iblinkinfo");
    let is_up =
        links.contains("Active") && !links.contains("Initialize") && !links.contains("Armed");
    assert!(is_up, "{} left links inactive", contender.name);

    timing
}
