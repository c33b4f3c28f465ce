//! Programming a block. Everything that can be checked is checked before the first write.

use super::block::{Block, COUNT_CLOCK_FILE, DISABLE, ENABLE_FILE, EventList, Kind};
use super::error::ControlError;
use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};

/// Event 0 is the nearest that the driver has to none.
const NO_EVENT: u64 = 0;

/// An event's number has eight bits.
const MAX_EVENT: u64 = 0xff;

/// How many events are suggested for a name that is not known.
const SUGGESTIONS: usize = 3;

/// What a block counts, and whether it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Programming {
    /// The event of each counter.
    events: Vec<u64>,
    /// The mask of the counters that count cycles, where there is that setting.
    count_clock: Option<u64>,
    running: bool,
}

/// Checking.
impl Block {
    /// How the block is programmed now.
    pub fn programming(&self) -> Programming {
        let selected = self.selected().into_iter();
        let events = selected.map(|event| event.map_or(NO_EVENT, |event| event.number));

        Programming {
            events: events.collect(),
            count_clock: self.count_clock(),
            running: self.is_running(),
        }
    }

    /// Checks that these events can be counted here, and writes nothing.
    pub fn plan(&self, events: &[String], force: bool) -> Result<Programming, ControlError> {
        if self.kind == Kind::Register {
            return Err(ControlError::FixedRegisters(self.name.clone()));
        }
        if events.len() > self.values.len() {
            return Err(ControlError::TooManyEvents {
                block: self.name.clone(),
                counters: self.values.len(),
                events: events.len(),
            });
        }

        let mut numbers = vec![NO_EVENT; self.values.len()];
        for (number, event) in numbers.iter_mut().zip(events) {
            *number = self.find_event(event)?;
        }

        for file in self.event_files() {
            self.open(&file, File::options().write(true))?;
        }
        self.check_not_in_use(force)?;

        let no_cycle_counters = self.count_clock().map(|_| 0);
        Ok(Programming {
            events: numbers,
            count_clock: no_cycle_counters,
            running: true,
        })
    }

    /// Finds an event by its name, or by a number such as `0x4c`.
    fn find_event(&self, wanted: &str) -> Result<u64, ControlError> {
        let list = self.events();
        let wanted_number = wanted
            .strip_prefix("0x")
            .and_then(|digits| u64::from_str_radix(digits, 16).ok());

        for event in &list.events {
            if event.name.eq_ignore_ascii_case(wanted) || Some(event.number) == wanted_number {
                return Ok(event.number);
            }
        }

        // A number also reaches the events that a cut list hides.
        match wanted_number {
            Some(number) if list.cut && number <= MAX_EVENT => Ok(number),
            _ => Err(self.unknown_event(wanted, list)),
        }
    }

    fn unknown_event(&self, wanted: &str, list: EventList) -> ControlError {
        let in_capitals = wanted.to_uppercase();

        let mut nearest: Vec<String> = list.events.into_iter().map(|event| event.name).collect();
        nearest.sort_by_cached_key(|name| strsim::levenshtein(name, &in_capitals));
        nearest.truncate(SUGGESTIONS);

        ControlError::UnknownEvent {
            block: self.name.clone(),
            event: wanted.into(),
            nearest,
            list_is_cut: list.cut,
        }
    }

    fn check_not_in_use(&self, force: bool) -> Result<(), ControlError> {
        if self.is_running() && !force {
            return Err(ControlError::InUse(self.name.clone()));
        }

        Ok(())
    }
}

/// Writing.
impl Block {
    /// Programs the block, and returns the first refusal.
    ///
    /// It goes on past a refusal, so that an earlier programming is restored as far as it can be.
    pub fn apply(&self, wanted: &Programming) -> Result<(), ControlError> {
        let current = self.programming();
        let has_switch = self.kind != Kind::Counter;
        let mut results = Vec::new();

        if has_switch {
            results.push(self.disable());
        }

        let events = wanted.events.iter().zip(&current.events);
        for (file, (&new, &old)) in self.event_files().iter().zip(events) {
            if new != NO_EVENT || old != NO_EVENT {
                // The two drivers disagree on a bare number's base, and agree on this form.
                results.push(self.write(file, &format!("{new:#x}")));
            }
        }

        if let Some(mask) = wanted.count_clock {
            results.push(self.write(COUNT_CLOCK_FILE, &mask.to_string()));
        }
        if has_switch && wanted.running {
            results.push(self.enable());
        }

        results.into_iter().collect()
    }

    /// Zeroes the block and starts it.
    pub fn start(&self, force: bool) -> Result<(), ControlError> {
        if matches!(self.kind, Kind::Counter | Kind::Register) {
            return Err(ControlError::CannotStart(self.name.clone()));
        }
        if self.is_running() && !force {
            return Err(ControlError::AlreadyStarted(self.name.clone()));
        }

        self.enable()
    }

