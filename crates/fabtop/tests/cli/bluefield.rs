//! BlueField, against a model of its driver.

use crate::support::*;
use fabtop_lab::{Daemon, eventually};
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const MONITOR: &str = "sys/class/hwmon/hwmon3";
const NOBODY: u32 = 65534;

const TILE_EVENTS: [&str; 3] = ["0: DISABLE", "4c: MEMORY_READS", "4d: MEMORY_WRITES"];
const L3_EVENTS: [&str; 5] = [
    "0: DISABLE",
    "17: HITS_BANK0",
    "18: HITS_BANK1",
    "19: MISSES_BANK0",
    "1a: MISSES_BANK1",
];

#[derive(Clone, Copy, PartialEq)]
enum Driver {
    Mainline,
    Vendor,
}

/// A card's sysfs tree, with the library that makes it behave as its driver does.
struct Card {
    folder: Folder,
    driver: Driver,
}

impl Card {
    fn new(driver: Driver) -> Card {
        let folder = Folder::new();
        folder
            .compile("cc -shared -fPIC -o driver.so $P/bluefield.c")
            .write("writes", "")
            .write("sys/class/hwmon/hwmon0/name", "acpitz\n");

        let card = Card { folder, driver };
        card.write("name", "bfperf");
        card.write("power/control", "auto");

        card.add_block("tile0", &TILE_EVENTS, 2);
        card.add_block("tile2", &TILE_EVENTS, 2);
        card.add_block("l3cachehalf0", &L3_EVENTS, 5);
        card.write("l3cachehalf0/enable", "0");
        card.add_block("llt_miss0", &["0: RD_REQ", "1: WR_REQ"], 2);
        card.write("llt_miss0/enable", "0");
        card.write("llt_miss0/count_clock", "0");

        card.write("pcie0/IN_P_BYTE_CNT", "0x1a2b");
        card.write("ecc/SERR_INJ", "0x0");
        card.write("ecc/DISABLE", "0x0");
        card
    }

    /// Adds a block whose counters all have its first event.
    fn add_block(&self, block: &str, events: &[&str], counters: usize) {
        let prefix = match self.driver {
            Driver::Mainline => "0x",
            Driver::Vendor => "",
        };
        let lines: Vec<String> = events
            .iter()
            .map(|line| format!("{prefix}{line}"))
            .collect();
        self.write(&format!("{block}/event_list"), &lines.join("\n"));

        let first_event = format!("0x{}", events[0]);
        for index in 0..counters {
            self.write(&format!("{block}/event{index}"), &first_event);
            self.write(&format!("{block}/counter{index}"), "0x0");
        }
    }

    fn write(&self, name: &str, text: &str) {
        let path = format!("{MONITOR}/{name}");
        self.folder.write(&path, format!("{text}\n"));
    }

    fn read(&self, name: &str) -> String {
        self.folder.read(&format!("{MONITOR}/{name}")).trim().into()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(BINARY);
        command
            .args(line.split(' '))
            .args(["--root", "."])
            .env("LD_PRELOAD", "./driver.so");

        if self.driver == Driver::Vendor {
            command.env("VENDOR", "1");
        }
        command
    }

    fn run(&self, line: &str) -> Run {
        run(&mut self.command(line), "")
    }

    #[track_caller]
    fn assert_nothing_was_written(&self) {
        assert_eq!(self.folder.read("writes"), "");
    }
}

#[test]
fn reading_writes_nothing() {
    let card = Card::new(Driver::Mainline);

    let listing = card.run("bluefield --json").json();
    let blocks = list(&listing["blocks"]).iter();
    let kinds: Vec<&str> = blocks.map(|block| text(&block["kind"])).collect();
    assert_eq!(
        kinds.join(" "),
        "register l3 crspace register counter counter"
    );

    let counters = card.run("counters --json");
    let row = counters.row(json!({"source": "bluefield", "device": "pcie0", "unit": "bytes"}));
    assert_eq!(row["raw"], 0x1a2b);

    card.assert_nothing_was_written();
}

#[test]
fn a_wrong_request_writes_nothing() {
    let card = Card::new(Driver::Mainline);

    for (request, reason) in [
        ("program tile0 MEMORY_READ", "the nearest are MEMORY_READS"),
        (
            "program tile0 0x4c 0x4d 0x4c",
            "2 counters, too few for 3 events",
        ),
        ("program tile0 0xab", "has no event 0xab"),
        ("clear ecc --force", "never writes to ecc"),
        ("count-clock llt_miss0 4", "smaller mask"),
    ] {
        card.run(&format!("bluefield {request}")).refuses(reason);
    }

    card.assert_nothing_was_written();
}

#[test]
fn a_preset_writes_nothing_if_one_of_its_blocks_is_running() {
    let card = Card::new(Driver::Mainline);
    card.write("tile2/event1", "0x4d: MEMORY_WRITES");
    // Without the L3 block, the preset falls to the tiles.
    card.folder.tool(&format!("rm -r {MONITOR}/l3cachehalf0"));

    let result = card.run("bluefield measure memory-bandwidth");

    result.refuses("tile2 is running");
    card.assert_nothing_was_written();
}

