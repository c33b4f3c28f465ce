//! Charts show the data's values at the data's times.

use super::drawing::{Drawing, ZONE, chart, on_the_clock, picked, rfc3339, seconds};
use super::{HOSTILE_NAME, hostile_node_names};
use crate::browser::{Browser, key};
use crate::service::{Agent, Database, start_application};
use crate::support::{BINARY, Folder, list};
use fabtop_lab::eventually;
use serde_json::{Value, json};
use std::fmt::Write;

const HOUR: f64 = 3600.0;

/// The root of the simulator's incast.
pub const ROOT: &str = "0x02fab70000000060:5";
const TABLE_PORT: &str = "0x0002c90300434800:1";

/// The hours after the table's start between which it has no rows.
const GAP: std::ops::Range<f64> = 30.0..33.0;
const ERRORS_HOUR: f64 = 50.0;

pub fn reader() -> Browser {
    let browser = Browser::start();
    browser.set_time_zone(ZONE);
    browser
}

pub fn document(agent: &Agent, route: &str) -> Value {
    let body = agent.get(&format!("api/v1/{route}"));
    serde_json::from_str(&body).unwrap_or_else(|_| panic!("{route}: {body}"))
}

fn table_start() -> f64 {
    on_the_clock("2026-03-01", "14:30")
}

/// A port that sends 1, 2 and 3 GB/s on three days, and counts 5,000 errors at once.
fn three_days() -> String {
    const ROWS_AN_HOUR: u32 = 6;

    let mut table = "timestamp,node_guid,port_num,PortXmitData,SymbolErrorCounter\n".to_owned();
    let mut words = 0.0;

    for row in 0..=72 * ROWS_AN_HOUR {
        let hour = f64::from(row) / f64::from(ROWS_AN_HOUR);
        let time = rfc3339(table_start() + hour * HOUR);
        let errors = if hour >= ERRORS_HOUR { 5000 } else { 0 };
        if hour <= GAP.start || hour >= GAP.end {
            let _ = writeln!(table, "{time},0x0002c90300434800,1,{words},{errors}");
        }

        let bytes_a_second = ((hour / 24.0).floor() + 1.0) * 1e9;
        words += bytes_a_second * HOUR / f64::from(ROWS_AN_HOUR) / 4.0;
    }
    table
}

/// Shows the charts of the table's port by themselves, and has them follow the address.
///
/// The pointer is aimed at places that were measured before, so nothing above the charts may move.
/// The page sets the attribute `hidden` at every tick, and so the view is hidden by its style.
fn chart_the_table(browser: &Browser) {
    let script = "return (async () => {
        const { portCharts } = await import('./page/charts/ports.js');
        const { currentAddress, whenOf } = await import('./page/core/address.js');
        const charts = portCharts();
        const ports = [{id: arguments[0], label: 'port'}];
        const refresh = () => charts.refresh(ports, whenOf(currentAddress()));

        document.querySelector('main').style.display = 'none';
        document.body.append(charts.element);
        addEventListener('hashchange', refresh);
        await refresh();
    })()";

    browser.wait_for("main");
    browser.script_with(script, json!([TABLE_PORT]));
}

/// Compares every step of the root's charts with what the API gives for the same time.
fn assert_charts_match(browser: &Browser, agent: &Agent, when: &str) {
    let series = document(agent, &format!("series?ports={ROOT}&{when}"));
    let steps = list(&series["steps"]);
    assert!(steps.len() >= 2, "{series}");

    browser.open(&format!(
        "{}#/finding/congestion-root:{ROOT}?{when}",
        agent.url
    ));
    browser.reload();

    for (title, figure) in [("Utilisation", "use"), ("Sent", "sent")] {
        let drawing = Drawing::of(browser, &chart(title));

        for (step, value) in steps.iter().zip(list(&series["ports"][0][figure])) {
            let start = seconds(&step["start"]).max(seconds(&series["span"]["start"]));
            let end = seconds(&step["end"]).min(seconds(&series["span"]["end"]));
            if drawing.x(end) - drawing.x(start) > 1.0 {
                drawing.assert_value((start + end) / 2.0, value.as_f64());
            }
        }
    }
}

