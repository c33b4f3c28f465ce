//! BlueField, against a model of its driver.

use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const MONITOR: &str = "sys/class/hwmon/hwmon3";

struct Card {
    folder: Folder,
    vendor: bool,
}

impl Card {
    fn new(vendor: bool) -> Card {
        let folder = Folder::new();
        folder
            .compile("cc -shared -fPIC -o driver.so $P/bluefield.c")
            .write("writes", "")
            .write("sys/class/hwmon/hwmon0/name", "acpitz\n");
        let blocks = [
            ("tile0", "0 DISABLE,4c MEMORY_READS,4d MEMORY_WRITES", 2),
            ("tile2", "0 DISABLE,4c MEMORY_READS,4d MEMORY_WRITES", 2),
            (
                "l3cachehalf0",
                "0 DISABLE,17 HITS_BANK0,18 HITS_BANK1,19 MISSES_BANK0,1a MISSES_BANK1",
                5,
            ),
            ("llt_miss0", "0 RD_REQ,1 WR_REQ", 2),
        ];
        for (block, events, counters) in blocks {
            let lines: Vec<String> = events
                .split(',')
                .map(|event| format!("{}\n", event.replace(' ', ": ")))
                .collect();
            folder.write(
                &format!("{MONITOR}/{block}/event_list"),
                lines
                    .iter()
                    .map(|line| format!("{}{line}", if vendor { "" } else { "0x" }))
                    .collect::<String>(),
            );
            (0..counters).for_each(|n| {
                _ = folder
                    .write(
                        &format!("{MONITOR}/{block}/event{n}"),
                        format!("0x{}", lines[0]),
                    )
                    .write(&format!("{MONITOR}/{block}/counter{n}"), "0x0\n")
            });
        }
        for (file, text) in [
            ("name", "bfperf"),
            ("power/control", "auto"),
            ("l3cachehalf0/enable", "0"),
            ("llt_miss0/enable", "0"),
            ("llt_miss0/count_clock", "0"),
            ("pcie0/IN_P_BYTE_CNT", "0x1a2b"),
            ("ecc/SERR_INJ", "0x0"),
            ("ecc/DISABLE", "0x0"),
        ] {
            folder.write(&format!("{MONITOR}/{file}"), format!("{text}\n"));
        }
        Card { folder, vendor }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(BINARY);
        command
            .args(line.split(' '))
            .args(["--root", "."])
            .env("LD_PRELOAD", "./driver.so")
            .envs(self.vendor.then_some(("VENDOR", "1")));
        command
    }

    fn run(&self, line: &str) -> Run {
        run(&mut self.command(line), "")
    }

    fn file(&self, name: &str) -> String {
        self.folder.read(&format!("{MONITOR}/{name}")).trim().into()
    }
}

#[test]
fn reading_and_refusals_write_nothing() {
    let card = Card::new(false);
    assert_eq!(
        list(&card.run("bluefield --json").json()["blocks"])
            .iter()
            .map(|block| text(&block["kind"]))
            .collect::<Vec<_>>(),
        [
            "register", "l3", "crspace", "register", "counter", "counter"
        ]
    );
    assert_eq!(
        card.run("counters --json")
            .row(json!({"source": "bluefield", "device": "pcie0", "unit": "bytes"}))["raw"],
        0x1a2b
    );
    card.run("bluefield program tile0 MEMORY_READ")
        .refuses("the nearest are MEMORY_READS");
    card.run("bluefield program tile0 0x4c 0x4d 0x4c")
        .refuses("2 counters, too few for 3 events");
    card.run("bluefield program tile0 0xab")
        .refuses("has no event 0xab");
    card.run("bluefield clear ecc --force")
        .refuses("never writes to ecc");
    card.run("bluefield count-clock llt_miss0 4")
        .refuses("smaller mask");
    card.folder
        .write(&format!("{MONITOR}/tile2/event1"), "0x4d: MEMORY_WRITES\n")
        .tool("rm -r sys/class/hwmon/hwmon3/l3cachehalf0");
    card.run("bluefield measure memory-bandwidth")
        .refuses("tile2 is running");
    card.folder.tool(&format!("install -m 755 {BINARY} fabtop"));
    card.folder
        .tool(&format!("chmod 444 {MONITOR}/tile0/event1"));
    card.folder.tool("chmod 755 .");
    let mut ordinary = card.folder.command("./fabtop");
    if card.folder.tool("id -u") == "0\n" {
        ordinary.uid(65534);
    }
    run(
        &mut ordinary,
        "bluefield program tile0 MEMORY_READS --root .",
    )
    .refuses("run as root");
    assert_eq!(card.folder.read("writes"), "");
}

