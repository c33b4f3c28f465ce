//! Scraping, remote write and reading back, against the real servers.

use super::agent::Agent;
use crate::support::{BINARY, Folder, Run, fabtop, fixture, get, list, run, text};
use fabtop_lab::{Daemon, eventually, free_port};
use serde_json::{Value, json};
use std::process::Stdio;

/// A server of metrics on a free port of loopback, which keeps its data in the folder.
pub struct Database<'a> {
    folder: &'a Folder,
    address: String,
    pub url: String,
}

impl Database<'_> {
    pub fn new(folder: &Folder) -> Database<'_> {
        let address = format!("127.0.0.1:{}", free_port());
        let url = format!("http://{address}");

        Database {
            folder,
            address,
            url,
        }
    }

    pub fn start_prometheus(&self, config: &Value) -> Daemon {
        self.folder.write("config", config.to_string());

        let flags = format!(
            "--config.file=config --storage.tsdb.path=data --web.listen-address={} \
             --web.enable-remote-write-receiver",
            self.address
        );
        self.start("prometheus", &flags)
    }

    fn start_victoria_metrics(&self) -> Daemon {
        let flags = format!(
            "-storageDataPath=data -httpListenAddr={} \
             -httpAuth.username=ops -httpAuth.password=sesame",
            self.address
        );
        self.start("victoria-metrics", &flags)
    }

    fn start(&self, program: &str, flags: &str) -> Daemon {
        let mut command = self.folder.command(program);
        command.args(flags.split_whitespace());

        Daemon::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
    }

    /// How many series a query gives now, or `None` if the server does not answer it.
    pub fn count(&self, query: &str) -> Option<usize> {
        let file = self.folder.write("query", query).path("query");
        let request = format!(
            "--data-urlencode query@{} {}/api/v1/query",
            file.display(),
            self.url
        );

        let answer: Value = serde_json::from_str(&get(&request)).ok()?;
        Some(answer["data"]["result"].as_array()?.len())
    }
}

/// The ports of each finding that blames any. A run that failed has none.
fn roots(result: &Run) -> Vec<Value> {
    if result.status >= 2 {
        return Vec::new();
    }

    let mut ports = Vec::new();
    for finding in result.warnings() {
        if !list(&finding["ports"]).is_empty() {
            ports.push(finding["ports"].clone());
        }
    }

    ports
}

/// An instrumented program that runs until it is dropped.
pub fn start_application(folder: &Folder) -> Daemon {
    folder.compile("cc prefix/share/fabtop/solver.c $FLAGS");

    let mut command = folder.command("./a.out");
    Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::null()))
}

fn assert_promtool_accepts(folder: &Folder, metrics: &str) {
    let file = folder.write("metrics", metrics).path("metrics");
    let mut promtool = folder.command("promtool");
    promtool.args(["check", "metrics"]);
    promtool.stdin(std::fs::File::open(file).unwrap());

    let check = Run::from(promtool.output().unwrap());

    assert_eq!(check.err, "");
    assert_eq!(check.status, 0);
}

fn dashboard_queries() -> Vec<String> {
    let file = fixture("../../../../deploy/dashboard.json");
    let dashboard: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();

    list(&dashboard["panels"])
        .iter()
        .map(|panel| text(&panel["targets"][0]["expr"]))
        .map(|query| query.replace("$__rate_interval", "1m"))
        .collect()
}

#[test]
fn the_shipped_alerts_fire_when_they_should() {
    let tests = fixture("alerts-test.yml");

    Folder::new().tool(&format!("promtool test rules {}", tests.display()));
}

