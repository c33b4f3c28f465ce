//! The page at 11,664 hosts with changing counters, in headless Chromium without a GPU.

use crate::measure::{BINARY, Server, start};
use fabtop_lab::{Daemon, eventually, free_port, median};
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

/// Few slots make a reading cheap, and its figures noisy, which is the worst case for gzip.
const SCENARIO: &str = "
topology = 'fat-tree3:36,36'
slots = 100
missing = 0.01
[[traffic]]
rate = 0.3
[[traffic]]
pattern = 'incast'
count = 64
";

/// The measurements, which run in the page.
const SCRIPT: &str = include_str!("page.js");

const ROUNDS: usize = 3;

struct View {
    address: &'static str,
    /// What is on the page once the view is drawn.
    drawn: &'static str,
}

const VIEWS: [View; 6] = [
    View {
        address: "overview",
        drawn: ".extent-figures",
    },
    View {
        address: "map",
        drawn: "canvas[data-version]",
    },
    View {
        address: "hosts",
        drawn: "main tbody a",
    },
    View {
        address: "switches",
        drawn: "main tbody a",
    },
    View {
        address: "cables",
        drawn: "main tbody a",
    },
    View {
        address: "events",
        drawn: "main h1",
    },
];

/// Chromium with one tab, driven through ChromeDriver.
struct Browser {
    session: String,
    _driver: Daemon,
}

impl Browser {
    fn start(folder: &Path) -> Browser {
        let port = free_port();
        let driver = start("chromedriver", folder, &format!("--port={port}"));
        let url = format!("http://127.0.0.1:{port}");
        eventually("ChromeDriver", || {
            send("GET", &format!("{url}/status"), json!({}))["ready"] == true
        });

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--window-size=1366,900",
        ];
        if rustix::process::geteuid().is_root() {
            flags.push("--no-sandbox");
        }

        let options = json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"script": null}});
        let request = json!({"capabilities": {"alwaysMatch": options}});
        let answer = send("POST", &format!("{url}/session"), request);

        Browser {
            session: format!("{url}/session/{}", answer["sessionId"].as_str().unwrap()),
            _driver: driver,
        }
    }

    /// Loads a page afresh.
    fn open(&self, url: &str) {
        let route = format!("{}/url", self.session);
        for url in ["about:blank", url] {
            send("POST", &route, json!({"url": url}));
        }
    }

    /// Calls a function of the script.
    fn call(&self, function: &str, argument: &str) -> Value {
        let script = format!("{SCRIPT}\nreturn {function}(arguments[0]);");
        let request = json!({"script": script, "args": [argument]});

        let answer = send("POST", &format!("{}/execute/sync", self.session), request);
        assert!(answer["error"].is_null(), "{function}: {answer}");
        answer
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        send("DELETE", &self.session, json!({}));
    }
}

fn send(method: &str, url: &str, body: Value) -> Value {
    let output = Command::new("curl")
        .args(["--silent", "--noproxy", "*", "--request", method])
        .args(["--data", &body.to_string(), url])
        .output()
        .unwrap();

    let mut answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    answer["value"].take()
}

pub fn page() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("large.toml"), SCENARIO).unwrap();

    let line = "serve --sim large.toml --interval 2s --listen";
    let server = Server::start(BINARY, folder.path(), line);

    let url = format!("http://127.0.0.1:{}/", server.port);
    let browser = Browser::start(folder.path());
    browser.open(&format!("{url}#/events"));
    browser.call("awaitCounters", "");

    for View { address, drawn } in VIEWS {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            browser.open(&format!("{url}#/{address}"));
            times.push(browser.call("timeUntil", drawn).as_f64().unwrap());
        }

        let bytes = browser.call("bytesOfRefresh", "").as_f64().unwrap();
        println!(
            "The view {address}: drawn after {:.0} ms (2,000), and a refresh moves {:.1} kB (100)",
            median(times),
            bytes / 1000.0
        );
    }

    browser.open(&format!("{url}#/overview"));
    for task in browser.call("longestTasks", "").as_array().unwrap() {
        let what = task["what"].as_str().unwrap();

        match task["milliseconds"].as_f64().unwrap() {
            0.0 => println!("The longest task while {what}: under 50 ms (100)"),
            longest => println!("The longest task while {what}: {longest:.0} ms (100)"),
        }
    }
}
