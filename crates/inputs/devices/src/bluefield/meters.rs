//! Sampling whatever the blocks are programmed to count.

use super::{Block, Kind, blocks};
use crate::Selection;
use crate::files::{Value, Watch};
use crate::local::Filler;
use fabtop_model::{Counter, CounterSet, Problem, Subject, Unit};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A counter of 32 bits wraps in 4.3 s at an event a nanosecond.
const POLL: Duration = Duration::from_millis(250);
const HALF_RANGE: u64 = 1 << 31;

struct Meter {
    kind: Kind,
    /// Each with its total so far, wraps included.
    values: Vec<(Value, Option<u64>)>,
    programming: Watch,
}

impl Meter {
    fn read(&mut self, at: usize, problems: &mut Vec<Problem>) -> Option<u64> {
        let (value, total) = &mut self.values[at];
        match self.kind {
            // The halves are read apart, so a value can be 2^32 too high. Two in a row that agree are both whole.
            Kind::L3 => (0..4)
                .find_map(|_| {
                    Some((value.read(problems)?, value.read(problems)?))
                        .filter(|(first, second)| second.wrapping_sub(*first) < HALF_RANGE)
                })
                .map(|(first, _)| first),
            Kind::Crspace => {
                let raw = value.read(problems)?;
                // A step too long for a wrap means that someone zeroed the block.
                let step = total
                    .map(|total| (total, raw.wrapping_sub(total) % (2 * HALF_RANGE)))
                    .filter(|&(total, step)| step < HALF_RANGE || raw >= total % (2 * HALF_RANGE));
                Some(*total.insert(step.map_or(raw, |(total, step)| total.wrapping_add(step))))
            }
            _ => value.read(problems),
        }
    }
}

#[derive(Default)]
pub struct Meters {
    owners: Vec<(Subject, Arc<CounterSet>)>,
    meters: Arc<Mutex<Vec<Meter>>>,
}

fn lock(meters: &Mutex<Vec<Meter>>) -> MutexGuard<'_, Vec<Meter>> {
    meters.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What each of a block's files counts, if anything.
fn names(block: &Block) -> Vec<Option<String>> {
    if block.kind == Kind::Register {
        return block.values.iter().cloned().map(Some).collect();
    }
    let (clock, mut names) = (block.count_clock().unwrap_or(0), Vec::new());
    for (at, event) in block.selected().into_iter().enumerate() {
        let name = if clock
            .checked_shr(at as u32)
            .is_some_and(|mask| mask & 1 == 1)
        {
            Some("CYCLES".into())
        } else {
            event
                .map(|event| event.name)
                .filter(|name| name != "DISABLE" && name != "0x0")
        };
        names.push(if names.contains(&name) {
            name.map(|name| format!("{name}#{at}"))
        } else {
            name
        });
    }
    names
}

impl Meters {
    pub fn open(selection: &Selection, problems: &mut Vec<Problem>) -> Meters {
        let (mut owners, mut meters) = (Vec::new(), Vec::new());
        for block in blocks(selection) {
            problems.extend(
                block
                    .values
                    .is_empty()
                    .then(|| Problem::new(block.folder.display(), "has no counters")),
            );
            let mut programming = Watch::default();
            for file in block
                .values
                .iter()
                .map(|counter| Block::event_file(counter))
                .chain(["count_clock".into()])
                .filter(|_| block.kind != Kind::Register)
            {
                programming.add(block.folder.join(file));
            }
            let describe = |name: String| {
                let unit = [("_BYTE_CNT", Unit::Bytes), ("_PKT_CNT", Unit::Packets)]
                    .into_iter()
                    .find(|(ending, _)| name.ends_with(ending));
                Counter {
                    unit: unit.map_or(Unit::Events, |row| row.1),
                    ..Counter::plain(name)
                }
            };
            let wanted = names(&block)
                .into_iter()
                .zip(&block.values)
                .filter_map(|(name, file)| {
                    Some((name.filter(|name| selection.wants_counter(name))?, file))
                });
            let (counters, values) = wanted
                .map(|(name, file)| (describe(name), (Value::new(block.folder.join(file)), None)))
                .unzip();
            meters.push(Meter {
                kind: block.kind,
                values,
                programming,
            });
            owners.push((
                Subject::Block {
                    host: selection.host.clone(),
                    name: block.name,
                },
                CounterSet::new(counters),
            ));
        }
        let (narrow, meters) = (
            meters.iter().any(|meter| meter.kind == Kind::Crspace),
            Arc::new(Mutex::new(meters)),
        );
        let weak = Arc::downgrade(&meters);
        let poll = move || {
            while let Some(meters) = weak.upgrade().inspect(|_| std::thread::sleep(POLL)) {
                for meter in lock(&meters)
                    .iter_mut()
                    .filter(|meter| meter.kind == Kind::Crspace)
                {
                    // A counter that has never been read is left to the first reading, which reports its failure.
                    (0..meter.values.len()).for_each(|at| {
                        _ = meter.values[at]
                            .1
                            .and_then(|_| meter.read(at, &mut Vec::new()))
                    });
                }
            }
        };
        if narrow && let Err(error) = std::thread::Builder::new().spawn(poll) {
            problems.push(Problem::new(
                "BlueField",
                format!("wraps between readings may be missed: {error}"),
            ));
        }
        Meters { owners, meters }
    }

    pub fn owners(&self) -> impl Iterator<Item = (Subject, Arc<CounterSet>)> {
        self.owners.iter().cloned()
    }

    pub fn reprogrammed(&self) -> bool {
        lock(&self.meters)
            .iter()
            .any(|meter| meter.programming.changed())
    }

    pub fn read(&mut self, filler: &mut Filler) {
        for (meter, (subject, _)) in lock(&self.meters).iter_mut().zip(&self.owners) {
            let changed = meter.programming.changed();
            if let (true, Subject::Block { name, .. }) = (changed, subject) {
                filler.problems.push(Problem::new(
                    name,
                    "was reprogrammed by another process, so a reading was dropped",
                ));
            }
            filler.owner(|at, problems| meter.read(at, problems).filter(|_| !changed));
        }
    }
}