/// Waits for a few steps in which the root is full, and gives the query that picks them.
fn wait_for_a_full_root(agent: &Agent) -> String {
    let mut when = String::new();

    eventually("a full root", || {
        let body = agent.get(&format!("api/v1/series?ports={ROOT}"));
        let series: Value = serde_json::from_str(&body).unwrap_or_default();

        let mut full = Vec::new();
        for (step, used) in list(&series["steps"])
            .iter()
            .zip(list(&series["ports"][0]["use"]))
        {
            if used.as_f64() > Some(0.9) {
                full.push(step);
            }
        }

        // The last step may still change.
        let [first, _, .., last, _] = full[..] else {
            return false;
        };
        let from = rfc3339(seconds(&first["start"]));
        when = format!("from={from}&to={}", rfc3339(seconds(&last["end"])));
        true
    });
    when
}

#[test]
fn three_days_with_a_gap_and_5000_errors_are_charted_where_they_happened() {
    let folder = Folder::new();
    folder.write("table.csv", three_days());
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");
    let browser = reader();
    let hour = |hours: f64| table_start() + hours * HOUR;

    browser.open(&agent.url);
    chart_the_table(&browser);

    browser.wait_for_text(".time-shown", "2026-03-01 14:30:00 to 2026-03-04 14:30:00");
    browser.wait_for_text(".time-zone", "UTC+05:30");

    let sent = Drawing::of(&browser, &chart("Sent"));
    assert!(sent.tick_times().is_sorted());
    sent.assert_value(hour(12.0), Some(1e9));
    sent.assert_value(hour(31.5), None);
    sent.assert_value(hour(40.0), Some(2e9));
    sent.assert_value(hour(60.0), Some(3e9));
    assert!(sent.has(&sent.gaps, hour(GAP.start), hour(GAP.end)));

    let errors = Drawing::of(&browser, &chart("Errors"));
    errors.assert_value(hour(ERRORS_HOUR - 2.0), Some(0.0));
    errors.assert_value(hour(ERRORS_HOUR - 0.08), Some(5000.0));
    browser.wait_for_text(".chart[data-title=Errors] .peak", "peak 5,000");

    // The table has no counter of waiting.
    assert_eq!(browser.texts(".chart[data-title=Stall] .peak"), ["unknown"]);
    assert!(browser.texts(".chart[data-title=Stall] .line").is_empty());

    // One cursor reads all charts.
    browser.move_to(errors.point(hour(60.0)));
    browser.wait_for_text(&format!("{} .plot-tip", chart("Errors")), "2026-03-04 0");
    browser.wait_for_text(&format!("{} .plot-tip", chart("Sent")), "3 GB/s");
    browser.wait_for(".timeline .cursor[visibility=visible]");

    browser.move_to(errors.point(hour(31.5)));
    browser.wait_for_text(&format!("{} .plot-tip", chart("Sent")), "unknown");

    browser.type_into(&chart("Sent"), key::HOME);
    let first = "2026-03-01 14:30:00 to";
    browser.wait_for_text(&format!("{} .plot-tip", chart("Sent")), first);
    browser.wait_for_text(&format!("{} .plot-tip", chart("Sent")), "1 GB/s");

    let sent = Drawing::of(&browser, &chart("Sent"));
    browser.drag(sent.point(hour(44.0)), sent.point(hour(54.0)));
    browser.wait_for(".timeline.is-past");
    assert!((picked(&browser, "from").unwrap() - hour(44.0)).abs() < HOUR / 2.0);
    assert!((picked(&browser, "to").unwrap() - hour(54.0)).abs() < HOUR / 2.0);

    browser.wait_for_text(&format!("{} .time-tick", chart("Errors")), ":00");
    let errors = Drawing::of(&browser, &chart("Errors"));
    errors.assert_value(hour(ERRORS_HOUR - 0.08), Some(5000.0));

    // A phone gets fewer ticks, and not smaller ones.
    browser.resize(390, 800);
    browser.wait_until(
        "[...document.querySelectorAll('.plot')].every((plot) => \
         plot.getBoundingClientRect().right <= 390 && \
         plot.querySelectorAll('.time-tick').length <= 4)",
    );
    let errors = Drawing::of(&browser, &chart("Errors"));
    errors.assert_value(hour(ERRORS_HOUR - 0.08), Some(5000.0));
}

