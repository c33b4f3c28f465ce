//! The map shows each thing in its place, and a click selects what is under the pointer.

use super::{HOSTILE_NAME, hostile_node_names};
use crate::browser::{Browser, Point, key};
use crate::service::Agent;
use crate::support::{BINARY, Folder, list, text};
use fabtop_lab::{Lab, eventually, net};
use serde_json::Value;

const CANVAS: &str = ".map-stage canvas";
const HEADING: &str = ".map-panel h2";

/// The pixels for each step of the layout at which the tests look.
const SCALE: &str = "6.00";

/// How far a pin's middle is above its switch's, in pixels.
const PIN_HEIGHT: f64 = 23.0;

const TWO_ROOTS_ON_A_TORUS: &str = "
topology = 'torus:5x4'
[[traffic]]
pattern = 'incast'
to = 'node003'
hosts = 'node[001-008]'
[[traffic]]
pattern = 'incast'
to = 'node018'
hosts = 'node[013-020]'
";

fn document(agent: &Agent, route: &str) -> Value {
    serde_json::from_str(&agent.get(&format!("api/v1/{route}"))).unwrap()
}

fn index(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// A server's layout, and a browser that looks at it.
struct Map<'a> {
    browser: &'a Browser,
    url: &'a str,
    layout: Value,
}

impl<'a> Map<'a> {
    fn of(agent: &'a Agent, browser: &'a Browser) -> Map<'a> {
        Map {
            browser,
            url: &agent.url,
            layout: document(agent, "layout"),
        }
    }

    fn find(&self, column: &str, wanted: &str) -> usize {
        let values = list(&self.layout["nodes"][column]);
        values.iter().position(|value| value == wanted).unwrap()
    }

    fn name(&self, node: usize) -> &str {
        text(&self.layout["nodes"]["name"][node])
    }

    fn place(&self, node: usize) -> Point {
        let coordinate = |axis: &str| self.layout["nodes"][axis][node].as_f64().unwrap();
        Point {
            x: coordinate("x"),
            y: coordinate("y"),
        }
    }

    fn node_of(&self, port: usize) -> usize {
        let mut ports_so_far = 0;
        let counts = list(&self.layout["nodes"]["port_count"]);

        let holds_it = |count: &Value| {
            ports_so_far += index(count);
            port < ports_so_far
        };
        counts.iter().position(holds_it).unwrap()
    }

    fn port_name(&self, port: usize) -> String {
        let number = text(&self.layout["ports"][port]);
        format!("{}[{number}]", self.name(self.node_of(port)))
    }

    /// Brings a place to the middle of the canvas, and gives that point of the window.
    fn look_at(&self, place: Point) -> Point {
        let at = format!("{}_{}_{SCALE}", place.x, place.y);
        let version = text(&self.layout["version"]);
        self.browser.open(&format!("{}#/map?at={at}", self.url));

        let drawn = format!("canvas[data-at='{at}'][data-version='{version}']");
        self.browser.wait_for(&drawn);
        self.browser.wait_for_text(HEADING, "The fabric");
        self.browser.middle_of(CANVAS)
    }

    fn click_on(&self, name: &str) {
        let place = self.place(self.find("name", name));
        self.browser.click_at(self.look_at(place));
    }

    /// Waits until the panel has exactly this heading.
    fn selects(&self, heading: &str) {
        eventually(heading, || self.browser.texts(HEADING) == [heading]);
    }
}

/// Records a scenario and serves the recording, so that nothing changes during a test.
fn serve_recorded(folder: &Folder, scenario: &str, flags: &str) -> Agent {
    let recorded = folder.fabtop(&format!("record --sim {scenario} --duration 4s -o run"));
    assert_eq!(recorded.status, 0, "{}", recorded.err);

    Agent::start(&mut folder.command(BINARY), &format!("run {flags}"))
}

