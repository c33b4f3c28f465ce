//! One part of a recording: frames of one layout, in a journal or in up to two tables.

use crate::error::FileError;
use crate::files::listing::HostFiles;
use crate::files::name::{FileName, Kind};
use crate::journal::frames::{FrameJournal, Record};
use crate::parquet_file::reader::TableReader;
use crate::read::playback::Playback;
use crate::read::rows::RowLoader;
use crate::read::view::View;
use fabtop_model::text::count;
use fabtop_model::{Frame, Nanos, Problem, Span};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The kinds of file that hold readings.
pub const READING_KINDS: [Kind; 3] = [Kind::FrameJournal, Kind::Ports, Kind::Values];

/// A part as its files' names describe it.
#[derive(Clone)]
pub struct Part {
    /// Its files, of which there is at least one. A journal comes first.
    pub files: Vec<FileName>,
    /// No frame of it lies outside this span.
    pub span: Span,
}

/// Lists a host's parts in order of writing.
pub fn list(files: &HostFiles) -> Vec<Part> {
    let mut groups = Vec::new();
    for group in files.grouped(&READING_KINDS) {
        // A file from another recording may have the same number, and must not pass for a sibling.
        let siblings = group.chunk_by(are_siblings);
        groups.extend(siblings.map(<[FileName]>::to_vec));
    }

    let mut parts = Vec::new();
    for (index, files) in groups.iter().enumerate() {
        let next = groups.get(index + 1).map(|files| &files[0]);

        parts.push(Part {
            files: files.clone(),
            span: Span {
                start: files[0].span.start,
                end: latest_time(&files[0], next),
            },
        });
    }
    parts
}

fn are_siblings(a: &FileName, b: &FileName) -> bool {
    a.kind != b.kind && a.parent == b.parent && a.span.start == b.span.start
}

/// Only a table of format 2 names its end. In format 1 a part ends before the next begins.
fn latest_time(file: &FileName, next: Option<&FileName>) -> Nanos {
    match next {
        Some(next) if next.is_format_1() => next.span.start.saturating_sub(1),
        _ if file.is_format_1() || file.kind.is_journal() => Nanos::MAX,
        _ => file.span.end,
    }
}

/// The frames of one part that are still to be handed out.
pub struct PartReader {
    view: Arc<View>,
    source: Source,
}

enum Source {
    Journal(JournalSource),
    Tables(Playback),
}

struct JournalSource {
    path: PathBuf,
    journal: FrameJournal,
    remaining: VecDeque<Record>,
}

impl PartReader {
    /// Opens a part for its frames within `span`. Damage is reported, and costs only itself.
    pub fn open(
        recording: &Path,
        part: &Part,
        view: Arc<View>,
        span: Span,
        problems: &mut Vec<Problem>,
    ) -> PartReader {
        let first = &part.files[0];
        let mut tables = part.files.clone();

        if first.kind.is_journal() {
            match JournalSource::open(recording, first, &view, span, problems) {
                Ok(journal) => {
                    let source = Source::Journal(journal);
                    return PartReader { view, source };
                }
                // The recorder is running, and has turned it into tables.
                Err(error) if error.is_not_found() => tables = tables_from(recording, first),
                Err(error) => problems.push(Problem::new(first.path(recording).display(), error)),
            }
        }

        let mut playback = Playback::default();
        for file in tables.iter().filter(|file| !file.kind.is_journal()) {
            if let Err(error) = load_table(recording, file, &view, span, &mut playback) {
                problems.push(Problem::new(file.path(recording).display(), error));
            }
        }

        let source = Source::Tables(playback);
        PartReader { view, source }
    }

    /// Overwrites `frame` with the next one, and returns false at the end.
    pub fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        match &mut self.source {
            Source::Journal(journal) => journal.read(&self.view, frame, problems),
            Source::Tables(playback) => {
                let Some(time) = playback.next_time() else {
                    return false;
                };

                frame.reset(&self.view.shown, time);
                playback.play(frame);
                true
            }
        }
    }
}

impl JournalSource {
    fn open(
        recording: &Path,
        file: &FileName,
        view: &View,
        span: Span,
        problems: &mut Vec<Problem>,
    ) -> Result<JournalSource, FileError> {
        let path = file.path(recording);
        let journal = FrameJournal::open(recording, file, view.stored.clone())?;
        if journal.damaged > 0 {
            let damage = count(journal.damaged, "damaged reading");
            problems.push(Problem::new(path.display(), format!("has {damage}")));
        }

        let records = journal.records.iter().copied();
        let wanted = records.filter(|record| (span.start..=span.end).contains(&record.time));
        Ok(JournalSource {
            path,
            remaining: wanted.collect(),
            journal,
        })
    }

    fn read(&mut self, view: &View, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let Some(owners) = view.owner_range() else {
            return false;
        };
        let Some(record) = self.remaining.pop_front() else {
            return false;
        };

        let excerpt = match self.journal.read_owners(record, owners) {
            Ok(excerpt) => excerpt,
            Err(error) => {
                problems.push(Problem::new(self.path.display(), FileError::Io(error)));
                return false;
            }
        };

        frame.reset(&view.shown, record.time);
        for (shown, &stored) in view.stored_owners.iter().enumerate() {
            frame.times[shown] = excerpt.time(stored);

            let shown_slots = view.shown.owners[shown].slots();
            for (slot, stored_slot) in shown_slots.zip(view.stored.owners[stored].slots()) {
                if let Some(raw) = excerpt.get(stored_slot) {
                    frame.set(slot, raw);
                }
            }
        }
        true
    }
}

fn tables_from(recording: &Path, journal: &FileName) -> Vec<FileName> {
    let files = HostFiles::list(recording, &journal.host);
    let tables = files.of(&[Kind::Ports, Kind::Values]);
    let own = tables.filter(|file| file.position == journal.position);
    own.cloned().collect()
}

/// Loads every sound row group, and returns the error of the first that is not.
fn load_table(
    recording: &Path,
    file: &FileName,
    view: &View,
    span: Span,
    playback: &mut Playback,
) -> Result<(), FileError> {
    if file.kind == Kind::Values && view.is_narrowed() {
        return Ok(());
    }

    let loader = RowLoader {
        table: &TableReader::open(recording, file)?,
        kind: file.kind,
        view,
        span,
    };

    let mut outcome = Ok(());
    for group in loader.table.row_groups() {
        let loaded = loader.load(group, playback);
        outcome = outcome.and(loaded);
    }
    outcome
}
