//! What release 0.1.0 offered still works, and what it stored still opens.
//!
//! `fixtures/release/contract.json` lists facts about that release, such as `flag: top --fabric`.
//! Each test gathers the facts of one kind from this build, and they must include the release's.
//! The fixtures of a release are never edited.

use crate::support::*;
use fabtop_lab::{Daemon, eventually, free_port};
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

type Facts = BTreeSet<String>;

const RECORDINGS: [&str; 4] = ["burst", "tofu", "killed", "job"];

/// The released facts that begin with `prefix`.
fn promised(prefix: &str) -> Vec<String> {
    let contract = std::fs::read(fixture("release/contract.json")).unwrap();

    let mut facts: Vec<String> = serde_json::from_slice(&contract).unwrap();
    facts.retain(|fact| fact.starts_with(prefix));
    facts
}

fn broken(promises: &[String], seen: &Facts) -> Vec<String> {
    let missing = promises.iter().filter(|&fact| !seen.contains(fact));
    missing.cloned().collect()
}

#[track_caller]
fn assert_kept(promises: &[String], seen: &Facts) {
    let broken = broken(promises, seen);

    assert!(!promises.is_empty(), "the contract has no such facts");
    assert!(broken.is_empty(), "gone or changed: {broken:#?}");
}

/// Runs a command for its JSON, among the files that the release stored.
fn run_in_stored(line: &str) -> Run {
    let mut command = Command::new(BINARY);
    command.current_dir(fixture("release/stored"));

    run(&mut command, &format!("{line} --json"))
}

/// A command's document, or null if it printed none.
fn document(line: &str) -> Value {
    serde_json::from_str(&run_in_stored(line).out).unwrap_or_default()
}

/// Adds the path of each field under `value`, and its type where it has a value.
fn add_fields(value: &Value, path: &str, seen: &mut Facts) {
    let type_name = match value {
        Value::Object(fields) => {
            for (name, inner) in fields {
                let path = format!("{path}.{name}");
                add_fields(inner, &path, seen);
                seen.insert(path);
            }
            return;
        }
        Value::Array(items) => {
            for item in items {
                add_fields(item, &format!("{path}[]"), seen);
            }
            return;
        }
        Value::Null => return,
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "str",
    };

    seen.insert(format!("{path}: {type_name}"));
}

#[test]
fn every_released_flag_is_in_its_commands_help() {
    let mut seen = Facts::new();

    for command in commands() {
        for line in fabtop(&format!("{command} --help")).out.lines() {
            let words = line.split_whitespace();
            for word in words.take_while(|word| word.starts_with('-')) {
                let flag = word.trim_end_matches([',', '.']);
                seen.insert(format!("flag: {command} {flag}"));
            }
        }
    }

    assert_kept(&promised("flag: "), &seen);
}

#[test]
fn commands_keep_their_statuses_fields_and_finding_ids() {
    let mut promises = Vec::new();
    let mut seen = Facts::new();

    for status in promised("status: ") {
        let line = status.split(": ").nth(1).unwrap();
        let result = run_in_stored(line);
        let document: Value = serde_json::from_str(&result.out).unwrap_or_default();

        seen.insert(format!("status: {line}: {}", result.status));
        add_fields(&document, &format!("field: {line}: "), &mut seen);
        for finding in list(&document["findings"]) {
            seen.insert(format!("finding: {line}: {}", text(&finding["id"])));
        }

        for kind in ["status", "field", "finding"] {
            promises.extend(promised(&format!("{kind}: {line}: ")));
        }
    }

    assert_kept(&promises, &seen);
}

/// A value as Python prints it, which is how the contract has it.
fn python(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::String(text) => format!("'{text}'"),
        other => other.to_string(),
    }
}

