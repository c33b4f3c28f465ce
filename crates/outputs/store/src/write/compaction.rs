//! Turning closed journals into Parquet, and then dropping what is past the bounds.

use crate::error::FileError;
use crate::files::listing::HostFiles;
use crate::files::name::{FileName, Kind, Position};
use crate::journal::frames::FrameJournal;
use crate::read::layouts::Layouts;
use crate::write::retention::{self, Bounds};
use crate::{journal, tables};
use fabtop_model::Layout;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// A journal to which nothing more is appended.
#[derive(Clone)]
pub struct ClosedJournal {
    /// Its name.
    pub name: FileName,
    /// The layout of its frames, if this run wrote them.
    pub layout: Option<Arc<Layout>>,
}

/// What a round could not do.
#[derive(Default)]
pub struct Leftovers {
    /// The journals that are to be tried again. Until then they can be read as they are.
    pub journals: Vec<ClosedJournal>,
    /// The first thing that went wrong.
    pub error: Option<io::Error>,
}

/// One round of work on a host's closed journals, whichever run left them.
///
/// Thousands of hosts may share the folder, so it is listed only where there is no other way.
pub struct Compaction {
    /// The recording.
    pub recording: PathBuf,
    /// The host whose files are worked on.
    pub host: String,
    /// What is to be kept.
    pub bounds: Bounds,
    /// The journals to convert.
    pub journals: Vec<ClosedJournal>,
    /// The journals that are still being appended to.
    pub open_journals: Vec<Position>,
    /// Files from this position on are being written meanwhile.
    pub horizon: Position,
}

impl Compaction {
    /// Does the work.
    pub fn run(self) -> Leftovers {
        let mut leftovers = Leftovers::default();

        for journal in &self.journals {
            let converted = if journal.name.kind == Kind::EventJournal {
                self.convert_events(&journal.name)
            } else {
                self.convert_frames(journal)
            };

            // A journal that somebody has removed is not worth another try.
            if let Err(error) = converted
                && journal.name.path(&self.recording).exists()
            {
                leftovers.journals.push(journal.clone());
                leftovers.error.get_or_insert(error);
            }
        }

        if let Err(error) = self.prune() {
            leftovers.error.get_or_insert(error);
        }
        leftovers
    }

    fn is_closed(&self, file: &FileName) -> bool {
        file.position < self.horizon && !self.open_journals.contains(&file.position)
    }

    fn layout_of(&self, journal: &ClosedJournal) -> Option<Arc<Layout>> {
        if journal.layout.is_some() {
            return journal.layout.clone();
        }

        let files = HostFiles::list(&self.recording, &self.host);
        let mut layouts = Layouts::new(&self.recording, files);
        layouts.of_part(&journal.name).ok()
    }

    fn convert_frames(&self, closed: &ClosedJournal) -> io::Result<()> {
        let file = &closed.name;
        let Some(layout) = self.layout_of(closed) else {
            return self.leave(file);
        };

        let journal = match FrameJournal::open(&self.recording, file, layout) {
            Ok(journal) if journal.damaged == 0 => journal,
            Err(FileError::Io(error)) => return Err(error),
            _ => return self.leave(file),
        };

        if let Some(last) = journal.records.last() {
            let mut name = file.clone();
            name.span.end = last.time;
            tables::readings::write(&self.recording, &name, &journal)?;
        }
        fs::remove_file(file.path(&self.recording))
    }

    fn convert_events(&self, file: &FileName) -> io::Result<()> {
        let records = match journal::events::read(&self.recording, file) {
            Ok(contents) if contents.damaged == 0 => contents.records,
            Err(FileError::Io(error)) => return Err(error),
            _ => return self.leave(file),
        };

        let mut name = file.with_kind(Kind::Events);
        for record in records.iter().filter(|record| !record.carried) {
            name.span.start = name.span.start.min(record.event.time);
            name.span.end = name.span.end.max(record.event.time);
        }

        tables::events::write(&self.recording, name, &records)?;
        fs::remove_file(file.path(&self.recording))
    }

    /// A damaged journal stays as it is, so that every reader reports the damage.
    fn leave(&self, file: &FileName) -> io::Result<()> {
        let path = file.path(&self.recording);
        tracing::info!(?path, "left a damaged journal as it is");
        Ok(())
    }

    fn prune(&self) -> io::Result<()> {
        if self.bounds.keep.is_none() && self.bounds.bytes.is_none() {
            return Ok(());
        }

        let files = HostFiles::list(&self.recording, &self.host);
        let closed = files.all().iter().filter(|file| self.is_closed(file));
        let size = |file: &FileName| {
            let metadata = file.path(&self.recording).metadata();
            metadata.map_or(0, |metadata| metadata.len())
        };

        for file in retention::expired(closed.collect(), self.bounds, size) {
            let path = file.path(&self.recording);
            fs::remove_file(&path)?;
            tracing::info!(?path, "dropped a file that was past the bounds");
        }
        Ok(())
    }
}
