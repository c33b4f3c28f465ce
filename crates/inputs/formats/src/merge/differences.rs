//! The changes that runs of ibdiagnet2 measured themselves, as one window.

use super::frames::Frames;
use super::merged_part::MergedPart;
use crate::readings::Readings;
use fabtop_model::time::SECOND;
use fabtop_model::{Frame, Nanos, PortId, Topology, Window};
use rustc_hash::FxHashMap;
use std::mem;
use std::sync::Arc;

/// How long ibdiagnet2 waits between its two readings, unless `--pm_pause_time` is given.
const DEFAULT_PAUSE_SECONDS: f64 = 1.0;

/// Each port's changes in the latest run that read it.
#[derive(Default)]
pub struct Differences {
    readings: Readings<PortId>,
    /// Each subnet has a run of its own, and their pauses may differ.
    pause_seconds: FxHashMap<PortId, f64>,
}

impl Differences {
    /// Takes the differences out of the parts.
    pub fn take_from(parts: &mut [MergedPart]) -> Differences {
        let mut runs: Vec<&mut MergedPart> = parts.iter_mut().collect();
        runs.sort_by_key(|run| run.part.time);

        let mut differences = Differences::default();
        for run in runs.into_iter().rev() {
            differences.add_earlier_run(run);
        }

        differences
    }

    fn add_earlier_run(&mut self, run: &mut MergedPart) {
        let pause = run.part.pause_seconds.unwrap_or(DEFAULT_PAUSE_SECONDS);
        let rows = mem::take(&mut run.part.differences);

        self.readings.append(rows, |place| {
            let port = run.map.get(place)?;
            if self.pause_seconds.contains_key(&port) {
                return None;
            }

            self.pause_seconds.insert(port, pause);
            Some(port)
        });
    }

    /// A window that spans all runs, and in which each port has the length of its own.
    pub fn into_window(self, topology: &Arc<Topology>, undated: Nanos) -> Option<Window> {
        let mut frame = Frame::default();
        if !Frames::new(self.readings, topology.clone(), undated).read(&mut frame) {
            return None;
        }

        let layout = frame.layout.clone();
        let ends = frame.times.clone();
        let mut window = Window::from_differences(frame, 0.0);

        for (owner, port) in layout.ports() {
            let seconds = self.pause_seconds[&port];
            let start = ends[owner].saturating_sub((seconds * SECOND as f64) as Nanos);

            window.seconds[owner] = seconds;
            window.start = window.start.min(start);
            window.end = window.end.max(ends[owner]);
        }

        Some(window)
    }
}
