//! Parsing, decoding, simulating and sampling.

use crate::{BINARY, compare, in_turn, with};
use fabtop_devices::{Local, Selection};
use fabtop_lab::{find_sample, median, net};
use fabtop_model::{Collector, Frame};
use fabtop_packets::{Writer, seal};
use fabtop_sim::{Flow, Goal, Mechanics, Network};
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::time::Instant;

/// The median seconds of this many runs.
pub fn time(rounds: usize, mut work: impl FnMut()) -> f64 {
    median(
        (0..rounds)
            .map(|_| Instant::now())
            .map(|start| (work(), start.elapsed().as_secs_f64()).1),
    )
}

pub fn files() {
    for radix in [26, 56] {
        let mut text = Vec::new();
        let net = fabtop_formats::parse("net", net::fat_tree(radix, 3).as_bytes());
        let files = fabtop_formats::Files::merge(vec![net.unwrap().unwrap()], 0, &mut Vec::new());
        let topology = fabtop_model::Collector::topology(&files);
        fabtop_formats::write::ibnetdiscover(&topology, &mut text).unwrap();
        let (seconds, file) = (
            time(9, || drop(fabtop_formats::parse("topology", &text[..]))),
            tempfile::NamedTempFile::new().unwrap(),
        );
        std::fs::write(&file, &text).unwrap();
        let [whole] = in_turn(
            5,
            [with(
                Command::new(BINARY),
                &format!("diagnose {}", file.path().display()),
            )],
        );
        println!(
            "{} hosts, {:.1} MB: parsed at {:.0} MB/s; diagnosed in {:.3} s and {:.0} MB",
            radix.pow(3) / 4,
            text.len() as f64 / 1e6,
            text.len() as f64 / 1e6 / seconds,
            whole.seconds,
            whole.megabytes
        );
    }
}

pub fn decode() {
    for packets in [100_000u32, 1_000_000] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = Writer::new(std::io::BufWriter::new(file.reopen().unwrap())).unwrap();
        for n in 0..packets {
            let mut packet = [
                &[
                    0,
                    2,
                    0,
                    5,
                    0,
                    70,
                    0,
                    6,
                    4,
                    0,
                    0xff,
                    0xff,
                    0,
                    0,
                    1,
                    (n % 100) as u8,
                ][..],
                &(n / 100).to_be_bytes(),
                &[7; 256],
            ]
            .concat();
            seal(&mut packet);
            writer.write(n.into(), &packet).unwrap();
        }
        drop(writer);
        let (path, fields) = (
            file.path().display(),
            "-T fields -e infiniband.lrh.slid -e infiniband.lrh.dlid -e infiniband.bth.destqp -e infiniband.bth.psn",
        );
        compare(
            &format!("Summing {packets} packets, and tshark"),
            in_turn(
                3,
                [
                    with(Command::new(BINARY), &format!("decode --summary {path}")),
                    with(Command::new("tshark"), &format!("-n -r {path} {fields}")),
                ],
            ),
        );
    }
}

pub fn simulator() {
    for form in ["fat-tree3:12,12", "torus:6x6x6"] {
        let mut topology = fabtop_sim::build::topology(form).unwrap();
        let engine = if form.starts_with("torus") {
            "torus"
        } else {
            "ftree"
        };
        fabtop_routing::engine::route(&mut topology, engine.parse().unwrap(), &Default::default())
            .unwrap();
        let hosts: std::sync::Arc<[u32]> = (0..topology.host_ports().count() as u32).collect();
        let mut network = Network::new(
            &topology,
            hosts
                .iter()
                .map(|&from| Flow::new(from, Goal::Any(hosts.clone()), 0.6))
                .collect(),
            Mechanics::default(),
        );
        let seconds = time(1, || network.run(20_000));
        println!(
            "Simulating {form} at 60% load: {:.0} million hops a second",
            network
                .tallies
                .iter()
                .map(|tally| f64::from(tally.sent))
                .sum::<f64>()
                / seconds
                / 1e6
        );
    }
}

/// A root folder with the sample of nine devices.
pub fn nine_devices() -> Option<tempfile::TempDir> {
    let (archive, root) = (
        find_sample("public/sysfs/h100-nine-devices.tar.gz")?,
        tempfile::tempdir().unwrap(),
    );
    let class = root.path().join("sys/class/infiniband");
    std::fs::create_dir_all(&class).unwrap();
    assert!(
        Command::new("tar")
            .args(["--strip-components=1", "-xf"])
            .arg(archive)
            .current_dir(class)
            .status()
            .unwrap()
            .success()
    );
    Some(root)
}

pub fn sysfs() {
    let Some(root) = nine_devices() else { return };
    let (mut local, mut frame) = (
        Local::open(Selection {
            root: Some(root.path().into()),
            ..Selection::default()
        }),
        Frame::default(),
    );
    local.read(&mut frame, &mut Vec::new());
    let (layout, mut files) = (frame.layout.clone(), Vec::new());
    for (at, port) in layout.ports() {
        let folder = root.path().join(format!(
            "sys/class/infiniband/{}/ports/1",
            layout.topology.node_of(port).local.as_ref().unwrap().device
        ));
        files.extend(
            layout.owners[at]
                .series()
                .map(|(_, counter)| std::fs::File::open(folder.join(&counter.help)).unwrap()),
        );
    }
    let round = |_| {
        (
            time(300, || _ = local.read(&mut frame, &mut Vec::new())),
            time(300, || {
                files
                    .iter()
                    .for_each(|file| _ = file.read_at(&mut [0; 40], 0))
            }),
        )
    };
    let rounds: Vec<(f64, f64)> = (0..9).map(round).collect();
    let (ours, bare) = (
        median(rounds.iter().map(|round| round.0)),
        median(rounds.iter().map(|round| round.1)),
    );
    println!(
        "A sample of {} counters: {:.0} us against {:.0} us for the bare reads: {:.2}x",
        files.len(),
        ours * 1e6,
        bare * 1e6,
        ours / bare
    );
}
