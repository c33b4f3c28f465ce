//! A recording as a source for each host, which holds one part in memory at a time.

use crate::names::{self, Entry, JOURNAL, MANIFEST, Manifest, PORTS, TOPOLOGY, VALUES};
use crate::rows::Rows;
use crate::tables::Table;
use crate::{journal, layouts};
use fabtop_model::text::count;
use fabtop_model::{Collector, Frame, Layout, Nanos, Problem, Topology};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Default)]
struct Host {
    folder: PathBuf,
    layouts: BTreeMap<Nanos, Entry>,
    /// By start, then by kind.
    parts: BTreeMap<Nanos, BTreeMap<&'static str, Entry>>,
    layout: Option<(Nanos, Arc<Layout>)>,
    /// Of a journal, latest first.
    frames: Vec<Frame>,
    /// Of a part: its ports, and its other values.
    rows: [Rows; 2],
}

/// Parts that lie wholly outside the span are never opened.
pub fn open(
    folder: &Path,
    since: Option<Nanos>,
    until: Option<Nanos>,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Box<dyn Collector>>, Problem> {
    let mut hosts: BTreeMap<String, Host> = BTreeMap::new();
    for name in names::hosts(folder) {
        let path = folder.join(format!("{name}{MANIFEST}"));
        match std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Manifest>(&bytes).ok())
        {
            Some(manifest) if manifest.format > crate::FORMAT => {
                return Err(Problem::new(
                    folder.display(),
                    format!(
                        "is a recording of format {}; read it with a newer fabtop",
                        manifest.format
                    ),
                ));
            }
            Some(manifest) => problems.extend((manifest.missed_deadlines > 0).then(|| {
                Problem::new(
                    path.display(),
                    format!(
                        "the recorder missed {}",
                        count(manifest.missed_deadlines, "deadline")
                    ),
                )
            })),
            None => problems.push(Problem::new(
                path.display(),
                "is damaged; the readings are read without it",
            )),
        }
    }
    // Journals come first, since one that becomes a part meanwhile is then seen as either or both.
    for kind in [JOURNAL, PORTS, VALUES, TOPOLOGY] {
        for entry in Entry::list(folder, kind)
            .into_iter()
            .filter(|entry| until.is_none_or(|until| entry.start <= until))
        {
            let host = hosts.entry(entry.host.clone()).or_insert_with(|| Host {
                folder: folder.into(),
                ..Host::default()
            });
            if kind == TOPOLOGY {
                host.layouts.insert(entry.epoch, entry)
            } else {
                host.parts
                    .entry(entry.start)
                    .or_default()
                    .insert(kind, entry)
            };
        }
    }
    let mut sources: Vec<Box<dyn Collector>> = Vec::new();
    for mut host in hosts.into_values() {
        if let Some((&first, _)) = host.parts.range(..=since.unwrap_or(Nanos::MIN)).next_back() {
            host.parts = host.parts.split_off(&first);
        }
        // Before any frame is read, the topology is the last one in the span.
        let epochs: Vec<Nanos> = host.layouts.keys().rev().copied().collect();
        if epochs.into_iter().any(|epoch| {
            host.layout(epoch)
                .map_err(|problem| problems.push(problem))
                .is_ok()
        }) {
            sources.push(Box::new(host));
        }
    }
    if sources.is_empty() {
        Err(Problem::new(
            folder.display(),
            format!(
                "is a recording with no readings{}",
                if until.is_some() {
                    " before --until"
                } else {
                    ""
                }
            ),
        ))
    } else {
        Ok(sources)
    }
}

impl Host {
    fn layout(&mut self, epoch: Nanos) -> Result<Arc<Layout>, Problem> {
        if let Some((_, layout)) = self.layout.as_ref().filter(|(known, _)| *known == epoch) {
            return Ok(layout.clone());
        }
        let entry = self.layouts.get(&epoch).ok_or_else(|| {
            Problem::new(
                self.folder.display(),
                format!(
                    "lacks the topology file of epoch {epoch}, so its readings were passed over"
                ),
            )
        })?;
        let mut layout = entry
            .read()
            .and_then(layouts::decode)
            .map_err(|why| Problem::new(entry.path.display(), why))?;
        // An unchanged topology keeps its identity, so that what was derived from it stays valid.
        if let Some((_, known)) = self
            .layout
            .as_ref()
            .filter(|(_, known)| known.topology == layout.topology)
        {
            Arc::make_mut(&mut layout).topology = known.topology.clone();
        }
        Ok(self.layout.insert((epoch, layout)).1.clone())
    }

    fn load(
        &mut self,
        mut files: BTreeMap<&'static str, Entry>,
        problems: &mut Vec<Problem>,
    ) -> Result<(), Problem> {
        let Some(first) = files.values().next().cloned() else {
            return Ok(());
        };
        let layout = self.layout(first.epoch)?;
        match files
            .remove(JOURNAL)
            .map(|entry| journal::read(&entry.path, &layout))
        {
            Some(Ok((frames, damaged))) => {
                problems.extend((damaged > 0).then(|| {
                    Problem::new(
                        first.path.display(),
                        format!("has {}", count(damaged, "damaged reading")),
                    )
                }));
                self.frames = frames.into_iter().rev().collect();
                return Ok(());
            }
            Some(Err(error)) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(Problem::new(first.path.display(), error));
            }
            // The recorder is still running, and has turned it into a part.
            Some(Err(_)) => files.extend([PORTS, VALUES].into_iter().filter_map(|kind| {
                Some((
                    kind,
                    Entry::list(&self.folder, kind)
                        .into_iter()
                        .find(|entry| (entry.start, &entry.host) == (first.start, &first.host))?,
                ))
            })),
            None => {}
        }
        for (kind, entry) in files {
            let read = entry.read().and_then(|bytes| {
                Table::open(bytes)
                    .and_then(|table| {
                        self.rows[usize::from(kind != PORTS)].load(&table, kind == PORTS, &layout)
                    })
                    .map_err(|error| error.to_string())
            });
            problems.extend(
                read.err()
                    .map(|why| Problem::new(entry.path.display(), why)),
            );
        }
        Ok(())
    }
}

impl Collector for Host {
    fn topology(&self) -> Arc<Topology> {
        self.layout
            .as_ref()
            .map(|(_, layout)| layout.topology.clone())
            .unwrap_or_default()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        loop {
            if let Some(next) = self.frames.pop() {
                *frame = next;
                return true;
            } else if let Some((time, (_, layout))) = self
                .rows
                .iter()
                .filter_map(Rows::next_time)
                .min()
                .zip(self.layout.as_ref())
            {
                frame.reset(layout, time);
                self.rows.iter_mut().for_each(|rows| rows.fill(frame));
                return true;
            }
            let Some((_, files)) = self.parts.pop_first() else {
                return false;
            };
            let loaded = self.load(files, problems);
            problems.extend(loaded.err());
        }
    }
}
