//! The frame, the overview, findings and events.

use super::{HOSTILE_NAME, hostile_node_names};
use crate::browser::{Browser, key};
use crate::service::Agent;
use crate::support::{BINARY, Folder, text};
use fabtop_lab::{Lab, net};
use rustix::process::Signal;
use serde_json::Value;

/// The verdict as it is shown, without the words that only a stale one has.
const VERDICT: &str = "document.querySelector('.verdict h1')?.innerText";

/// A folder with `run`, a recording of an incast among nodes with hostile names.
fn recorded_incast() -> Folder {
    let folder = Folder::new();
    folder.write("names", hostile_node_names());
    folder.fabtop("record --sim incast --node-name-map names -o run");

    folder
}

fn first_finding(folder: &Folder) -> Value {
    folder.fabtop("diagnose run --json").json()["findings"][0].take()
}

#[track_caller]
fn assert_names_stayed_text(browser: &Browser) {
    assert_eq!(browser.script("return document.images.length"), 0);
    assert_ne!(browser.script("return document.title"), "owned");
}

/// Copies with a button, and gives what the clipboard then holds.
fn copied_by(browser: &Browser, button: &str) -> String {
    // Loopback counts as secure, and a server elsewhere with plain HTTP does not.
    browser.script(
        "Object.defineProperty(window, 'isSecureContext', {value: false}); \
         addEventListener('copy', ({target}) => { \
             window.copied = target.value.slice(target.selectionStart, target.selectionEnd); \
         });",
    );
    browser.click(button);
    browser.wait_until("window.copied");

    text(&browser.script("return window.copied")).to_owned()
}

fn wait_for_two_refreshes(browser: &Browser) {
    browser.script("performance.clearResourceTimings()");
    browser.wait_until(
        "performance.getEntriesByType('resource') \
         .filter(({name}) => name.includes('/overview')).length > 2",
    );
}

#[test]
fn a_finding_is_reached_by_keys_and_shows_all_that_the_report_has() {
    let folder = recorded_incast();
    let finding = first_finding(&folder);
    let agent = Agent::start(&mut folder.command(BINARY), "run");
    let browser = Browser::start();

    browser.open(&agent.url);
    browser.wait_for_text(".verdict.critical h1", "1 critical finding");
    browser.wait_for_text("#top", "Simulated");
    browser.wait_for_text(".finding-list a", HOSTILE_NAME);
    assert_names_stayed_text(&browser);

    // The first stop of the keyboard skips to the content.
    browser.press(&[key::TAB, key::ENTER, key::TAB, key::ENTER].concat());
    browser.wait_for_text(".finding h1", text(&finding["location"]));
    browser.wait_until("document.activeElement.matches('main')");

    let mut shown = browser.texts(".victims .branch a");
    let tree = finding["tree"].as_array().unwrap();
    let mut reported: Vec<&str> = tree.iter().map(|branch| text(&branch["label"])).collect();
    shown.sort();
    reported.sort();
    assert_eq!(shown, reported);

    browser.wait_for_text(".evidence [data-key=lost_gbps]", "Gb/s");
    browser.wait_for(".repairs a[href^='#/switch/']");
    browser.wait_for(".repairs a[href^='#/host/']");
    browser.wait_for(".repairs a[href^='#/cable/']");
    assert_names_stayed_text(&browser);

    let copied = copied_by(&browser, ".card-heading .copy");
    assert!(copied.starts_with("SIMULATED CRITICAL congestion-root"));
    assert!(copied.contains(text(&finding["advice"])), "{copied}");

    browser.press("/node1");
    browser.press(key::ENTER);
    browser.wait_until("location.hash === '#/search?q=node1'");
}

