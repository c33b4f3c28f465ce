//! Turning closed journals into Parquet, and then dropping what is past the bounds.

use crate::files::listing::HostFiles;
use crate::files::name::{FileName, Kind, Position};
use crate::journal::frames::FrameJournal;
use crate::read::layouts::Layouts;
use crate::write::layouts::StoredLayout;
use crate::write::retention::{self, Bounds};
use crate::{journal, tables};
use std::fs;
use std::io;
use std::path::PathBuf;

/// One round of work on a host's closed journals, whichever run left them.
pub struct Compaction {
    /// The recording.
    pub recording: PathBuf,
    /// The host whose files are worked on.
    pub host: String,
    /// What is to be kept.
    pub bounds: Bounds,
    /// The recorder's current layout, which then need not be loaded.
    pub known_layout: Option<StoredLayout>,
    /// The journals that are still being appended to.
    pub open_journals: Vec<Position>,
    /// Files from this position on are being written meanwhile.
    pub horizon: Position,
}

impl Compaction {
    /// Does the work. A journal that could not be converted stays, and can still be read.
    pub fn run(self) -> io::Result<()> {
        let files = HostFiles::list(&self.recording, &self.host);
        let mut layouts = Layouts::new(&self.recording, files.clone());
        if let Some(known) = &self.known_layout {
            layouts.remember(known.name, known.layout.clone());
        }

        let mut outcome = Ok(());
        for file in files.all().iter().filter(|file| self.is_closed(file)) {
            let converted = match file.kind {
                Kind::FrameJournal => self.convert_frames(file, &mut layouts),
                Kind::EventJournal => self.convert_events(file),
                _ => Ok(()),
            };
            outcome = outcome.and(converted);
        }

        let pruned = self.prune();
        outcome.and(pruned)
    }

    fn is_closed(&self, file: &FileName) -> bool {
        file.position < self.horizon && !self.open_journals.contains(&file.position)
    }

    fn convert_frames(&self, file: &FileName, layouts: &mut Layouts) -> io::Result<()> {
        // A journal of format 1 belongs with the files of its format, and is read as it is.
        if file.is_format_1() {
            return Ok(());
        }

        let Ok(layout) = layouts.of_part(file) else {
            return self.leave(file);
        };
        let journal = match FrameJournal::open(&self.recording, file, layout) {
            Ok(journal) if journal.damaged == 0 => journal,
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
        tracing::info!(?path, "left a damaged or unreadable journal as it is");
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
