//! A diagnosis that never ends, for `top` and `serve`.

use fabtop_checks::{Diagnosis, Options};
use fabtop_engine::RecentHistory;
use fabtop_model::{Frame, Report, Topology, time};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A finding stays for this long after it was last seen, or for three readings if they take longer.
const HOLD: i64 = 60 * time::SECOND;

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Monitor {
    diagnosis: Diagnosis,
    tick: Option<f64>,
    /// The checks of this topology that need no counters.
    audit: Option<(Arc<Topology>, Report)>,
}

impl Monitor {
    pub fn new(options: Options) -> Monitor {
        Monitor {
            tick: options.tick,
            diagnosis: Diagnosis::new(options),
            audit: None,
        }
    }

    pub fn push(&mut self, frame: &Frame, board: &Mutex<RecentHistory>) {
        let Some(window) = self.diagnosis.push(frame) else {
            return;
        };
        let mut board = lock(board);
        board.push(window, self.tick);
        let horizon = window
            .end
            .saturating_sub(HOLD.max(window.end.saturating_sub(window.start).saturating_mul(3)));
        if !board.whole_past {
            self.diagnosis.forget_before(horizon);
        }
    }

    pub fn publish(&mut self, topology: &Arc<Topology>, board: &Mutex<RecentHistory>) {
        self.audit
            .take_if(|(audited, _)| !Arc::ptr_eq(audited, topology));
        let (_, audit) = self
            .audit
            .get_or_insert_with(|| (topology.clone(), self.diagnosis.audit(topology)));
        let report = self.diagnosis.report_with(topology, audit.clone());
        let mut board = lock(board);
        board.set_topology(topology);
        board.report = Arc::new(report);
    }
}
