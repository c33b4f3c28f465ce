//! Headless Chromium, driven through ChromeDriver.

use crate::support::*;
use fabtop_lab::{Daemon, eventually, free_port};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1300,1200";

pub struct Browser {
    session: String,
    _driver: Daemon,
    _profile: Folder,
}

fn send(method: &str, url: &str, body: Value) -> Value {
    let mut curl = Command::new("curl");
    curl.args([
        "--silent",
        "--noproxy",
        "*",
        "--max-time",
        "240",
        "-X",
        method,
        "--data",
        &body.to_string(),
        url,
    ]);
    serde_json::from_slice::<Value>(&curl.output().unwrap().stdout).unwrap_or_default()["value"]
        .take()
}

impl Browser {
    pub fn start() -> Browser {
        let (folder, port) = (Folder::new(), free_port());
        let driver = Daemon::start(
            folder
                .command("chromedriver")
                .arg(format!("--port={port}"))
                .stdout(Stdio::null()),
        );
        let base = format!("http://127.0.0.1:{port}");
        eventually("ChromeDriver", || {
            get(&format!("{base}/status")).contains("ready")
        });
        let profile = format!("--user-data-dir={}", folder.path("profile").display());
        let as_root = (folder.tool("id -u") == "0\n").then_some("--no-sandbox");
        let flags: Vec<&str> = FLAGS
            .split_whitespace()
            .chain([&*profile])
            .chain(as_root)
            .collect();
        let wishes =
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}});
        let answer = send("POST", &format!("{base}/session"), wishes);
        let id = answer["sessionId"]
            .as_str()
            .unwrap_or_else(|| panic!("Chromium did not start: {answer}"));
        Browser {
            session: format!("{base}/session/{id}"),
            _driver: driver,
            _profile: folder,
        }
    }

    fn post(&self, route: &str, body: Value) -> Value {
        send("POST", &format!("{}/{route}", self.session), body)
    }

    pub fn open(&self, url: &str) {
        assert_eq!(self.post("url", json!({"url": url})), Value::Null);
    }

    /// Tries again if the page has not drawn the element yet, or has drawn it anew meanwhile.
    pub fn click(&self, selector: &str) {
        eventually(selector, || {
            let found = self.post(
                "element",
                json!({"using": "css selector", "value": selector}),
            );
            let id = found
                .as_object()
                .filter(|fields| fields.len() == 1)
                .and_then(|fields| fields.values().next());
            id.is_some_and(|id| {
                self.post(&format!("element/{}/click", text(id)), json!({}))
                    .is_null()
            })
        });
    }

    /// The text of each element that fits.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)";
        serde_json::from_value(self.post(
            "execute/sync",
            json!({"script": script, "args": [selector]}),
        ))
        .unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        send("DELETE", &self.session, json!({}));
    }
}
