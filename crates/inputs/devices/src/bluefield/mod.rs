//! BlueField's `mlxbf-pmc` blocks, as the mainline and the vendor driver show them. This file only reads.

mod control;
mod meters;
pub mod presets;

pub use control::Programming;
pub(crate) use meters::Meters;

use crate::{Selection, files};
use serde::Serialize;
use std::path::PathBuf;

/// A list this near a page's length was probably cut by the driver.
const CUT_LIST_BYTES: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Selecting an event zeroes and starts that counter.
    Counter,
    /// Selecting an event stops the block, and enabling it zeroes all.
    L3,
    /// As L3, with counters of 32 bits.
    Crspace,
    /// Fixed registers.
    Register,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub number: u64,
    pub name: String,
}

impl Event {
    /// `0x4c: MEMORY_READS`. The vendor driver leaves out the prefix, and still means hexadecimal.
    fn parse(line: &str) -> Option<Event> {
        let (number, name) = line.split_once(':').unwrap_or((line, line));
        Some(Event {
            number: u64::from_str_radix(number.trim().trim_start_matches("0x"), 16).ok()?,
            name: name.trim().into(),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub name: String,
    pub kind: Kind,
    /// The files that hold values.
    pub values: Vec<String>,
    folder: PathBuf,
}

pub fn blocks(selection: &Selection) -> Vec<Block> {
    let class = selection.path("/sys/class/hwmon");
    let monitors = files::names(&class)
        .into_iter()
        .map(|name| class.join(name))
        .filter(|monitor| files::text(monitor.join("name")).is_some_and(|name| name == "bfperf"));
    let block = |(monitor, name): (PathBuf, String)| {
        let folder = Some(monitor.join(&name)).filter(|folder| {
            !["device", "power", "subsystem"].contains(&&*name)
                && selection.wants_device(&name)
                && folder.is_dir()
        })?;
        let mut values = files::names(&folder);
        let has = |file: &str| values.iter().any(|name| name == file);
        let kind = match (has("event_list"), has("enable")) {
            (false, _) => Kind::Register,
            (true, false) => Kind::Counter,
            (true, true) if name.starts_with("l3cache") => Kind::L3,
            (true, true) => Kind::Crspace,
        };
        values.retain(|file| {
            if kind == Kind::Register {
                file != "DISABLE"
            } else {
                file.starts_with("counter")
            }
        });
        Some(Block {
            name,
            kind,
            values,
            folder,
        })
    };
    monitors
        .flat_map(|monitor| {
            files::names(&monitor)
                .into_iter()
                .map(move |name| (monitor.clone(), name))
        })
        .filter_map(block)
        .collect()
}

impl Block {
    /// Also says whether the driver has probably cut the list.
    pub fn events(&self) -> (Vec<Event>, bool) {
        let list = files::text(self.folder.join("event_list")).unwrap_or_default();
        (
            list.lines().filter_map(Event::parse).collect(),
            list.len() >= CUT_LIST_BYTES,
        )
    }

    fn event_file(counter: &str) -> String {
        counter.replace("counter", "event")
    }

    /// Each counter's event.
    pub fn selected(&self) -> Vec<Option<Event>> {
        let counters = self.values.iter().filter(|_| self.kind != Kind::Register);
        counters
            .map(|counter| {
                Event::parse(&files::text(self.folder.join(Block::event_file(counter)))?)
            })
            .collect()
    }

    fn setting(&self, file: &str) -> Option<u64> {
        files::number(files::text(self.folder.join(file))?.as_bytes())
    }

    /// The counters that count cycles, as a mask. `None` where the driver has no such setting.
    pub fn count_clock(&self) -> Option<u64> {
        self.setting("count_clock")
    }

    /// Where 0 is a real event, a counter that nobody programmed shows it, so 0 is taken for idle.
    pub fn is_running(&self) -> bool {
        self.setting("enable").map_or_else(
            || {
                self.selected()
                    .iter()
                    .flatten()
                    .any(|event| event.number != 0)
            },
            |enabled| enabled != 0,
        )
    }
}
