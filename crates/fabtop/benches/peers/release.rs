//! Against the last release, which is built from git and given the same commands.
//!
//! Each line ends in today's figure over the release's, so lower is better. `FABTOP_RELEASE` may
//! name a binary that is already built.

use crate::inputs::{
    BUSY_SCENARIO, nine_devices, topology_dump, write_capture, write_large_fabric,
};
use crate::lab::{LARGE_COMMANDS, routing_seconds, save_dumps};
use crate::measure::{
    BINARY, Server, command_in, cost, fetch, folder_size, in_turn, start, stdout_of, time, with,
};
use crate::running::{SERVE_DEVICES, scrape_in_turn, soak_servers};
use fabtop_lab::{Lab, eventually, median, net};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const RELEASE_COMMIT: &str = "904763a";

/// Today's binary, and then the release's.
static BINARIES: LazyLock<[PathBuf; 2]> =
    LazyLock::new(|| [BINARY.into(), release_binary()].map(uncached));

/// A binary that was just written is cached in large pieces, which all count as resident once it
/// runs. So both are dropped from the page cache, and read afresh.
fn uncached(binary: PathBuf) -> PathBuf {
    let file = std::fs::File::open(&binary).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();

    binary
}

fn release_binary() -> PathBuf {
    if let Some(path) = std::env::var_os("FABTOP_RELEASE") {
        return path.into();
    }

    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE_COMMIT);
    std::fs::create_dir_all(&source).unwrap();

    let script = r#"git archive "$1" | tar x -C "$2" && cd "$2" &&
                    cargo build --release --locked --target-dir target"#;
    let mut build = Command::new("sh");
    build
        .args(["-c", script, "sh", RELEASE_COMMIT])
        .arg(&source);
    build.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    assert!(build.status().unwrap().success());

    source.join("target/release/fabtop")
}

/// Does the same with today's binary and with the release's.
fn with_both<T>(work: impl FnMut(&PathBuf) -> T) -> [T; 2] {
    BINARIES.each_ref().map(work)
}

fn print(what: &str, unit: &str, [today, release]: [f64; 2]) {
    let ratio = today / release;
    println!("{what}: {today:.3} {unit} against {release:.3} {unit}: {ratio:.2}");
}

fn time_and_memory(what: &str, rounds: usize, commands: [Command; 2]) {
    let timings = in_turn(rounds, commands);

    print(what, "s", timings.map(|timing| timing.seconds));
    print(what, "MB", timings.map(|timing| timing.megabytes));
}

fn in_folder(folder: &Path, rounds: usize, line: &str) {
    time_and_memory(
        line,
        rounds,
        with_both(|binary| command_in(folder, binary, line)),
    );
}

fn in_lab(lab: &Lab, rounds: usize, line: &str) {
    time_and_memory(
        line,
        rounds,
        with_both(|binary| with(lab.command(binary), line)),
    );
}

/// The median of each side's figures, taken in turn.
fn medians(rounds: usize, mut figures: impl FnMut() -> [f64; 2]) -> [f64; 2] {
    let runs: Vec<[f64; 2]> = (0..rounds).map(|_| figures()).collect();
    [0, 1].map(|side| median(runs.iter().map(|run| run[side])))
}

fn routing(lab: &Lab) {
    for engine in ["minhop", "updn", "ftree"] {
        let line = format!("plan net --json --engine {engine}");
        let route = |binary: &PathBuf| routing_seconds(with(lab.command(binary), &line));

        print(
            &format!("routing with {engine}"),
            "s",
            medians(3, || with_both(route)),
        );
    }
}

pub fn files() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();

    for radix in [26, 56] {
        let name = format!("{}-hosts", usize::pow(radix, 3) / 4);
        std::fs::write(folder.join(&name), topology_dump(radix)).unwrap();
        in_folder(folder, 9, &format!("diagnose {name}"));
    }
    in_folder(folder, 9, "discover 43904-hosts");

    write_capture(&folder.join("million-packets"), 1_000_000);
    in_folder(folder, 5, "decode --summary million-packets");

    for (name, topology) in [("tree", "fat-tree3:12,12"), ("torus", "torus:6x6x6")] {
        let scenario =
            format!("topology = '{topology}'\nreadings = 2\nslots = 4000\n[[traffic]]\nrate = 0.6");
        std::fs::write(folder.join(format!("{name}.toml")), scenario).unwrap();
        in_folder(
            folder,
            5,
            &format!("counters --sim {name}.toml --format csv"),
        );
    }
}

