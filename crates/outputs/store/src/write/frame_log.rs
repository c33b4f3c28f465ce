//! Appending frames to journals, and deciding where one part ends.

use crate::files::name::{Kind, Parent, Position};
use crate::journal::appender::Appender;
use crate::journal::frames;
use crate::write::compaction::ClosedJournal;
use crate::write::host_folder::HostFolder;
use crate::write::retention::Bounds;
use fabtop_model::{Frame, Layout, Nanos};
use std::io;
use std::sync::Arc;

/// How many frames a part should have.
///
/// The first row of each series costs as much as dozens of idle ones, and one port's history opens
/// every part. Against that, a reader holds a whole part in memory.
const FRAMES_IN_PART: u64 = 512;

/// Small frames fill a journal to at least this size, so that files stay few.
const MIN_JOURNAL_BYTES: u64 = 4 << 20;

/// Large frames fill it only to this size, but always to [`MIN_FRAMES_IN_PART`].
const MAX_JOURNAL_BYTES: u64 = 256 << 20;
const MIN_FRAMES_IN_PART: u64 = 32;

struct OpenJournal {
    appender: Appender,
    layout: Arc<Layout>,
    last_time: Nanos,
}

/// The journal that frames go to.
#[derive(Default)]
pub struct FrameLog {
    journal: Option<OpenJournal>,
    record: Vec<u8>,
}

impl FrameLog {
    /// The position of the open journal.
    pub fn position(&self) -> Option<Position> {
        Some(self.journal.as_ref()?.appender.name().position)
    }

    /// Whether there is an open journal that cannot take a frame of this layout and time.
    pub fn is_due(&self, layout: Parent, time: Nanos, bounds: Bounds) -> bool {
        let Some(journal) = &self.journal else {
            return false;
        };

        let name = journal.appender.name();
        let clock_stepped_back = time <= journal.last_time;
        let is_old = time.saturating_sub(name.span.start) >= bounds.max_journal_age();
        let is_full = journal.appender.length() >= self.max_bytes(bounds);

        name.parent != layout || clock_stepped_back || is_old || is_full
    }

    fn max_bytes(&self, bounds: Bounds) -> u64 {
        let record_bytes = self.record.len() as u64;
        let wanted = (FRAMES_IN_PART * record_bytes).clamp(MIN_JOURNAL_BYTES, MAX_JOURNAL_BYTES);

        wanted
            .max(MIN_FRAMES_IN_PART * record_bytes)
            .min(bounds.max_journal_bytes())
    }

    /// Closes the open journal. The next frame begins a new one.
    pub fn close(&mut self) -> Option<ClosedJournal> {
        let journal = self.journal.take()?;

        Some(ClosedJournal {
            name: journal.appender.name().clone(),
            layout: Some(journal.layout),
        })
    }

    /// Appends a frame whose list of series has the name `layout`.
    pub fn append(
        &mut self,
        folder: &mut HostFolder,
        layout: Parent,
        frame: &Frame,
    ) -> io::Result<()> {
        frames::encode(frame, &mut self.record);

        if let Some(journal) = &mut self.journal {
            journal.appender.append(&self.record)?;
            journal.last_time = frame.time;
            return Ok(());
        }

        let name = folder.next_name(Kind::FrameJournal, layout, frame.time);
        self.journal = Some(OpenJournal {
            appender: Appender::create(&folder.path, name, &self.record)?,
            layout: frame.layout.clone(),
            last_time: frame.time,
        });
        Ok(())
    }
}
