//! Recording and serving.

use crate::offline::{nine_devices, time};
use crate::{BINARY, in_turn, with};
use fabtop_lab::{Daemon, eventually, free_port, median};
use fabtop_model::{CounterSet, Frame, Layout, Subject, catalogue};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

fn start(program: &str, folder: &Path, line: &str) -> Daemon {
    Daemon::start(
        with(Command::new(program), line)
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )
}

/// CPU seconds, in ticks of 10 ms, and resident megabytes.
fn cost(process: &Daemon) -> (f64, f64) {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.0.id())).unwrap();
    let fields: Vec<f64> = stat
        .rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .map(|field| field.parse().unwrap_or(0.0))
        .collect();
    ((fields[11] + fields[12]) / 100.0, fields[21] * 4096.0 / 1e6)
}

/// Returns the response's length.
fn fetch(port: u16, route: &str) -> u64 {
    let Ok(mut stream) = std::net::TcpStream::connect(("127.0.0.1", port)) else {
        return 0;
    };
    stream
        .write_all(format!("GET {route} HTTP/1.0\r\n\r\n").as_bytes())
        .unwrap();
    let mut buffer = vec![0; 1 << 18];
    std::iter::from_fn(|| stream.read(&mut buffer).ok().filter(|&length| length > 0)).sum::<usize>()
        as u64
}

pub fn recorder() {
    let Some(root) = nine_devices() else { return };
    let recorder = start(
        BINARY,
        root.path(),
        "record --root . --interval 100ms -o run",
    );
    for minute in 1..=8 {
        std::thread::sleep(Duration::from_secs(60));
        println!(
            "Recording at 10 Hz, minute {minute}: {:.2}% of a core, {:.1} MB",
            cost(&recorder).0 / (0.6 * f64::from(minute)),
            cost(&recorder).1
        );
    }
}

pub fn store() {
    let folder = tempfile::tempdir().unwrap();
    let fabtop = |line: &str| {
        let mut command = with(Command::new(BINARY), line);
        command.current_dir(&folder);
        command
    };
    std::fs::write(folder.path().join("busy.toml"), "topology = 'fat-tree:16,8,8'\nslots = 300\n[[traffic]]\nrate = 0.5\n[[traffic]]\npattern = 'incast'\ncount = 8").unwrap();
    for seconds in [2000, 20_000] {
        fabtop(&format!(
            "record --sim busy.toml --duration {seconds}s -o run{seconds}"
        ))
        .output()
        .unwrap();
        let [timing] = in_turn(3, [fabtop(&format!("diagnose run{seconds}"))]);
        println!(
            "Diagnosing {seconds} readings of 512 congested ports: {:.1} million port readings a second, {:.0} MB",
            512.0 * f64::from(seconds) / timing.seconds / 1e6,
            timing.megabytes
        );
    }
    let size = |kind: &str| {
        folder
            .path()
            .join("run2000")
            .join(kind)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().len())
            .sum::<u64>()
    };
    let (stored, table) = (
        size("ports") + size("topology"),
        fabtop("counters run2000 --format csv")
            .output()
            .unwrap()
            .stdout
            .len(),
    );
    println!(
        "Stored in {stored} bytes against {table} as a counter table: {:.1}x smaller",
        table as f64 / stored as f64
    );
}

/// A reading of 70,000 ports with the 22 counters that hardware offers.
fn large_frame() -> Frame {
    let topology = std::sync::Arc::new(fabtop_sim::build::topology("fat-tree3:36,36").unwrap());
    let set = CounterSet::new(
        fabtop_infiniband::performance::FIELDS
            .map(|field| catalogue::counter(field.name).wide())
            .into(),
    );
    let layout = Layout::new(
        topology.clone(),
        topology
            .links()
            .flat_map(|(a, b)| [a, b])
            .map(|port| (Subject::Port(port), set.clone())),
    );
    let mut frame = Frame::empty(layout, fabtop_model::time::now());
    (0..frame.values.len()).for_each(|slot| {
        frame.set(
            slot,
            if slot % 22 < 5 {
                123_456_789_012_345
            } else {
                0
            },
        )
    });
    frame
}

