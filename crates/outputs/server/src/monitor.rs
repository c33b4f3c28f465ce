//! Running the engine, and publishing what it finds.

use crate::sync::lock;
use fabtop_engine::{Engine, RecentHistory};
use fabtop_model::{Collector, Event, Frame, Layout, Problem, Topology, time};
use std::sync::{Arc, Mutex};

/// An engine, with the history into which its windows and reports go.
///
/// The engine may take seconds over a frame, so the history is locked only to store the result.
pub struct Monitor {
    engine: Engine,
    history: Arc<Mutex<RecentHistory>>,
}

impl Monitor {
    /// A monitor that publishes into `history`.
    pub fn new(engine: Engine, history: Arc<Mutex<RecentHistory>>) -> Monitor {
        Monitor { engine, history }
    }

    /// Judges a topology that no reading has brought.
    pub fn set_topology(&mut self, topology: &Arc<Topology>) {
        self.engine.set_topology(topology);
        lock(&self.history).set_topology(topology);
    }

    /// Judges a reading.
    pub(crate) fn push(&mut self, frame: &Frame) {
        let tick = self.engine.options().tick;
        let window = self.engine.push(frame);

        let mut history = lock(&self.history);
        match window {
            Some(window) => history.push(window, tick),
            None => history.set_topology(&frame.layout.topology),
        }
    }

    /// Judges all of a stored input, and returns its last reading.
    pub fn replay(&mut self, collector: &mut dyn Collector, problems: &mut Vec<Problem>) -> Frame {
        let mut last = None;
        let mut frame = Frame::default();

        self.engine.queue_differences(collector);
        while collector.read(&mut frame, problems) {
            self.push(&frame);
            self.take_events();
            last = Some(frame.clone());
        }

        for window in self.engine.finish_differences() {
            lock(&self.history).push(&window, self.engine.options().tick);
        }

        let topology = collector.topology();
        self.set_topology(&topology);

        let events = self.engine.take_last_events();
        lock(&self.history).push_events(&events);

        last.unwrap_or_else(|| Frame::empty(Layout::new(topology, []), time::now()))
    }

    /// Has the server show what has been found so far.
    pub fn publish(&mut self) {
        let report = Arc::new(self.engine.report());

        let mut history = lock(&self.history);
        if !history.whole_past {
            history.past.note_report(&report);
        }
        history.report = report;
    }

    /// The events since the last call, which also go into the history.
    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        let events = self.engine.take_events();
        lock(&self.history).push_events(&events);
        events
    }
}