#[test]
fn a_single_sample_shows_and_a_history_that_fails_looks_unknown() {
    let folder = Folder::new();
    let two_rows: Vec<String> = three_days().lines().take(3).map(String::from).collect();
    folder.write("table.csv", two_rows.join("\n") + "\n");
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");
    let browser = reader();

    browser.open(&agent.url);
    chart_the_table(&browser);
    let sent = Drawing::of(&browser, &chart("Sent"));
    sent.assert_value(table_start() + 300.0, Some(1e9));

    // In a whole week the sample is narrower than a pixel.
    let from = rfc3339(table_start() - 84.0 * HOUR);
    let to = rfc3339(table_start() + 84.0 * HOUR);
    browser.open(&format!("{}#/overview?from={from}&to={to}", agent.url));
    browser.wait_for(&format!("{} .line .shape", chart("Sent")));

    browser.block(&["*/api/v1/series*", "*/api/v1/timeline*"]);
    browser.reload();
    chart_the_table(&browser);

    browser.wait_for_text(".chart .gap", "could not be loaded");
    browser.wait_for_text(".timeline", "could not be loaded");
    assert!(browser.texts(".chart .line, .chart .value-tick").is_empty());
    assert!(browser.texts(".peak").iter().all(|peak| peak == "unknown"));

    browser.block(&[]);
    browser.wait_for(".timeline .time-tick");
}

#[test]
fn a_live_simulator_is_charted_beside_an_application() {
    let folder = Folder::new();
    folder.write("names", hostile_node_names());
    let _application = start_application(&folder);
    let flags = "--sim incast --root . --node-name-map names";
    let agent = Agent::start(&mut folder.command(BINARY), flags);
    let browser = reader();

    let when = wait_for_a_full_root(&agent);
    assert_charts_match(&browser, &agent, &when);

    browser.wait_for_text(".chart figcaption", "of all applications");
    browser.type_into(&chart("Utilisation"), key::END);
    browser.wait_for_text(".plot-tip", HOSTILE_NAME);
    assert!(browser.texts("img").is_empty());

    // The root and its victim differ in dashes and shapes, and not only in colour.
    browser.wait_until(
        "new Set([...document.querySelectorAll('.chart-legend .stroke')]\
         .map((line) => getComputedStyle(line).strokeDasharray)).size === 2",
    );

    browser.click(".timeline [data-key=present]");
    browser.wait_for_text(".timeline:not(.is-past) .time-shown", "Now");
    browser.wait_for_text(".chart[data-title=Utilisation] .peak", "peak");

    // The charts go on, and the keyboard stays where it is.
    browser.type_into(&chart("Utilisation"), key::END);
    let outline = "document.activeElement.querySelector('.line-0 .stroke').getAttribute('d')";
    browser.script(&format!("window.earlier = {outline}"));
    browser.wait_until(&format!("window.earlier !== {outline}"));
}

#[test]
fn what_prometheus_stored_is_charted() {
    let folder = Folder::new();
    let scraped = Agent::start(&mut folder.command(BINARY), "--sim incast");
    let database = Database::new(&folder);
    let _prometheus = database.start_prometheus(&json!({"scrape_configs": [{
        "job_name": "fabtop",
        "scrape_interval": "2s",
        "static_configs": [{"targets": [scraped.address()]}],
    }]}));
    eventually("some scrapes", || {
        database.count("sum_over_time(up[5m]) >= 8") > Some(0)
    });

    let flags = format!("--prometheus {} --since 1m", database.url);
    let agent = Agent::start(&mut folder.command(BINARY), &flags);
    let when = wait_for_a_full_root(&agent);

    assert_charts_match(&reader(), &agent, &when);
}

#[test]
#[should_panic(expected = "left uncaught")]
fn an_exception_in_the_page_fails_a_test() {
    let browser = Browser::start();
    browser.open("data:text/html,<script>throw new Error('left uncaught')</script>");
}

#[test]
fn a_single_file_has_the_timeline_and_the_charts() {
    let folder = Folder::new();
    let diagnosis = folder.fabtop("diagnose --sim burst --html page.html --json");
    let episode = &diagnosis.warnings()[0]["episodes"][0];
    let start = seconds(&episode["start"]);
    let browser = reader();

    browser.open(&format!("file://{}", folder.path("page.html").display()));
    browser.click(".timeline .episode.critical");

    let used = Drawing::of(&browser, &chart("Utilisation"));
    used.assert_value(start + 0.5, Some(1.0));
    assert!(used.value(start - 0.5).unwrap() < 0.5);
    assert!(browser.texts(".chart-legend .unknown").is_empty());

    // It has no other time to offer.
    browser.drag(used.point(start), used.point(start + 2.0));
    assert_eq!(picked(&browser, "to"), None);
    assert!(browser.texts(".timeline button").is_empty());
}
