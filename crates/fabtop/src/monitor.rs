//! The engine left running, for `top` and `serve`.

use fabtop_engine::{Engine, Options, Outlook, RecentHistory};
use fabtop_model::{Frame, Topology};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Monitor(Engine);

impl Monitor {
    pub fn new(options: Options) -> Monitor {
        Monitor(Engine::new(fabtop_checks::REGISTRY, options, Outlook::Now))
    }

    pub fn push(&mut self, frame: &Frame, board: &Mutex<RecentHistory>) {
        let tick = self.0.options().tick;
        if let Some(window) = self.0.push(frame) {
            lock(board).push(window, tick);
        }
    }

    pub fn publish(&mut self, topology: &Arc<Topology>, board: &Mutex<RecentHistory>) {
        self.0.set_topology(topology);
        let report = self.0.report();
        let mut board = lock(board);
        board.set_topology(topology);
        board.report = Arc::new(report);
    }
}
