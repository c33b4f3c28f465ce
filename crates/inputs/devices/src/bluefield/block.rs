//! Finding the blocks, and reading what they are programmed to count.

use crate::files;
use crate::selection::Selection;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The name of the hardware monitor that `mlxbf-pmc` registers.
const MONITOR_NAME: &str = "bfperf";

/// The folders that every hardware monitor has, which are no blocks.
const OTHER_FOLDERS: [&str; 3] = ["device", "power", "subsystem"];

/// A list this near a page's length was probably cut by the driver.
const CUT_LIST_BYTES: usize = 4000;

/// The driver's name for event 0, where that is not a real event.
pub(super) const DISABLE: &str = "DISABLE";

/// The file that starts and stops a block.
pub(super) const ENABLE_FILE: &str = "enable";

/// The file with the mask of the counters that count cycles.
pub(super) const COUNT_CLOCK_FILE: &str = "count_clock";

/// How a block is programmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Selecting an event zeroes and starts that counter.
    Counter,
    /// Selecting an event stops the block, and enabling it zeroes all counters.
    L3,
    /// It works as an L3 block does, with counters of 32 bits.
    Crspace,
    /// It has fixed registers, and no events.
    Register,
}

/// Something that a block can count.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    /// The number by which it is selected.
    pub number: u64,
    /// The driver's name for it.
    pub name: String,
}

impl Event {
    /// Reads `0x4c: MEMORY_READS`. The vendor driver leaves out `0x`, and still means hexadecimal.
    fn parse(line: &str) -> Option<Event> {
        let (number, name) = line.split_once(':').unwrap_or((line, line));
        let digits = number.trim().trim_start_matches("0x");

        Some(Event {
            number: u64::from_str_radix(digits, 16).ok()?,
            name: name.trim().into(),
        })
    }

    /// Whether it stands for counting nothing.
    pub fn is_disable(&self) -> bool {
        self.name == DISABLE
    }
}

/// The events that a block offers.
#[derive(Serialize)]
pub struct EventList {
    /// Those that the driver lists.
    pub events: Vec<Event>,
    /// The driver has probably cut the list short.
    pub cut: bool,
}

/// A unit of the card that has counters, such as a tile or a PCIe root.
#[derive(Clone, Debug)]
pub struct Block {
    /// The driver's name for it, such as `tile0`.
    pub name: String,
    /// How it is programmed.
    pub kind: Kind,
    /// The names of the files that hold its values.
    pub values: Vec<String>,
    pub(super) folder: PathBuf,
}

/// The selected blocks. There are none unless this runs on a BlueField.
pub fn blocks(selection: &Selection) -> Vec<Block> {
    let class = selection.path("/sys/class/hwmon");
    let mut blocks = Vec::new();

    for monitor in files::names(&class) {
        let monitor = class.join(monitor);
        if files::text(monitor.join("name")).as_deref() != Some(MONITOR_NAME) {
            continue;
        }

        for name in files::names(&monitor) {
            let folder = monitor.join(&name);
            let is_block = folder.is_dir() && !OTHER_FOLDERS.contains(&name.as_str());

            if is_block && selection.wants_device(&name) {
                blocks.push(Block::from_folder(&folder, name));
            }
        }
    }

    blocks
}

impl Block {
    fn from_folder(folder: &Path, name: String) -> Block {
        let mut file_names = files::names(folder);
        let has_file = |wanted: &str| file_names.iter().any(|file| file == wanted);

        let kind = if !has_file("event_list") {
            Kind::Register
        } else if !has_file(ENABLE_FILE) {
            Kind::Counter
        } else if name.starts_with("l3cache") {
            Kind::L3
        } else {
            Kind::Crspace
        };

        if kind == Kind::Register {
            file_names.retain(|file| file != DISABLE);
        } else {
            file_names.retain(|file| file.starts_with("counter"));
        }

        Block {
            name,
            kind,
            values: file_names,
            folder: folder.into(),
        }
    }

    /// The events that it offers.
    pub fn events(&self) -> EventList {
        let list = files::text(self.folder.join("event_list")).unwrap_or_default();

        EventList {
            events: list.lines().filter_map(Event::parse).collect(),
            cut: list.len() >= CUT_LIST_BYTES,
        }
    }

    /// The name of the file that selects each counter's event. Fixed registers have none.
    pub(super) fn event_files(&self) -> Vec<String> {
        if self.kind == Kind::Register {
            return Vec::new();
        }

        let counters = self.values.iter();
        counters
            .map(|counter| counter.replace("counter", "event"))
            .collect()
    }

    /// Each counter's event, where that can be read.
    pub fn selected(&self) -> Vec<Option<Event>> {
        let read_event = |file: String| Event::parse(&files::text(self.folder.join(file))?);
        self.event_files().into_iter().map(read_event).collect()
    }

    /// The mask of the counters that count cycles, if the driver has that setting.
    pub fn count_clock(&self) -> Option<u64> {
        self.setting(COUNT_CLOCK_FILE)
    }

    /// Whether it is counting, perhaps for someone else.
    pub fn is_running(&self) -> bool {
        if let Some(enabled) = self.setting(ENABLE_FILE) {
            return enabled != 0;
        }

        // A counter that nobody programmed shows event 0, even where that is a real event.
        let selected = self.selected();
        selected.iter().flatten().any(|event| event.number != 0)
    }

    fn setting(&self, file: &str) -> Option<u64> {
        let text = files::text(self.folder.join(file))?;
        files::number(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn both_drivers_give_events_in_hexadecimal() {
        assert_eq!(Event::parse("0x10: HITS").unwrap().number, 16);
        assert_eq!(Event::parse("10: HITS").unwrap().number, 16);
    }

    #[test]
    fn a_blocks_files_tell_its_kind() {
        let tree = Tree::new();
        tree.block("l3cache0").card_file("l3cache0/enable", "0");
        tree.block("llt0").card_file("llt0/enable", "0");
        tree.card_file("pcie0/IN_P_BYTE_CNT", "0x0");
        tree.card_file("power/control", "auto");
        tree.block("tile0");

        let blocks = blocks(&tree.selection());

        let kinds: Vec<Kind> = blocks.iter().map(|block| block.kind).collect();
        let expected = [Kind::L3, Kind::Crspace, Kind::Register, Kind::Counter];
        assert_eq!(kinds, expected);
    }

    #[test]
    fn a_block_without_a_switch_runs_once_it_has_an_event() {
        let tree = Tree::new();
        let block = blocks(&tree.block("tile0").selection()).remove(0);
        assert!(!block.is_running());

        tree.card_file("tile0/event1", "0x4c: MEMORY_READS");
        assert!(block.is_running());
    }
}