#[test]
fn hostile_names_stay_text_and_the_address_keeps_camera_and_selection() {
    let folder = Folder::new();
    folder.write("names", hostile_node_names());
    let agent = serve_recorded(&folder, "incast", "--node-name-map names");
    let browser = Browser::start();
    let map = Map::of(&agent, &browser);
    let leaf = format!("{HOSTILE_NAME}6");
    let place = map.place(map.find("name", &leaf));

    browser.move_to(map.look_at(place));
    browser.wait_for_text(".map-tooltip", &leaf);
    map.click_on(&leaf);
    map.selects(&leaf);
    assert!(browser.texts("main img").is_empty());

    // The keyboard zooms, and a reload comes back to the same place.
    browser.press("+");
    browser.wait_until("location.hash.includes('_9.60')");
    browser.reload();
    browser.wait_for(&format!("canvas[data-at='{}_{}_9.60']", place.x, place.y));
    map.selects(&leaf);

    browser.type_into(CANVAS, key::ESCAPE);
    map.selects("The fabric");
    browser.press(key::ENTER);
    map.selects(&leaf);
    browser.back();
    map.selects("The fabric");

    // The tree is listed with the stalls that the finding states.
    let finding = &document(&agent, "findings")["findings"][0];
    let id = text(&finding["id"]);
    browser.open(&format!("{}#/map?finding={id}", agent.url));
    browser.wait_for_text(".map-legend", &format!("to its root, {leaf}[5]"));

    for branch in list(&finding["tree"]) {
        let port = &branch["port"];
        let row = format!("li[data-key='{}:{}']", text(&port["node"]), port["port"]);
        let shown = &browser.texts(&format!("{row} > :last-child"))[0];

        let percent: f64 = shown.trim_end_matches("% stall").parse().unwrap();
        let stated = 100.0 * branch["stall"].as_f64().unwrap();
        assert!(percent >= stated - 1.0, "{shown} for {branch}");
    }
}

#[test]
fn on_a_torus_every_root_is_pinned_and_a_wrapping_cable_opens_its_own_ports() {
    let folder = Folder::new();
    folder.write("two.toml", TWO_ROOTS_ON_A_TORUS);
    let agent = serve_recorded(&folder, "two.toml", "");
    let browser = Browser::start();
    let map = Map::of(&agent, &browser);

    let report = document(&agent, "findings");
    let mut roots = list(&report["findings"]).to_vec();
    roots.retain(|finding| finding["check"] == "congestion-root");
    assert!(roots.len() >= 2, "{report}");

    for root in roots {
        let node = map.find("id", text(&root["ports"][0]["node"]));
        let mut pin = map.look_at(map.place(node));
        pin.y -= PIN_HEIGHT;

        browser.click_at(pin);
        browser.wait_for_text(HEADING, &format!("{}[", map.name(node)));
        assert!(browser.address().contains("finding=congestion-root"));
    }

    let cables = &map.layout["cables"];
    let wrapping = list(&cables["course"]).iter().position(|c| c == "x");
    let ends = ["from", "to"].map(|end| index(&cables[end][wrapping.unwrap()]));

    // The stubs point outwards, from the two ends of a row.
    for (near, far, offset) in [(ends[0], ends[1], -10.0), (ends[1], ends[0], 10.0)] {
        let mut stub = map.place(map.node_of(near));
        stub.x += offset;

        browser.click_at(map.look_at(stub));
        map.selects(&format!("{} ↔ {}", map.port_name(near), map.port_name(far)));
    }

    browser.open(&format!("{}#/map?host=node003,node004,gone", agent.url));
    map.selects("2 devices");
    browser.wait_for_text(".map-panel", "Not on the map at this time: gone.");
}

#[test]
fn after_a_device_goes_a_click_still_selects_what_is_under_it() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --interval 200ms");
    let browser = Browser::start();
    let before = Map::of(&agent, &browser);
    before.click_on("leaf3");
    before.selects("leaf3");

    lab.console("Unlink \"leaf2\"");
    eventually("the leaf to go", || {
        !agent.get("api/v1/layout").contains("\"leaf2\"")
    });

    let after = Map::of(&agent, &browser);
    let version = text(&after.layout["version"]);
    assert_ne!(before.layout["version"], version);
    browser.wait_for(&format!("canvas[data-version='{version}']"));
    after.selects("leaf3");

    for name in ["leaf1", "leaf3", "spine0"] {
        after.click_on(name);
        after.selects(name);
    }
}

#[test]
fn the_single_file_has_the_map_and_ports_without_counters_are_not_read() {
    let folder = Folder::new();
    folder.fabtop("sim healthy -o case");
    folder.fabtop("diagnose case/topology.txt --html report.html");
    let browser = Browser::start();
    let file = folder.path("report.html");

    for figure in ["stall", "use", "errors"] {
        let address = format!("#/map?host=node001&figure={figure}");
        browser.open(&format!("file://{}{address}", file.display()));

        browser.wait_for(&format!("[aria-current][href*='figure={figure}']"));
        browser.wait_for_text(HEADING, "node001");
        browser.wait_for_text(".map-panel li", "leaf01");
        browser.wait_for_text(".map-panel li .unknown", "not read");
    }
}
