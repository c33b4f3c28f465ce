//! Headless Chromium, driven through ChromeDriver.

use crate::support::{Folder, get, list, text};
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
    "--window-size=1366,900",
];

/// The field in which WebDriver gives an element's id.
const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";

/// The characters by which WebDriver names keys.
pub mod key {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const END: &str = "\u{e010}";
    pub const HOME: &str = "\u{e011}";
    pub const DOWN: &str = "\u{e015}";
}

/// A place in the window, in CSS pixels from its top left corner.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// A browser with one tab. Dropping it closes it, and fails the test if the page logged an error.
pub struct Browser {
    session: Session,
    _driver: Daemon,
    folder: Folder,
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

        let options = json!({
            "goog:chromeOptions": {
                "args": chromium_flags(&folder),
                "prefs": {"download.default_directory": folder.path("downloads")},
            },
            "goog:loggingPrefs": {"browser": "SEVERE"},
        });
        let request = json!({"capabilities": {"alwaysMatch": options}});
        let answer = send("POST", &format!("{driver_url}/session"), &request);
        let Some(id) = answer["sessionId"].as_str() else {
            panic!("Chromium did not start: {answer}");
        };

        Browser {
            session: Session {
                url: format!("{driver_url}/session/{id}"),
            },
            _driver: driver,
            folder,
        }
    }

    /// Loads a page. If only the part after `#` differs, the page stays and follows the address.
    pub fn open(&self, url: &str) {
        self.command("url", json!({"url": url}));
    }

    pub fn back(&self) {
        self.command("back", json!({}));
    }

    pub fn reload(&self) {
        self.command("refresh", json!({}));
    }

    /// The page's address from its `#` on.
    pub fn address(&self) -> String {
        text(&self.script("return location.hash")).to_owned()
    }

    /// Runs the body of a function in the page. A promise that it returns is waited for.
    #[track_caller]
    pub fn script(&self, body: &str) -> Value {
        self.script_with(body, json!([]))
    }

    /// The same, with a list of values as its `arguments`.
    #[track_caller]
    pub fn script_with(&self, body: &str, arguments: Value) -> Value {
        self.command("execute/sync", json!({"script": body, "args": arguments}))
    }

    /// The text of each element that fits the selector.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "const elements = [...document.querySelectorAll(arguments[0])]; \
                      return elements.map((element) => element.textContent);";

        serde_json::from_value(self.script_with(script, json!([selector]))).unwrap()
    }

    /// Waits until an expression of JavaScript is truthy.
    pub fn wait_until(&self, expression: &str) {
        let script = format!("return Boolean({expression})");
        self.wait(expression, || self.script(&script) == true);
    }

    /// Waits until an element fits the selector.
    pub fn wait_for(&self, selector: &str) {
        self.wait_for_text(selector, "");
    }

    /// Waits until an element that fits the selector holds these words.
    pub fn wait_for_text(&self, selector: &str, words: &str) {
        self.wait(&format!("\"{words}\" in {selector}"), || {
            self.texts(selector).iter().any(|text| text.contains(words))
        });
    }

    /// Waits for a condition, but fails at once if the page logs an error.
    fn wait(&self, what: &str, mut holds: impl FnMut() -> bool) {
        eventually(what, || {
            self.assert_no_errors();
            holds()
        });
    }

    /// Clicks an element, and tries again if the page has not drawn it yet or has drawn it anew.
    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    /// Gives an element the focus, and types into it.
    pub fn type_into(&self, selector: &str, keys: &str) {
        self.act_on(selector, "value", json!({"text": keys}));
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let query = json!({"using": "css selector", "value": selector});

        self.wait(selector, || {
            let found = self.post("element", &query);
            let Some(id) = found[ELEMENT_KEY].as_str() else {
                return false;
            };

            let error = self.post(&format!("element/{id}/{action}"), &body);
            error.is_null()
        });
    }

    /// Presses keys one after another, wherever the focus is. See [`key`].
    pub fn press(&self, keys: &str) {
        let mut actions = Vec::new();
        for key in keys.chars() {
            actions.push(json!({"type": "keyDown", "value": key}));
            actions.push(json!({"type": "keyUp", "value": key}));
        }

        self.perform("key", json!(actions));
    }

    /// Scrolls an element into view, and gives its middle.
    pub fn middle_of(&self, selector: &str) -> Point {
        let script = "const element = document.querySelector(arguments[0]); \
                      element.scrollIntoView({block: 'center'}); \
                      const box = element.getBoundingClientRect(); \
                      return {x: box.x + box.width / 2, y: box.y + box.height / 2};";

        self.wait_for(selector);
        serde_json::from_value(self.script_with(script, json!([selector]))).unwrap()
    }

    pub fn move_to(&self, point: Point) {
        self.perform("pointer", json!([pointer_move(point)]));
    }

    pub fn click_at(&self, point: Point) {
        self.drag(point, point);
    }

    pub fn drag(&self, from: Point, to: Point) {
        let actions = json!([
            pointer_move(from),
            {"type": "pointerDown", "button": 0},
            pointer_move(to),
            {"type": "pointerUp", "button": 0},
        ]);
        self.perform("pointer", actions);
    }

    fn perform(&self, device: &str, actions: Value) {
        let source = json!({"type": device, "id": device, "actions": actions});
        self.command("actions", json!({"actions": [source]}));
    }

    /// Sets the size of the page's window, in CSS pixels.
    pub fn resize(&self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
    }

    /// Makes the reader prefer "dark" or "light".
    pub fn prefer_scheme(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// Puts the reader in a zone such as "Asia/Kolkata". Call it before the page is loaded.
    pub fn set_time_zone(&self, zone: &str) {
        self.devtools("Emulation.setTimezoneOverride", json!({"timezoneId": zone}));
    }

    /// Makes requests fail whose URLs fit one of these patterns, such as `*/api/v1/series*`.
    pub fn block(&self, patterns: &[&str]) {
        self.devtools("Network.enable", json!({}));
        self.devtools("Network.setBlockedURLs", json!({"urls": patterns}));
    }

    /// Waits for a download of this name, and gives its text.
    pub fn downloaded(&self, name: &str) -> String {
        let path = format!("downloads/{name}");

        // Chromium may reserve the name with an empty file.
        self.wait(&path, || {
            let file = self.folder.path(&path).metadata();
            file.is_ok_and(|file| file.len() > 0)
        });
        self.folder.read(&path)
    }

    /// Fails if the page has logged an error or left an exception uncaught.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        let log = self.command("se/log", json!({"type": "browser"}));

        for entry in list(&log) {
            // Chromium logs each failed request, also those that the page expects and explains.
            let message = text(&entry["message"]);
            let is_failed_request = entry["source"] == "network" && message.contains("/api/v1/");
            assert!(is_failed_request, "the page logged: {message}");
        }
    }

    fn devtools(&self, method: &str, parameters: Value) {
        let request = json!({"cmd": method, "params": parameters});
        self.command("goog/cdp/execute", request);
    }

    /// Sends a command that must succeed.
    #[track_caller]
    fn command(&self, route: &str, body: Value) -> Value {
        let answer = self.post(route, &body);

        let failed = answer["stacktrace"].is_string();
        assert!(!failed, "{route} {body}: {}", answer["message"]);
        answer
    }

    fn post(&self, route: &str, body: &Value) -> Value {
        send("POST", &format!("{}/{route}", self.session.url), body)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = "return `${location.href}\\n${document.body.innerText.slice(0, 4000)}`";
            let shown = self.post("execute/sync", &json!({"script": script, "args": []}));
            eprintln!("The page showed: {}", text(&shown));
        } else {
            self.assert_no_errors();
        }
    }
}

/// A session of WebDriver. Chromium ends with it.
struct Session {
    url: String,
}

impl Drop for Session {
    fn drop(&mut self) {
        send("DELETE", &self.url, &json!({}));
    }
}

fn pointer_move(point: Point) -> Value {
    json!({"type": "pointerMove", "x": point.x.round() as i64, "y": point.y.round() as i64})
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
