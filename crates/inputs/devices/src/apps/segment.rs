//! One segment of either format, and finding them all.

use super::error::SegmentError;
use super::liveness::{self, is_locked};
use super::segment_file::{self, SegmentFile};
use super::{dazzle, native};
use crate::budget::Budget;
use crate::files;
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_model::{Counter, Problem, Process};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Native,
    Dazzle,
}

/// How the file names of each format begin. The writer's pid follows.
const PREFIXES: [(&str, Format); 3] = [
    (fabtop_counters::format::PREFIX, Format::Native),
    ("DzlCounters-", Format::Dazzle),
    ("EggCounters-", Format::Dazzle),
];

/// What a segment's file name says.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SegmentName {
    format: Format,
    pid: u32,
}

impl SegmentName {
    fn of(path: &Path) -> Option<SegmentName> {
        let name = path.file_name()?.to_str()?;

        for (prefix, format) in PREFIXES {
            if let Some(rest) = name.strip_prefix(prefix) {
                let pid = rest.split('-').next()?.parse().ok()?;
                return Some(SegmentName { format, pid });
            }
        }

        None
    }
}

enum Reader {
    Native(native::Reader),
    Dazzle(dazzle::Reader),
}

/// What a segment's header and `/proc` say about it.
struct Identified {
    process: Process,
    live: bool,
    is_final: bool,
    keeper: String,
    reader: Reader,
}

/// What a file in the segments' folder turned out to be.
enum Found {
    Segment(Box<Segment>),
    /// Its writer has not yet filled the header.
    Unfinished,
    /// It is no segment, is not selected, is another user's, or has just been removed.
    Nothing,
}

/// The counters that a segment describes.
pub struct Description {
    /// Those that can be read.
    pub counters: Vec<Counter>,
    /// Why the rest cannot, if there should be more.
    pub error: Option<SegmentError>,
}

/// The counters that one copy of a counting library keeps for its process.
pub struct Segment {
    /// Where its file is.
    pub path: PathBuf,
    /// The process that writes it, or that did.
    pub process: Process,
    /// Whether that process still ran when the segment was opened.
    pub live: bool,
    /// The word under which its process was asked to keep it, which may be empty.
    pub keeper: String,
    /// Its process has ended. One that has only run another program may make more segments.
    pub(super) is_final: bool,
    file: SegmentFile,
    reader: Reader,
}

impl Segment {
    /// Returns `None` for a file that is no segment, is not yet one, or is another user's.
    pub fn open(path: PathBuf, selection: &Selection) -> Result<Option<Segment>, SegmentError> {
        match Segment::find(&path, selection, &Budget::default())? {
            Found::Segment(segment) => Ok(Some(*segment)),
            Found::Unfinished | Found::Nothing => Ok(None),
        }
    }

    fn find(path: &Path, selection: &Selection, budget: &Budget) -> Result<Found, SegmentError> {
        let Some(name) = SegmentName::of(path).filter(|name| selection.wants_pid(name.pid)) else {
            return Ok(Found::Nothing);
        };

        let opened = match segment_file::open(path) {
            Ok(opened) => opened,
            Err(SegmentError::Removed) => return Ok(Found::Nothing),
            // Another user's segment is a problem only if its process was asked for.
            Err(SegmentError::Open(error))
                if error.kind() == ErrorKind::PermissionDenied && selection.pids.is_empty() =>
            {
                return Ok(Found::Nothing);
            }
            Err(error) => return Err(error),
        };

        let identified = match name.format {
            Format::Native => identify_native(&opened.file, path, name.pid, selection)?,
            Format::Dazzle => identify_dazzle(&opened.file, path, name.pid, selection)?,
        };
        let Some(identified) = identified else {
            return Ok(Found::Unfinished);
        };

        Ok(Found::Segment(Box::new(Segment {
            path: path.into(),
            process: Process {
                host: selection.host.clone(),
                ..identified.process
            },
            live: identified.live,
            keeper: identified.keeper,
            is_final: identified.is_final,
            file: SegmentFile::new(opened, budget),
            reader: identified.reader,
        })))
    }

    /// Lists the counters, which are those that [`Segment::values`] gives from then on.
    pub fn describe(&mut self) -> Description {
        let mut counters = Vec::new();

        let result = self.file.with(&self.path, |file| match &mut self.reader {
            Reader::Native(reader) => reader.describe(file, &mut counters),
            Reader::Dazzle(reader) => reader.describe(file, &mut counters),
        });

        Description {
            counters,
            error: result.err(),
        }
    }

    /// Gives `each` the values of the counters that were described, in order.
    pub fn values(&mut self, each: impl FnMut(u64)) -> Result<(), SegmentError> {
        self.file.with(&self.path, |file| match &mut self.reader {
            Reader::Native(reader) => reader.values(file, each),
            Reader::Dazzle(reader) => reader.values(file, each),
        })
    }

    /// Removes its file. A writer that still runs goes on counting, unseen.
    pub fn remove(self) {
        let outcome = std::fs::remove_file(&self.path);
        tracing::debug!(path = ?self.path, ?outcome, "removing a kept segment");
    }

