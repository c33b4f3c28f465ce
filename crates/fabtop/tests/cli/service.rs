//! `serve`, with Prometheus and VictoriaMetrics on loopback.

use crate::support::*;
use fabtop_lab::{Daemon, Lab, eventually, free_port, net};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

/// Also returns its URL, which ends with a slash.
pub fn serve(command: &mut Command, flags: &str) -> (Daemon, String) {
    let mut server = Daemon::start(
        command
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(flags.split_whitespace())
            .stderr(Stdio::piped()),
    );
    let mut lines = BufReader::new(server.0.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let url = lines
        .find_map(|line| Some(line.strip_prefix("fabtop: serving ")?.to_owned()))
        .unwrap();
    std::thread::spawn(move || lines.count());
    (server, url)
}

fn start(folder: &Folder, line: &str) -> Daemon {
    let mut words = line.split(' ');
    Daemon::start(
        folder
            .command(words.next().unwrap())
            .args(words)
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )
}

/// The sum of the series whose lines hold all these words.
fn sum(metrics: &str, words: &[&str]) -> Option<f64> {
    metrics
        .lines()
        .filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)))
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .reduce(|a, b| a + b)
}

fn roots(result: &Run) -> Vec<Value> {
    Some(result)
        .filter(|result| result.status < 2)
        .map_or(Vec::new(), Run::warnings)
        .iter()
        .filter(|finding| !list(&finding["ports"]).is_empty())
        .map(|finding| finding["ports"].clone())
        .collect()
}

fn deployed(name: &str) -> String {
    std::fs::read_to_string(fixture("../../../../deploy").join(name)).unwrap()
}

#[test]
fn prometheus_scrapes_and_gives_the_same_root_and_every_panel_data() {
    let (folder, port) = (Folder::new(), free_port());
    let _application = Daemon::start(
        folder
            .compile("cc prefix/share/fabtop/solver.c $FLAGS")
            .command("./a.out")
            .stdin(Stdio::piped())
            .stdout(Stdio::null()),
    );
    folder
        .write("names", "0x02fab70000000010 a\"b\\c{d}\n")
        .port(
            "mlx5_0",
            1,
            &[
                ("counters/port_xmit_wait", "4294967295"),
                ("hw_counters/active_qps", "1"),
            ],
        );
    let (agent, url) = serve(
        &mut folder.command(BINARY),
        "--sim slow-receiver --root . --node-name-map names --record run",
    );
    eventually("a finding", || {
        sum(
            &get(&format!("{url}metrics")),
            &["fabtop_findings", "congestion-root"],
        ) == Some(1.0)
    });
    folder.write("metrics", get(&format!("{url}metrics")));
    let check = Run::from(
        folder
            .command("promtool")
            .args(["check", "metrics"])
            .stdin(std::fs::File::open(folder.path("metrics")).unwrap())
            .output()
            .unwrap(),
    );
    assert_eq!((check.status, &*check.err), (0, ""));
    folder.tool(&format!(
        "promtool test rules {}",
        fixture("alerts-test.yml").display()
    ));
    folder.write(
        "config",
        format!(
            "scrape_configs: [{{job_name: fabtop, scrape_interval: 2s, static_configs: [{{targets: ['{}']}}]}}]",
            url[7..].trim_end_matches('/')
        ),
    );
    let (_prometheus, base) = (
        start(
            &folder,
            &format!(
                "prometheus --config.file=config --storage.tsdb.path=data --web.listen-address=127.0.0.1:{port}"
            ),
        ),
        format!("http://127.0.0.1:{port}"),
    );
    let direct = roots(&fabtop("diagnose --sim slow-receiver --json"));
    eventually("the stored root", || {
        roots(&fabtop(&format!(
            "diagnose --prometheus {base} --since 2m --json"
        ))) == direct
    });
    fabtop(&format!("diagnose --prometheus {base}"))
        .says("SIMULATED")
        .says("Stall unknown");
    let dashboard: Value = serde_json::from_str(&deployed("dashboard.json")).unwrap();
    for query in list(&dashboard["panels"])
        .iter()
        .map(|panel| text(&panel["targets"][0]["expr"]).replace("$__rate_interval", "1m"))
    {
        folder.write("query", &query);
        eventually(&query, || {
            get(&format!(
                "--data-urlencode query@{} {base}/api/v1/query",
                folder.path("query").display()
            ))
            .contains("\"value\"")
        });
    }
    fabtop(&format!(
        "diagnose --prometheus {base} --since 3h --until 2h"
    ))
    .refuses("holds no samples");
    assert!(agent.stop().success());
    assert_eq!(roots(&folder.fabtop("diagnose run --json")), direct);
}

