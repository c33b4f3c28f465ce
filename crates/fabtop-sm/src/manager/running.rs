//! The loop of a manager that stays: what is due when.

use super::Manager;
use super::roles::Post;
use super::sweeping::{Scope, log_each, sentences};
use super::traps::Suspects;
use crate::administrator::Service;
use crate::control::Control;
use anyhow::Result;
use fabtop_subnet::sweep::SweepError;
use signal_hook::consts::SIGHUP;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A MAD ends the wait at once. This is how long a command or a join may go unnoticed.
const LISTENING_STEP: Duration = Duration::from_millis(10);

/// After a sweep with problems, the wait for the next doubles between these.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(300);

/// A link that is down is looked at this often, since no trap tells that it is back.
const OWN_LINK_RETRY: Duration = Duration::from_secs(1);

/// Any host can send traps, so those that tell of no link start a sweep only this often.
const HOST_TRAP_INTERVAL: Duration = Duration::from_millis(500);

/// A port that repeats a fault is logged again after this.
const FAULT_LOG_INTERVAL: Duration = Duration::from_secs(60);

/// When each kind of work is next due.
struct Schedule {
    heavy_sweep: Option<Instant>,
    retry_wait: Duration,
    last_periodic: Instant,
    last_for_hosts: Instant,
    last_poll: Instant,
    last_fault_log: Instant,
    suspects: Suspects,
}

impl Schedule {
    fn new() -> Schedule {
        let now = Instant::now();

        Schedule {
            heavy_sweep: Some(now),
            retry_wait: FIRST_RETRY,
            last_periodic: now,
            last_for_hosts: now,
            last_poll: now,
            last_fault_log: now,
            suspects: Suspects::default(),
        }
    }

    fn sweep_now(&mut self) {
        self.heavy_sweep = Some(Instant::now());
        self.retry_wait = FIRST_RETRY;
    }

    fn retry_later(&mut self) {
        if self.heavy_sweep.is_none() {
            self.heavy_sweep = Some(Instant::now() + self.retry_wait);
            self.retry_wait = (self.retry_wait * 2).min(LAST_RETRY);
        }
    }
}

impl Manager {
    /// Manages the subnet, or stands by, until a signal ends it.
    pub fn run(&mut self) -> Result<()> {
        let hangup = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(SIGHUP, hangup.clone())?;

        let control = Control::listen(&self.args.state, self.status.clone())?;
        self.administrator = Some(Service::start(&self.port, self.status.clone())?);
        tracing::info!(
            "fabtop-sm {} runs on {}",
            env!("CARGO_PKG_VERSION"),
            self.port
        );

        let mut schedule = Schedule::new();
        while !self.client.is_stopped() {
            if hangup.swap(false, Ordering::Relaxed) {
                self.reload();
                schedule.sweep_now();
            }

            let order = self.mailbox.lock().order.take();
            if let Some((order, from)) = order {
                self.obey(order, from);
                schedule.sweep_now();
            }

            if std::mem::take(&mut self.needs_sweep) {
                schedule.sweep_now();
            }
            self.work(&mut schedule)?;

            for request in control.requests.try_iter() {
                let answer = self.carry_out(&request.command);
                self.follow_up();

                // Whoever asked may have gone.
                let _ = request
                    .answer
                    .send(answer.map_err(|error| format!("{error:#}")));
            }

            self.status.lock().note_turn(&self.client);
            if let Some(administrator) = &self.administrator {
                administrator.read_table(&mut self.client);
            }
            self.client.listen(LISTENING_STEP);
        }

        tracing::info!("stopping; the switches keep their tables");
        Ok(())
    }

    fn follow_up(&mut self) {
        let problems = self.status.lock().problems.clone();
        self.show_subnet(problems);
    }

    fn work(&mut self, schedule: &mut Schedule) -> Result<()> {
        match self.post.clone() {
            Post::NotActive => {}
            Post::Standby(watch) => {
                if schedule.last_poll.elapsed() >= self.config.poll_interval() {
                    self.poll_master(watch);
                    schedule.last_poll = Instant::now();
                    schedule.sweep_now();
                }
            }
            Post::Discovering | Post::Master => match self.due_sweep(schedule) {
                Some(scope) => self.sweep_and_program(&scope, schedule)?,
                None => self.follow_groups(schedule),
            },
        }

        Ok(())
    }

    fn due_sweep(&mut self, schedule: &mut Schedule) -> Option<Scope> {
        let now = Instant::now();
        let options = self.config.options.clone();

        if schedule.last_fault_log.elapsed() >= FAULT_LOG_INTERVAL {
            schedule.suspects.logged.clear();
            schedule.last_fault_log = now;
        }
        self.take_traps(&mut schedule.suspects);

        if schedule.heavy_sweep.take_if(|due| *due <= now).is_some() {
            schedule.suspects.switches.clear();
            schedule.suspects.ports.clear();
            return Some(Scope::Everything);
        }
        if self.post != Post::Master {
            return None;
        }

        let suspects = &mut schedule.suspects;
        if options.sweep_on_trap && !suspects.switches.is_empty() {
            return Some(Scope::Around(std::mem::take(&mut suspects.switches)));
        }

        let interval = Duration::from_secs(options.sweep_interval.into());
        if !interval.is_zero() && schedule.last_periodic.elapsed() >= interval {
            return Some(if options.force_heavy_sweep {
                Scope::Everything
            } else {
                Scope::Changes
            });
        }

        let has_host_traps = suspects.are_unknown || !suspects.ports.is_empty();
        if !has_host_traps || schedule.last_for_hosts.elapsed() < HOST_TRAP_INTERVAL {
            return None;
        }

        schedule.last_for_hosts = now;
        if suspects.ports.is_empty() {
            suspects.are_unknown = false;
            return Some(Scope::Changes);
        }
        Some(Scope::Around(std::mem::take(&mut suspects.ports)))
    }

