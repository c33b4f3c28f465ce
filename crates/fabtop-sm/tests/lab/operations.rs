//! The program as a service: metrics, health, the log, a site's files, and what is shipped with it.

use crate::support::{BINARY, FIRST, Run, Running, command, run};
use fabtop_lab::{Lab, eventually, net};
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const LISTEN: &str = "--listen 127.0.0.1:0";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn shipped(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap()
}

fn succeed(command: &mut Command) -> Run {
    let run = Run::from(command.output().expect("a peer; run scripts/test"));
    assert_eq!(run.status, Some(0), "{run:?}");
    run
}

/// The address on which a manager says that it serves.
struct Server(String);

impl Server {
    fn of(manager: &Running, lab: &Lab) -> Server {
        eventually("the server", || manager.log(lab).contains("/metrics"));

        let log = manager.log(lab);
        let (_, rest) = log.split_once("http://").unwrap();
        Server(rest.split_once('/').unwrap().0.to_owned())
    }

    /// The status code and the body.
    fn get(&self, path: &str) -> (u16, String) {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", "-w", "%{stderr}%{http_code}"]);

        let run = succeed(curl.arg(format!("http://{}/{path}", self.0)));
        (run.stderr.parse().unwrap(), run.stdout)
    }

    fn value(&self, series: &str) -> Option<f64> {
        let (_, metrics) = self.get("metrics");
        let start = format!("fabtop_sm_{series} ");

        let value = metrics.lines().find_map(|line| line.strip_prefix(&start))?;
        Some(value.parse().unwrap())
    }

    fn await_rise(&self, series: &str) {
        eventually(series, || self.value(series) > Some(0.0));
    }
}

#[test]
fn metrics_follow_the_subnet() {
    let mut lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, LISTEN);
    let server = Server::of(&manager, &lab);

    assert_eq!(server.get("healthz").0, 200);
    assert_eq!(server.get("other").0, 404);
    for (series, value) in [
        ("role{role=\"master\"}", 1.0),
        ("engine_info{engine=\"ftree\"}", 1.0),
        ("switches{}", 6.0),
        ("adapter_ports{}", 8.0),
        ("links{state=\"active\"}", 16.0),
        ("routes_moved_total{}", 0.0),
        ("routings_refused_total{}", 0.0),
    ] {
        assert_eq!(server.value(series), Some(value), "{series}");
    }
    server.await_rise("sweep_seconds_total{kind=\"heavy\"}");
    server.await_rise("smps_sent_total{}");

    lab.console("Unlink \"leaf3\"[3]");
    server.await_rise("traps_total{trap=\"128\"}");
    server.await_rise("routes_moved_total{}");

    assert_eq!(manager.ask(&lab, "drain leaf2[3]").status, Some(0));
    assert_eq!(server.value("drained_parts{}"), Some(1.0));
    assert_eq!(server.value("links{state=\"active\"}"), Some(15.0));

    lab.console("Error \"leaf1\" 100");
    manager.daemon.signal(libc::SIGHUP);
    server.await_rise("smps_lost_total{}");
}

#[test]
fn metrics_pass_promtool_and_are_all_in_the_manual() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let manager = Running::master(&lab, LISTEN);
    let server = Server::of(&manager, &lab);

    // Clients that say nothing must not keep a scrape out.
    let connect = |_| TcpStream::connect(&server.0).unwrap();
    let _idle: Vec<TcpStream> = (0..100).map(connect).collect();
    let (_, metrics) = server.get("metrics");

    fs::write(lab.path("metrics"), &metrics).unwrap();
    let file = File::open(lab.path("metrics")).unwrap();
    succeed(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(file),
    );

    let manual = shipped("docs/subnet-manager.md");
    let types = metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE fabtop_sm_"));
    let names: Vec<&str> = types.filter_map(|rest| rest.split(' ').next()).collect();
    for name in &names {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }

    for rest in shipped("deploy/fabtop-sm-alerts.yml")
        .split("fabtop_sm_")
        .skip(1)
    {
        let name = rest.split(['{', '[', ' ', '\n']).next().unwrap();
        assert!(names.contains(&name), "an alert asks for {name}");
    }
}

#[test]
fn a_manager_whose_routes_were_refused_is_not_healthy() {
    let lab = Lab::unmanaged(&net::torus(5, 1));
    let manager = Running::start(&lab, FIRST, &format!("--engine minhop {LISTEN}"));
    let server = Server::of(&manager, &lab);

    server.await_rise("problems{}");

    let (code, body) = server.get("healthz");
    assert_eq!(code, 503);
    assert!(body.contains("credit loop"), "{body}");
    assert!(server.value("routings_refused_total{}") > Some(0.0));
    assert_eq!(server.value("healthy{}"), Some(0.0));
    assert_eq!(manager.ask(&lab, "status").status, Some(1));
}

