//! Applications' segments in `/dev/shm`.
//!
//! A segment is untrusted. It is read with `pread` and never mapped, so one that shrinks cannot raise a signal.

mod dazzle;
mod native;

use crate::Selection;
use crate::files::{self, Watch};
use crate::local::Filler;
use fabtop_model::{Counter, CounterSet, Problem, Process, Subject};
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Aligned, so that the kernel copies each 64-bit slot whole.
#[derive(Clone, Copy)]
#[repr(align(256))]
struct Row([u8; 256]);

fn word<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes
        .get(at..)
        .and_then(|rest| rest.first_chunk().copied())
        .unwrap_or([0; N])
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into()
}

fn read_at(file: &File, bytes: &mut [u8], offset: usize) -> Result<(), String> {
    file.read_exact_at(bytes, offset as u64)
        .map_err(|error| format!("is cut short or cannot be read ({error})"))
}

/// A running process's start time and command.
fn running(selection: &Selection, pid: u32) -> Option<(u64, String)> {
    let status = files::text(selection.path(&format!("/proc/{pid}/stat")))?;
    let (command, fields) = status
        .split_once('(')?
        .1
        .rsplit_once(") ")
        .filter(|(_, fields)| !fields.starts_with('Z'))?;
    Some((fields.split(' ').nth(19)?.parse().ok()?, command.into()))
}

/// Whether the process has this file mapped. `None` if that may not be seen.
fn maps(selection: &Selection, pid: u32, path: &Path) -> Option<bool> {
    let maps = std::fs::read(selection.path(&format!("/proc/{pid}/maps"))).ok()?;
    Some(String::from_utf8_lossy(&maps).contains(&format!("/{}\n", path.file_name()?.display())))
}

enum Format {
    Native(native::Reader),
    Dazzle(dazzle::Reader),
}

pub struct Segment {
    pub path: PathBuf,
    pub process: Process,
    pub live: bool,
    /// The word under which its process was asked to keep it.
    pub keeper: String,
    file: File,
    format: Format,
}

impl Segment {
    /// `Ok(None)` for a file that is no segment, or not yet one, or another user's.
    pub fn open(path: PathBuf, selection: &Selection) -> Result<Option<Segment>, Problem> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let pid = |prefix| {
            name.strip_prefix(prefix)?
                .split('-')
                .next()?
                .parse::<u32>()
                .ok()
        };
        let (native, dazzle) = (
            pid(fabtop_counters::format::PREFIX),
            pid("DzlCounters-").or(pid("EggCounters-")),
        );
        let Some(pid) = native
            .or(dazzle)
            .filter(|pid| selection.pids.is_empty() || selection.pids.contains(pid))
        else {
            return Ok(None);
        };
        let file = match File::options()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(&path)
        {
            Ok(file) if file.metadata().is_ok_and(|about| about.is_file()) => file,
            Err(error)
                if error.kind() == std::io::ErrorKind::NotFound
                    || error.kind() == std::io::ErrorKind::PermissionDenied
                        && selection.pids.is_empty() =>
            {
                return Ok(None);
            }
            other => {
                return Err(Problem::new(
                    path.display(),
                    other.map_or_else(
                        |error| format!("cannot be opened: {error}"),
                        |_| "is not a plain file".into(),
                    ),
                ));
            }
        };
        let (now, mut process) = (
            running(selection, pid),
            Process {
                host: selection.host.clone(),
                pid,
                ..Process::default()
            },
        );
        let (format, keeper, live) = if native.is_some() {
            let Some((reader, keeper)) = native::Reader::open(&file, &mut process)
                .map_err(|why| Problem::new(path.display(), why))?
            else {
                return Ok(None);
            };
            let live = native::is_locked(&file)
                || now.is_some_and(|(started, _)| started == process.started)
                    && maps(selection, pid, &path) != Some(false);
            (Format::Native(reader), keeper, live)
        } else {
            let Some(reader) =
                dazzle::Reader::open(&file).map_err(|why| Problem::new(path.display(), why))?
            else {
                return Ok(None);
            };
            let live = now.is_some() && maps(selection, pid, &path) != Some(false);
            (process.started, process.command) = now.unwrap_or_default();
            (Format::Dazzle(reader), String::new(), live)
        };
        Ok(Some(Segment {
            path,
            process,
            live,
            keeper,
            file,
            format,
        }))
    }

    /// Those that can be described. `problem` is set if there should be more.
    pub fn counters(&mut self, problem: &mut Option<String>) -> Vec<Counter> {
        let mut counters = Vec::new();
        *problem = match &mut self.format {
            Format::Native(reader) => reader.describe(&self.file, &mut counters),
            Format::Dazzle(reader) => reader.describe(&self.file, &mut counters),
        }
        .err();
        counters
    }

    /// Gives `each` the values of the counters that were described, in order.
    pub fn values(&mut self, each: impl FnMut(u64)) -> Result<(), String> {
        match &mut self.format {
            Format::Native(reader) => reader.values(&self.file, each),
            Format::Dazzle(reader) => reader.values(&self.file, each),
        }
    }
}

