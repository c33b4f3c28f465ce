//! Events come back, and tell which findings were open at any moment.

use crate::testing::{Folder, event, flip_bit, frames, layout};
use crate::{Bounds, events, state_at};
use fabtop_model::EventKind::{FindingCleared, FindingOpened};
use fabtop_model::time::SECOND;
use fabtop_model::{Event, Nanos};
use std::fs;

fn all_events(folder: &Folder) -> Vec<Event> {
    let mut problems = Vec::new();
    let events = events(folder.path(), None, None, &mut problems).unwrap();

    assert_eq!(problems, []);
    events
}

fn open_at(folder: &Folder, second: Nanos) -> Vec<String> {
    let mut states = state_at(folder.path(), second * SECOND, &mut Vec::new()).unwrap();
    let findings = states.remove(0).findings.into_iter();
    findings.map(|finding| finding.id).collect()
}

/// Events that lie far enough apart for two files.
fn story() -> [Event; 3] {
    [
        event(10, FindingOpened, "cable"),
        event(1000, FindingOpened, "incast"),
        event(1010, FindingCleared, "cable"),
    ]
}

fn record_story(folder: &Folder) -> crate::Recorder {
    let mut recorder = folder.begin(&frames(&layout(1), [0]));
    for event in story() {
        recorder.push_events(&[event]).unwrap();
    }
    recorder
}

#[test]
fn each_event_comes_back_once_from_a_running_and_a_finished_recording() {
    let folder = Folder::new();

    let recorder = record_story(&folder);
    assert_eq!(all_events(&folder), story());

    recorder.finish(0).unwrap();
    assert_eq!(folder.files("events").len(), 2);
    assert_eq!(all_events(&folder), story());
}

#[test]
fn events_are_bounded_in_time() {
    let folder = Folder::new();
    record_story(&folder).finish(0).unwrap();
    let moment = Some(1000 * SECOND);

    let found = events(folder.path(), moment, moment, &mut Vec::new()).unwrap();

    assert_eq!(found, story()[1..2]);
}

#[test]
fn a_finding_is_open_from_its_opening_to_its_clearing() {
    let folder = Folder::new();
    record_story(&folder).finish(0).unwrap();

    assert_eq!(open_at(&folder, 9), [""; 0]);
    assert_eq!(open_at(&folder, 999), ["cable"]);
    assert_eq!(open_at(&folder, 1005), ["cable", "incast"]);
    assert_eq!(open_at(&folder, 1010), ["incast"]);
}

#[test]
fn a_restart_ends_the_findings_of_the_run_before() {
    let folder = Folder::new();
    drop(record_story(&folder));

    folder.record(&frames(&layout(1), [2000]));

    assert_eq!(open_at(&folder, 1999), ["incast"]);
    assert_eq!(open_at(&folder, 2000), [""; 0]);
    assert_eq!(all_events(&folder), story());
}

#[test]
fn a_finding_stays_open_after_its_opening_has_been_dropped() {
    let folder = Folder::new();
    let bounds = Bounds {
        keep: Some(40 * SECOND),
        bytes: None,
    };
    let mut recorder = folder.try_recorder(bounds).unwrap();

    for frame in frames(&layout(1), 0..200) {
        recorder.push(&frame).unwrap();
        match frame.time / SECOND {
            1 => recorder.push_events(&[event(1, FindingOpened, "old")]),
            90 => recorder.push_events(&[event(90, FindingOpened, "new")]),
            _ => Ok(()),
        }
        .unwrap();
    }
    recorder.finish(0).unwrap();

    assert_eq!(all_events(&folder).len(), 1);
    assert_eq!(open_at(&folder, 199), ["new", "old"]);
}

#[test]
fn a_finding_whose_opening_was_lost_is_known_from_the_next_reading_on() {
    let folder = Folder::new();
    let readings = frames(&layout(1), [0, 20]);
    let mut recorder = folder.begin(&readings[..1]);

    // A file in the place of the journals' folder makes the creation of a journal fail.
    let journals = folder.path().join("journal");
    let aside = folder.path().join("aside");
    fs::rename(&journals, &aside).unwrap();
    fs::write(&journals, "").unwrap();
    assert!(recorder.push_events(&story()[..1]).is_err());

    fs::remove_file(&journals).unwrap();
    fs::rename(&aside, &journals).unwrap();
    recorder.push(&readings[1]).unwrap();

    assert_eq!(all_events(&folder), []);
    assert_eq!(open_at(&folder, 20), ["cable"]);
}

#[test]
fn a_damaged_event_is_reported_and_costs_only_itself() {
    let folder = Folder::new();
    let mut recorder = folder.begin(&[]);
    recorder.push_events(&story()).unwrap();
    flip_bit(&folder.files("journal")[0], 30);

    let mut problems = Vec::new();
    let found = events(folder.path(), None, None, &mut problems).unwrap();

    assert_eq!(found, story()[1..]);
    assert_eq!(problems[0].message, "has 1 damaged event");
}