pub fn fabric() {
    println!("3,456 hosts:");
    let lab = Lab::up(&net::fat_tree(24, 3), "ftree", &[]);
    eventually("OpenSM's dumps", || lab.path("opensm.mcfdbs").exists());

    in_lab(&lab, 5, "discover --format ibnetdiscover");
    in_lab(&lab, 3, "counters --fabric --format csv");
    in_lab(&lab, 3, "routes --format lfts");
    in_lab(&lab, 7, "diagnose opensm-subnet.lst opensm.fdbs");
    routing(&lab);
}

pub fn large() {
    println!("11,664 hosts:");
    let lab = Lab::up(&net::fat_tree(36, 3), "ftree", &["-D", "0x03"]);
    save_dumps(&lab);

    for line in LARGE_COMMANDS {
        in_lab(&lab, 1, line);
    }
    routing(&lab);
}

/// The folder in which a binary keeps its own recording.
fn own_recording(binary: &Path) -> &'static str {
    if binary == Path::new(BINARY) {
        "today"
    } else {
        "release"
    }
}

pub fn store() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("busy.toml"), BUSY_SCENARIO).unwrap();

    let sizes = with_both(|binary| {
        let name = own_recording(binary);
        let line = format!("record --sim busy.toml --duration 5000s -o {name}");
        stdout_of(command_in(folder, binary, &line));
        folder_size(&folder.join(name)) as f64 / 1e6
    });
    print("5,000 readings of 512 congested ports", "MB", sizes);

    let diagnose = |binary: &PathBuf| {
        command_in(
            folder,
            binary,
            &format!("diagnose {}", own_recording(binary)),
        )
    };
    time_and_memory("diagnosing them", 7, with_both(diagnose));

    let lab = Lab::up(&net::fat_tree(32, 2), "ftree", &["-D", "0x03"]);
    let bytes_for_each = with_both(|binary| {
        let name = own_recording(binary);
        let line = format!("record --fabric --interval 100ms --duration 30s --json -o {name}");
        let output = stdout_of(with(lab.command(binary), &line));

        let document: serde_json::Value = serde_json::from_slice(&output).unwrap();
        folder_size(&lab.path(name)) as f64 / document["readings"].as_f64().unwrap()
    });
    print("a reading of 2,048 idle ports", "bytes", bytes_for_each);
}

fn resident(servers: &[Server; 2]) -> [f64; 2] {
    servers
        .each_ref()
        .map(|server| cost(&server.process).resident_megabytes)
}

fn scrapes(folder: &Path) {
    let servers = with_both(|binary| Server::start(binary, folder, SERVE_DEVICES));
    print(
        "a fresh scrape",
        "ms of CPU",
        scrape_in_turn(servers.each_ref()),
    );
    print("a fresh scrape", "MB", resident(&servers));

    write_large_fabric(folder);
    let line = "serve large.txt large.csv --listen";
    let servers = with_both(|binary| Server::start(binary, folder, line));
    let scrape = |server: &Server| time(1, || fetch(server.port, "/metrics"));
    print(
        "a repeated scrape of 69,984 ports",
        "s",
        medians(5, || servers.each_ref().map(scrape)),
    );
    print(
        "a repeated scrape of 69,984 ports",
        "MB",
        resident(&servers),
    );
}

/// The recorders and the soaked servers all run at once, since together they barely load a core.
pub fn daemons() {
    const MINUTES: u32 = 4;
    let Some(root) = nine_devices() else {
        return;
    };
    let root = root.path();
    scrapes(root);

    let line = "serve --root . --sim incast --listen";
    let servers = with_both(|binary| Server::start(binary, root, line));
    let recorders = with_both(|binary| {
        let line = format!(
            "record --root . --interval 100ms -o {}",
            own_recording(binary)
        );
        start(binary, root, &line)
    });

    let megabytes = soak_servers(&servers.each_ref(), MINUTES);
    println!(
        "50 clients, MB at each minute: {:.1?} against {:.1?}",
        megabytes[0], megabytes[1]
    );
    print("50 clients", "MB", resident(&servers));

    let costs = recorders.each_ref().map(cost);
    let percent_of_core = costs
        .each_ref()
        .map(|cost| cost.cpu_seconds / (0.6 * f64::from(MINUTES)));
    print("recording at 10 Hz", "% of a core", percent_of_core);
    print(
        "recording at 10 Hz",
        "MB",
        costs.map(|cost| cost.resident_megabytes),
    );
}
