//! What the manager tells of itself.

use fabtop_model::text::count;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The manager's state and totals. Its text is safe for a terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// The local port's name.
    pub port: String,
    /// It is `discovering`, `standby`, `master` or `not active`.
    pub state: String,
    pub priority: u8,
    /// The port of the manager for which it stands by.
    pub master: Option<String>,
    /// Whether it is master, and its last sweep read and set everything.
    pub subnet_up: bool,
    pub engine: Option<String>,
    pub switches: usize,
    pub adapter_ports: usize,
    pub active_links: usize,
    pub inactive_links: usize,
    pub drained: Vec<String>,
    /// What the last sweep could not read or set, or why it sent nothing.
    pub problems: Vec<String>,
    pub heavy_sweeps: u64,
    pub light_sweeps: u64,
    /// How often no engine gave tables that passed their audit.
    pub refused_routings: u64,
    /// How long the last sweep took that changed anything.
    pub last_change_seconds: Option<f64>,
    pub smps_sent: u64,
    pub forwarding_blocks_sent: u64,
    pub routes_moved: u64,
    /// The traps so far, by number. Those that the specification lacks count as `other`.
    pub traps: BTreeMap<String, u64>,
}

/// The status, as the manager and those who show it hold it.
#[derive(Clone, Default)]
pub struct SharedStatus(Arc<Mutex<Status>>);

impl SharedStatus {
    pub fn lock(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Status {
    /// The subnet's size, in words.
    pub fn extent(&self) -> String {
        format!(
            "{} and {}",
            count(self.switches, "switch"),
            count(self.adapter_ports, "adapter port")
        )
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "The manager on {} is {}, with priority {}.",
            self.port, self.state, self.priority
        )?;

        if let Some(master) = &self.master {
            return write!(f, "\nIt stands by for {master}.");
        }

        write!(f, "\nThe subnet has {}.", self.extent())?;
        let links = count(self.active_links + self.inactive_links, "link");
        write!(f, " Active are {} of {links}.", self.active_links)?;

        if let Some(engine) = &self.engine {
            write!(f, "\nThe routes are by {engine}.")?;
        }
        for name in &self.drained {
            write!(f, "\nDrained: {name}")?;
        }
        for problem in &self.problems {
            write!(f, "\nProblem: {problem}")?;
        }

        Ok(())
    }
}
