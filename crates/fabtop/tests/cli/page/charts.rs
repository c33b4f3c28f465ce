//! Charts and the timeline.

use super::hostile_node_names;
use crate::browser::{Browser, Point, key};
use crate::service::Agent;
use crate::support::{BINARY, Folder};

#[test]
#[should_panic(expected = "left uncaught")]
fn an_exception_in_the_page_fails_a_test() {
    let folder = Folder::new();
    folder.write("names", hostile_node_names());
    let flags = "--sim healthy --node-name-map names";
    let agent = Agent::start(&mut folder.command(BINARY), flags);
    let browser = Browser::start();
    browser.set_time_zone("Asia/Kolkata");
    browser.prefer_scheme("dark");
    browser.resize(390, 800);
    browser.block(&["*/api/v1/series*"]);
    browser.open(&agent.url);
    browser.wait_until("innerWidth === 390 && new Date().getTimezoneOffset() === -330");
    browser.click_at(Point { x: 1.0, y: 1.0 });
    browser.press(key::TAB);
    browser.reload();

    browser.script("setTimeout(() => { throw new Error('left uncaught'); })");

    browser.wait_for("#never");
}
