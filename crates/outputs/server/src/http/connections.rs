//! Keeping the number of connections bounded, without ever making a new client wait.

use crate::sync::lock;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use tokio::task::AbortHandle;

/// It is well below the usual limit of 1,024 open files, which devices' counters need too.
pub const MAX_CONNECTIONS: usize = 256;

/// When a connection was accepted, or last brought a request.
#[derive(Clone)]
pub struct LastActive(Arc<Mutex<Instant>>);

impl LastActive {
    /// A connection that was accepted just now.
    pub fn now() -> LastActive {
        LastActive(Arc::new(Mutex::new(Instant::now())))
    }

    /// Notes that a request has come.
    pub fn touch(&self) {
        *lock(&self.0) = Instant::now();
    }

    fn time(&self) -> Instant {
        *lock(&self.0)
    }
}

struct Connection {
    task: AbortHandle,
    last_active: LastActive,
}

/// The connections that are open.
#[derive(Default)]
pub struct Connections {
    open: Vec<Connection>,
}

impl Connections {
    /// Adds a connection's task. Past the limit, the one that has been idle longest is closed.
    pub fn add(&mut self, task: AbortHandle, last_active: LastActive) {
        self.open.retain(|open| !open.task.is_finished());

        if self.open.len() >= MAX_CONNECTIONS {
            self.close_idlest();
        }

        self.open.push(Connection { task, last_active });
    }

    fn close_idlest(&mut self) {
        let indices = 0..self.open.len();
        let idlest = indices.min_by_key(|&index| self.open[index].last_active.time());

        if let Some(index) = idlest {
            tracing::debug!("closed the idlest connection to make room for a new one");
            self.open.swap_remove(index).task.abort();
        }
    }
}
