//! The changes that runs of ibdiagnet2 measured themselves, as windows.
//!
//! A run reads all ports, pauses, and reads them again. It does not record when it read each, so
//! the span of its changes has to be estimated.

use super::frames::Frames;
use super::merged_part::MergedPart;
use crate::part::Part;
use crate::readings::Readings;
use fabtop_model::time::SECOND;
use fabtop_model::{Frame, Nanos, PortId, Topology, Window};
use rustc_hash::FxHashMap;
use std::mem;
use std::sync::Arc;

/// How long ibdiagnet2 waits between its two readings, unless `--pm_pause_time` is given.
const DEFAULT_PAUSE_SECONDS: f64 = 1.0;

/// No reading of all ports is taken to last longer than this, unless the run says that it did.
const MAX_SWEEP_SECONDS: f64 = 60.0;

/// The seconds between the two readings of each port in one run.
#[derive(Clone, Copy)]
struct RunSpan {
    estimate: f64,
    limit: f64,
}

impl RunSpan {
    fn of(run: &Part) -> RunSpan {
        let pause = run.pause_seconds.unwrap_or(DEFAULT_PAUSE_SECONDS);

        match run.counter_stage_seconds {
            // The stage holds the pause and two sweeps, and a port's span the pause and one.
            Some(stage) if stage >= pause => RunSpan {
                estimate: pause.midpoint(stage),
                limit: stage,
            },
            _ => RunSpan {
                estimate: pause,
                limit: pause + MAX_SWEEP_SECONDS,
            },
        }
    }

    /// Makes room for a port that needed this long. Beyond the limit, only that port is wrong.
    fn extend_to(&mut self, seconds: f64) {
        if seconds <= self.limit {
            self.estimate = self.estimate.max(seconds);
        }
    }
}

/// Takes the differences out of the parts. The latest window comes last.
pub fn take_windows(
    parts: &mut [MergedPart],
    topology: &Arc<Topology>,
    undated: Nanos,
) -> Vec<Window> {
    let mut runs: Vec<&mut MergedPart> = parts.iter_mut().collect();
    runs.retain(|run| !run.part.differences.rows().is_empty());
    runs.sort_by_key(|run| run.part.time);

    let mut rounds: Vec<Differences> = Vec::new();
    for run in runs.into_iter().rev() {
        let with_room = rounds.iter().position(|round| !round.has_ports_of(run));
        let index = with_room.unwrap_or(rounds.len());

        if index == rounds.len() {
            rounds.push(Differences::default());
        }
        rounds[index].add_earlier_run(run);
    }

    let mut windows = Vec::new();
    for round in rounds {
        windows.extend(round.into_window(topology, undated));
    }

    // A run that was given twice counts once.
    windows.dedup_by_key(|window| window.end);
    windows.reverse();
    windows
}

/// The changes in one run of each subnet.
#[derive(Default)]
struct Differences {
    readings: Readings<PortId>,
    /// Each subnet has a run of its own, and their spans may differ.
    spans: Vec<RunSpan>,
    /// The index in `spans` of each port's run.
    runs_by_port: FxHashMap<PortId, usize>,
}

impl Differences {
    fn has_ports_of(&self, run: &MergedPart) -> bool {
        let mut ports = run.map.ports.iter();
        ports.any(|port| self.runs_by_port.contains_key(port))
    }

    fn add_earlier_run(&mut self, run: &mut MergedPart) {
        let index = self.spans.len();
        self.spans.push(RunSpan::of(&run.part));
        let rows = mem::take(&mut run.part.differences);

        self.readings.append(rows, |place| {
            let port = run.map.get(place)?;
            if self.runs_by_port.contains_key(&port) {
                return None;
            }

            self.runs_by_port.insert(port, index);
            Some(port)
        });
    }

    /// A window that spans all runs, and in which each port has the length of its own.
    fn into_window(mut self, topology: &Arc<Topology>, undated: Nanos) -> Option<Window> {
        let mut frame = Frame::default();
        if !Frames::new(self.readings, topology.clone(), undated).read(&mut frame, &mut Vec::new())
        {
            return None;
        }

        let layout = frame.layout.clone();
        let ends = frame.times.clone();
        let mut window = Window::from_differences(frame, 0.0);

        // Over one second, a rate equals the amount that was counted.
        window.seconds.fill(1.0);
        let mut min_seconds = vec![0.0; layout.owners.len()];
        for (owner, port) in layout.ports() {
            min_seconds[owner] = seconds_at_full_rate(&window, owner, port).unwrap_or(0.0);
            self.spans[self.runs_by_port[&port]].extend_to(min_seconds[owner]);
        }

        for (owner, port) in layout.ports() {
            let span = self.spans[self.runs_by_port[&port]];
            let seconds = span.estimate.max(min_seconds[owner]);
            let start = ends[owner].saturating_sub((span.estimate * SECOND as f64) as Nanos);

            window.seconds[owner] = seconds;
            window.start = window.start.min(start);
            window.end = window.end.max(ends[owner]);
        }

        Some(window)
    }
}

/// How long the port's link needs for what it carried in one second of the window.
fn seconds_at_full_rate(window: &Window, owner: usize, port: PortId) -> Option<f64> {
    let capacity = window.layout.topology[port].capacity()?;
    let load = window.load(owner, None);

    let directions = [load.sent, load.received].into_iter().flatten();
    Some(directions.reduce(f64::max)? / capacity)
}