    /// Stops the block. One without a switch is stopped by taking its events away.
    pub fn stop(&self) -> Result<(), ControlError> {
        match self.kind {
            Kind::L3 | Kind::Crspace => self.disable(),
            Kind::Counter if self.find_event(DISABLE).is_ok() => self.apply(&Programming {
                events: vec![NO_EVENT; self.values.len()],
                count_clock: None,
                running: false,
            }),
            Kind::Counter | Kind::Register => Err(ControlError::CannotStop(self.name.clone())),
        }
    }

    /// Zeroes the block's counters.
    pub fn clear(&self) -> Result<(), ControlError> {
        // An L3 block's counters refuse writes, and are zeroed only by starting it.
        if self.kind == Kind::L3 {
            let was_running = self.is_running();
            self.enable()?;
            return if was_running { Ok(()) } else { self.disable() };
        }

        for file in &self.values {
            self.write(file, "0")?;
        }
        Ok(())
    }

    /// Makes the counters in `mask` count cycles.
    pub fn set_count_clock(&self, mask: u64, force: bool) -> Result<(), ControlError> {
        if self.count_clock().is_none() {
            return Err(ControlError::NoCountClock(self.name.clone()));
        }

        let counters = self.values.len();
        let bits_beyond_counters = mask.unbounded_shr(counters as u32);
        if bits_beyond_counters != 0 {
            return Err(ControlError::MaskTooWide {
                block: self.name.clone(),
                counters,
            });
        }
        self.check_not_in_use(force)?;

        self.write(COUNT_CLOCK_FILE, &mask.to_string())
    }

    fn enable(&self) -> Result<(), ControlError> {
        self.write(ENABLE_FILE, "1")
    }

    fn disable(&self) -> Result<(), ControlError> {
        self.write(ENABLE_FILE, "0")
    }

    /// Writes `text` with no newline, which some drivers refuse.
    fn write(&self, file: &str, text: &str) -> Result<(), ControlError> {
        tracing::debug!(block = ?self.name, ?file, text, "programming a BlueField block");
        let mut opened = self.open(file, File::options().write(true).truncate(true))?;

        opened
            .write_all(text.as_bytes())
            .map_err(|error| ControlError::Refused {
                file: format!("{}/{file}", self.name),
                text: text.into(),
                error,
            })
    }

    /// Every write goes through here, so nothing can reach `ecc`.
    fn open(&self, file: &str, options: &OpenOptions) -> Result<File, ControlError> {
        if self.name.starts_with("ecc") {
            return Err(ControlError::Ecc);
        }

        let opened = options.open(self.folder.join(file));
        opened.map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => ControlError::PermissionDenied(self.name.clone()),
            _ => ControlError::Open {
                file: format!("{}/{file}", self.name),
                error,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bluefield::block::blocks;
    use crate::testing::Tree;

    fn only_block(tree: &Tree) -> Block {
        blocks(&tree.selection()).remove(0)
    }

    fn card_file(tree: &Tree, name: &str) -> String {
        tree.read(&format!("sys/class/hwmon/hwmon0/{name}"))
    }

    #[test]
    fn only_the_counters_that_change_are_written() {
        let tree = Tree::new();
        let block = only_block(tree.block("tile0"));

        let plan = block.plan(&["memory_writes".into()], false).unwrap();
        block.apply(&plan).unwrap();

        assert_eq!(card_file(&tree, "tile0/event0"), "0x4d");
        assert_eq!(card_file(&tree, "tile0/event1"), "0x0: DISABLE");
    }

    #[test]
    fn an_unknown_event_is_answered_with_the_nearest() {
        let tree = Tree::new();
        let block = only_block(tree.block("tile0"));

        let error = block.find_event("memory_write").unwrap_err();

        assert_eq!(
            error.to_string(),
            "tile0 has no event memory_write; the nearest are MEMORY_WRITES, MEMORY_READS, DISABLE"
        );
    }

    #[test]
    fn a_running_block_is_planned_only_by_force() {
        let tree = Tree::new();
        let block = only_block(tree.block("llt0").card_file("llt0/enable", "1"));
        let events = ["0x4c".to_owned()];

        let unforced = block.plan(&events, false);

        assert!(matches!(unforced, Err(ControlError::InUse(_))));
        assert_eq!(block.plan(&events, true).unwrap().events, [0x4c, 0]);
    }

    #[test]
    fn a_refusal_does_not_stop_the_writes_after_it() {
        let tree = Tree::new();
        let block = only_block(tree.block("llt0").card_file("llt0/enable", "0"));
        let plan = block.plan(&["0x4c".into()], false).unwrap();
        std::fs::remove_file(block.folder.join("event0")).unwrap();

        let result = block.apply(&plan);

        assert!(matches!(result, Err(ControlError::Open { .. })));
        assert_eq!(card_file(&tree, "llt0/enable"), "1");
    }

    #[test]
    fn nothing_is_written_to_ecc() {
        let tree = Tree::new();
        let block = only_block(tree.card_file("ecc/SERR_INJ", "0x5"));

        assert!(matches!(block.clear(), Err(ControlError::Ecc)));
        assert_eq!(card_file(&tree, "ecc/SERR_INJ"), "0x5");
    }
}