#[test]
fn prometheus_scrapes_and_gives_the_same_root_and_every_panel_data() {
    let folder = Folder::new();
    let _application = start_application(&folder);
    let files = [
        ("counters/port_xmit_wait", "4294967295"),
        ("hw_counters/active_qps", "1"),
        ("hw_counters/hist0", "90"),
        ("hw_counters/hist1", "7"),
    ];
    folder.port("mlx5_0", 1, &files);
    folder.write("names", "0x02fab70000000010 a\"b\\c{d}\n");

    let flags = "--sim slow-receiver --root . --node-name-map names --record run";
    let agent = Agent::start(&mut folder.command(BINARY), flags);
    eventually("a finding", || {
        agent.metric(&["fabtop_findings", "congestion-root"]) == Some(1.0)
    });
    assert_promtool_accepts(&folder, &agent.get("metrics"));

    let database = Database::new(&folder);
    let _prometheus = database.start_prometheus(&json!({"scrape_configs": [{
        "job_name": "fabtop",
        "scrape_interval": "2s",
        "static_configs": [{"targets": [agent.address()]}],
    }]}));
    let stored = |command: &str| fabtop(&format!("{command} --prometheus {}", database.url));

    let direct = roots(&fabtop("diagnose --sim slow-receiver --json"));
    eventually("the stored root", || {
        roots(&stored("diagnose --since 2m --json")) == direct
    });
    stored("diagnose").says("SIMULATED").says("Stall unknown");
    stored("diagnose --since 3h --until 2h").refuses("holds no samples");

    let counters = stored("counters --json");
    assert_eq!(counters.row(json!({"name": "hist1"}))["raw"], 7);
    assert_eq!(counters.row(json!({"name": "active_qps"}))["raw"], 1);

    for query in dashboard_queries() {
        eventually(&query, || database.count(&query) > Some(0));
    }

    agent.stop();
    assert_eq!(roots(&folder.fabtop("diagnose run --json")), direct);
}

/// Without stale markers a series would linger for five minutes, which no wait here outlasts.
#[test]
fn a_pushed_series_ends_in_prometheus_when_its_process_or_the_agent_does() {
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "1")]);
    let application = start_application(&folder);
    let database = Database::new(&folder);
    let _prometheus = database.start_prometheus(&json!({}));

    let flags = format!(
        "--root . --remote-write {}/api/v1/write --push-interval 200ms",
        database.url
    );
    let agent = Agent::start(&mut folder.command(BINARY), &flags);
    eventually("the application's series", || {
        database.count("fabtop_app_events_total") > Some(0)
    });

    drop(application);
    eventually("their end", || {
        database.count("fabtop_app_events_total") == Some(0)
    });
    assert_eq!(database.count("fabtop_port_transmit_bytes_total"), Some(1));
    assert_eq!(agent.metric(&["dropped_samples"]), Some(0.0));

    agent.stop();
    eventually("the end of all", || {
        database.count("{job=\"fabtop\"}") == Some(0)
    });
}

#[test]
fn agents_push_to_victoria_metrics_through_its_restart() {
    let folder = Folder::new();
    crate::recordings::tofu_row(&folder);
    folder.write("secret", "ops:sesame\n");
    let database = Database::new(&folder);

    let start_agent = |node: &str| {
        let mut command = folder.command(BINARY);
        command.envs([("LD_PRELOAD", "./tofu.so"), ("TOFU_RATES", "1")]);

        let flags = format!(
            "--root {node} --remote-write {}/api/v1/write --push-interval 500ms \
             --prometheus-basic-file secret",
            database.url
        );
        Agent::start(&mut command, &flags)
    };

    let first_run = database.start_victoria_metrics();
    let [agent, restarted, _third] = ["n1", "n2", "n3"].map(start_agent);
    eventually("the first push", || {
        agent.metric(&["sent_samples"]) > Some(0.0)
    });

    first_run.stop();
    let retries = agent.metric(&["write_retries"]);
    eventually("retries", || agent.metric(&["write_retries"]) > retries);

    let _second_run = database.start_victoria_metrics();
    restarted.stop();
    let _restarted = start_agent("n2");

    let diagnose = format!("diagnose --prometheus {} --since 10s --json", database.url);
    eventually("the root", || {
        let mut command = folder.command(BINARY);
        command.env("FABTOP_PROMETHEUS_BASIC", "ops:sesame");

        let expected = json!([{"node": "tofu:1.0.0.0.0.0", "port": 6}]);
        roots(&run(&mut command, &diagnose)) == [expected]
    });
    assert_eq!(agent.metric(&["dropped_samples"]), Some(0.0));
    folder.fabtop(&diagnose).refuses("status 401");
}

#[test]
fn samples_that_are_refused_or_overflow_the_queue_are_counted_and_told_of() {
    let folder = Folder::new();
    let wants_password = Database::new(&folder);
    let never_started = Database::new(&folder);
    let _victoria_metrics = wants_password.start_victoria_metrics();

    for (database, reason) in [(wants_password, "rejected"), (never_started, "queue_full")] {
        let flags = format!(
            "--sim healthy --remote-write {}/api/v1/write --push-interval 50ms --push-queue 100k",
            database.url
        );
        let agent = Agent::start(&mut folder.command(BINARY), &flags);

        eventually(reason, || agent.metric(&[reason]) > Some(0.0));
        eventually("a warning", || agent.times_said("remote write to") > 0);
        assert!(agent.problems()[0].starts_with("remote write to"));
    }
}