#[test]
fn an_ordinary_user_is_told_to_run_as_root() {
    let card = Card::new(Driver::Mainline);
    let folder = &card.folder;
    folder.tool(&format!("install -m 755 {BINARY} fabtop"));
    folder.tool(&format!("chmod 444 {MONITOR}/tile0/event1"));
    folder.tool("chmod 755 .");

    let mut command = folder.command("./fabtop");
    if folder.tool("id -u") == "0\n" {
        command.uid(NOBODY);
    }
    let result = run(
        &mut command,
        "bluefield program tile0 MEMORY_READS --root .",
    );

    result.refuses("run as root");
    assert_eq!(card.read("tile0/event0"), "0x0: DISABLE");
    card.assert_nothing_was_written();
}

fn program_and_stop(card: &Card) {
    card.run("bluefield program tile0 memory_writes")
        .says("MEMORY_WRITES");
    card.run("bluefield program l3cachehalf0 HITS_BANK1,MISSES_BANK0")
        .says("running");

    let counters = card.run("counters --json");
    let writes = counters.row(json!({"device": "tile0", "name": "MEMORY_WRITES"}));
    assert_eq!(writes["raw"], 0x4d << 20);
    assert_ne!(card.read("l3cachehalf0/counter0"), "0x0");
    card.run("bluefield start l3cachehalf0").refuses("--force");

    for request in [
        "stop l3cachehalf0",
        "clear l3cachehalf0",
        "stop tile0",
        "count-clock llt_miss0 2",
    ] {
        let result = card.run(&format!("bluefield {request}"));
        assert_eq!(result.status, 0, "{request}");
    }
    assert_eq!(card.read("l3cachehalf0/counter0"), "0x0");
    assert_eq!(card.read("l3cachehalf0/enable"), "0");
    assert_eq!(card.read("tile0/event0"), "0x0: DISABLE");

    let counters = card.run("counters --json");
    let cycles = counters.row(json!({"device": "llt_miss0", "name": "CYCLES"}));
    assert!(cycles.is_object());
}

#[test]
fn blocks_are_programmed_with_either_driver() {
    program_and_stop(&Card::new(Driver::Mainline));
    program_and_stop(&Card::new(Driver::Vendor));
}

#[test]
fn a_measurement_survives_torn_reads_and_restores_what_was_there() {
    let card = Card::new(Driver::Mainline);
    card.run("bluefield program l3cachehalf0 MISSES_BANK1");

    let result = card.run("bluefield measure cache-hit-rate --duration 10ms --force --json");

    let found = result.json();
    assert_eq!(list(&found["counts"]).len(), 4, "{found}");
    for row in list(&found["counts"]) {
        let count = row["count"].as_u64().unwrap();
        assert!((1..1 << 30).contains(&count), "{found}");
    }

    let hit_rate = &found["estimates"][0];
    assert!((0.2..0.8).contains(&hit_rate["value"].as_f64().unwrap()));
    assert!(text(&hit_rate["formula"]).starts_with("(HITS_BANK0 + HITS_BANK1) /"));

    assert_eq!(card.read("l3cachehalf0/event0"), "0x1a: MISSES_BANK1");
    assert_eq!(card.read("l3cachehalf0/event1"), "0x0: DISABLE");
    assert_eq!(card.read("l3cachehalf0/enable"), "1");
}

#[test]
fn a_measurement_survives_wraps() {
    let card = Card::new(Driver::Mainline);

    let result = card.run("bluefield measure llt_miss0 WR_REQ --duration 3s --json");

    let count = result.json()["counts"][0]["count"].as_u64().unwrap();
    assert!(count > 1 << 32);
}

/// Starts a long measurement on `tile0`, and waits for its first reading.
fn start_measuring(card: &Card) -> Daemon {
    let mut command = card.command("bluefield measure tile0 MEMORY_READS --duration 200s");
    let measuring = Daemon::start(command.stdout(Stdio::null()).stderr(Stdio::piped()));

    eventually("the first reading", || {
        let has_counted = card.read("tile0/counter0").len() > "0x0".len();
        card.read("tile0/event0").contains("READS") && has_counted
    });
    measuring
}

/// Presses Ctrl-C, and returns all that was printed to standard error.
fn interrupt(mut measuring: Daemon) -> String {
    measuring.signal(libc::SIGINT);
    std::io::read_to_string(measuring.0.stderr.take().unwrap()).unwrap()
}

#[test]
fn an_interrupted_measurement_restores_what_was_there() {
    let card = Card::new(Driver::Mainline);

    let messages = interrupt(start_measuring(&card));

    assert!(!messages.contains("reprogrammed"), "{messages}");
    assert_eq!(card.read("tile0/event0"), "0x0: DISABLE");
}

#[test]
fn a_measurement_leaves_what_another_process_has_programmed() {
    let card = Card::new(Driver::Mainline);
    let measuring = start_measuring(&card);

    card.run("bluefield program tile0 MEMORY_WRITES --force");
    let messages = interrupt(measuring);

    assert!(messages.contains("reprogrammed"), "{messages}");
    assert_eq!(card.read("tile0/event0"), "0x4d: MEMORY_WRITES");
}

#[test]
fn an_event_that_a_cut_list_hides_can_be_given_by_number() {
    let card = Card::new(Driver::Mainline);
    let lines: Vec<String> = (0..150)
        .map(|number| format!("{number:#x}: SOME_LONG_EVENT_NAME_{number}"))
        .collect();
    card.write("llt_miss0/event_list", &lines.join("\n"));

    card.run("bluefield events llt_miss0")
        .says("cuts this list");

    // The model of the driver knows only the listed events, so this runs without it.
    let request = "bluefield program llt_miss0 0xab --root .";
    assert_eq!(card.folder.fabtop(request).status, 0);
    assert_eq!(card.read("llt_miss0/event0"), "0xab");
}
