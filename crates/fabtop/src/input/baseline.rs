//! The earlier snapshot, or the good run, that `--baseline` names.

use super::{Input, stored};
use anyhow::{Result, bail};
use fabtop_engine::{Combiner, MergedCollector};
use fabtop_model::{Change, Collector, Frame, Layout, Nanos, Node, Topology, Windower, time};
use fabtop_store::Query;
use fabtop_verdict::Usage;
use std::path::PathBuf;
use std::sync::Arc;

/// What the files of `--baseline` hold.
pub struct Baseline {
    /// Their last reading, on the input's topology, so that ports that the files know only by LID
    /// are found. It is `None` for a run on other hosts.
    pub last: Option<Frame>,
    /// What their hosts did, if they have several readings.
    pub usage: Usage,
    name: String,
    /// The time of their first reading.
    start: Option<Nanos>,
    clock: Clock,
}

/// Where a baseline's times come from.
#[derive(Clone, Copy, PartialEq)]
enum Clock {
    Recorder,
    /// Another tool wrote them, perhaps in local time.
    Tool,
    /// It is the time at which the file was last written, which copying changes.
    File,
}

/// The last reading in the files, which must be of the input's fabric or hosts.
pub fn baseline(paths: &[PathBuf], input: &mut Input) -> Result<Frame> {
    let baseline = Baseline::read(paths, input, None)?;

    match baseline.last {
        Some(last) => Ok(last),
        None => Err(of_another_fabric(&baseline.name, input)),
    }
}

/// Whether a topology has only what hosts see of themselves.
pub fn is_of_hosts(topology: &Topology) -> bool {
    let nodes = topology.nodes();
    let is_local = |node: &Node| node.local.is_some();

    // A host may know its switch by LLDP, and never knows another host's adapter.
    let mut adapters = nodes.iter().filter(|node| node.is_host_adapter());
    nodes.is_empty() || nodes.iter().any(is_local) && adapters.all(is_local)
}

impl Baseline {
    /// Reads the files. `tick` is the length of a tick, if the user gave it.
    pub fn read(paths: &[PathBuf], input: &mut Input, tick: Option<f64>) -> Result<Baseline> {
        let name = paths[0].display().to_string();
        let mut stored = stored(paths, &Query::default(), &mut input.problems)?;

        let mut probed: Vec<_> = stored.sources.iter().map(|it| it.topology()).collect();
        probed.retain(|topology| topology.probe.is_some());

        let mut collector = one_timeline(&mut stored.sources, stored.starts_with_files);
        let topology = collector.topology();

        // A job's own recording has its hosts, wherever it ran. One of the fabric has all.
        let is_own_recording = !stored.recordings.folders.is_empty() && is_of_hosts(&topology);
        let hosts = input.hosts.clone().filter(|_| !is_own_recording);
        let mut usage = Usage::new(hosts, tick);

        // A table may know its ports only by GUID, and then the input's topology names their hosts.
        let needs_names = !is_own_recording && topology.links().next().is_none();
        let mut placer = Placer::new(&input.topology());

        let mut windower = Windower::default();
        let mut frame = Frame::default();
        let mut last = Frame::default();
        let mut start = None;
        let mut problems = Vec::new();

        while collector.read(&mut frame, &mut problems) {
            start = start.or(Some(frame.time));

            let named = if needs_names {
                placer.place(&frame)
            } else {
                &frame
            };
            if let Some(window) = windower.push(named) {
                usage.push(window);
            }
            std::mem::swap(&mut frame, &mut last);
        }
        input.problems.extend(problems);

        // A bare topology is a reading without values.
        if start.is_none() {
            if topology.ports().is_empty() {
                bail!(
                    "{name} holds no counters and no links; save a baseline with \
                     `fabtop counters --fabric --format csv` or `ibnetdiscover`"
                );
            }
            last = Frame::empty(Layout::new(topology, []), 0);
        }
        if !probed.is_empty() {
            last = with_probes(last, &probed);
        }

        let last = placer.place_last(&last);
        if last.is_none() && !(is_own_recording && usage.has_window()) {
            return Err(of_another_fabric(&name, input));
        }

        let clock = if !stored.starts_with_files {
            Clock::Recorder
        } else if start == stored.written {
            Clock::File
        } else {
            Clock::Tool
        };

        Ok(Baseline {
            last,
            usage,
            name,
            start,
            clock,
        })
    }

