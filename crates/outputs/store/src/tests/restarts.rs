//! A recording goes on after a restart, a kill, a failed write and a step of the clock.

use crate::testing::{Folder, frames, layout};
use crate::{Bounds, Manifest};
use fabtop_model::time::SECOND;
use std::fs;
use std::io::ErrorKind;

#[test]
fn a_second_run_appends_and_writes_no_second_topology() {
    let folder = Folder::new();
    let written = frames(&layout(2), 0..10);

    folder.record(&written[..4]);
    folder.record(&written[4..]);

    folder.assert_holds(&written);
    assert_eq!(folder.files("topology").len(), 1);
    assert_eq!(Manifest::load(folder.path(), "n1").unwrap().readings, 10);
}

#[test]
fn the_next_run_makes_parquet_of_a_killed_runs_journal() {
    let folder = Folder::new();
    let written = frames(&layout(2), 0..10);

    drop(folder.begin(&written[..4]));
    folder.record(&written[4..]);

    assert_eq!(folder.files("journal").len(), 0);
    assert_eq!(folder.files("ports").len(), 2);
    folder.assert_holds(&written);
}

#[test]
fn a_journal_that_outlived_its_conversion_is_not_read_twice() {
    let folder = Folder::new();
    let written = frames(&layout(2), 0..4);
    let recorder = folder.begin(&written);
    let journal = folder.files("journal").remove(0);
    let contents = fs::read(&journal).unwrap();
    recorder.finish(0).unwrap();

    fs::write(&journal, contents).unwrap();
    folder.assert_holds(&written);

    folder.record(&[]);
    assert_eq!(folder.files("ports").len(), 1);
    folder.assert_holds(&written);
}

#[test]
fn one_host_cannot_record_twice_at_once() {
    let folder = Folder::new();
    let first = folder.begin(&[]);

    let refused = folder.try_recorder(Bounds::default()).err().unwrap();
    drop(first);

    assert_eq!(refused.kind(), ErrorKind::ResourceBusy);
    assert!(folder.try_recorder(Bounds::default()).is_ok());
}

#[test]
fn a_push_that_fails_loses_only_its_own_frame() {
    let folder = Folder::new();
    let mut written = frames(&layout(2), [0]);
    let changed = frames(&layout(3), [1, 2]);
    let mut recorder = folder.begin(&written);

    // A folder in the place of the next file makes its creation fail.
    let obstacle = folder.path().join("inventory/.n1_.unfinished");
    fs::create_dir(&obstacle).unwrap();
    assert!(recorder.push(&changed[0]).is_err());
    folder.assert_holds(&written);

    fs::remove_dir(&obstacle).unwrap();
    recorder.push(&changed[1]).unwrap();
    assert_eq!(recorder.finish(0).unwrap(), 2);

    written.push(changed[1].clone());
    folder.assert_holds(&written);
    assert_eq!(folder.files("topology").len(), 2);
}

#[test]
fn a_conversion_that_fails_loses_nothing_and_is_tried_again() {
    let folder = Folder::new();
    let written = frames(&layout(2), [0, 700, 1400]);
    let obstacle = folder.path().join("ports/.n1_.unfinished");
    fs::create_dir_all(&obstacle).unwrap();

    assert!(folder.begin(&written).finish(0).is_err());
    folder.assert_holds(&written);

    fs::remove_dir(&obstacle).unwrap();
    folder.record(&[]);
    assert_eq!(folder.files("ports").len(), 3);
    folder.assert_holds(&written);
}

#[test]
fn a_conversion_that_failed_is_tried_again_in_the_same_run() {
    let folder = Folder::new();
    let written = frames(&layout(2), [0, 700, 1400]);
    let obstacle = folder.path().join("ports/.n1_.unfinished");
    fs::create_dir_all(&obstacle).unwrap();

    // The third frame waits for the round that the second began.
    let recorder = folder.begin(&written);
    fs::remove_dir(&obstacle).unwrap();
    recorder.finish(0).unwrap();

    assert_eq!(folder.files("journal").len(), 0);
    folder.assert_holds(&written);
}

#[test]
fn frames_come_back_in_order_of_writing_after_the_clock_steps_back() {
    let folder = Folder::new();
    let written = frames(&layout(2), [100, 101, 50, 51, 51]);

    folder.record(&written);

    folder.assert_holds(&written);
}

#[test]
fn each_bound_keeps_the_newest_readings_after_the_clock_steps_back() {
    let by_size = Bounds {
        keep: None,
        bytes: Some(100_000),
    };
    let by_age = Bounds {
        keep: Some(400 * SECOND),
        bytes: None,
    };

    for bounds in [by_size, by_age] {
        let folder = Folder::new();
        let mut recorder = folder.try_recorder(bounds).unwrap();
        for frame in frames(&layout(16), (9000..9500).chain(0..1500)) {
            recorder.push(&frame).unwrap();
        }
        recorder.finish(0).unwrap();

        let replay = folder.replay();
        let seconds = replay.seconds();
        assert_eq!(replay.problems, []);
        assert_eq!(seconds, Vec::from_iter(seconds[0]..1500));
        assert!((500..1400).contains(&seconds[0]), "{}", seconds[0]);
    }
}

#[test]
fn the_reading_that_found_nothing_before_each_run_comes_back() {
    let folder = Folder::new();

    for second in [10, 20] {
        let blank = frames(&Default::default(), [second]);
        folder.record(&[blank, frames(&layout(2), [second + 1])].concat());
    }

    assert_eq!(folder.replay().seconds(), [10, 11, 20, 21]);
}
