//! Recordings of one fabric from different times.

use crate::support::*;
use serde_json::json;
use std::collections::BTreeSet;

/// The incast's table has its readings on this day.
const DAY: &str = "2026-12-21";
const NEXT_YEAR: &str = "2027-12-21";

/// A folder in which `two` holds two recordings of an incast, a year apart.
///
/// The later one has the lesser name, so the order of names is not that of time.
fn two_recordings() -> Folder {
    let read = |name| std::fs::read_to_string(fixture("cases/tables").join(name)).unwrap();
    let table = read("incast.csv");

    let folder = Folder::new();
    folder.write("topology.txt", read("topology.txt"));
    folder.write("earlier.csv", &table);
    folder.write("later.csv", table.replace(DAY, NEXT_YEAR));

    for line in ["earlier.csv -o two/b", "later.csv -o two/a"] {
        let result = folder.fabtop(&format!("record topology.txt {line}"));
        assert_eq!(result.status, 0, "{}", result.err);
    }
    folder
}

/// Every reading of every port, as the rows of the counter table.
fn rows(folder: &Folder, input: &str) -> BTreeSet<String> {
    let table = folder.fabtop(&format!("counters {input} --format csv")).out;

    let rows = table
        .lines()
        .filter(|line| line.starts_with(char::is_numeric));
    rows.map(String::from).collect()
}

#[test]
fn recordings_from_different_times_merge_whole() {
    let folder = two_recordings();
    let earlier = rows(&folder, "two/b");
    let both = &earlier | &rows(&folder, "two/a");

    folder.fabtop("record two -o merged");

    assert_eq!(earlier.len(), 192);
    assert_eq!(both.len(), 2 * earlier.len());
    assert_eq!(rows(&folder, "two"), both);
    assert_eq!(rows(&folder, "merged"), both);
}

#[test]
fn the_last_reading_is_that_of_the_later_recording() {
    let folder = two_recordings();

    let row = folder.fabtop("counters two --json").row(json!({}));

    assert!(text(&row["time"]).starts_with(NEXT_YEAR), "{row}");
}

#[test]
fn a_later_recordings_cabling_wins() {
    let folder = two_recordings();
    let before = folder.fabtop("discover two --json").links();

    // Two hosts change places.
    let changed = folder
        .read("topology.txt")
        .replace("[1]\t\"H-02fab70000000070", "[2]\t\"H-02fab70000000070")
        .replace("[2]\t\"H-02fab70000000080", "[1]\t\"H-02fab70000000080");
    let (switches, _adapters) = changed.split_once("\nCa").unwrap();
    let table = folder.read("later.csv").replace(NEXT_YEAR, "2028-12-21");

    folder.write("changed.txt", switches);
    folder.write("last.csv", table);
    folder.fabtop("record changed.txt last.csv -o two/c");
    folder.fabtop("record two -o merged");

    let after = folder.fabtop("discover changed.txt --json").links();
    assert_ne!(after, before);
    assert_eq!(folder.fabtop("discover two --json").links(), after);
    assert_eq!(folder.fabtop("discover merged --json").links(), after);
}

#[test]
fn a_recording_is_not_copied_onto_itself() {
    let folder = two_recordings();

    let result = folder.fabtop("record two -o two/a");

    result.refuses("is part of the input");
}
