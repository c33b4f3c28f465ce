//! One host's side of a recording.

use crate::names::{self, Entry, JOURNAL, MANIFEST, Manifest, PORTS, TOPOLOGY, VALUES};
use crate::{journal, layouts, parts};
use fabtop_model::{Frame, Layout, Nanos, time};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

/// A part is held in memory whole when it is written or read. It needs several frames to compress well.
const PART_BYTES: u64 = 4 << 20;
const FEWEST_FRAMES: u64 = 32;
const LONGEST_PART: Nanos = 600 * time::SECOND;

/// The oldest parts go when either is passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub keep: Option<Nanos>,
    pub bytes: Option<u64>,
}

struct Journal {
    file: File,
    entry: Entry,
    layout: Arc<Layout>,
    frames: u64,
}

pub struct Recorder {
    folder: PathBuf,
    manifest: Manifest,
    bounds: Bounds,
    journal: Option<Journal>,
    converting: Option<JoinHandle<io::Result<()>>>,
    buffer: Vec<u8>,
}

impl Recorder {
    /// Fails if the folder already has a recording of this host.
    pub fn create(folder: &Path, manifest: Manifest, bounds: Bounds) -> io::Result<Recorder> {
        let host = manifest
            .host
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "-");
        let manifest = Manifest {
            format: crate::FORMAT,
            host,
            ..manifest
        };
        fs::create_dir_all(folder)?;
        let taken = |error: io::Error| {
            if error.kind() == io::ErrorKind::AlreadyExists {
                io::Error::other("it already holds a recording of this host; name a new folder")
            } else {
                error
            }
        };
        File::create_new(folder.join(format!("{}{MANIFEST}", manifest.host)))
            .map_err(taken)?
            .write_all(&serde_json::to_vec_pretty(&manifest)?)?;
        Ok(Recorder {
            folder: folder.into(),
            manifest,
            bounds,
            journal: None,
            converting: None,
            buffer: Vec::new(),
        })
    }

    pub fn push(&mut self, frame: &Frame) -> io::Result<()> {
        journal::encode(frame, &mut self.buffer);
        let (size, bounds) = (self.buffer.len() as u64, self.bounds);
        let most_bytes = PART_BYTES
            .max(FEWEST_FRAMES * size)
            .min(bounds.bytes.map_or(u64::MAX, |bytes| bytes / 4));
        let longest = LONGEST_PART.min(bounds.keep.map_or(Nanos::MAX, |keep| keep / 4));
        let mut epoch = None;
        if let Some(open) = &self.journal {
            epoch = (Arc::ptr_eq(&open.layout, &frame.layout) || open.layout == frame.layout)
                .then_some(open.entry.epoch);
            if epoch.is_none()
                || open.frames * size >= most_bytes
                || frame.time - open.entry.start >= longest
            {
                self.close_journal()?;
            }
        }
        let open = match &mut self.journal {
            Some(open) => open,
            none => {
                if epoch.is_none() {
                    let bytes = layouts::encode(&frame.layout, frame.time)?;
                    names::save(
                        &Entry::new(
                            &self.folder,
                            TOPOLOGY,
                            &self.manifest.host,
                            (frame.time, frame.time),
                            crc32fast::hash(&bytes),
                        )
                        .path,
                        &bytes,
                    )?;
                }
                let entry = Entry::new(
                    &self.folder,
                    JOURNAL,
                    &self.manifest.host,
                    (epoch.unwrap_or(frame.time), frame.time),
                    0,
                );
                fs::create_dir_all(self.folder.join(JOURNAL))?;
                none.insert(Journal {
                    file: File::create_new(&entry.path)?,
                    entry,
                    layout: frame.layout.clone(),
                    frames: 0,
                })
            }
        };
        open.file.write_all(&self.buffer)?;
        (open.frames, self.manifest.readings) = (open.frames + 1, self.manifest.readings + 1);
        Ok(())
    }

    fn wait(&mut self) -> io::Result<()> {
        self.converting.take().map_or(Ok(()), |thread| {
            thread
                .join()
                .unwrap_or_else(|_| Err(io::Error::other("a part could not be written")))
        })
    }

    /// On another thread, so that sampling keeps its pace.
    fn close_journal(&mut self) -> io::Result<()> {
        self.wait()?;
        let (Some(Journal { entry, layout, .. }), folder, bounds) =
            (self.journal.take(), self.folder.clone(), self.bounds)
        else {
            return Ok(());
        };
        let convert = move || {
            let (frames, _) = journal::read(&entry.path, &layout)?;
            for (kind, bytes) in [
                (PORTS, parts::ports(&layout, &frames)?),
                (VALUES, parts::values(&layout, &frames)?),
            ] {
                bytes.map_or(Ok(()), |bytes| {
                    names::save(
                        &Entry::new(
                            &folder,
                            kind,
                            &entry.host,
                            (entry.epoch, entry.start),
                            crc32fast::hash(&bytes),
                        )
                        .path,
                        &bytes,
                    )
                })?;
            }
            fs::remove_file(&entry.path)?;
            prune(&folder, &entry, bounds)
        };
        self.converting = Some(std::thread::Builder::new().spawn(convert)?);
        Ok(())
    }

    /// Returns how many readings were stored.
    pub fn finish(mut self, missed_deadlines: u64) -> io::Result<u64> {
        self.close_journal().and_then(|()| self.wait())?;
        let manifest = Manifest {
            finished: true,
            missed_deadlines,
            ..self.manifest
        };
        names::save(
            &self.folder.join(format!("{}{MANIFEST}", manifest.host)),
            &serde_json::to_vec_pretty(&manifest)?,
        )
        .map(|()| manifest.readings)
    }
}

/// Keeps the newest part, and as many before it as the bounds allow, with the layouts that they need.
fn prune(folder: &Path, newest: &Entry, bounds: Bounds) -> io::Result<()> {
    if bounds.keep.is_none() && bounds.bytes.is_none() {
        return Ok(());
    }
    let own = |kind| {
        Entry::list(folder, kind)
            .into_iter()
            .filter(|entry| entry.host == newest.host)
            .collect::<Vec<_>>()
    };
    let (mut parts, layouts, size) = (
        [own(PORTS), own(VALUES)].concat(),
        own(TOPOLOGY),
        |entry: &Entry| entry.path.metadata().map_or(0, |about| about.len()),
    );
    parts.sort();
    // Half of the cap is left for the two journals that can exist at once.
    let (mut room, mut oldest) = (
        bounds.bytes.map_or(i64::MAX, |bytes| bytes as i64 / 2),
        (newest.epoch, newest.start),
    );
    for part in parts.chunk_by(|a, b| a.start == b.start).rev() {
        let layout = layouts.iter().filter(|layout| {
            layout.epoch == part[0].epoch
                && (layout.epoch != oldest.0 || part[0].start == newest.start)
        });
        room -= part.iter().chain(layout).map(size).sum::<u64>() as i64;
        if room < 0
            || bounds
                .keep
                .is_some_and(|keep| oldest.1 < newest.start - keep)
        {
            break;
        }
        oldest = (part[0].epoch, part[0].start);
    }
    parts
        .iter()
        .filter(|part| part.start < oldest.1)
        .chain(layouts.iter().filter(|layout| layout.epoch < oldest.0))
        .try_for_each(|entry| fs::remove_file(&entry.path))
}