    /// It fails only if the manager cannot run on this port at all.
    fn sweep_and_program(&mut self, scope: &Scope, schedule: &mut Schedule) -> Result<()> {
        let started = Instant::now();

        let swept = match self.sweep(scope) {
            Ok(swept) => swept,
            Err(SweepError::Interrupted) => return Ok(()),
            Err(error) => {
                self.wait_for_own_port(&error, schedule);
                return Ok(());
            }
        };

        let rivals_before = self.rival_states();
        self.survey_rivals(scope);
        if self.flag.is_none() {
            self.enter_election()?;
        }

        let may_program = self.elect();
        if self.flag.is_none() {
            self.raise_flag()?;
        }

        self.watch_undecided_rivals(&mut schedule.suspects);
        let has_news = swept.has_changes || self.rival_states() != rivals_before;

        let mut problems = sentences(&swept.problems);
        if may_program && (has_news || self.is_new_master) {
            problems.extend(self.program_and_log(started));
            self.report(problems, scope, schedule);
        } else if !may_program {
            if self.post == Post::Master {
                problems.push("another manager is master too, and has not handed over".to_owned());
            }

            self.show_subnet(problems);
            schedule.last_poll = Instant::now();
            schedule.heavy_sweep = Some(Instant::now() + self.config.poll_interval());
        }

        if !matches!(scope, Scope::Around(_)) {
            schedule.last_periodic = Instant::now();
        }
        self.status.lock().smps_sent = self.client.sent();
        Ok(())
    }

    fn rival_states(&self) -> Vec<(fabtop_model::Guid, u8, u8)> {
        let managers = self.rivals.iter().map(|rival| &rival.manager);
        let mut states: Vec<_> = managers
            .map(|sm| (sm.port_guid, sm.priority, sm.state))
            .collect();

        states.sort();
        states
    }

    /// Programs the subnet, and returns the problems.
    fn program_and_log(&mut self, started: Instant) -> Vec<String> {
        let pass = match self.program() {
            Ok(pass) => pass,
            Err(error) => {
                // The trees need no routes, and must still leave the links that have failed.
                let mut problems = vec![format!("{error:#}")];
                if !self.is_new_master {
                    problems.extend(self.program_multicast());
                }
                return problems;
            }
        };

        let phrases = pass.changes.phrases();
        if !phrases.is_empty() {
            let seconds = started.elapsed().as_secs_f64();
            self.status.lock().last_change_seconds = Some(seconds);

            tracing::info!("set in {seconds:.2} s: {}", phrases.join("; "));
            log_each(&pass.changes.moved_lids, |moved| {
                tracing::warn!("moved {moved}")
            });
        }

        pass.problems
    }

    fn report(&mut self, mut problems: Vec<String>, scope: &Scope, schedule: &mut Schedule) {
        if self.client.is_stopped() {
            return;
        }

        let before = self.status.lock().clone();

        // Only a heavy sweep looks again at all that was wrong.
        let is_heavy = matches!(scope, Scope::Everything);
        if !is_heavy && problems.is_empty() && schedule.heavy_sweep.is_some() {
            problems = before.problems.clone();
        }

        if problems.is_empty() {
            schedule.retry_wait = FIRST_RETRY;
        } else {
            self.adapt_attempts(&problems, &before.problems);
            schedule.retry_later();
        }
        if problems != before.problems {
            log_each(&problems, |problem| tracing::error!("{problem}"));
        }

        self.show_subnet(problems);
        let status = self.status.lock();
        if status.subnet_up && !before.subnet_up {
            tracing::info!("the subnet is up, with {}", status.extent());
        }
    }

    /// The link may come back to another subnet, which has a master of its own.
    fn wait_for_own_port(&mut self, error: &SweepError, schedule: &mut Schedule) {
        let problems = vec![error.to_string()];
        if problems != self.status.lock().problems {
            tracing::error!("{error}");
        }

        if self.post != Post::Discovering {
            self.take_post(Post::Discovering);
        }
        self.show_subnet(problems);
        schedule.heavy_sweep = Some(Instant::now() + OWN_LINK_RETRY);
    }

    fn follow_groups(&mut self, schedule: &mut Schedule) {
        let has_programmed = self.post == Post::Master && !self.is_new_master;
        if !has_programmed
            || !self
                .administrator
                .as_ref()
                .is_some_and(Service::has_new_groups)
        {
            return;
        }

        let mut failures = self.program_multicast();
        if !failures.is_empty() {
            let mut problems = self.status.lock().problems.clone();
            failures.retain(|failure| !problems.contains(failure));
            problems.extend(failures);

            self.report(problems, &Scope::Changes, schedule);
        }
    }
}
