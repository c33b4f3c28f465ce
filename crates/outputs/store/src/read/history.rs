//! A recording as one collector for each host, which holds one part in memory at a time.

use crate::files::listing::{HostFiles, list_hosts};
use crate::files::manifest;
use crate::files::name::{FileName, Kind};
use crate::parquet_file::reader::TableReader;
use crate::read::layouts::Layouts;
use crate::read::part::{self, Part, PartReader};
use crate::read::view::View;
use fabtop_model::{Collector, Frame, Nanos, PortId, Problem, Span, Topology};
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Chooses among the ports of each recorded topology. `None` stands for everything.
pub type PortFilter = Arc<dyn Fn(&Topology) -> Option<Vec<PortId>> + Send + Sync>;

/// What is wanted of a recording. Nothing else is read from the disk.
#[derive(Clone, Default)]
pub struct Query {
    /// The time of the earliest frame.
    pub since: Option<Nanos>,
    /// The time of the latest frame.
    pub until: Option<Nanos>,
    /// The ports whose readings the frames have. The topology stays whole.
    pub only_ports: Option<PortFilter>,
}

impl Query {
    fn span(&self) -> Span {
        Span {
            start: self.since.unwrap_or(Nanos::MIN),
            end: self.until.unwrap_or(Nanos::MAX),
        }
    }
}

