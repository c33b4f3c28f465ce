//! The recorder, which takes frames and events.

use crate::files::manifest::{FORMAT, Manifest, ManifestError};
use crate::write::compaction::{ClosedJournal, Compaction, Leftovers};
use crate::write::event_log::EventLog;
use crate::write::frame_log::FrameLog;
use crate::write::host_folder::HostFolder;
use crate::write::layouts::LayoutWriter;
use crate::write::retention::Bounds;
use fabtop_model::{Event, Frame};
use std::io;
use std::path::Path;
use std::thread::{self, JoinHandle};

/// Records one host's frames and events in a folder, after whatever is there already.
///
/// A call that fails loses only its own data and leaves the recording whole, and a later call
/// succeeds once there is room. Whatever a call has accepted survives the death of the process.
pub struct Recorder {
    folder: HostFolder,
    manifest: Manifest,
    bounds: Bounds,
    layouts: LayoutWriter,
    frames: FrameLog,
    events: EventLog,
    /// The journals that wait for the next round of compaction.
    closed_journals: Vec<ClosedJournal>,
    compaction: Option<JoinHandle<Leftovers>>,
    readings: u64,
}

impl Recorder {
    /// Begins a run. It fails if this host is recording in the folder at this moment, or if a
    /// newer fabtop has done so.
    pub fn create(folder: &Path, manifest: Manifest, bounds: Bounds) -> io::Result<Recorder> {
        let is_unsafe = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
        let host = manifest.host.replace(is_unsafe, "-");
        let folder = HostFolder::claim(folder, &host)?;

        let earlier = match Manifest::load(&folder.path, &host) {
            Ok(earlier) => earlier,
            Err(ManifestError::Unusable(_)) => Manifest::default(),
            Err(newer) => return Err(io::Error::other(format!("it {newer}"))),
        };
        let manifest = Manifest {
            format: FORMAT,
            host,
            finished: false,
            readings: earlier.readings,
            missed_deadlines: earlier.missed_deadlines,
            ..manifest
        };
        manifest.save(&folder.path)?;

        let has_earlier_files = !folder.earlier_files.all().is_empty();
        let mut recorder = Recorder {
            layouts: LayoutWriter::resume(&folder),
            frames: FrameLog::default(),
            events: EventLog::resume(&folder),
            closed_journals: journals_left_in(&folder),
            folder,
            manifest,
            bounds,
            compaction: None,
            readings: 0,
        };

        if has_earlier_files {
            tracing::info!(folder = ?recorder.folder.path, "appending to a recording");
            recorder.compact_in_background();
        }
        Ok(recorder)
    }

    /// Stores a frame, and its layout if that is new.
    pub fn push(&mut self, frame: &Frame) -> io::Result<()> {
        let layout = self.layouts.store(&mut self.folder, frame)?;

        if self.frames.is_due(layout, frame.time, self.bounds) {
            self.closed_journals.extend(self.frames.close());
            if self.events.is_due(frame.time, self.bounds) {
                self.closed_journals.extend(self.events.close());
            }
            self.compact_in_background();
        }

        self.frames.append(&mut self.folder, layout, frame)?;
        self.readings += 1;

        self.events.catch_up(&mut self.folder, frame.time);
        Ok(())
    }

    /// Stores events, and with them the findings that they carry.
    pub fn push_events(&mut self, events: &[Event]) -> io::Result<()> {
        if let Some(first) = events.first()
            && self.events.is_due(first.time, self.bounds)
        {
            self.closed_journals.extend(self.events.close());
            self.compact_in_background();
        }

        let outcome = self.events.append(&mut self.folder, events);
        if outcome.is_err() {
            self.closed_journals.extend(self.events.close());
        }
        outcome
    }

    /// Ends the run, and returns how many readings it stored. After an error they can still be
    /// read from their journals.
    pub fn finish(mut self, missed_deadlines: u64) -> io::Result<u64> {
        self.closed_journals.extend(self.frames.close());
        self.closed_journals.extend(self.events.close());
        self.wait_for_compaction();

        if let Some(error) = self.next_compaction().run().error {
            return Err(error);
        }

        let manifest = &mut self.manifest;
        manifest.finished = true;
        manifest.readings = manifest.readings.saturating_add(self.readings);
        manifest.missed_deadlines = manifest.missed_deadlines.saturating_add(missed_deadlines);
        manifest.save(&self.folder.path)?;

        Ok(self.readings)
    }

    fn next_compaction(&self) -> Compaction {
        let open_journals = [self.frames.position(), self.events.position()];

        Compaction {
            recording: self.folder.path.clone(),
            host: self.folder.host.clone(),
            bounds: self.bounds,
            journals: self.closed_journals.clone(),
            open_journals: open_journals.into_iter().flatten().collect(),
            horizon: self.folder.next_position(),
        }
    }

    /// It runs on a thread of its own, so that sampling keeps its pace.
    fn compact_in_background(&mut self) {
        self.wait_for_compaction();

        let compaction = self.next_compaction();
        let builder = thread::Builder::new().name("compaction".into());
        match builder.spawn(move || compaction.run()) {
            Ok(thread) => {
                self.compaction = Some(thread);
                self.closed_journals.clear();
            }
            Err(error) => log_postponed(&error),
        }
    }

    /// A failure loses nothing, since the next round takes up the journals that are left.
    fn wait_for_compaction(&mut self) {
        let Some(thread) = self.compaction.take() else {
            return;
        };

        let leftovers = thread.join().unwrap_or_default();
        self.closed_journals.extend(leftovers.journals);
        if let Some(error) = leftovers.error {
            log_postponed(&error);
        }
    }
}

impl Drop for Recorder {
    /// The lock must be held for as long as anything is written.
    fn drop(&mut self) {
        self.wait_for_compaction();
    }
}

/// The journals of killed runs. Those of format 1 belong with their format, and stay as they are.
fn journals_left_in(folder: &HostFolder) -> Vec<ClosedJournal> {
    let mut journals = Vec::new();

    for file in folder.earlier_files.all() {
        if file.kind.is_journal() && !file.is_format_1() {
            journals.push(ClosedJournal {
                name: file.clone(),
                layout: None,
            });
        }
    }
    journals
}

fn log_postponed(error: &io::Error) {
    tracing::warn!(%error, "journals could not be made into Parquet yet, and stay as they are");
}
