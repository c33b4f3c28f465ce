//! Bringing the manager's knowledge of the subnet and of other managers up to date.

use super::Manager;
use super::roles::Post;
use crate::election;
use fabtop_infiniband::client::Settings;
use fabtop_model::{Lid, Problem};
use fabtop_subnet::PortAt;
use fabtop_subnet::sweep::{self, Access, SweepError, Swept};
use std::collections::BTreeSet;
use std::time::Instant;

/// A whole fabric that comes or goes must not bury the log.
const MAX_LOGGED: usize = 40;

/// How often a request is sent on a subnet that loses many.
const ATTEMPTS_WITH_LOSSES: u32 = 16;

/// How much of the subnet is read.
#[derive(Debug)]
pub enum Scope {
    /// Every link and every port.
    Everything,
    /// What lies around the switches that say that they have changed.
    Changes,
    /// What lies around the ports that have these LIDs.
    Around(BTreeSet<Lid>),
}

impl Manager {
    pub(super) fn sweep(&mut self, scope: &Scope) -> Result<Swept, SweepError> {
        let suspects = match scope {
            Scope::Everything => return self.sweep_once(true, None),
            Scope::Changes => None,
            Scope::Around(lids) => Some(lids),
        };

        let swept = self.sweep_once(false, suspects)?;
        if swept.needs_heavy_sweep {
            return self.sweep_once(true, None);
        }
        Ok(swept)
    }

    fn sweep_once(
        &mut self,
        is_heavy: bool,
        suspects: Option<&BTreeSet<Lid>>,
    ) -> Result<Swept, SweepError> {
        let started = Instant::now();
        let access = Access {
            m_keys: &self.state.m_keys(self.config.options.m_key),
            is_master: matches!(self.post, Post::Master),
        };

        let swept = if is_heavy {
            sweep::heavy(&mut self.subnet, &mut self.client, access)
        } else {
            sweep::light(&mut self.subnet, &mut self.client, access, suspects)
        };
        self.status.lock().count_sweep(is_heavy, started.elapsed());
        let swept = swept?;

        self.needs_plan |= !swept.events.is_empty();
        log_each(&swept.events, |event| tracing::info!("{event}"));
        tracing::debug!(is_heavy, smps = self.client.sent(), took = ?started.elapsed(), "swept");

        Ok(swept)
    }

    /// Asks other managers for their state. After a trap, only those are asked that may have news.
    pub(super) fn survey_rivals(&mut self, scope: &Scope) {
        let own = self.subnet.own_port();
        let mut ports: Vec<PortAt> = election::manager_ports(&self.subnet).collect();
        ports.retain(|&port| port != own);

        let subnet = &self.subnet;
        let is_unchanged = |port: PortAt| match scope {
            Scope::Around(lids) => subnet[port].lid.is_some_and(|lid| !lids.contains(&lid)),
            Scope::Everything | Scope::Changes => false,
        };

        self.rivals.retain(|rival| {
            let port = subnet.find_port(rival.manager.port_guid);
            port.is_some_and(|port| ports.contains(&port) && is_unchanged(port))
        });
        ports.retain(|&port| !is_unchanged(port));

        let sm_key = self.config.options.sm_key;
        if self.post != Post::Master {
            let rivals = election::survey(subnet, &mut self.client, ports, sm_key);
            return self.rivals.extend(rivals);
        }

        // A manager that hangs must not keep the master from its work. The next sweep asks again.
        self.client.set_attempts(1);
        self.rivals
            .extend(election::ask(subnet, &mut self.client, &ports, sm_key));
        self.client.set_attempts(self.attempts);
    }

    /// Problems that change come from lost MADs, which more attempts cure. Those that stay come
    /// from dead nodes, for which more attempts only cost time.
    pub(super) fn adapt_attempts(&mut self, problems: &[String], earlier: &[String]) {
        self.attempts = if problems == earlier {
            Settings::default().attempts
        } else {
            ATTEMPTS_WITH_LOSSES
        };
        self.client.set_attempts(self.attempts);
    }

    /// Puts the subnet's size and these problems in the status.
    pub(super) fn show_subnet(&self, problems: Vec<String>) {
        let subnet = &self.subnet;
        let mut status = self.status.lock();

        status.switches = subnet.switches().count();
        status.adapter_ports = subnet.end_ports().count() - status.switches;

        status.active_links = 0;
        status.inactive_links = 0;
        for port in subnet.ports() {
            match subnet[port].peer.filter(|&peer| port <= peer) {
                Some(peer) if subnet[port].is_active() && subnet[peer].is_active() => {
                    status.active_links += 1;
                }
                Some(_) => status.inactive_links += 1,
                None => {}
            }
        }

        status.drained.clear();
        for item in &self.state.drained {
            let mut name = item.name(subnet);
            if item.is_in_use(subnet) {
                name += ", which is IN USE for now";
            }
            status.drained.push(name);
        }

        status.subnet_up =
            matches!(self.post, Post::Master) && problems.is_empty() && !self.needs_plan;
        status.problems = problems;
        status.smps_sent = self.client.sent();
    }
}

pub(super) fn sentences(problems: &[Problem]) -> Vec<String> {
    let sentence = |problem: &Problem| format!("{} {}", problem.subject, problem.message);
    problems.iter().map(sentence).collect()
}

/// Logs the first lines, and the number of the others.
pub(super) fn log_each(lines: &[String], log: impl Fn(&str)) {
    for line in lines.iter().take(MAX_LOGGED) {
        log(line);
    }

    if lines.len() > MAX_LOGGED {
        log(&format!("and {} more like these", lines.len() - MAX_LOGGED));
    }
}
