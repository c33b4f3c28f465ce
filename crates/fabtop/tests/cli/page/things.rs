//! Hosts, switches, cables, search and the probe's heat map.

use super::HOSTILE_NAME;
use crate::browser::{Browser, key};
use crate::probe_recordings::record_probe;
use crate::service::Agent;
use crate::support::*;
use serde_json::{Value, json};

const AWKWARD_HOST: &str = "=cmd|'a'\"%41#b/c?d,e&f+g";

const TOPOLOGY: &str = "\
Switch 3 \"S-00000000000000a0\" # \"leaf07\" base port 0 lid 1 lmc 0
[1] \"H-0002c903000000b0\"[1](2c903000000b1) # \"gpu10 mlx5_0\" lid 2 4xNDR
[2] \"H-0002c903000000c0\"[1](2c903000000c1) # \"gpu9 mlx5_0\" lid 3 4xHDR
[3] \"H-0002c903000000d0\"[1](2c903000000d1) # \"other mlx5_0\" lid 4 4xNDR

Ca 1 \"H-0002c903000000b0\" # \"gpu10 mlx5_0\"
Ca 1 \"H-0002c903000000c0\" # \"gpu9 mlx5_0\"
Ca 1 \"H-0002c903000000d0\" # \"other mlx5_0\"
";

const MODULES: &str = "\
-------------------------------------------------------
Port=1 Lid=0x0001 GUID=0x00000000000000a0 Port Name=leaf07/U1/P1
-------------------------------------------------------
Vendor: </script><img src=x onerror=document.title='owned'>
PN: OSFP-800
SN: X0001
Temperature: 84C
RX1 Power: 1.000 mW, 0.000 dBm
RX2 Power: 0.500 mW, 65533.000 dBm
AlarmTemperatureHighThresh: 80C
";

const COUNTERS: &str = "\
timestamp,node_guid,port_num,raw_ber,PortXmitPktsExtended,LinkDownedCounter
2026-12-21T09:00:00Z,0x0002c903000000b0,1,3e-8,9007199254740993,255
2026-12-21T09:00:00Z,0x0002c903000000c0,1,1e-9,5,0
";

fn dumps() -> Folder {
    let folder = Folder::new();
    folder.write("run/topology", TOPOLOGY.replace("other", AWKWARD_HOST));
    folder.write("run/modules", MODULES);
    folder.write("run/counters", COUNTERS);
    folder
}

pub fn serve(folder: &Folder, flags: &str) -> Agent {
    Agent::start(&mut folder.command(env!("CARGO_BIN_EXE_fabtop")), flags)
}

/// Writes the single file, and gives its URL.
pub fn single_file(folder: &Folder, input: &str) -> String {
    folder.fabtop(&format!("diagnose {input} --html page.html"));
    format!("file://{}", folder.path("page.html").display())
}

/// Waits until a table's first column has just these rows.
fn expect_rows(browser: &Browser, table: &str, names: &[&str]) {
    let cells = format!("document.querySelectorAll('#table-{table} td:first-child')");
    let shown = format!("JSON.stringify([...{cells}].map((cell) => cell.textContent))");

    browser.wait_until(&format!("{shown} === JSON.stringify({})", json!(names)));
}

fn search(browser: &Browser, query: &str) {
    let script = "location.hash = `#/search?${new URLSearchParams({q: arguments[0]})}`";
    browser.script_with(script, json!([query]));
    browser.wait_for_text("h1", query);
}

#[test]
fn dumps_are_listed_and_opened_alike_from_a_server_and_from_the_single_file() {
    let folder = dumps();
    let agent = serve(&folder, "run");
    let browser = Browser::start();

    for url in [agent.url.clone(), single_file(&folder, "run")] {
        browser.open(&format!("{url}#/hosts"));
        expect_rows(&browser, "hosts", &[AWKWARD_HOST, "gpu9", "gpu10"]);

        browser.click("#table-hosts td a");
        browser.wait_for_text(".thing-heading h1", AWKWARD_HOST);
        browser.reload();
        browser.wait_for_text(".thing-facts", "0x0002c903000000d0");

        browser.click(".neighbours a");
        expect_rows(&browser, "ports", &["leaf07[1]", "leaf07[2]", "leaf07[3]"]);

        browser.click("#table-ports td a");
        browser.wait_for_text(".thing-heading h1", "leaf07[1] ↔ gpu10 mlx5_0");
        browser.wait_for_text(".cable-end", HOSTILE_NAME);
        browser.wait_for_text(".cable-end", "Raw BER3.0e-8");
        browser.wait_for_text(".module-levels tr", "Light received, lane 2-3 dBm");
        browser.wait_for_text(".module-levels tr", "84 °C, too high");
        browser.wait_for_text("#table-counters td", "9,007,199,254,740,993");
        browser.wait_for_text("#table-counters td", "saturated");
        browser.wait_for_text(".thing-blamed li", "leaf07[1]");
    }

    browser.open(&format!("{}#/host/gpu1", agent.url));
    browser.wait_for_text(".thing-absent", "No such host");
}