#[test]
fn a_standby_is_healthy_and_gives_no_size() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let _master = Running::master(&lab, "--priority 5");
    let standby = Running::start(&lab, "host5", LISTEN);
    let server = Server::of(&standby, &lab);

    server.await_rise("role{role=\"standby\"}");

    assert_eq!(server.get("healthz").0, 200);
    assert_eq!(server.value("switches{}"), None);
    assert_eq!(standby.ask(&lab, "status").status, Some(0));
}

#[test]
fn an_address_that_is_taken_stops_it_before_anything_is_sent() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();

    let refused = run(&lab, &format!("--listen {}", taken.local_addr().unwrap()));

    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("--listen"), "{refused:?}");
    assert!(!lab.run("iblinkinfo").contains("Active"));
}

#[test]
fn the_journal_gets_priorities_and_no_times_controls_or_keys() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    let options = "m_key 0x5ec2e7\nsm_key 0x5ec2e7\nsa_key 0x5ec2e7\nperfmgr TRUE\n\
                   partition_config_file no\u{1b}[2Jne\u{8}\n";
    fs::write(lab.path("opensm.conf"), options).unwrap();

    let journal = File::create(lab.path("journal")).unwrap();
    let stream = journal.metadata().unwrap();
    let mut manager = command(&lab, FIRST, "--once -v -F opensm.conf");
    manager.env(
        "JOURNAL_STREAM",
        format!("{}:{}", stream.dev(), stream.ino()),
    );
    let printed = succeed(manager.stderr(journal)).stdout;

    let log = lab.read("journal");
    assert!(
        log.contains("<6>reading the options in opensm.conf\n"),
        "{log}"
    );
    assert!(log.contains("<4>opensm.conf: these options are not honoured: perfmgr\n"));
    assert!(log.contains("<4>there is no no") && log.contains("<7>swept"));
    assert!(!log.contains(|letter: char| letter.is_control() && letter != '\n'));

    for key in ["5ec2e7".to_owned(), 0x5ec2e7.to_string()] {
        assert!(!log.contains(&key) && !printed.contains(&key));
    }

    // The variable is inherited by programs whose output goes elsewhere.
    let elsewhere = succeed(manager.stderr(std::process::Stdio::piped()));
    assert!(elsewhere.stderr.contains("Z  INFO reading the options"));
}

#[test]
fn the_file_that_opensm_creates_is_read_without_a_warning() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    lab.run("opensm -F /dev/null -c opensm.conf");

    let stock = succeed(&mut command(&lab, FIRST, "--dry-run -F opensm.conf"));
    assert!(!stock.stderr.contains("WARN"), "{}", stock.stderr);

    let edited = lab
        .read("opensm.conf")
        .replace("\nuse_mfttop TRUE", "\nuse_mfttop FALSE")
        .replace("\nscatter_ports 0", "\nscatter_ports 8");
    fs::write(lab.path("opensm.conf"), edited).unwrap();

    let site = run(&lab, "--dry-run -F opensm.conf");
    assert!(
        site.stderr
            .contains("not honoured: use_mfttop, scatter_ports\n"),
        "{site:?}"
    );
}

#[test]
fn a_reload_takes_a_good_file_and_outlives_a_bad_one() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    fs::write(lab.path("opensm.conf"), "sm_priority 3\n").unwrap();
    let manager = Running::master(&lab, "-F opensm.conf");

    fs::write(lab.path("opensm.conf"), "sm_priority 99\n").unwrap();
    manager.daemon.signal(libc::SIGHUP);
    eventually("the refusal", || {
        manager.log(&lab).contains("opensm.conf:1: sm_priority")
    });
    assert_eq!(manager.status(&lab)["priority"], 3);

    fs::write(lab.path("opensm.conf"), "sm_priority 9\n").unwrap();
    manager.daemon.signal(libc::SIGHUP);
    manager.await_status(&lab, "the new priority", |status| status["priority"] == 9);
}

#[test]
fn the_shipped_alerts_fire_when_they_should() {
    let tests = in_repository("crates/fabtop-sm/tests/alerts-test.yml");

    succeed(Command::new("promtool").args(["test", "rules"]).arg(tests));
}

#[test]
fn the_manual_page_has_every_flag() {
    let page = shipped("deploy/fabtop-sm.8").replace("\\-", "-");
    let help = succeed(Command::new(BINARY).arg("-h")).stdout;

    let words = help.split([' ', '\n', ',']);
    let flags: Vec<&str> = words.filter(|word| word.starts_with("--")).collect();

    assert!(flags.contains(&"--once"));
    for flag in flags {
        assert!(page.contains(flag), "{flag}");
    }
}