    /// Why there is no verdict, if it is newer than stored input that begins with this reading.
    pub fn why_too_new(&self, first: &Frame, input: &str) -> Option<String> {
        let start = self.start.filter(|&start| start > first.time)?;

        // Where the time may be wrong, the counters must bear it out.
        let (risen, fallen) = self.changes_until(first);
        let is_newer = match self.clock {
            Clock::Recorder => true,
            Clock::Tool => fallen >= risen,
            Clock::File => fallen > risen,
        };

        is_newer.then(|| {
            format!(
                "the baseline {} is of {}, and so newer than {input}, of {}; nothing was judged \
                 since it, so swap the two if they are in the wrong order",
                self.name,
                time::brief(start),
                time::brief(first.time)
            )
        })
    }

    /// How many counts are higher in the frame, and how many are lower.
    fn changes_until(&self, frame: &Frame) -> (usize, usize) {
        let Some(mut last) = self.last.clone() else {
            return (0, 0);
        };
        last.time = frame.time.saturating_sub(time::SECOND);
        last.times.fill(last.time);

        let mut windower = Windower::default();
        windower.push(&last);
        let Some(window) = windower.push(frame) else {
            return (0, 0);
        };

        let series = window.layout.owners.iter().flat_map(|owner| owner.series());
        let counts = series.filter(|(_, counter)| !counter.is_gauge());
        let risen = counts.filter(|&(slot, _)| window.delta(slot) > Some(0));

        let fallen = window.changes.iter().filter(|&&it| it == Change::Reset);
        (risen.count(), fallen.count())
    }
}

fn of_another_fabric(name: &str, input: &Input) -> anyhow::Error {
    anyhow::anyhow!(
        "{name} has no node or GUID of {}; give a baseline of the same fabric",
        input.name
    )
}

/// A job's recording has a collector for each host.
fn one_timeline(sources: &mut Vec<Box<dyn Collector>>, has_files: bool) -> Box<dyn Collector> {
    if sources.len() == 1 {
        return sources.remove(0);
    }

    let files = has_files.then(|| sources.remove(0));
    let recordings = std::mem::take(sources);
    let skew = super::opening::DEFAULT_SKEW;

    Box::new(MergedCollector::stored(
        files,
        recordings,
        Combiner::default(),
        skew,
    ))
}

/// Puts earlier readings on today's topology.
struct Placer {
    today: Frame,
    combiner: Combiner,
    placed: Frame,
}

impl Placer {
    fn new(today: &Topology) -> Placer {
        let today = fabtop_topology::without_what_changes(today);

        Placer {
            today: Frame::empty(Layout::new(today.into(), []), 0),
            combiner: Combiner::default(),
            placed: Frame::default(),
        }
    }

    fn place(&mut self, reading: &Frame) -> &Frame {
        self.today.time = reading.time;
        self.combiner
            .combine(&[&self.today, reading], &mut self.placed);
        &self.placed
    }

    /// The placed reading, unless it has no node in common with today's topology.
    fn place_last(mut self, last: &Frame) -> Option<Frame> {
        let nodes_in = |frame: &Frame| frame.layout.topology.nodes().len();
        let nodes_today = nodes_in(&self.today);

        let shares_a_node = nodes_in(self.place(last)) < nodes_today + nodes_in(last);
        (nodes_today == 0 || shares_a_node).then_some(self.placed)
    }
}

/// Any host of a recording may have written a probe, and not only the one that is read last.
fn with_probes(last: Frame, probed: &[Arc<Topology>]) -> Frame {
    let mut topology = Topology::clone(&last.layout.topology);
    topology.probe = None;

    for other in probed {
        fabtop_topology::merge(&mut topology, other, &mut Vec::new());
    }

    let layout = Layout {
        topology: Arc::new(topology),
        owners: last.layout.owners.clone(),
    };
    Frame {
        layout: Arc::new(layout),
        ..last
    }
}