#[test]
fn a_table_sorts_filters_and_exports_and_keeps_its_state_in_the_address() {
    let folder = dumps();
    let browser = Browser::start();
    browser.open(&format!("{}#/cables", single_file(&folder, "run")));

    // The third cable's ratio is unknown, so it is last in both orders.
    browser.type_into("[data-column=raw_ber] button", key::ENTER);
    browser.wait_for("[data-column=raw_ber][aria-sort=descending]");
    expect_rows(&browser, "cables", &["leaf07[1]", "leaf07[2]", "leaf07[3]"]);
    browser.press(key::ENTER);
    expect_rows(&browser, "cables", &["leaf07[2]", "leaf07[1]", "leaf07[3]"]);

    browser.type_into("#table-cables input", "NDR");
    browser.reload();
    expect_rows(&browser, "cables", &["leaf07[1]", "leaf07[3]"]);
    browser.wait_for_text(".table-count", "2 of 3 cables");

    browser.click(".table-export");
    let csv = browser.downloaded("cables.csv");
    let lines: Vec<&str> = csv.lines().collect();

    assert_eq!(lines.len(), 3, "{csv}");
    assert!(lines[1].contains(",3e-8,,-3,OSFP-800,X0001,"), "{csv}");
    assert!(
        lines[2].starts_with("leaf07[3],\"'=cmd|'a'\"\"%41#b/c?d,e&f+g mlx5_0\","),
        "{csv}"
    );

    browser.resize(390, 800);
    browser.wait_until("document.documentElement.scrollWidth <= 390");
}

#[test]
fn search_takes_names_lists_guids_ports_and_serials() {
    let folder = dumps();
    let browser = Browser::start();
    browser.open(&single_file(&folder, "run"));

    let cases: [(&str, &[&str]); 12] = [
        ("GPU", &["gpu9", "gpu10"]),
        ("gpu[10-40],leaf07", &["gpu10", "leaf07"]),
        ("gpu[1-99999999999999]", &["gpu9", "gpu10"]),
        ("gpu[09-10]", &["gpu10"]),
        ("gpu9 mlx5_0", &["gpu9"]),
        ("0x2c903000000b0", &["gpu10"]),
        ("0002:c903:0000:00c1", &["gpu9"]),
        ("fe80::2:c903:0:b1", &["gpu10"]),
        ("S-00000000000000a0", &["leaf07"]),
        ("leaf07[2]", &["leaf07[2]"]),
        ("x0001", &["leaf07[1]"]),
        (AWKWARD_HOST, &[AWKWARD_HOST]),
    ];
    for (query, names) in cases {
        search(&browser, query);
        expect_rows(&browser, "matches", names);
    }

    search(&browser, "gpu[8-10],login1");
    browser.wait_for_text(".search-view .notice", "Nothing matches login1.");
    browser.wait_for_text(
        ".search-view .notice",
        "1 name in gpu[8-10] matched nothing.",
    );
    browser.wait_for(".search-view .map-widget");
}

#[test]
fn a_long_list_is_paged_and_exported_whole_and_a_root_is_blamed() {
    let folder = Folder::new();
    folder.fabtop("record --sim slow-receiver -o run");
    let agent = serve(&folder, "run");
    let document = |route: &str| -> Value {
        serde_json::from_str(&agent.get(&format!("api/v1/{route}"))).unwrap()
    };
    let cables = document("cables?limit=100000");
    let total = list(&cables["items"]).len();
    let browser = Browser::start();

    browser.open(&format!("{}#/cables", agent.url));
    browser.click("[aria-label='Last page']");
    browser.wait_until(&format!(
        "document.querySelectorAll('tbody tr').length === {}",
        (total - 1) % 50 + 1
    ));

    browser.click(".table-export");
    let csv = browser.downloaded("cables.csv");
    assert_eq!(csv.lines().count(), total + 1);
    for cable in list(&cables["items"]) {
        let line = csv
            .lines()
            .find(|line| line.ends_with(text(&cable["id"])))
            .unwrap();
        let fields: Vec<&str> = line.split(',').collect();

        assert_eq!(fields[..2], [text(&cable["label"]), text(&cable["peer"])]);
        assert_eq!(fields[6].parse().ok(), cable["stall"].as_f64(), "{line}");
    }

    let finding = document("findings")["findings"][0].clone();
    browser.click("[data-column=findings] button");
    browser.click("tbody tr:first-child:has(.warning, .critical) a");
    browser.wait_for_text(".thing-blamed a", text(&finding["location"]));
    browser.wait_for(".port-charts .chart-grid");

    browser.open(&format!("{}#/probe", agent.url));
    browser.wait_for_text(".no-probe", "fabtop probe -o");
}

#[test]
fn a_probes_recording_is_a_heat_map_with_its_pairs() {
    let folder = Folder::new();
    record_probe(&folder, "probe", "n1", 100, 392.0);
    let agent = serve(&folder, "probe");
    let browser = Browser::start();

    for url in [agent.url.clone(), single_file(&folder, "probe")] {
        browser.open(&format!("{url}#/probe"));
        expect_rows(&browser, "pairs", &["n1 mlx5_0", "n3 mlx5_0"]);

        let failed = "✕ failed";
        assert_eq!(
            browser.texts(".bandwidth td"),
            ["392", "392", failed, failed]
        );
        assert_eq!(browser.texts(".latency td"), ["2", "2", failed, failed]);

        browser.click(".bandwidth td");
        browser.wait_for_text(".heat-readout", "n1, mlx5_0: median 392 Gb/s");
        browser.press(&key::DOWN.repeat(2));
        browser.wait_for_text(".heat-readout", "n3, mlx5_0: every pair failed.");

        browser.click(".bandwidth th a");
        browser.wait_for_text(".thing-heading", "No cable of it is known.");
    }
}