#[test]
fn the_place_and_the_theme_survive_and_a_phone_needs_no_sideways_scrolling() {
    let folder = recorded_incast();
    folder.write("token", "sesame\n");
    let agent = Agent::start(&mut folder.command(BINARY), "run --token-file token");
    let browser = Browser::start();
    let fits = "return document.documentElement.scrollWidth <= innerWidth";
    let background = "return getComputedStyle(document.body).backgroundColor";

    browser.resize(390, 700);
    browser.prefer_scheme("dark");
    browser.open(&format!("http://any:sesame@{}/", agent.address()));
    browser.wait_for(".finding-list a");
    assert_eq!(browser.script(fits), true);

    let dark = browser.script(background);
    browser.click("#theme [value=light]");
    let light = browser.script(background);
    assert_ne!(light, dark);

    browser.click(".finding-list a");
    browser.wait_for(".victims");
    assert_eq!(browser.script(fits), true);

    browser.script("scrollTo(0, 400)");
    browser.wait_until("history.state?.scroll === 400");
    browser.reload();
    browser.wait_until("document.querySelector('.victims') && scrollY === 400");
    assert_eq!(browser.script(background), light);

    browser.script("location.hash = '#/nowhere'");
    browser.wait_for_text("h1", "no such page");
    browser.back();
    browser.wait_until("document.querySelector('.victims') && scrollY === 400");

    browser.script("location.hash = '#/finding/nothing'");
    browser.wait_for_text("h1", "No such finding");

    browser.script("location.hash = '#/events'");
    browser.wait_for_text(".event-list", HOSTILE_NAME);
    assert_eq!(browser.script(fits), true);
    assert_names_stayed_text(&browser);
}

#[test]
fn a_pulled_link_appears_and_clears_while_focus_and_selection_stay() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --interval 200ms");
    let browser = Browser::start();

    browser.open(&agent.url);
    browser.wait_until(&format!("{VERDICT} === 'No faults found'"));

    lab.console("Unlink \"leaf3\"[3]");
    browser.wait_for_text(".finding-list a", "leaf3");
    browser.wait_for_text(".event-list", "link down");

    let selected = browser.script(
        "const link = document.querySelector('.finding-list a'); \
         link.focus(); \
         getSelection().selectAllChildren(link); \
         return getSelection().toString();",
    );
    wait_for_two_refreshes(&browser);
    assert_eq!(browser.script("return getSelection().toString()"), selected);
    assert_eq!(
        browser.script("return document.activeElement.textContent"),
        selected
    );

    browser.press(key::ENTER);
    browser.wait_for_text(".finding h1", "leaf3");
    lab.console("ReLink \"leaf3\"[3]");
    browser.wait_for_text(".finding-state", "has cleared");

    browser.click("nav a[href='#/events']");
    browser.click(".kinds [data-key=link-up]");
    browser.wait_until("document.querySelectorAll('.event-list li').length === 1");
    browser.type_into(".events input", "no such name");
    browser.wait_for_text(".events", "No event fits");
}

#[test]
fn a_silent_source_and_a_hung_or_dead_server_never_look_fine() {
    let folder = Folder::new();
    let counters = [("counters/port_xmit_data", "1")];
    folder.port("mlx5_0", 1, &counters);
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 200ms");
    let browser = Browser::start();
    let is_fine = format!("{VERDICT}?.startsWith('No faults found')");
    let is_stale = format!("{VERDICT}.startsWith('Not known now')");

    browser.open(&agent.url);
    browser.wait_until(&is_fine);

    agent.daemon.signal(Signal::STOP.as_raw());
    browser.wait_for_text("#alerts", "s old");
    browser.wait_until(&is_stale);
    browser.wait_until("document.title.startsWith('Stale')");
    agent.daemon.signal(Signal::CONT.as_raw());
    browser.wait_until(&is_fine);

    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "N/A (no PMA)")]);
    browser.wait_for_text("#alerts", "has given no values for");
    browser.wait_for_text(".health", "silent");
    browser.wait_until(&is_stale);
    folder.port("mlx5_0", 1, &counters);
    browser.wait_until(&is_fine);

    agent.stop();
    browser.wait_for_text("#alerts", "s old");
    browser.wait_until(&is_stale);
}

#[test]
fn the_single_file_works_alone_and_says_what_it_lacks() {
    let folder = recorded_incast();
    let finding = first_finding(&folder);
    folder.fabtop("diagnose run --html page.html");
    let browser = Browser::start();

    browser.open(&format!("file://{}", folder.path("page.html").display()));
    browser.wait_for_text(".verdict h1", "1 critical finding");
    assert!(browser.texts(".left-out").is_empty());

    browser.click(".finding-list a");
    browser.wait_for_text(".finding h1", text(&finding["location"]));
    browser.wait_for(".port-charts svg");
    assert_names_stayed_text(&browser);

    browser.click("nav a[href='#/events']");
    browser.wait_for_text(".event-list", "finding opened");

    browser.script("location.hash = '#/overview?to=2001-01-01T00:00:00Z'");
    browser.wait_for_text("#alerts", "This file");

    let requests = "return performance.getEntriesByType('resource').length";
    assert_eq!(browser.script(requests), 0);
    assert!(folder.read("page.html").contains("default-src 'none'"));
}
