//! Headless Chromium, driven through ChromeDriver.

use crate::support::{Folder, get};
use fabtop_lab::{Daemon, eventually, free_port};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

const CHROMIUM_FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--window-size=1300,1200",
];

/// The field in which WebDriver gives an element's id.
const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";

/// A browser with one tab. It is closed when it is dropped.
pub struct Browser {
    session_url: String,
    _driver: Daemon,
    _profile: Folder,
}

impl Browser {
    /// Starts ChromeDriver on loopback, and Chromium with a fresh profile.
    pub fn start() -> Browser {
        let folder = Folder::new();
        let port = free_port();
        let driver_url = format!("http://127.0.0.1:{port}");

        let mut command = folder.command("chromedriver");
        let driver = Daemon::start(command.arg(format!("--port={port}")).stdout(Stdio::null()));
        eventually("ChromeDriver", || {
            get(&format!("{driver_url}/status")).contains("ready")
        });

        let options = json!({"goog:chromeOptions": {"args": chromium_flags(&folder)}});
        let request = json!({"capabilities": {"alwaysMatch": options}});
        let answer = send("POST", &format!("{driver_url}/session"), &request);
        let Some(id) = answer["sessionId"].as_str() else {
            panic!("Chromium did not start: {answer}");
        };

        Browser {
            session_url: format!("{driver_url}/session/{id}"),
            _driver: driver,
            _profile: folder,
        }
    }

    /// Loads a page.
    pub fn open(&self, url: &str) {
        assert_eq!(self.post("url", &json!({"url": url})), Value::Null);
    }

    /// Clicks an element, and tries again if the page has not drawn it yet or has drawn it anew.
    pub fn click(&self, selector: &str) {
        eventually(selector, || self.try_click(selector));
    }

    fn try_click(&self, selector: &str) -> bool {
        let query = json!({"using": "css selector", "value": selector});
        let found = self.post("element", &query);
        let Some(id) = found[ELEMENT_KEY].as_str() else {
            return false;
        };

        let error = self.post(&format!("element/{id}/click"), &json!({}));
        error.is_null()
    }

    /// The text of each element that fits the selector.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "const elements = [...document.querySelectorAll(arguments[0])]; \
                      return elements.map((element) => element.textContent);";
        let request = json!({"script": script, "args": [selector]});

        serde_json::from_value(self.post("execute/sync", &request)).unwrap()
    }

    fn post(&self, route: &str, body: &Value) -> Value {
        send("POST", &format!("{}/{route}", self.session_url), body)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        send("DELETE", &self.session_url, &json!({}));
    }
}

fn chromium_flags(folder: &Folder) -> Vec<String> {
    let profile = folder.path("profile");
    let mut flags = Vec::from(CHROMIUM_FLAGS.map(String::from));
    flags.push(format!("--user-data-dir={}", profile.display()));

    // Chromium refuses to start its sandbox as root.
    if rustix::process::geteuid().is_root() {
        flags.push("--no-sandbox".into());
    }

    flags
}

/// Sends a command of WebDriver, and returns the answer's value.
fn send(method: &str, url: &str, body: &Value) -> Value {
    let output = Command::new("curl")
        .args(["--silent", "--noproxy", "*", "--max-time", "240"])
        .args(["--request", method, "--data", &body.to_string(), url])
        .output()
        .unwrap();

    let mut answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    answer["value"].take()
}