#[test]
fn blocks_are_programmed_with_either_driver() {
    for card in [Card::new(false), Card::new(true)] {
        card.run("bluefield program tile0 memory_writes")
            .says("MEMORY_WRITES");
        card.run("bluefield program l3cachehalf0 HITS_BANK1,MISSES_BANK0")
            .says("running");
        let read = card.run("counters --json");
        assert_eq!(
            read.row(json!({"device": "tile0", "name": "MEMORY_WRITES"}))["raw"],
            0x4d << 20
        );
        assert_ne!(card.file("l3cachehalf0/counter0"), "0x0");
        card.run("bluefield start l3cachehalf0").refuses("--force");
        [
            "stop l3cachehalf0",
            "clear l3cachehalf0",
            "stop tile0",
            "count-clock llt_miss0 2",
        ]
        .iter()
        .for_each(|line| assert_eq!(card.run(&format!("bluefield {line}")).status, 0, "{line}"));
        assert_eq!(
            [
                "l3cachehalf0/counter0",
                "l3cachehalf0/enable",
                "tile0/event0"
            ]
            .map(|name| card.file(name)),
            ["0x0", "0", "0x0: DISABLE"]
        );
        assert!(
            card.run("counters --json")
                .row(json!({"device": "llt_miss0", "name": "CYCLES"}))
                .is_object()
        );
    }
}

#[test]
fn a_measurement_survives_wraps_and_torn_reads_and_restores_what_was_there() {
    let card = Card::new(false);
    card.run("bluefield program l3cachehalf0 MISSES_BANK1");
    let found = card
        .run("bluefield measure cache-hit-rate --duration 10ms --force --json")
        .json();
    assert!(
        list(&found["counts"]).len() == 4
            && list(&found["counts"])
                .iter()
                .all(|row| (1..1 << 30).contains(&row["count"].as_u64().unwrap())),
        "{found}"
    );
    assert!(
        (0.2..0.8).contains(&found["estimates"][0]["value"].as_f64().unwrap())
            && text(&found["estimates"][0]["formula"]).starts_with("(HITS_BANK0 + HITS_BANK1) /")
    );
    assert_eq!(
        ["event0", "event1", "enable"].map(|name| card.file(&format!("l3cachehalf0/{name}"))),
        ["0x1a: MISSES_BANK1", "0x0: DISABLE", "1"]
    );
    assert!(
        card.run("bluefield measure llt_miss0 WR_REQ --duration 3s --json")
            .json()["counts"][0]["count"]
            .as_u64()
            > Some(1 << 32)
    );
    for rival in [false, true] {
        let mut measuring = Daemon::start(
            card.command("bluefield measure tile0 MEMORY_READS --duration 200s")
                .stdout(Stdio::null())
                .stderr(Stdio::piped()),
        );
        eventually("the first reading", || {
            card.file("tile0/event0").contains("READS") && card.file("tile0/counter0").len() > 3
        });
        if rival {
            card.run("bluefield program tile0 MEMORY_WRITES --force");
        }
        measuring.signal(libc::SIGINT);
        let said = std::io::read_to_string(measuring.0.stderr.take().unwrap()).unwrap();
        assert_eq!(
            (said.contains("reprogrammed"), card.file("tile0/event0")),
            (
                rival,
                if rival {
                    "0x4d: MEMORY_WRITES"
                } else {
                    "0x0: DISABLE"
                }
                .into()
            )
        );
    }
}

#[test]
fn an_event_that_a_cut_list_hides_can_be_given_by_number() {
    let card = Card::new(false);
    card.folder.write(
        &format!("{MONITOR}/llt_miss0/event_list"),
        (0..150)
            .map(|n| format!("{n:#x}: SOME_LONG_EVENT_NAME_{n}\n"))
            .collect::<String>(),
    );
    card.run("bluefield events llt_miss0")
        .says("cuts this list");
    assert_eq!(
        card.folder
            .fabtop("bluefield program llt_miss0 0xab --root .")
            .status,
        0
    );
    assert_eq!(card.file("llt_miss0/event0"), "0xab");
}