#[test]
fn agents_push_to_victoria_metrics_through_its_restart() {
    let (folder, port) = (Folder::new(), free_port());
    crate::recordings::tofu_row(&folder);
    let (base, database) = (
        format!("http://127.0.0.1:{port}"),
        format!(
            "victoria-metrics -storageDataPath=data -httpListenAddr=127.0.0.1:{port} -httpAuth.username=ops -httpAuth.password=sesame"
        ),
    );
    let agent = |node: &str| {
        let flags = format!(
            "--root {node} --remote-write {base}/api/v1/write --push-interval 500ms --prometheus-basic-file secret"
        );
        serve(
            folder
                .write("secret", "ops:sesame\n")
                .command(BINARY)
                .envs([("LD_PRELOAD", "./tofu.so"), ("TOFU_RATES", "1")]),
            &flags,
        )
    };
    let (first, mut agents) = (
        start(&folder, &database),
        Vec::from(["n1", "n2", "n3"].map(agent)),
    );
    let figure = |url: &str, name: &str| sum(&get(&format!("{url}metrics")), &[name]).unwrap();
    eventually("the first push", || {
        figure(&agents[0].1, "sent_samples") > 0.0
    });
    first.stop();
    let retries = figure(&agents[0].1, "write_retries");
    eventually("retries", || {
        figure(&agents[0].1, "write_retries") > retries
    });
    let _second = start(&folder, &database);
    assert!(agents.remove(1).0.stop().success());
    agents.push(agent("n2"));
    let diagnose = format!("diagnose --prometheus {base} --since 10s --json");
    eventually("the root", || {
        roots(&run(
            folder
                .command(BINARY)
                .env("FABTOP_PROMETHEUS_BASIC", "ops:sesame"),
            &diagnose,
        )) == [json!([{"node": "tofu:1.0.0.0.0.0", "port": 6}])]
    });
    assert_eq!(figure(&agents[0].1, "dropped_samples"), 0.0);
    folder.fabtop(&diagnose).refuses("status 401");
    for (target, reason) in [
        (base, "rejected"),
        (format!("http://127.0.0.1:{}", free_port()), "queue_full"),
    ] {
        let (_agent, url) = serve(
            &mut folder.command(BINARY),
            &format!(
                "--sim healthy --remote-write {target}/api/v1/write --push-interval 50ms --push-queue 100k"
            ),
        );
        eventually(reason, || figure(&url, reason) > 0.0);
    }
}

