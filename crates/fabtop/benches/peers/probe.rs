//! The instructions that a sender spends on each message, beside `ib_write_bw`, over Soft-RoCE.
//!
//! callgrind counts a short and a long run of each, and their difference cancels the set-up. The
//! count covers the program and libibverbs' provider, and not the kernel.

use fabtop_lab::{RdmaLab, RdmaRun};
use fabtop_probe::{Adapter, Turn, Workload};
use std::fs;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The argument with which the benchmark starts itself in the guest, as one end of a pair.
pub const INSIDE_LAB: &str = "--inside-rdma-lab";

const SIZE: u32 = 1024;
const OUR_SECONDS: [u32; 2] = [1, 5];
const THEIR_MESSAGES: [u32; 2] = [3200, 16_000];

/// perftest as people run it, and with the queue, lists and moderation that fabtop uses.
const THEIR_SETTINGS: [(&str, &str); 2] = [("defaults", ""), ("lists", "-t 512 -l 32 -Q 32")];

/// The sender runs only when the kernel has no packet left to move, so that neither program is
/// charged for polling an empty queue while it waits for the emulator.
const COUNTED: &str =
    "taskset -c 0 chrt --idle 0 valgrind --tool=callgrind --callgrind-out-file=/dev/null";

pub fn probe() {
    let program = std::env::current_exe().unwrap();
    let end = format!("'{}' {INSIDE_LAB}", program.display());
    let mut lab = RdmaLab::new(2);

    // valgrind would spend most of each run reading libc's debugging symbols in the guest.
    lab.set_up("[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug");

    for seconds in OUR_SECONDS {
        let script = format!(
            "cd $(mktemp -d -p /dev/shm)
            {end} 1 {seconds} >/dev/null &
            {COUNTED} {end} 0 {seconds}
            wait"
        );
        lab.step(&format!("fabtop-{seconds}"), &script);
    }

    for (name, flags) in THEIR_SETTINGS {
        for messages in THEIR_MESSAGES {
            // Without -N, the search for the peak would cost the square of the messages.
            let perftest = format!("ib_write_bw -F -N -x 1 -u 18 -s {SIZE} -n {messages} {flags}");
            let script = format!(
                "{perftest} -d rxe1 >/dev/null &
                await_port 18515
                {COUNTED} {perftest} -d rxe0 127.0.0.1 >/dev/null && echo {messages}
                wait"
            );
            lab.step(&format!("{name}-{messages}"), &script);
        }
    }

    let run = lab.run();
    let ours = instructions_per_message(&run, "fabtop", OUR_SECONDS);
    for (name, _) in THEIR_SETTINGS {
        let theirs = instructions_per_message(&run, name, THEIR_MESSAGES);
        println!(
            "{ours:.0} instructions for each write of {SIZE} bytes, against {theirs:.0} for ib_write_bw with {name}: {:.2}x",
            ours / theirs
        );
    }
}

struct Count {
    messages: f64,
    instructions: f64,
}

fn instructions_per_message(run: &RdmaRun, name: &str, lengths: [u32; 2]) -> f64 {
    let [short, long] = lengths.map(|length| count(run, &format!("{name}-{length}")));
    assert!(
        long.messages > 2.0 * short.messages,
        "the machine is too busy"
    );

    (long.instructions - short.instructions) / (long.messages - short.messages)
}

fn count(run: &RdmaRun, name: &str) -> Count {
    let step = run.step(name);
    let collected = step
        .stderr
        .lines()
        .find_map(|line| line.split_once("Collected : "));

    match (step.stdout.trim().parse(), collected) {
        (Ok(messages), Some((_, instructions))) => Count {
            messages,
            instructions: instructions.trim().parse().unwrap(),
        },
        _ => panic!("{name}: {step:?}"),
    }
}

/// Runs the end on the device of this number, and prints how many messages went in the first half.
pub fn one_end(device: &str, seconds: &str) {
    let device: usize = device.parse().unwrap();
    let workload = Workload {
        sizes: vec![SIZE],
        duration: Duration::from_secs(seconds.parse().unwrap()),
        latency: false,
        deadline: Duration::from_secs(60),
        ..Workload::default()
    };
    let ports = fabtop_probe::usable_ports().unwrap();
    let endpoint = Adapter::open(&ports[device], &workload)
        .unwrap()
        .endpoint()
        .unwrap();

    fs::write(
        device.to_string(),
        serde_json::to_vec(&endpoint.address()).unwrap(),
    )
    .unwrap();
    let peer = loop {
        let text = fs::read((1 - device).to_string()).unwrap_or_default();
        match serde_json::from_slice(&text) {
            Ok(address) => break address,
            Err(_) => std::thread::sleep(Duration::from_millis(200)),
        }
    };

    let turn = if device == 0 {
        Turn::First
    } else {
        Turn::Second
    };
    let outcomes = endpoint.measure(&peer, turn, &AtomicBool::new(false));
    assert_eq!(outcomes[0].reason, None);
    println!("{}", outcomes[0].messages);
}
