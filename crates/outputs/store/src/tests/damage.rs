//! Whatever is wrong with a file is reported with its name, and costs only itself.

use crate::Bounds;
use crate::testing::{Folder, flip_bit, frames, layout};
use std::fs;

/// A recording of two parts, which hold the seconds 0 and 700.
fn two_parts() -> Folder {
    let folder = Folder::new();
    folder.record(&frames(&layout(2), [0, 700]));
    folder
}

#[test]
fn a_flipped_bit_anywhere_in_a_part_is_noticed() {
    let folder = two_parts();
    let part = &folder.files("ports")[0];
    let length = part.metadata().unwrap().len() as usize;

    for offset in (0..length).step_by(23).chain(length - 8..length) {
        flip_bit(part, offset);
        let replay = folder.replay();
        flip_bit(part, offset);

        replay.assert_problem(part, "is cut or damaged");
        assert_eq!(replay.seconds(), [700]);
    }
}

#[test]
fn a_part_with_any_other_name_is_reported() {
    let folder = two_parts();
    let renamed = folder.path().join("ports/monday.parquet");
    fs::rename(&folder.files("ports")[0], &renamed).unwrap();

    let replay = folder.replay();

    replay.assert_problem(&renamed, "give it its name back");
    assert_eq!(replay.seconds(), [700]);
}

#[test]
fn a_part_with_another_valid_name_is_reported() {
    let folder = two_parts();
    let part = folder.files("ports").remove(0);
    let name = part.to_str().unwrap().replace("_0_0_", "_0_5_");
    fs::rename(&part, &name).unwrap();

    folder.replay().assert_problem(name.as_ref(), "was renamed");
}

#[test]
fn a_part_of_another_recording_is_reported_and_not_misread() {
    let folder = two_parts();
    let other = Folder::new();
    other.record(&frames(&layout(3), [5]));
    let foreign = &other.files("ports")[0];
    let copy = folder
        .path()
        .join("ports")
        .join(foreign.file_name().unwrap());
    fs::copy(foreign, &copy).unwrap();

    let replay = folder.replay();

    replay.assert_problem(&copy, "is not in this recording");
    assert_eq!(replay.seconds(), [0, 700]);
}

#[test]
fn a_damaged_inventory_is_reported_once_and_costs_only_its_own_readings() {
    let folder = two_parts();
    folder.record(&frames(&layout(3), [2000]));
    let inventory = &folder.files("inventory")[0];
    flip_bit(inventory, 10);

    let replay = folder.replay();

    replay.assert_problem(inventory, "is cut or damaged");
    assert_eq!(replay.seconds(), [2000]);
}

#[test]
fn a_damaged_table_for_sql_is_reported_and_costs_no_reading() {
    let folder = two_parts();
    let table = &folder.files("topology")[0];
    flip_bit(table, 10);

    let replay = folder.replay();

    replay.assert_problem(table, "is cut or damaged");
    assert_eq!(replay.seconds(), [0, 700]);
}

#[test]
fn damage_in_a_journal_costs_one_reading_and_is_still_reported_after_a_restart() {
    let folder = Folder::new();
    drop(folder.begin(&frames(&layout(2), 0..3)));
    let journal = &folder.files("journal")[0];
    flip_bit(journal, journal.metadata().unwrap().len() as usize / 2);

    folder.record(&frames(&layout(2), [3]));

    let replay = folder.replay();
    replay.assert_problem(journal, "has 1 damaged reading");
    assert_eq!(replay.seconds(), [0, 2, 3]);
}

#[test]
fn a_reading_that_was_still_being_written_is_no_damage() {
    let folder = Folder::new();
    let written = frames(&layout(2), 0..3);
    drop(folder.begin(&written));
    let journal = &folder.files("journal")[0];
    let bytes = fs::read(journal).unwrap();

    fs::write(journal, &bytes[..bytes.len() - 1]).unwrap();

    folder.assert_holds(&written[..2]);
}

#[test]
fn a_newer_format_is_neither_read_nor_appended_to() {
    let folder = two_parts();
    let manifest = r#"{"format": 3, "host": {"name": "n1"}}"#;
    fs::write(folder.path().join("n1.recording.json"), manifest).unwrap();

    let reading = crate::open(folder.path(), None, None, &mut Vec::new());
    let writing = folder.try_recorder(Bounds::default());

    assert!(reading.err().unwrap().message.contains("of format 3"));
    assert!(writing.err().unwrap().to_string().contains("of format 3"));
}