pub fn folder(selection: &Selection) -> PathBuf {
    std::env::var_os("FABTOP_COUNTERS_DIR")
        .filter(|_| selection.root.is_none())
        .map_or_else(|| selection.path("/dev/shm"), Into::into)
}

pub fn segments(selection: &Selection, problems: &mut Vec<Problem>) -> Vec<Segment> {
    let folder = folder(selection);
    files::names(&folder)
        .into_iter()
        .filter_map(|name| {
            Segment::open(folder.join(name), selection)
                .map_err(|problem| problems.push(problem))
                .ok()?
        })
        .collect()
}

/// A process has a segment for each copy of the library in it. Counters of one name are added up.
#[derive(Default)]
struct App {
    set: Arc<CounterSet>,
    /// Each with the place in `set` of each of its counters.
    segments: Vec<(Segment, Vec<Option<usize>>)>,
    sums: Vec<u64>,
    failing: bool,
}

#[derive(Default)]
pub(crate) struct Apps {
    apps: Vec<App>,
    watch: Watch,
    /// Whether a process that ends is to be dropped.
    only_live: bool,
}

impl Apps {
    pub fn open(selection: &Selection, problems: &mut Vec<Problem>) -> Apps {
        let mut apps = Apps {
            only_live: selection.keeper.is_none(),
            ..Apps::default()
        };
        if !selection.devices.is_empty() && selection.pids.is_empty() {
            return apps;
        }
        apps.watch.add(folder(selection));
        let mut by_process: BTreeMap<(u32, u64), Vec<Segment>> = BTreeMap::new();
        for segment in segments(selection, problems) {
            // A kept segment is there to be read, by its wrapper or by whoever names its pid.
            let kept = !segment.keeper.is_empty()
                && (selection.keeper.as_ref() == Some(&segment.keeper)
                    || !selection.pids.is_empty());
            if segment.live || kept {
                apps.watch.add(segment.path.clone());
                by_process
                    .entry((segment.process.pid, segment.process.started))
                    .or_default()
                    .push(segment);
            } else if selection.keeper.is_none() {
                problems.push(Problem::new(
                    segment.path.display(),
                    "is stale: its process has ended; `fabtop counters --remove-stale` removes it",
                ));
            }
        }
        for segments in by_process.into_values() {
            let (mut app, mut counters, mut places) = (App::default(), Vec::new(), HashMap::new());
            for mut segment in segments {
                let mut problem = None;
                let place = |counter: Counter| {
                    selection.wants_counter(&counter.name).then(|| {
                        *places
                            .entry(counter.name.clone())
                            .or_insert_with(|| (counters.len(), counters.push(counter)).0)
                    })
                };
                let places = segment
                    .counters(&mut problem)
                    .into_iter()
                    .map(place)
                    .collect();
                problems.extend(problem.map(|why| Problem::new(segment.path.display(), why)));
                app.segments.push((segment, places));
            }
            apps.apps.push(App {
                sums: vec![0; counters.len()],
                set: CounterSet::new(counters),
                ..app
            });
        }
        apps
    }

    pub fn changed(&self) -> bool {
        let ended = |(segment, _): &(Segment, _)| {
            segment.live
                && matches!(segment.format, Format::Native(_))
                && !native::is_locked(&segment.file)
        };
        self.watch.changed()
            || self.only_live && self.apps.iter().flat_map(|app| &app.segments).any(ended)
    }

    pub fn owners(&self) -> impl Iterator<Item = (Subject, Arc<CounterSet>)> {
        self.apps.iter().map(|app| {
            (
                Subject::Process(Box::new(app.segments[0].0.process.clone())),
                app.set.clone(),
            )
        })
    }

    pub fn read(&mut self, filler: &mut Filler) {
        for app in &mut self.apps {
            app.sums.fill(0);
            let result = app.segments.iter_mut().try_for_each(|(segment, places)| {
                let mut places = places.iter();
                let add = |value| {
                    places
                        .next()
                        .into_iter()
                        .flatten()
                        .for_each(|&at| app.sums[at] = app.sums[at].wrapping_add(value))
                };
                segment
                    .values(add)
                    .map_err(|why| Problem::new(segment.path.display(), why))
            });
            filler.owner(|at, _| result.is_ok().then_some(app.sums[at]));
            if !std::mem::replace(&mut app.failing, result.is_err()) {
                filler.problems.extend(result.err());
            }
        }
    }
}