#[test]
fn a_pulled_link_and_a_new_manager_show_without_a_restart() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let (_agent, url) = serve(&mut lab.command(BINARY), "--fabric --interval 100ms");
    let (metrics, port) = (
        || get(&format!("{url}metrics")),
        format!("node=\"{:#018x}\",port=\"3\"", net::FIRST_SWITCH + 5),
    );
    let state = || {
        (
            sum(&metrics(), &["fabtop_port_up", &port]),
            sum(
                &metrics(),
                &[
                    "fabtop_port_info{",
                    &format!("{{{port}"),
                    "peer_name=\"spine0[4]\"",
                ],
            ),
        )
    };
    eventually("zeros", || {
        sum(&metrics(), &["errors_total", &port]) == Some(0.0) && state() == (Some(1.0), Some(1.0))
    });
    for (command, up) in [("Unlink", 0.0), ("ReLink", 1.0)] {
        lab.console(&format!("{command} \"leaf3\"[3]"));
        eventually(command, || state() == (Some(up), Some(1.0)));
    }
    lab.stop_first_manager();
    eventually("no master", || {
        get(&format!("{url}api/v1/findings")).contains("no-master")
    });
    lab.start_manager(Some("host5"), &["-r"]);
    eventually("the new master", || {
        sum(
            &metrics(),
            &[
                "manager_priority",
                &format!("{:#018x}", net::FIRST_HOST + 11),
                "master",
            ],
        )
        .is_some()
    });
    eventually("readings at the new LIDs", || {
        sum(&metrics(), &["source_unread_values"]) == Some(0.0)
            && sum(&metrics(), &["errors_total", &port]).is_some()
    });
}

#[test]
fn local_devices_are_fresh_and_applications_are_bounded() {
    let folder = Folder::new();
    folder
        .port(
            "mlx5_0",
            1,
            &[
                ("counters/port_xmit_data", "1"),
                ("counters/symbol_error", "N/A (no PMA)"),
            ],
        )
        .compile("cc prefix/share/fabtop/solver.c $FLAGS");
    let (_agent, url) = serve(
        &mut folder.command(BINARY),
        "--root . --interval 1h --max-app-series 2",
    );
    let _application = Daemon::start(
        folder
            .port("mlx5_0", 1, &[("counters/port_xmit_data", "1000")])
            .command("./a.out")
            .stdin(Stdio::piped())
            .stdout(Stdio::null()),
    );
    let figures = || {
        [
            "transmit_bytes_total",
            "app_series_dropped",
            "source_unread_values",
            "app_events_total",
            "errors_total",
        ]
        .map(|name| sum(&get(&format!("{url}metrics")), &[name]))
    };
    eventually("fresh values", || {
        figures() == [Some(4000.0), Some(1.0), Some(1.0), Some(1000.0), None]
    });
}

#[test]
fn the_server_keeps_to_its_token_tls_and_limits() {
    let folder = Folder::new();
    folder.write("token", "sesame\n").tool("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");
    let (_secure, url) = serve(
        &mut folder.command(BINARY),
        "--sim healthy --token-file token --tls-cert cert --tls-key key",
    );
    let status = |flags: &str| {
        get(&format!(
            "-o /dev/null -w %{{http_code}} --cacert {} {flags} {url}metrics",
            folder.path("cert").display()
        ))
    };
    assert_eq!(
        [
            "",
            "--oauth2-bearer sesamf",
            "--oauth2-bearer sesame",
            "-u any:sesame",
            "-u any:sesame -X POST"
        ]
        .map(status),
        ["401", "401", "200", "200", "405"]
    );
    // As a client, fabtop checks the certificate and sends the token; this server then has no such route.
    folder
        .fabtop(&format!("diagnose --prometheus {url}"))
        .refuses("cannot be reached");
    folder
        .fabtop(&format!(
            "diagnose --prometheus {url} --prometheus-ca-file cert --prometheus-token-file token"
        ))
        .refuses("status 404");
    let (_plain, url) = serve(&mut folder.command(BINARY), "--sim healthy");
    for (request, answer) in [
        (
            format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(16_400)),
            "HTTP/1.1 431",
        ),
        ("GET / HT".into(), ""),
    ] {
        let (mut stream, mut reply) = (
            std::net::TcpStream::connect(url[7..].trim_end_matches('/')).unwrap(),
            Vec::new(),
        );
        stream.write_all(request.as_bytes()).unwrap();
        assert_eq!(get(&format!("{url}healthz")), "ok\n");
        // The server ends both connections, the second when its time is up.
        let ended = stream.read_to_end(&mut reply);
        assert!(reply.starts_with(answer.as_bytes()) || ended.is_err());
    }
}
