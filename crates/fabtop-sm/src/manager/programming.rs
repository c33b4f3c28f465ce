//! From a swept subnet to one that is up: LIDs, audited routes, settings and then the links.

use super::Manager;
use super::sweeping::{log_each, sentences};
use crate::administrator::Service;
use anyhow::{Result, ensure};
use fabtop_administration::Snapshot;
use fabtop_infiniband::client::Client;
use fabtop_infiniband::wire::port_info;
use fabtop_model::text::count;
use fabtop_subnet::routes::{self, Drained, Present};
use fabtop_subnet::{Changes, Programmer, Settings, lids};
use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

/// The longest that a finished plan waits to be sent.
const LISTENING_STEP: Duration = Duration::from_millis(1);

/// What one pass changed, and what it could not.
pub struct Pass {
    pub changes: Changes,
    pub problems: Vec<String>,
}

impl Manager {
    /// Makes the subnet what it is to be. After an error nothing has been sent.
    pub(super) fn program(&mut self) -> Result<Pass> {
        let options = self.config.options.clone();
        let partitions = self.config.partitions.clone();
        let settings = Settings {
            options: &options,
            partitions: &partitions,
            is_new_master: self.is_new_master && self.administrator.is_some(),
            is_last_sweep: self.args.once,
            is_dry_run: self.args.dry_run,
        };

        Programmer::new(&mut self.client, settings).read_forwarding_tables(&mut self.subnet);
        self.assign_lids()?;
        if self.needs_plan {
            self.plan_routes_somehow()?;
        }
        ensure!(!self.client.is_stopped(), "interrupted");

        let started = Instant::now();
        let managers = self.managers();
        let mut programmer = Programmer::new(&mut self.client, settings);
        programmer.configure(&mut self.subnet);
        tracing::debug!(took = ?started.elapsed(), "sent the tables");

        let publish = |administrator: &Service, subnet: &fabtop_subnet::Subnet| {
            administrator.publish(Snapshot {
                subnet: subnet.clone(),
                options: options.clone(),
                partitions: partitions.clone(),
                managers: managers.clone(),
            });
        };

        // A host asks for its groups as soon as its link is active.
        if let Some(administrator) = &self.administrator {
            publish(administrator, &self.subnet);
            programmer.write_multicast_tables(&mut self.subnet, &administrator.groups());
        }

        let stuck_ports = self.subnet.stuck_ports();
        programmer.activate(&mut self.subnet);
        self.needs_plan |= self.subnet.stuck_ports() != stuck_ports;
        self.needs_sweep |= self.needs_plan;

        let (changes, problems) = programmer.finish();
        if let Some(administrator) = &self.administrator
            && changes.activated_ports > 0
        {
            publish(administrator, &self.subnet);
        }

        tracing::debug!(smps = self.client.sent(), took = ?started.elapsed(), "programmed");
        self.is_new_master = false;
        self.count(&changes);

        let mut problems = sentences(&problems);
        if let Err(error) = self.save_state() {
            problems.push(format!("{error:#}"));
        }
        Ok(Pass { changes, problems })
    }

    /// Sends what joins and leaves have changed, and returns what could not be set.
    pub(super) fn program_multicast(&mut self) -> Vec<String> {
        let Some(administrator) = &self.administrator else {
            return Vec::new();
        };

        let settings = Settings {
            options: &self.config.options,
            partitions: &self.config.partitions,
            is_new_master: false,
            is_last_sweep: false,
            is_dry_run: false,
        };

        let mut programmer = Programmer::new(&mut self.client, settings);
        programmer.write_multicast_tables(&mut self.subnet, &administrator.groups());

        let (_, problems) = programmer.finish();
        sentences(&problems)
    }

    fn assign_lids(&mut self) -> Result<()> {
        let options = &self.config.options;
        let before = self.state.lids.clone();

        let prefers_store = options.honor_guid2lid_file;
        lids::assign(
            &mut self.subnet,
            &mut self.state.lids,
            options.lmc,
            prefers_store,
        )?;

        self.needs_plan |= self.state.lids != before;
        Ok(())
    }

    /// After a failure, routes over what is drained are better than none.
    fn plan_routes_somehow(&mut self) -> Result<()> {
        let drained = self.state.drained.clone();

        match self.plan_routes(&drained) {
            Err(refusal) if !drained.is_empty() => {
                self.plan_routes(&BTreeSet::new())?;
                tracing::warn!("what is drained is in use again, since without it {refusal:#}");
                Ok(())
            }
            planned => planned,
        }
    }

    /// Chooses and audits the routes. After a refusal the earlier plan still holds.
    pub(super) fn plan_routes(&mut self, drained: &BTreeSet<Drained>) -> Result<()> {
        let present = match self.engine {
            _ if self.discards_routes => Present::Discarded,
            Some(engine) if !self.is_new_master || !self.obeys_other_manager() => {
                Present::MadeBy(engine)
            }
            _ => Present::Kept,
        };

        let started = Instant::now();
        let config = &self.config;
        let subnet = &mut self.subnet;

        let plan = listening(&mut self.client, || {
            routes::plan(subnet, &config.policy, &config.options, drained, present)
        });
        let plan = plan.inspect_err(|_| self.status.lock().refused_routings += 1)?;

        log_each(&plan.notes, |note| tracing::warn!("{note}"));
        if let Some(engine) = plan.engine {
            let routes = count(plan.pairs, "route");
            let seconds = started.elapsed().as_secs_f64();
            tracing::info!(
                "{} chose and audited {routes} in {seconds:.2} s",
                engine.name()
            );
        }

        // A running subnet is worth more than its files, so only a first pass stops for them.
        self.engine = plan.engine;
        let saved = self.save_state();
        if self.is_new_master {
            saved?;
        }

        self.status.lock().engine = plan.engine.map(|engine| engine.name().to_owned());
        self.needs_plan = false;
        self.discards_routes = false;
        Ok(())
    }

    /// Writes those files of the state that are out of date.
    fn save_state(&mut self) -> Result<()> {
        let m_key = self.config.options.m_key;

        self.state.save_before_sending(m_key, self.engine)?;
        self.state.save_torus(self.subnet.torus.as_ref())
    }

    /// Whether the routes are another manager's, whatever engine this one used last.
    fn obeys_other_manager(&self) -> bool {
        let own = &self.subnet[self.subnet.own_port()];
        own.get(port_info::SM_LID) != own.get(port_info::LID)
    }

    fn managers(&self) -> Vec<fabtop_model::Manager> {
        let mut own = self.mailbox.lock().identity.manager();
        own.activity = Some(self.client.sent() as u32);

        let others = self.rivals.iter().map(|rival| rival.manager.clone());
        [own].into_iter().chain(others).collect()
    }

    fn count(&self, changes: &Changes) {
        let mut status = self.status.lock();

        status.forwarding_blocks_sent += changes.forwarding_blocks as u64;
        status.routes_moved += changes.moved_routes as u64;
    }
}

/// Does long work on another thread, so that standby managers do not take this one for dead.
fn listening<T: Send>(client: &mut Client, work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() {
            client.listen(LISTENING_STEP);
        }

        worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