pub fn scrapes() {
    let (Some(root), ports) = (nine_devices(), [free_port(), free_port(), free_port()]) else {
        return;
    };
    let ours = start(
        BINARY,
        root.path(),
        &format!("serve --root . --listen 127.0.0.1:{}", ports[0]),
    );
    let theirs = start(
        "prometheus-node-exporter",
        root.path(),
        &format!(
            "--web.listen-address=127.0.0.1:{} --path.sysfs=sys --collector.disable-defaults --collector.infiniband --web.disable-exporter-metrics",
            ports[1]
        ),
    );
    let round = |_| {
        [(&ours, ports[0]), (&theirs, ports[1])].map(|(server, port)| {
            eventually("the server", || fetch(port, "/metrics") > 0);
            let before = cost(server).0;
            (0..500).for_each(|_| _ = fetch(port, "/metrics"));
            (cost(server).0 - before) * 2.0
        })
    };
    let rounds: Vec<[f64; 2]> = (0..3).map(round).collect();
    let [mine, other] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at])));
    println!(
        "A fresh scrape: {mine:.2} ms of CPU and {:.0} MB against {other:.2} ms and {:.0} MB: {:.2} of its CPU; {} bytes",
        cost(&ours).1,
        cost(&theirs).1,
        mine / other,
        fetch(ports[0], "/metrics")
    );
    let frame = large_frame();
    let mut recorder = fabtop_store::Recorder::create(
        &root.path().join("large"),
        fabtop_store::Manifest {
            host: "n".into(),
            ..Default::default()
        },
        Default::default(),
    )
    .unwrap();
    recorder
        .push(&frame)
        .and_then(|()| recorder.finish(0))
        .unwrap();
    let server = start(
        BINARY,
        root.path(),
        &format!("serve large --listen 127.0.0.1:{}", ports[2]),
    );
    eventually("the server", || fetch(ports[2], "/metrics") > 0);
    let seconds = time(5, || _ = fetch(ports[2], "/metrics"));
    println!(
        "{} ports: {seconds:.3} s to render and send {} bytes, in {:.0} MB",
        frame.times.len(),
        fetch(ports[2], "/metrics"),
        cost(&server).1
    );
}

pub fn soak() {
    let (Some(root), port, began) = (nine_devices(), free_port(), Instant::now()) else {
        return;
    };
    let server = start(
        BINARY,
        root.path(),
        &format!("serve --root . --sim incast --listen 127.0.0.1:{port}"),
    );
    eventually("the server", || fetch(port, "/metrics") > 0);
    std::thread::scope(|scope| {
        for route in [
            "/metrics",
            "/metrics",
            "/metrics",
            "/api/v1/map",
            "/api/v1/findings",
        ]
        .into_iter()
        .cycle()
        .take(50)
        {
            scope.spawn(move || {
                while began.elapsed().as_secs() < 600 {
                    assert!(fetch(port, route) > 500);
                    std::thread::sleep(Duration::from_secs(1));
                }
            });
        }
        let memory: Vec<String> = (0..10)
            .map(|_| {
                (
                    std::thread::sleep(Duration::from_secs(60)),
                    format!("{:.1}", cost(&server).1),
                )
                    .1
            })
            .collect();
        println!(
            "With 50 clients, each asking once a second, megabytes at each minute: {}",
            memory.join(" ")
        );
    });
}

/// What each series costs Prometheus, beyond what it uses with no target.
pub fn sizing() {
    let (folder, [agent, port]) = (tempfile::tempdir().unwrap(), [free_port(), free_port()]);
    std::fs::write(folder.path().join("config"), format!("scrape_configs: [{{job_name: fabtop, scrape_interval: 2s, static_configs: [{{targets: ['127.0.0.1:{agent}']}}]}}]")).unwrap();
    let prometheus = start(
        "prometheus",
        folder.path(),
        &format!(
            "--config.file=config --storage.tsdb.path=data --web.listen-address=127.0.0.1:{port}"
        ),
    );
    eventually("Prometheus", || fetch(port, "/metrics") > 1000);
    let (idle, _agent) = (
        cost(&prometheus).1,
        start(
            BINARY,
            folder.path(),
            &format!("serve --sim incast --topology fat-tree3:20,20 --listen 127.0.0.1:{agent}"),
        ),
    );
    let figure = |name: &str| {
        let text = String::from_utf8(
            with(
                Command::new("curl"),
                &format!("-s --noproxy * http://127.0.0.1:{port}/metrics"),
            )
            .output()
            .unwrap()
            .stdout,
        )
        .unwrap();
        text.lines()
            .filter(|line| line.starts_with(name))
            .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .sum::<f64>()
    };
    let progress = || {
        (
            cost(&prometheus).0,
            figure("prometheus_tsdb_head_samples_appended_total"),
        )
    };
    eventually("two scrapes", || progress().1 > 300_000.0);
    let (before, _, after, series) = (
        progress(),
        std::thread::sleep(Duration::from_secs(20)),
        progress(),
        figure("prometheus_tsdb_head_series "),
    );
    println!(
        "Prometheus with {series} series: {:.1} kB of memory for each, and {:.2} us of CPU for each sample",
        (cost(&prometheus).1 - idle) * 1e3 / series,
        (after.0 - before.0) * 1e6 / (after.1 - before.1)
    );
}
