//! Sampling whatever the blocks are programmed to count.

use super::block::{Block, COUNT_CLOCK_FILE, Event, Kind, blocks};
use crate::budget::Budget;
use crate::counter_file::CounterFile;
use crate::filler::{Filler, OwnerEntry};
use crate::scan::Scan;
use crate::selection::Selection;
use crate::watch::Watch;
use fabtop_model::{Counter, CounterSet, Problem, Subject, Unit};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

/// How often 32-bit counters are read. One wraps in 4.3 s at an event a nanosecond.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Half the range of 32 bits. No counter rises this far between two reads.
const MAX_STEP: u32 = 1 << 31;

/// How often an L3 counter is read in pairs before it is given up for this reading.
const MAX_L3_ATTEMPTS: usize = 4;

/// The counters of all selected blocks.
#[derive(Default)]
pub struct Meters {
    owners: Vec<OwnerEntry>,
    /// The thread that polls the 32-bit counters shares these.
    meters: Arc<Mutex<Vec<Meter>>>,
}

/// The counters of one block.
struct Meter {
    name: String,
    kind: Kind,
    registers: Vec<Register>,
    /// The files that say what the block counts.
    programming: Watch,
}

/// One counter of a block.
struct Register {
    file: CounterFile,
    /// For a 32-bit counter that has been read, its total with the wraps added in.
    total: Option<u64>,
}

impl Meters {
    /// Finds the selected blocks, and prepares to read them.
    pub fn scan(selection: &Selection, budget: &Budget, scan: &mut Scan) -> Meters {
        let mut owners = Vec::new();
        let mut meters = Vec::new();

        for block in blocks(selection) {
            if block.values.is_empty() {
                scan.report(&block.folder, "has no counters");
            }

            let mut meter = Meter::watching(&block);
            let mut counters = Vec::new();
            for (name, file) in counted_names(&block).into_iter().zip(&block.values) {
                if let Some(name) = name.filter(|name| selection.wants_counter(name)) {
                    counters.push(describe(name));
                    meter.registers.push(Register {
                        file: CounterFile::new(block.folder.join(file), budget),
                        total: None,
                    });
                }
            }

            let subject = Subject::Block {
                host: selection.host.clone(),
                name: block.name,
            };
            owners.push((subject, CounterSet::new(counters)));
            meters.push(meter);
        }

        let has_narrow_counters = meters.iter().any(|meter| meter.kind == Kind::Crspace);
        let meters = Arc::new(Mutex::new(meters));
        if has_narrow_counters {
            start_polling(Arc::downgrade(&meters), scan);
        }

        Meters { owners, meters }
    }

    /// The blocks, in the order in which they are read.
    pub fn owners(&self) -> impl Iterator<Item = OwnerEntry> {
        self.owners.iter().cloned()
    }

    /// Whether any block counts something else than it did at the scan.
    pub fn were_reprogrammed(&self) -> bool {
        let meters = lock(&self.meters);
        meters.iter().any(|meter| meter.programming.changed())
    }

    /// Reads every counter once.
    pub fn read(&mut self, filler: &mut Filler) {
        for meter in lock(&self.meters).iter_mut() {
            meter.read(filler);
        }
    }
}

fn lock(meters: &Mutex<Vec<Meter>>) -> MutexGuard<'_, Vec<Meter>> {
    meters.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the thread that catches the wraps between readings. It ends when the meters are dropped.
fn start_polling(meters: Weak<Mutex<Vec<Meter>>>, scan: &mut Scan) {
    let poll = move || {
        loop {
            thread::sleep(POLL_INTERVAL);

            let Some(meters) = meters.upgrade() else {
                return;
            };
            for meter in lock(&meters).iter_mut() {
                meter.poll();
            }
        }
    };

    if let Err(error) = thread::Builder::new().spawn(poll) {
        let message = format!("wraps between readings may be missed: {error}");
        scan.problems.push(Problem::new("BlueField", message));
    }
}

impl Meter {
    /// A meter that watches the block's programming, and has no registers yet.
    fn watching(block: &Block) -> Meter {
        let mut programming = Watch::default();
        for file in block.event_files() {
            programming.add(block.folder.join(file));
        }
        if block.kind != Kind::Register {
            programming.add(block.folder.join(COUNT_CLOCK_FILE));
        }

        Meter {
            name: block.name.clone(),
            kind: block.kind,
            registers: Vec::new(),
            programming,
        }
    }