/// The start of the SHA-256 of the rows' identities and raw values.
fn digest(rows: &[Value]) -> String {
    let mut lines = Vec::new();
    for row in rows {
        let fields = ["time", "node", "port", "pid", "name", "raw"].map(|name| python(&row[name]));
        lines.push(format!("[{}]", fields.join(", ")));
    }
    lines.sort();

    let folder = Folder::new();
    folder.write("rows", format!("{lines:?}"));
    folder.tool("sha256sum rows")[..16].to_owned()
}

#[test]
fn released_recordings_give_the_same_values_and_times() {
    let mut seen = Facts::new();

    for name in RECORDINGS {
        let counters = document(&format!("counters {name}"));
        let rows = list(&counters["counters"]);
        let digest = digest(rows);
        seen.insert(format!("stored: {name}: {} values, {digest}", rows.len()));

        let span = match &document(&format!("diagnose {name}"))["window"] {
            Value::Null => "None".into(),
            span => format!("({}, {})", python(&span["start"]), python(&span["end"])),
        };
        seen.insert(format!("stored: {name}: window {span}"));
    }

    assert_kept(&promised("stored: "), &seen);
}

/// Adds the name of each metric, alone and with each of its labels.
fn add_metrics(exposition: &str, seen: &mut Facts) {
    for line in exposition
        .lines()
        .filter(|line| line.starts_with("fabtop_"))
    {
        let (name, labels) = line.split_once(['{', ' ']).unwrap();
        seen.insert(format!("metric: {name} "));

        for pair in labels.split(',') {
            if let Some((label, _)) = pair.split_once("=\"") {
                seen.insert(format!("metric: {name} {label}"));
            }
        }
    }
}

fn add_route(address: &str, route: &str, seen: &mut Facts) {
    let arguments = format!("--silent --fail --noproxy * --max-time 60 http://{address}{route}");
    let answer = run(&mut Command::new("curl"), &arguments);
    if answer.status != 0 {
        return;
    }

    seen.insert(format!("route: {route}"));
    if route == "/metrics" {
        add_metrics(&answer.out, seen);
    } else if route.starts_with("/api/") {
        let document = serde_json::from_str(&answer.out).unwrap();
        add_fields(&document, &format!("field: {route}: "), seen);
    }
}

#[test]
fn the_server_keeps_its_routes_fields_and_metrics() {
    const READINGS: usize = 8;

    let address = format!("127.0.0.1:{}", free_port());
    let mut serve = Command::new(BINARY);
    serve.args(["serve", "--sim", "incast+bad-cable", "--listen", &address]);
    let _server = Daemon::start(serve.stderr(Stdio::null()));

    let routes = promised("route: ");
    let promises = [routes.clone(), promised("field: /"), promised("metric: ")].concat();
    let mut seen = Facts::new();

    // Some fields appear only once there are findings, which takes a few readings.
    eventually(
        "the server to keep the contract, or to have had time to",
        || {
            for route in &routes {
                add_route(&address, route.trim_start_matches("route: "), &mut seen);
            }

            let report = get(&format!("http://{address}/api/v1/findings"));
            let report: Value = serde_json::from_str(&report).unwrap_or_default();
            let readings = report["coverage"]["readings"].as_u64().unwrap_or(0);
            broken(&promises, &seen).is_empty() || readings as usize >= READINGS
        },
    );

    assert_kept(&promises, &seen);
}

#[test]
fn a_program_built_with_the_released_header_counts_with_this_library() {
    let folder = Folder::new();
    let release = fixture("release").display().to_string();
    folder.compile(&format!("cc -I '{release}' '{release}/solver.c' $FLAGS"));

    let mut command = folder.command(folder.path("a.out"));
    let mut solver = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));

    // It prints a line when it has counted, and then waits.
    let mut output = BufReader::new(solver.0.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();

    let result = folder.fabtop(&format!("counters --pid {} --json", solver.0.id()));
    let mut seen = Facts::new();
    for row in list(&result.json()["counters"]) {
        let name = text(&row["name"]);
        seen.insert(format!("counter: current library: {name} {}", row["value"]));
    }

    assert_kept(&promised("counter: current library: "), &seen);
}
