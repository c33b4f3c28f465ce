//! Input that cannot be used never gives status 0, and says why.

use crate::support::*;

const INCAST: &str = "cases/tables/incast.csv";
const TOPOLOGY: &str = "cases/tables/topology.txt";

fn read(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

/// The table of an incast, after an edit of the cells of each row.
fn edited_table(edit: impl Fn(&mut Vec<String>)) -> String {
    let table = read(INCAST);
    let (header, rows) = table.split_once('\n').unwrap();

    let mut edited = format!("{header}\n");
    for row in rows.lines() {
        let mut cells = row.split(',').map(String::from).collect();
        edit(&mut cells);
        edited += &(cells.join(",") + "\n");
    }
    edited
}

fn diagnose(topology: &str, table: &str, flags: &str) -> Run {
    let folder = Folder::new();
    folder.write("topology", topology).write("table", table);
    folder.fabtop(&format!("diagnose topology table {flags}"))
}

#[test]
fn bytes_in_the_columns_of_words_are_named_and_blame_no_port() {
    let table = edited_table(|cells| {
        for cell in &mut cells[3..5] {
            *cell = (cell.parse::<u64>().unwrap() * 4).to_string();
        }
    });

    let result = diagnose(&read(TOPOLOGY), &table, "--json");

    result.refuses("the units are likely wrong");
    assert_eq!(result.checks(), [""; 0]);
    assert!(!list(&result.json()["judged"]).contains(&"congestion-root".into()));
}

#[test]
fn a_dump_whose_speeds_are_too_low_is_named() {
    let topology = read(TOPOLOGY).replace("4xHDR", "4xSDR");

    diagnose(&topology, &read(INCAST), "").refuses("speeds are likely wrong");
}

#[test]
fn seconds_that_are_written_as_milliseconds_are_named() {
    let table = edited_table(|cells| cells[0] = cells[0].replace(":00:0", ":00:00.00"));

    diagnose(&read(TOPOLOGY), &table, "").refuses("the times are likely wrong");
}

#[test]
fn counters_of_another_fabric_give_no_verdict() {
    let table = read(INCAST).replace("0x02fab7", "0x02aaaa");

    let result = diagnose(&read(TOPOLOGY), &table, "");

    assert!(result.out.starts_with("No verdict: "), "{}", result.out);
    result.refuses("GUIDs are of another fabric");
}

#[test]
fn one_adapter_that_the_topology_lacks_is_only_noted() {
    let table = read(INCAST).replace("0x02fab70000000070", "0x02aaaa0000000070");

    let result = diagnose(&read(TOPOLOGY), &table, "");

    assert_eq!(result.says("such as 0x02aaaa0000000070").status, 1);
}

#[test]
fn a_baseline_of_another_fabric_is_refused_with_or_without_cables() {
    for earlier in [INCAST, TOPOLOGY] {
        let folder = Folder::new();
        folder.write("earlier", read(earlier).replace("2fab7", "2aaaa"));
        folder.write("topology", read(TOPOLOGY));
        folder.write("table", read(INCAST));

        let result = folder.fabtop("diagnose topology table --baseline earlier");

        result.refuses("give a baseline of the same fabric");
    }
}

#[test]
fn a_span_without_readings_is_refused() {
    let recording = "release/stored/burst";

    for input in [INCAST, recording] {
        fabtop(&format!("diagnose {input} --since 2040-01-01")).refuses("2040-01-01");
    }
    fabtop(&format!("counters {INCAST} --until 2001-01-01")).refuses("has no reading until 2001");
}

#[test]
fn switches_whose_clock_is_ahead_still_show_the_one_root() {
    let table = edited_table(|cells| {
        if cells[1].as_str() < "0x02fab70000000070" {
            cells[0] = cells[0].replace("T09:00", "T09:02");
        }
    });

    let result = diagnose(&read(TOPOLOGY), &table, "--json");

    result.says("the clock of 16 ports is up to 2 min behind");
    assert_eq!(result.checks(), ["congestion-root incast"]);
}

#[test]
fn input_that_no_check_can_judge_is_not_fine() {
    let folder = Folder::new();
    folder.write("lone", "Ca 1 \"H-00000000000000b0\" # \"gpu01 HCA-1\"\n");

    folder.fabtop("diagnose lone").refuses("no check can judge");
}

#[test]
fn a_table_of_counters_does_not_vouch_for_the_links_of_one_dump() {
    let topology = "cases/tables/topology.txt";
    let line = format!("diagnose {topology} cases/tables/incast.csv --only link-down");

    assert_eq!(fabtop(&line).says("it needs --baseline").status, 2);
    assert_eq!(fabtop(&format!("{line} --baseline {topology}")).status, 0);
}