    /// Whether a writer that was live has let go of its lock, as it does however it ends.
    pub(super) fn has_ended(&self) -> bool {
        let takes_a_lock = matches!(self.reader, Reader::Native(_));
        if !self.live || !takes_a_lock {
            return false;
        }

        let locked = self.file.with(&self.path, |file| Ok(is_locked(file)));
        matches!(locked, Ok(false))
    }
}

fn identify_native(
    file: &File,
    path: &Path,
    pid: u32,
    selection: &Selection,
) -> Result<Option<Identified>, SegmentError> {
    // A file has no lock yet in the moment after its creation.
    let is_empty = file.metadata().is_ok_and(|metadata| metadata.len() == 0);
    let has_writer = is_locked(file) || is_empty && liveness::running(selection, pid).is_some();

    let Some(mut header) = native::Header::read(file, pid, has_writer)? else {
        return Ok(None);
    };

    // Where a file system has no locks, `/proc` still knows.
    let is_in_proc = || {
        let running = liveness::running(selection, pid);
        running.is_some_and(|running| running.started == header.process.started)
    };

    // A writer takes its lock before it fills the header, so by now a missing lock is one let go.
    let has_lock = is_locked(file);
    let is_final = !has_lock && !is_in_proc();

    // It may have made more counters between the reading of the header and its end.
    if is_final && let Some(last) = native::Header::read(file, pid, false)? {
        header = last;
    }

    Ok(Some(Identified {
        live: has_lock || !is_final && liveness::may_have_mapped(selection, pid, path),
        is_final,
        process: header.process,
        keeper: header.keeper,
        reader: Reader::Native(native::Reader::new(header.count)),
    }))
}

fn identify_dazzle(
    file: &File,
    path: &Path,
    pid: u32,
    selection: &Selection,
) -> Result<Option<Identified>, SegmentError> {
    let Some(reader) = dazzle::Reader::open(file)? else {
        return Ok(None);
    };

    let mut identified = Identified {
        process: Process {
            pid,
            ..Process::default()
        },
        live: false,
        is_final: false,
        keeper: String::new(),
        reader: Reader::Dazzle(reader),
    };

    // This format says nothing about its writer.
    if let Some(running) = liveness::running(selection, pid) {
        identified.live = liveness::may_have_mapped(selection, pid, path);
        identified.process.started = running.started;
        identified.process.command = running.command;
    }

    Ok(Some(identified))
}

/// The folder that holds the segments.
pub fn folder(selection: &Selection) -> PathBuf {
    match std::env::var_os("FABTOP_COUNTERS_DIR") {
        Some(folder) if selection.root.is_none() => folder.into(),
        _ => selection.path("/dev/shm"),
    }
}

/// Every selected segment, live or not. None of them holds a file descriptor.
pub fn segments(selection: &Selection, problems: &mut Vec<Problem>) -> Vec<Segment> {
    let mut scan = Scan::default();
    let segments = find_all(selection, &Budget::default(), &mut scan);

    problems.append(&mut scan.problems);
    segments
}

/// Every selected segment, live or not. They stay open as far as the budget allows.
pub(super) fn find_all(selection: &Selection, budget: &Budget, scan: &mut Scan) -> Vec<Segment> {
    let folder = folder(selection);
    let mut segments = Vec::new();

    for name in scan.names(&folder) {
        let path = folder.join(name);

        match Segment::find(&path, selection, budget) {
            Ok(Found::Segment(segment)) => segments.push(*segment),
            Ok(Found::Unfinished) => scan.incomplete = true,
            Ok(Found::Nothing) => {}
            // A job's process may be about to fill it, in a container whose `/proc` is not ours.
            Err(SegmentError::NoHeader) if selection.keeper.is_some() => scan.incomplete = true,
            Err(error) => report(scan, &path, &error),
        }
    }

    segments
}

/// Notes why a scan could not read a segment.
pub(super) fn report(scan: &mut Scan, path: &Path, error: &SegmentError) {
    match error {
        // Its process has just ended, which is no problem.
        SegmentError::Removed => {}
        SegmentError::Open(error) if files::is_out_of_descriptors(error) => {
            scan.report_shortage(path, error);
        }
        _ => scan.report(path, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn a_file_name_gives_the_format_and_the_pid() {
        let name = |name: &str| SegmentName::of(name.as_ref());
        let expected = |format, pid| Some(SegmentName { format, pid });

        assert_eq!(name("fabtop-42-7-0"), expected(Format::Native, 42));
        assert_eq!(name("EggCounters-9"), expected(Format::Dazzle, 9));
        assert_eq!(name("fabtop-notes"), None);
        assert_eq!(name("vader_segment.42"), None);
    }

    #[test]
    fn a_segment_is_live_only_while_its_process_runs() {
        let tree = Tree::new();
        tree.process(42).segment(42, 0, 5).segment(43, 0, 5);

        let segments = segments(&tree.selection(), &mut Vec::new());

        assert!(segments[0].live);
        assert!(!segments[1].live);
        assert_eq!(segments[1].process.command, "solver");
    }

    #[test]
    fn an_unfinished_segment_calls_for_another_scan() {
        let tree = Tree::new();
        tree.write("dev/shm/DzlCounters-42", [0; 64]);
        let mut scan = Scan::default();

        let segments = find_all(&tree.selection(), &Budget::default(), &mut scan);

        assert!(segments.is_empty());
        assert_eq!(scan.problems, []);
        assert!(scan.is_outdated());
    }
}
