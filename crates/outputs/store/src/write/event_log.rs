//! Appending events to journals, each of which begins with the findings that are then open.

use crate::files::name::{Kind, Parent, Position};
use crate::journal::appender::Appender;
use crate::journal::events::{self, EventRecord};
use crate::read::events::{EVENT_KINDS, OpenFindings};
use crate::write::compaction::ClosedJournal;
use crate::write::host_folder::HostFolder;
use crate::write::retention::Bounds;
use fabtop_model::{Event, Nanos};
use std::io;

/// A journal of events is held in memory whole when it becomes a table.
const MAX_JOURNAL_BYTES: u64 = 1 << 20;

struct OpenJournal {
    appender: Appender,
    /// How many bytes it began with. They do not count towards its limit, or many open findings
    /// would make each event begin a new journal.
    first_bytes: u64,
}

/// The journal that events go to.
pub struct EventLog {
    journal: Option<OpenJournal>,
    open_findings: OpenFindings,
    /// The latest file of events no longer tells which findings are open.
    is_outdated: bool,
}

impl EventLog {
    /// Begins a run. The findings of an earlier run end here, since nobody tracks them any more.
    pub fn resume(folder: &HostFolder) -> EventLog {
        EventLog {
            journal: None,
            open_findings: OpenFindings::default(),
            is_outdated: folder.earlier_files.of(&EVENT_KINDS).next().is_some(),
        }
    }

    /// The position of the open journal.
    pub fn position(&self) -> Option<Position> {
        Some(self.journal.as_ref()?.appender.name().position)
    }

    /// Whether there is an open journal that should not take an event of this time.
    pub fn is_due(&self, time: Nanos, bounds: Bounds) -> bool {
        let Some(journal) = &self.journal else {
            return false;
        };

        let age = time.saturating_sub(journal.appender.name().span.start);
        let added_bytes = journal.appender.length() - journal.first_bytes;
        let max_bytes = MAX_JOURNAL_BYTES.min(bounds.max_journal_bytes());

        age >= bounds.max_journal_age() || added_bytes >= max_bytes
    }

    /// Closes the open journal. The next event begins a new one.
    pub fn close(&mut self) -> Option<ClosedJournal> {
        let journal = self.journal.take()?;

        Some(ClosedJournal {
            name: journal.appender.name().clone(),
            layout: None,
        })
    }

    /// Appends the events, or none of them. After an error the open journal must be closed, so
    /// that the next one can begin with the findings that are really open.
    pub fn append(&mut self, folder: &mut HostFolder, events: &[Event]) -> io::Result<()> {
        let Some(start) = events.iter().map(|event| event.time).min() else {
            return Ok(());
        };

        let outcome = self.write(folder, start, events);
        for event in events {
            self.open_findings.apply(event);
        }

        // A lost event must not leave its finding open, or absent, for ever.
        if outcome.is_err() {
            self.is_outdated = true;
        }
        outcome
    }

    /// Writes down the open findings, if a restart or a lost event has made that necessary.
    pub fn catch_up(&mut self, folder: &mut HostFolder, time: Nanos) {
        if self.is_outdated
            && let Err(error) = self.write(folder, time, &[])
        {
            tracing::debug!(%error, "the open findings could not be written yet");
        }
    }

    fn write(&mut self, folder: &mut HostFolder, start: Nanos, events: &[Event]) -> io::Result<()> {
        let mut lines = Vec::new();
        if self.journal.is_none() {
            for event in self.open_findings.events() {
                encode(event, Origin::Carried, &mut lines)?;
            }
        }
        for event in events {
            encode(event, Origin::New, &mut lines)?;
        }

        if let Some(journal) = &mut self.journal {
            return journal.appender.append(&lines);
        }

        let name = folder.next_name(Kind::EventJournal, Parent::NONE, start);
        self.journal = Some(OpenJournal {
            appender: Appender::create(&folder.path, name, &lines)?,
            first_bytes: lines.len() as u64,
        });
        self.is_outdated = false;
        Ok(())
    }
}

#[derive(PartialEq)]
enum Origin {
    Carried,
    New,
}

fn encode(event: &Event, origin: Origin, lines: &mut Vec<u8>) -> io::Result<()> {
    let record = EventRecord {
        carried: origin == Origin::Carried,
        event: event.clone(),
    };

    events::encode(&record, lines)
}