/// Opens a recording for all readings between two times, both included.
///
/// Each host has one collector, which gives its frames in order of writing.
pub fn open(
    folder: &Path,
    since: Option<Nanos>,
    until: Option<Nanos>,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Box<dyn Collector>>, Problem> {
    let query = Query {
        since,
        until,
        only_ports: None,
    };

    open_query(folder, &query, problems)
}

/// Opens a recording as [`open`] does, for any query.
pub fn open_query(
    folder: &Path,
    query: &Query,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Box<dyn Collector>>, Problem> {
    let mut collectors: Vec<Box<dyn Collector>> = Vec::new();

    for (host, files) in open_hosts(folder, problems)? {
        let mut parts = part::list(&files);
        let span = query.span();
        parts.retain(|part| part.span.start <= span.end && part.span.end >= span.start);
        tracing::info!(?folder, ?host, parts = parts.len(), "opened a recording");

        let mut history = History::new(folder, files, parts, query.clone());
        if history.load_topology(span.end, problems) {
            history.list_unused_layouts();
            collectors.push(Box::new(history));
        }
    }

    if collectors.is_empty() {
        let message = match query.until {
            Some(_) => "is a recording with no readings before --until",
            None => "is a recording with no readings",
        };
        return Err(Problem::new(folder.display(), message));
    }
    Ok(collectors)
}

/// The time that each part of a recording covers, as its files' names tell it.
///
/// A journal does not name its end, so it lasts until the next part begins, or for ever.
pub fn spans(folder: &Path) -> Vec<Span> {
    let mut spans = Vec::new();

    for files in list_hosts(folder, &mut Vec::new()).values() {
        let parts = part::list(files);

        for (index, part) in parts.iter().enumerate() {
            let mut span = part.span;
            if let Some(next) = parts.get(index + 1) {
                span.end = span.end.min(next.span.start).max(span.start);
            }
            spans.push(span);
        }
    }

    spans
}

/// Lists each host's files, after refusing a newer format.
pub fn open_hosts(
    folder: &Path,
    problems: &mut Vec<Problem>,
) -> Result<BTreeMap<String, HostFiles>, Problem> {
    let mut strangers = Vec::new();
    let hosts = list_hosts(folder, &mut strangers);

    let mut names: BTreeSet<String> = hosts.keys().cloned().collect();
    names.extend(manifest::hosts(folder));
    for host in &names {
        manifest::check(folder, host, problems)?;
    }

    problems.append(&mut strangers);
    Ok(hosts)
}

/// Some of one host's parts, as a source of frames.
pub struct History {
    recording: PathBuf,
    files: HostFiles,
    layouts: Layouts,
    query: Query,
    topology: Arc<Topology>,
    view: Option<Arc<View>>,
    current: Option<PartReader>,
    remaining: VecDeque<Part>,
    /// The reading that brought the last topology its probe, until a part has got that far.
    unseen_probe: Option<Frame>,
    /// The layouts that no part has, in order of writing.
    unused_layouts: VecDeque<FileName>,
    /// A damaged layout is met again with each of its parts, and is reported once.
    reported: Vec<Problem>,
}

impl History {
    /// Reads nothing yet.
    pub fn new(recording: &Path, files: HostFiles, parts: Vec<Part>, query: Query) -> History {
        History {
            recording: recording.into(),
            layouts: Layouts::new(recording, files.clone()),
            files,
            query,
            topology: Arc::default(),
            view: None,
            current: None,
            remaining: parts.into(),
            unseen_probe: None,
            unused_layouts: VecDeque::new(),
            reported: Vec::new(),
        }
    }

    /// Loads the last sound topology that began by `time`, and returns false if there is none.
    pub fn load_topology(&mut self, time: Nanos, problems: &mut Vec<Problem>) -> bool {
        let mut candidates = self.layouts.defining_files();
        candidates.retain(|file| file.span.start <= time);

        for file in candidates.iter().rev() {
            match self.layouts.load(file) {
                Ok(layout) => {
                    self.topology = layout.topology.clone();
                    if layout.topology.probe.is_some() && file.span.start >= self.query.span().start
                    {
                        self.unseen_probe = Some(Frame::empty(layout, file.span.start));
                    }
                    self.verify_topology_table(file, problems);
                    return true;
                }
                Err(problem) => self.report(problem, problems),
            }
        }

        // Without a topology no part is read, so this is the only chance to name them.
        for part in std::mem::take(&mut self.remaining) {
            if let Err(problem) = self.layouts.of_part(&part.files[0]) {
                self.report(problem, problems);
            }
        }
        false
    }

    /// fabtop does not need the table for SQL, but its users should learn that it is damaged.
    fn verify_topology_table(&mut self, series: &FileName, problems: &mut Vec<Problem>) {
        let is_earlier = |table: &&FileName| table.position < series.position;
        let Some(file) = self.files.of(&[Kind::Topology]).rfind(is_earlier) else {
            return;
        };

        let opened = TableReader::open(&self.recording, file);
        if let Err(error) = opened.and_then(|table| table.verify()) {
            let problem = Problem::new(file.path(&self.recording).display(), error);
            self.report(problem, problems);
        }
    }

    fn report(&mut self, problem: Problem, problems: &mut Vec<Problem>) {
        if !self.reported.contains(&problem) {
            self.reported.push(problem.clone());
            problems.push(problem);
        }
    }

    /// The view of a part's layout. It stays the same for as long as the layout does.
    fn view_of(&mut self, file: &FileName) -> Result<Arc<View>, Problem> {
        let layout = self.layouts.of_part(file)?;
        if let Some(view) = &self.view
            && Arc::ptr_eq(&view.stored, &layout)
        {
            return Ok(view.clone());
        }

        let filter = self.query.only_ports.as_ref();
        let only_ports = filter.and_then(|choose| choose(&layout.topology));
        self.topology = layout.topology.clone();

        let view = Arc::new(View::new(layout, file.is_format_1(), only_ports));
        self.view = Some(view.clone());
        Ok(view)
    }

    /// A reading without values has no row in any table, but its probe must still have the last word.
    fn read_unseen_probe(&mut self, frame: &mut Frame) -> bool {
        let Some(unseen) = self.unseen_probe.take() else {
            return false;
        };

        self.topology = unseen.layout.topology.clone();
        *frame = unseen;
        true
    }

    fn list_unused_layouts(&mut self) {
        let used: HashSet<_> = self
            .remaining
            .iter()
            .map(|part| part.files[0].parent)
            .collect();
        let span = self.query.span();

        self.unused_layouts = self.layouts.defining_files().into();
        self.unused_layouts.retain(|file| {
            !used.contains(&file.as_parent()) && (span.start..=span.end).contains(&file.span.start)
        });
    }

    /// A reading that found nothing has no row either, but it tells that later processes are new.
    fn read_blank_before_next_part(&mut self, frame: &mut Frame) -> bool {
        let Some(next) = self.remaining.front().map(|part| part.files[0].position) else {
            return false;
        };

        while self
            .unused_layouts
            .front()
            .is_some_and(|file| file.position < next)
            && let Some(file) = self.unused_layouts.pop_front()
        {
            if let Ok(layout) = self.layouts.load(&file)
                && layout.owners.is_empty()
                && layout.topology.nodes().is_empty()
            {
                self.topology = layout.topology.clone();
                *frame = Frame::empty(layout, file.span.start);
                return true;
            }
        }

        false
    }

    fn begin(&mut self, part: &Part, problems: &mut Vec<Problem>) {
        // The last part's memory is given back before the next one's is taken.
        self.current = None;

        match self.view_of(&part.files[0]) {
            Ok(view) => {
                let span = self.query.span();
                let reader = PartReader::open(&self.recording, part, view, span, problems);
                self.current = Some(reader);
            }
            Err(problem) => self.report(problem, problems),
        }
    }
}

impl Collector for History {
    fn topology(&self) -> Arc<Topology> {
        self.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        loop {
            if let Some(reader) = &mut self.current
                && reader.read(frame, problems)
            {
                self.unseen_probe
                    .take_if(|unseen| unseen.time <= frame.time);
                return true;
            }

            if self.read_blank_before_next_part(frame) {
                return true;
            }

            let Some(part) = self.remaining.pop_front() else {
                self.current = None;
                return self.read_unseen_probe(frame);
            };
            self.begin(&part, problems);
        }
    }
}
