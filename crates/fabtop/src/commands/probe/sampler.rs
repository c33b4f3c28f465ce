//! Reading and recording counters while the traffic runs.

use crate::input::Input;
use crate::recording::{self, BoundArgs};
use anyhow::{Context, Result};
use fabtop_model::{
    Fault, Frame, Layout, PortActivity, PortRef, Probe, Problem, Role, Topology, Window, Windower,
    time,
};
use fabtop_store::Recorder;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The counters of one input, with all that they have shown so far.
pub struct Readings {
    input: Input,
    frame: Frame,
    windower: Windower,
    activity: BTreeMap<PortRef, PortActivity>,
    recording: Option<Recording>,
}

struct Recording {
    folder: PathBuf,
    recorder: Recorder,
}

/// A thread that takes readings until it is stopped.
pub struct Sampler {
    /// Closing the channel stops the thread.
    channel: Sender<()>,
    thread: JoinHandle<Readings>,
}

impl Sampler {
    /// Takes the first reading before it returns, so that it comes before any traffic.
    pub fn start(
        mut input: Input,
        host: &str,
        folder: Option<&Path>,
        interval: Duration,
    ) -> Result<Sampler> {
        let mut recording = None;
        if let Some(folder) = folder {
            recording = Some(Recording {
                folder: folder.into(),
                recorder: recording::create(folder, host.into(), interval, &BoundArgs::default())?,
            });
        }

        input.problems.quiet = true;
        let mut readings = Readings {
            input,
            frame: Frame::default(),
            windower: Windower::default(),
            activity: BTreeMap::new(),
            recording,
        };
        readings.take();

        let (channel, closed) = mpsc::channel();
        let thread = thread::spawn(move || {
            while closed.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                readings.take();
            }

            readings.input.source().conclude();
            readings.take();
            readings
        });

        Ok(Sampler { channel, thread })
    }

    /// Takes a last reading.
    pub fn stop(self) -> Readings {
        drop(self.channel);

        match self.thread.join() {
            Ok(readings) => readings,
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }
}

impl Readings {
    /// The topology as last seen, with a probe that has only what the counters did.
    pub fn inventory(&self) -> Topology {
        let mut topology = Topology::clone(&self.input.topology());
        topology.probe = Some(Arc::new(Probe {
            activity: self.activity.values().cloned().collect(),
            ..Probe::default()
        }));

        topology
    }

    /// What could not be read or stored.
    pub fn problems(&self) -> Vec<Problem> {
        self.input.problems.list.clone()
    }

    /// Closes the recording. The results, if given, go into its last frame.
    pub fn close(self, results: Option<Arc<Probe>>) -> Result<()> {
        let Some(mut recording) = self.recording else {
            return Ok(());
        };
        let failure = || format!("cannot record in {}", recording.folder.display());

        if results.is_some() {
            let mut topology = Topology::clone(&self.input.topology());
            topology.probe = results;

            let frame = with_topology(self.frame, topology);
            recording.recorder.push(&frame).with_context(failure)?;
        }

        recording.recorder.finish(0).with_context(failure)?;
        Ok(())
    }

    fn take(&mut self) {
        if !self.input.read(&mut self.frame) {
            return;
        }

        if let Some(window) = self.windower.push(&self.frame) {
            add_window(&mut self.activity, window);
        }

        if let Some(recording) = &mut self.recording
            && let Err(error) = recording.recorder.push(&self.frame)
        {
            let message = format!("a reading could not be stored: {error}");
            let problem = Problem::new(recording.folder.display(), message);
            self.input.problems.push(problem);
        }
    }
}

/// The last reading once more. Its values keep their times, so no rate is made of it.
fn with_topology(last: Frame, topology: Topology) -> Frame {
    if last.layout.owners.is_empty() {
        return Frame::empty(Layout::new(topology.into(), []), time::now());
    }

    let mut own = Topology::clone(&last.layout.topology);
    own.probe = topology.probe;
    let layout = Layout {
        topology: Arc::new(own),
        owners: last.layout.owners.clone(),
    };

    Frame {
        layout: Arc::new(layout),
        time: time::now(),
        ..last
    }
}

fn add_window(activity: &mut BTreeMap<PortRef, PortActivity>, window: &Window) {
    let peak =
        |so_far: Option<f64>, now: Option<f64>| so_far.into_iter().chain(now).reduce(f64::max);

    for (owner, port) in window.layout.ports() {
        let load = window.load(owner, None);
        let errors = errors(window, owner);
        if load.used.is_none() && load.stall.is_none() && errors.is_none() {
            continue;
        }

        let port = window.layout.topology.reference(port);
        let known = activity.entry(port.clone()).or_insert(PortActivity {
            port,
            errors: None,
            peak_stall: None,
            peak_use: None,
        });

        known.peak_stall = peak(known.peak_stall, load.stall);
        known.peak_use = peak(known.peak_use, load.used);
        if let Some(errors) = errors {
            known.errors = Some(known.errors.unwrap_or(0).saturating_add(errors));
        }
    }
}

/// How far the port's own errors rose. Retries are left out, since any hop may have caused them.
fn errors(window: &Window, owner: usize) -> Option<u64> {
    let mut total: Option<u64> = None;

    for (slot, counter) in window.layout.owners[owner].series() {
        let is_own_error = match counter.role {
            Role::Error(fault) => fault != Fault::Elsewhere && !fault.is_of_transport(),
            _ => false,
        };
        if is_own_error && let Some(rise) = window.delta(slot) {
            total = Some(total.unwrap_or(0).saturating_add(rise));
        }
    }

    total
}

#[cfg(test)]
mod tests {
    use super::*;
    use fabtop_model::{CounterSet, Guid, NodeKind, Rate, Subject, catalogue};

    /// What windows of one second on an HDR port add up to.
    fn activity_of(names: [&str; 2], windows: &[[u64; 2]]) -> Vec<PortActivity> {
        let mut topology = Topology::default();
        let node = topology.node(Guid(1), NodeKind::Adapter);
        let port = topology.port(node, 1);
        topology[port].rate = Rate::parse("4xHDR");

        let set = CounterSet::new(names.map(catalogue::counter).into());
        let layout = Layout::new(topology.into(), [(Subject::Port(port), set)]);

        let mut activity = BTreeMap::new();
        for rises in windows {
            let mut frame = Frame::empty(layout.clone(), 0);
            frame.set(0, rises[0]);
            frame.set(1, rises[1]);
            add_window(&mut activity, &Window::from_differences(frame, 1.0));
        }
        activity.into_values().collect()
    }

    #[test]
    fn errors_add_up_and_use_is_the_peak() {
        let windows = [[3_125_000_000, 2], [0, 3]];
        let activity = activity_of(["PortXmitData", "PortRcvErrors"], &windows);

        assert_eq!(activity[0].peak_use, Some(0.5));
        assert_eq!(activity[0].errors, Some(5));
        assert_eq!(activity[0].peak_stall, None);
    }

    #[test]
    fn retries_are_no_errors_of_the_port() {
        let activity = activity_of(["PortXmitData", "duplicate_request"], &[[0, 9]]);

        assert_eq!(activity[0].errors, None);
    }
}
