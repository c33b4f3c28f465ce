//! Programming a block. Everything that can be checked is checked before the first write.

use super::{Block, Event, Kind};
use fabtop_model::text::{count, listed};
use std::fs::File;
use std::io::Write;

/// What a block counts, and whether it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Programming {
    /// For each counter. Event 0 is the nearest that the driver has to none.
    events: Vec<u64>,
    clock: Option<u64>,
    running: bool,
}

impl Block {
    fn open_to_write(&self, file: &str, truncate: bool) -> Result<File, String> {
        // Three of its registers inject errors into memory.
        if self.name.starts_with("ecc") {
            return Err("fabtop never writes to ecc; compare two readings instead".into());
        }
        File::options()
            .write(true)
            .truncate(truncate)
            .open(self.folder.join(file))
            .map_err(|error| match error.kind() {
                std::io::ErrorKind::PermissionDenied => {
                    format!("no permission to program {}; run as root", self.name)
                }
                _ => format!("cannot open {}/{file}: {error}", self.name),
            })
    }

    /// With no newline, which some drivers refuse.
    fn write(&self, file: &str, text: &str) -> Result<(), String> {
        self.open_to_write(file, true)?
            .write_all(text.as_bytes())
            .map_err(|error| {
                format!(
                    "the driver refused {text} for {}/{file}: {error}",
                    self.name
                )
            })
    }

    /// A name, or a number such as `0x4c`, which also reaches the events that a cut list hides.
    pub fn find_event(&self, wanted: &str) -> Result<u64, String> {
        let ((mut events, cut), number) = (
            self.events(),
            wanted
                .strip_prefix("0x")
                .and_then(|digits| u64::from_str_radix(digits, 16).ok()),
        );
        let known = events
            .iter()
            .find(|event| event.name.eq_ignore_ascii_case(wanted) || Some(event.number) == number)
            .map(|event| event.number);
        known.or(number.filter(|&number| cut && number < 256)).ok_or_else(|| {
            events.sort_by_cached_key(|Event { name, .. }| strsim::levenshtein(name, &wanted.to_uppercase()));
            let hidden = if cut {
                "; the driver cuts this list short, and an event that it hides can be given by number, as in 0xab"
            } else {
                ""
            };
            format!(
                "{} has no event {wanted}; the nearest are {}{hidden}",
                self.name,
                listed(events.iter().take(3).map(|event| &event.name), 3)
            )
        })
    }

    pub fn programming(&self) -> Programming {
        Programming {
            events: self
                .selected()
                .into_iter()
                .map(|event| event.map_or(0, |event| event.number))
                .collect(),
            clock: self.count_clock(),
            running: self.is_running(),
        }
    }

    /// Checks that these events can be counted here. Nothing is written.
    pub fn plan(&self, events: &[String], force: bool) -> Result<Programming, String> {
        if self.kind == Kind::Register {
            return Err(format!(
                "{} has fixed registers and no events; read it with `fabtop counters`",
                self.name
            ));
        } else if events.len() > self.values.len() {
            return Err(format!(
                "{} has {}, too few for {}; measure them in turns",
                self.name,
                count(self.values.len(), "counter"),
                count(events.len(), "event")
            ));
        }
        let mut events = events
            .iter()
            .map(|event| self.find_event(event))
            .collect::<Result<Vec<_>, _>>()?;
        self.values.iter().try_for_each(|counter| {
            self.open_to_write(&Block::event_file(counter), false)
                .map(drop)
        })?;
        if self.is_running() && !force {
            return Err(format!(
                "{} is running, perhaps for someone else; take it over with --force",
                self.name
            ));
        }
        events.resize(self.values.len(), 0);
        Ok(Programming {
            events,
            clock: self.count_clock().map(|_| 0),
            running: true,
        })
    }

    /// Goes on past a refusal, so that as much as can be is restored, and returns the first.
    pub fn apply(&self, wanted: &Programming) -> Result<(), String> {
        let (switched, now) = (self.kind != Kind::Counter, self.programming());
        let mut writes: Vec<(String, String)> =
            Vec::from_iter(switched.then(|| ("enable".into(), "0".into())));
        // The two drivers disagree on a bare number's base, and agree on this form.
        let events = self
            .values
            .iter()
            .zip(wanted.events.iter().zip(now.events))
            .filter(|(_, (new, old))| **new != 0 || *old != 0);
        writes.extend(
            events.map(|(counter, (event, _))| (Block::event_file(counter), format!("{event:#x}"))),
        );
        writes.extend(
            wanted
                .clock
                .map(|mask| ("count_clock".into(), mask.to_string())),
        );
        writes.extend((switched && wanted.running).then(|| ("enable".into(), "1".into())));
        writes
            .iter()
            .map(|(file, text)| self.write(file, text))
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    pub fn start(&self, force: bool) -> Result<(), String> {
        match self.kind {
            Kind::Counter | Kind::Register => Err(format!(
                "{} has no switch: its counters run whenever they have events",
                self.name
            )),
            _ if self.is_running() && !force => Err(format!(
                "{} is running, and starting it again zeroes it; insist with --force",
                self.name
            )),
            _ => self.write("enable", "1"),
        }
    }

    pub fn stop(&self) -> Result<(), String> {
        match self.kind {
            Kind::Counter if self.find_event("DISABLE").is_ok() => self.apply(&Programming {
                events: vec![0; self.values.len()],
                clock: None,
                running: false,
            }),
            Kind::Counter | Kind::Register => Err(format!("the driver cannot stop {}", self.name)),
            _ => self.write("enable", "0"),
        }
    }

    pub fn clear(&self) -> Result<(), String> {
        match self.kind {
            // Its counters refuse writes, and are zeroed only by starting it.
            Kind::L3 if self.is_running() => self.write("enable", "1"),
            Kind::L3 => self
                .write("enable", "1")
                .and_then(|()| self.write("enable", "0")),
            _ => self
                .values
                .iter()
                .try_for_each(|file| self.write(file, "0")),
        }
    }

    pub fn set_count_clock(&self, mask: u64, force: bool) -> Result<(), String> {
        match self.count_clock() {
            None => Err(format!(
                "{} has no count_clock; it needs a BlueField-3 and Linux 6.14",
                self.name
            )),
            _ if mask
                .checked_shr(self.values.len() as u32)
                .is_some_and(|beyond| beyond != 0) =>
            {
                Err(format!(
                    "{} has only {}; give a smaller mask",
                    self.name,
                    count(self.values.len(), "counter")
                ))
            }
            _ if self.is_running() && !force => Err(format!(
                "{} is running, perhaps for someone else; take it over with --force",
                self.name
            )),
            _ => self.write("count_clock", &mask.to_string()),
        }
    }
}
