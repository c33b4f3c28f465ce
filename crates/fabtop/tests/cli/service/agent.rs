//! A running `fabtop serve`.

use crate::support::{get, list, text};
use fabtop_lab::Daemon;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

/// A server on a free port of loopback. It is killed when it is dropped.
pub struct Agent {
    /// Its process.
    pub daemon: Daemon,
    /// Its URL, which ends with a slash.
    pub url: String,
    log: Arc<Mutex<Vec<String>>>,
}

impl Agent {
    /// Runs `command`, which names the binary, as `serve` with these flags, until it listens.
    pub fn start(command: &mut Command, flags: &str) -> Agent {
        command
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(flags.split_whitespace())
            .stderr(Stdio::piped());
        let mut daemon = Daemon::start(command);

        let stderr = BufReader::new(daemon.0.stderr.take().unwrap());
        let mut lines = stderr.lines().map(Result::unwrap);
        let mut log = Vec::new();

        let url = loop {
            let Some(line) = lines.next() else {
                panic!("serve ended before it listened: {log:?}");
            };
            match line.strip_prefix("fabtop: serving ") {
                Some(url) => break url.to_owned(),
                None => log.push(line),
            }
        };

        let log = Arc::new(Mutex::new(log));
        let shared_log = log.clone();
        std::thread::spawn(move || {
            for line in lines {
                shared_log.lock().unwrap().push(line);
            }
        });

        Agent { daemon, url, log }
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        let (_scheme, rest) = self.url.split_once("://").unwrap();
        rest.trim_end_matches('/')
    }

    /// The body at a route, which is given without its first slash.
    pub fn get(&self, route: &str) -> String {
        get(&format!("{}{route}", self.url))
    }

    /// The sum, in a fresh scrape, of the series whose lines hold all these words.
    pub fn metric(&self, words: &[&str]) -> Option<f64> {
        let metrics = self.get("metrics");

        metrics
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter(|line| words.iter().all(|word| line.contains(word)))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .reduce(|sum, value| sum + value)
    }

    /// The subjects of the problems that its API lists now.
    pub fn problems(&self) -> Vec<String> {
        let document: Value = serde_json::from_str(&self.get("api/v1/findings")).unwrap();
        let problems = list(&document["problems"]).iter();

        problems
            .map(|problem| text(&problem["subject"]).to_owned())
            .collect()
    }

    /// How many lines of its standard error hold these words.
    pub fn times_said(&self, words: &str) -> usize {
        let log = self.log.lock().unwrap();
        log.iter().filter(|line| line.contains(words)).count()
    }

    /// Asks it to end, and checks that it ends well.
    pub fn stop(self) {
        let status = self.daemon.stop();
        assert!(status.success(), "{status}: {:?}", self.log.lock().unwrap());
    }
}
