//! Recording and serving.

use crate::inputs::{BUSY_SCENARIO, nine_devices};
use crate::measure::{
    BINARY, Server, command_in, cost, fetch, folder_size, in_turn, start, stdout_of, with,
};
use fabtop_lab::{eventually, free_port, median};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

const MINUTE: Duration = Duration::from_secs(60);

/// The flags of a server that reads the nine devices afresh for each scrape.
pub const SERVE_DEVICES: &str = "serve --root . --listen";

pub fn recorder() {
    let Some(root) = nine_devices() else {
        return;
    };
    let recorder = start(
        BINARY,
        root.path(),
        "record --root . --interval 100ms -o run",
    );
    let began = Instant::now();

    for minute in 1..=8 {
        sleep(MINUTE);

        let cost = cost(&recorder);
        println!(
            "Recording at 10 Hz, minute {minute}: {:.2}% of a core, {:.1} MB",
            100.0 * cost.cpu_seconds / began.elapsed().as_secs_f64(),
            cost.resident_megabytes
        );
    }
}

pub fn store() {
    let folder = tempfile::tempdir().unwrap();
    let fabtop = |line: &str| command_in(folder.path(), BINARY, line);
    std::fs::write(folder.path().join("busy.toml"), BUSY_SCENARIO).unwrap();

    for readings in [2000, 20_000] {
        stdout_of(fabtop(&format!(
            "record --sim busy.toml --duration {readings}s -o run{readings}"
        )));

        let [timing] = in_turn(3, [fabtop(&format!("diagnose run{readings}"))]);
        println!(
            "Diagnosing {readings} readings of 512 congested ports: \
             {:.1} million port readings a second, {:.0} MB",
            512.0 * f64::from(readings) / timing.seconds / 1e6,
            timing.megabytes
        );
    }

    let stored = folder_size(&folder.path().join("run2000"));
    let table = stdout_of(fabtop("counters run2000 --format csv")).len();
    println!(
        "Stored in {stored} bytes against {table} as a counter table: {:.1}x smaller",
        table as f64 / stored as f64
    );
}

pub fn scrapes() {
    let Some(root) = nine_devices() else {
        return;
    };
    let exporter_line = "--path.sysfs=sys --collector.disable-defaults --collector.infiniband \
                         --web.disable-exporter-metrics --web.listen-address";
    let ours = Server::start(BINARY, root.path(), SERVE_DEVICES);
    let theirs = Server::start("prometheus-node-exporter", root.path(), exporter_line);

    let [our_cpu, their_cpu] = scrape_in_turn([&ours, &theirs]);
    println!(
        "A fresh scrape: {our_cpu:.2} ms of CPU and {:.0} MB against {their_cpu:.2} ms and \
         {:.0} MB: {:.2} of its CPU; {} bytes",
        cost(&ours.process).resident_megabytes,
        cost(&theirs.process).resident_megabytes,
        our_cpu / their_cpu,
        fetch(ours.port, "/metrics")
    );
}

/// The median milliseconds of CPU that a scrape costs each server.
pub fn scrape_in_turn(servers: [&Server; 2]) -> [f64; 2] {
    let mut rounds = [Vec::new(), Vec::new()];

    for _ in 0..5 {
        for (server, milliseconds) in servers.iter().zip(&mut rounds) {
            milliseconds.push(server.scrape_cpu(500));
        }
    }

    rounds.map(median)
}

/// Has 50 clients ask each server once a second. Returns each one's megabytes after each minute.
pub fn soak_servers(servers: &[&Server], minutes: u32) -> Vec<Vec<f64>> {
    let routes = [
        "/metrics",
        "/metrics",
        "/metrics",
        "/api/v1/map",
        "/api/v1/findings",
    ];
    let end = Instant::now() + minutes * MINUTE;
    let mut megabytes = vec![Vec::new(); servers.len()];

    std::thread::scope(|scope| {
        for route in routes.into_iter().cycle().take(50) {
            scope.spawn(move || {
                while Instant::now() < end {
                    for server in servers {
                        assert!(fetch(server.port, route) > 500);
                    }
                    sleep(Duration::from_secs(1));
                }
            });
        }

        for _ in 0..minutes {
            sleep(MINUTE);
            for (server, samples) in servers.iter().zip(&mut megabytes) {
                samples.push(cost(&server.process).resident_megabytes);
            }
        }
    });

    megabytes
}

pub fn soak() {
    let Some(root) = nine_devices() else {
        return;
    };
    let server = Server::start(BINARY, root.path(), "serve --root . --sim incast --listen");

    let megabytes = &soak_servers(&[&server], 10)[0];
    println!("With 50 clients, each asking once a second, MB at each minute: {megabytes:.1?}");
}

/// The sum of one of Prometheus's own metrics.
fn own_metric(port: u16, name: &str) -> f64 {
    let line = format!("-s --noproxy * http://127.0.0.1:{port}/metrics");
    let text = String::from_utf8(stdout_of(with(Command::new("curl"), &line))).unwrap();

    let mut sum = 0.0;
    for line in text.lines().filter(|line| line.starts_with(name)) {
        let (_, value) = line.rsplit_once(' ').unwrap();
        sum += value.parse::<f64>().unwrap();
    }
    sum
}

/// What each series costs Prometheus, beyond what it uses with no target.
pub fn sizing() {
    let folder = tempfile::tempdir().unwrap();
    let agent_address = format!("127.0.0.1:{}", free_port());
    let config = format!(
        "scrape_configs: [{{job_name: fabtop, scrape_interval: 2s, \
         static_configs: [{{targets: ['{agent_address}']}}]}}]"
    );
    std::fs::write(folder.path().join("config"), config).unwrap();

    let line = "--config.file=config --storage.tsdb.path=data --web.listen-address";
    let prometheus = Server::start("prometheus", folder.path(), line);
    eventually("Prometheus", || fetch(prometheus.port, "/metrics") > 1000);
    let idle = cost(&prometheus.process);

    let line = format!("serve --sim incast --topology fat-tree3:20,20 --listen {agent_address}");
    let _agent = start(BINARY, folder.path(), &line);
    let samples = || {
        own_metric(
            prometheus.port,
            "prometheus_tsdb_head_samples_appended_total",
        )
    };
    eventually("two scrapes", || samples() > 300_000.0);

    let before = cost(&prometheus.process);
    let samples_before = samples();
    sleep(Duration::from_secs(20));
    let after = cost(&prometheus.process);

    let series = own_metric(prometheus.port, "prometheus_tsdb_head_series ");
    println!(
        "Prometheus with {series} series: {:.1} kB of memory for each, \
         and {:.2} us of CPU for each sample",
        (after.resident_megabytes - idle.resident_megabytes) * 1e3 / series,
        (after.cpu_seconds - before.cpu_seconds) * 1e6 / (samples() - samples_before)
    );
}