    fn read(&mut self, filler: &mut Filler) {
        if self.programming.changed() {
            let message = "was reprogrammed by another process, so a reading was dropped";
            filler.problems.push(Problem::new(&self.name, message));
            filler.skip_owner();
            return;
        }

        filler.fill_owner(|index, problems| {
            let register = &mut self.registers[index];

            match self.kind {
                Kind::L3 => register.read_untorn(problems),
                Kind::Crspace => register.read_unwrapped(problems),
                Kind::Counter | Kind::Register => register.file.read(problems),
            }
        });
    }

    /// Brings the totals of 32-bit counters up to date. A failure is left for a reading to report.
    fn poll(&mut self) {
        for register in &mut self.registers {
            if register.total.is_some() {
                register.read_unwrapped(&mut Vec::new());
            }
        }
    }
}

impl Register {
    /// The driver reads the halves of an L3 counter apart, so a value can be 2^32 too high. Two in
    /// a row that agree are both whole.
    fn read_untorn(&mut self, problems: &mut Vec<Problem>) -> Option<u64> {
        for _ in 0..MAX_L3_ATTEMPTS {
            let first = self.file.read(problems)?;
            let second = self.file.read(problems)?;

            if second.wrapping_sub(first) < u64::from(MAX_STEP) {
                return Some(first);
            }
        }

        None
    }

    /// Reads a 32-bit counter, and returns its total.
    fn read_unwrapped(&mut self, problems: &mut Vec<Problem>) -> Option<u64> {
        let raw = self.file.read(problems)?;

        self.total = Some(self.total.map_or(raw, |total| advance_total(total, raw)));
        self.total
    }
}

/// The total of a 32-bit counter that now shows `raw`.
fn advance_total(total: u64, raw: u64) -> u64 {
    let previous_raw = total as u32;
    let step = (raw as u32).wrapping_sub(previous_raw);

    // A fall that would be too long a step for a wrap means that someone zeroed the block.
    let was_zeroed = raw < u64::from(previous_raw) && step >= MAX_STEP;
    if was_zeroed {
        return raw;
    }

    total.wrapping_add(step.into())
}

/// The name of what each of a block's value files counts, if it counts anything.
fn counted_names(block: &Block) -> Vec<Option<String>> {
    if block.kind == Kind::Register {
        return block.values.iter().cloned().map(Some).collect();
    }

    let cycle_mask = block.count_clock().unwrap_or(0);
    let mut names = Vec::new();

    for (index, event) in block.selected().into_iter().enumerate() {
        let counts_cycles = cycle_mask.unbounded_shr(index as u32) & 1 == 1;
        let mut name = if counts_cycles {
            Some("CYCLES".into())
        } else {
            event.filter(counts_something).map(|event| event.name)
        };

        let is_repeated = names.contains(&name);
        if is_repeated {
            name = name.map(|name| format!("{name}#{index}"));
        }
        names.push(name);
    }

    names
}

/// An idle counter shows `DISABLE`, or else the bare number of event 0.
fn counts_something(event: &Event) -> bool {
    !event.is_disable() && event.name != "0x0"
}

fn describe(name: String) -> Counter {
    let unit = if name.ends_with("_BYTE_CNT") {
        Unit::Bytes
    } else if name.ends_with("_PKT_CNT") {
        Unit::Packets
    } else {
        Unit::Events
    };

    Counter {
        unit,
        ..Counter::plain(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    const WRAP: u64 = 1 << 32;

    fn names(tree: &Tree) -> Vec<Option<String>> {
        counted_names(&blocks(&tree.selection())[0])
    }

    #[test]
    fn a_wrap_is_added_to_the_total() {
        assert_eq!(advance_total(WRAP - 10, 5), WRAP + 5);
        assert_eq!(advance_total(WRAP + 5, 8), WRAP + 8);
    }

    #[test]
    fn a_zeroed_counter_starts_a_new_total() {
        assert_eq!(advance_total(WRAP + 1000, 5), 5);
    }

    #[test]
    fn a_long_rise_is_no_zeroing() {
        assert_eq!(advance_total(WRAP + 1, WRAP - 1), 2 * WRAP - 1);
    }

    #[test]
    fn two_counters_of_one_event_get_different_names() {
        let tree = Tree::new();
        tree.block("tile0");
        tree.card_file("tile0/event0", "0x4c: READS");
        tree.card_file("tile0/event1", "0x4c: READS");

        assert_eq!(names(&tree), [Some("READS".into()), Some("READS#1".into())]);
    }

    #[test]
    fn the_clock_mask_overrides_an_event() {
        let tree = Tree::new();
        tree.block("llt0").card_file("llt0/count_clock", "2");

        assert_eq!(names(&tree), [None, Some("CYCLES".into())]);
    }
}
