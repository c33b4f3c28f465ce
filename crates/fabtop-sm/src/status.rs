//! What the manager tells of itself.

use fabtop_administration::Totals;
use fabtop_infiniband::client::Client;
use fabtop_model::text::count;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The version of `status --json`, whose fields are only ever added to.
const SCHEMA_VERSION: u32 = 1;

/// No sweep should take this long, even of a large subnet with many dead nodes.
const STUCK_AFTER: Duration = Duration::from_secs(300);

/// The manager's state and totals. Its text is safe for a terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub schema_version: u32,
    /// Whether it is master of a subnet that is up, or stands by. Only a snapshot has this.
    pub healthy: bool,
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
    /// The time that all those sweeps took to read the subnet.
    pub heavy_sweep_seconds: f64,
    pub light_sweep_seconds: f64,
    /// How often no engine gave tables that passed their audit.
    pub refused_routings: u64,
    /// How long the last sweep took that changed anything.
    pub last_change_seconds: Option<f64>,
    pub smps_sent: u64,
    pub smps_lost: u64,
    pub forwarding_blocks_sent: u64,
    pub routes_moved: u64,
    /// The traps so far, by number. Those that the specification lacks count as `other`.
    pub traps: BTreeMap<String, u64>,
    pub administrator: Totals,
    /// When the manager last came back to its loop.
    #[serde(skip)]
    pub last_turn: Option<Instant>,
}

/// The status, as the manager and those who show it hold it.
#[derive(Clone, Default)]
pub struct SharedStatus(Arc<Mutex<Status>>);

impl SharedStatus {
    pub fn lock(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The status as it is to be shown now.
    pub fn snapshot(&self) -> Status {
        let status = self.lock().clone();
        status.judged(Instant::now())
    }
}

impl Status {
    pub fn is_master(&self) -> bool {
        self.state == "master"
    }

    /// Whether the subnet's size is current. Only a master sweeps, and its first sweep takes time.
    pub fn knows_subnet(&self) -> bool {
        self.is_master() && (self.subnet_up || !self.problems.is_empty())
    }

    /// Counts a sweep that has ended.
    pub fn count_sweep(&mut self, is_heavy: bool, took: Duration) {
        if is_heavy {
            self.heavy_sweeps += 1;
            self.heavy_sweep_seconds += took.as_secs_f64();
        } else {
            self.light_sweeps += 1;
            self.light_sweep_seconds += took.as_secs_f64();
        }
    }

    /// Notes that the manager is back in its loop, and what it has sent.
    pub fn note_turn(&mut self, client: &Client) {
        self.last_turn = Some(Instant::now());
        self.smps_sent = client.sent();
        self.smps_lost = client.lost();
    }

    fn judged(mut self, now: Instant) -> Status {
        self.schema_version = SCHEMA_VERSION;
        self.healthy = self.subnet_up || self.state == "standby";

        // The last good news of a manager that hangs would otherwise stand for ever.
        let absence = self.last_turn.map(|turn| now.duration_since(turn));
        if let Some(absence) = absence.filter(|&absence| absence >= STUCK_AFTER) {
            self.healthy = false;
            self.subnet_up = false;
            self.problems.push(format!(
                "the manager has been at one step for {} s; restart it",
                absence.as_secs()
            ));
        }

        self
    }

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
            write!(f, "\nIt stands by for {master}.")?;
        }

        if self.knows_subnet() {
            write!(f, "\nThe subnet has {}.", self.extent())?;
            let links = count(self.active_links + self.inactive_links, "link");
            write!(f, " Active are {} of {links}.", self.active_links)?;

            if let Some(engine) = &self.engine {
                write!(f, "\nThe routes are by {engine}.")?;
            }
        } else if self.is_master() {
            write!(f, "\nIt is bringing the subnet up.")?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn status(state: &str, subnet_up: bool) -> Status {
        Status {
            state: state.to_owned(),
            subnet_up,
            last_turn: Some(Instant::now()),
            ..Status::default()
        }
    }

    #[test]
    fn only_a_standby_and_the_master_of_a_whole_subnet_are_healthy() {
        let is_healthy = |state, is_up| status(state, is_up).judged(Instant::now()).healthy;

        assert!(is_healthy("master", true));
        assert!(is_healthy("standby", false));
        assert!(!is_healthy("master", false));
        assert!(!is_healthy("discovering", false));
        assert!(!is_healthy("not active", false));
    }

    #[test]
    fn a_manager_that_hangs_is_not_healthy() {
        let stuck = status("master", true).judged(Instant::now() + 2 * STUCK_AFTER);

        assert!(!stuck.healthy && !stuck.subnet_up);
        assert!(stuck.to_string().ends_with("restart it"));
    }

    #[test]
    fn a_subnet_that_is_not_known_yet_is_not_called_empty() {
        assert!(!status("master", false).to_string().contains("0 switches"));
    }
}
