//! Going from discovering to standby or master, and back.

use super::Manager;
use super::sweeping::Scope;
use super::traps::Suspects;
use crate::election::{self, Rival, Role};
use crate::port::{Identity, ManagerFlag, Order};
use anyhow::{Result, bail};
use fabtop_infiniband::wire::{attribute, port_info};
use fabtop_model::{Guid, Lid, Manager as SmInfo};
use fabtop_subnet::capability;

/// The manager's state in elections.
#[derive(Clone, Debug, PartialEq)]
pub enum Post {
    /// It is looking for other managers.
    Discovering,
    /// It polls another.
    Standby(Watch),
    Master,
    /// A master has told it to take no part.
    NotActive,
}

/// A standby's knowledge of the manager that it polls.
#[derive(Clone, Debug, PartialEq)]
pub struct Watch {
    /// Its last answer.
    rival: Rival,
    /// The polls in a row in which it was not a working master.
    misses: u32,
}

impl Manager {
    /// Tells all that a manager runs on this port, unless another does.
    pub(super) fn raise_flag(&mut self) -> Result<()> {
        let own = self.subnet.own_port();
        let sm_key = self.config.options.sm_key;

        let is_flagged = self.subnet.is_capable(own, capability::IS_SM);
        if is_flagged && !election::ask(&self.subnet, &mut self.client, &[own], sm_key).is_empty() {
            bail!(
                "another subnet manager runs on {}; stop it, or choose another port",
                self.port
            );
        }

        self.flag = Some(ManagerFlag::raise(&self.port)?);
        self.show_identity();

        // The administrator answers from this, and other managers are found by it.
        election::read_flags(&mut self.subnet, &mut self.client, &[own]);
        Ok(())
    }

    /// Makes itself known before the first election, unless that has been decided.
    ///
    /// A master may hand over to a manager that is still discovering, so it is shown only a standby.
    pub(super) fn enter_election(&mut self) -> Result<()> {
        if self.rivals.iter().any(Rival::is_master) {
            return Ok(());
        }

        // Of two managers that start together, the later to raise its flag now sees the other's.
        self.raise_flag()?;
        let ports: Vec<_> = self.subnet.end_ports().collect();
        election::read_flags(&mut self.subnet, &mut self.client, &ports);

        self.survey_rivals(&Scope::Everything);
        Ok(())
    }

    /// Has the managers that are still starting asked again, since no trap tells what they become.
    pub(super) fn watch_undecided_rivals(&self, suspects: &mut Suspects) {
        let subnet = &self.subnet;
        let asks_silent = suspects.silent_rechecks > 0;
        suspects.silent_rechecks = suspects.silent_rechecks.saturating_sub(1);

        for port in election::manager_ports(subnet).filter(|&port| port != subnet.own_port()) {
            let is_there = |rival: &&Rival| Some(rival.manager.port_guid) == subnet[port].guid;
            let is_undecided = match self.rivals.iter().find(is_there) {
                Some(rival) => rival.is_trusted && rival.manager.state == SmInfo::DISCOVERING,
                None => asks_silent,
            };

            if is_undecided {
                suspects.ports.extend(subnet[port].lid);
            }
        }
    }

    pub(super) fn take_post(&mut self, post: Post) {
        match &post {
            Post::Discovering => tracing::info!("looking for a master"),
            Post::Standby(watch) => {
                tracing::info!(
                    "standing by for {}",
                    self.name_of(watch.rival.manager.port_guid)
                );
            }
            Post::Master => tracing::info!("this manager is master"),
            Post::NotActive => tracing::warn!("the master has told this manager to be inactive"),
        }

        // Whatever was known of the tables, another master may change them.
        self.subnet.forget_tables();
        self.needs_plan = true;
        self.is_new_master = true;
        if let Some(administrator) = &self.administrator {
            administrator.resign();
        }

        self.post = post;
        self.status.lock().subnet_up = false;
        self.show_identity();
    }

    pub(super) fn stand_by(&mut self, rival: Rival) {
        if !rival.is_trusted {
            tracing::warn!("the master has another SM_Key; give all managers the same sm_key");
        }

        self.take_post(Post::Standby(Watch { rival, misses: 0 }));
    }

    /// Puts the manager's state where other managers and users read it.
    pub(super) fn show_identity(&mut self) {
        let options = &self.config.options;
        let mut identity = Identity {
            guid: self.port.guid.map_or(0, |guid| guid.0),
            priority: options.sm_priority,
            state: SmInfo::DISCOVERING,
            declines_handover: false,
            sm_key: options.sm_key,
            m_key: options.m_key,
            is_flagged: self.flag.is_some(),
        };

        let mut master = None;
        match &self.post {
            Post::Discovering => {}
            Post::Master => identity.state = SmInfo::MASTER,
            Post::NotActive => identity.state = SmInfo::NOT_ACTIVE,
            Post::Standby(Watch { rival, .. }) => {
                identity.state = SmInfo::STANDBY;
                master = Some(self.name_of(rival.manager.port_guid));

                // A master would hand over to a lower GUID, but only a priority is a reason to.
                identity.declines_handover = rival.is_master()
                    && rival.manager.priority == identity.priority
                    && !rival.outranks(&identity);
            }
        }
        self.mailbox.lock().identity = identity;

        let mut status = self.status.lock();
        status.state = identity.manager().state_name().to_owned();
        status.priority = identity.priority;
        status.master = master;
    }

    pub(super) fn name_of(&self, port: Guid) -> String {
        match self.subnet.find_port(port) {
            Some(port) => self.subnet.port_name(port),
            None => port.to_string(),
        }
    }

    /// Takes the post that the other managers leave it, and tells whether it may program.
    pub(super) fn elect(&mut self) -> bool {
        let identity = self.mailbox.lock().identity;
        let rivals = self.rivals.clone();

        let role = match self.post {
            Post::Master => election::of_master(&identity, &rivals),
            _ => election::of_newcomer(&identity, &rivals),
        };

        match role {
            Role::Lead if self.post == Post::Master => return true,
            Role::Lead => {
                self.take_post(Post::Master);
                return true;
            }
            Role::StandBy(rival) => self.stand_by(rival.clone()),
            Role::HandOver(rival) => return !self.hand_over(rival),
            Role::AwaitHandover(rival) => {
                let name = self.name_of(rival.manager.port_guid);
                tracing::warn!("{name} is master too, so nothing is sent until it has handed over");

                self.subnet.forget_tables();
                self.announce_to(rival.manager.port_guid);
            }
        }

        false
    }

    /// Gives up the subnet, unless the other manager is known not to have taken it.
    fn hand_over(&mut self, rival: &Rival) -> bool {
        let guid = rival.manager.port_guid;
        tracing::info!("handing over to {}", self.name_of(guid));

        let is_accepted = self.give_order(guid, Order::Handover, SmInfo::MASTER);
        if is_accepted || rival.is_master() {
            self.stand_by(rival.clone());
            return true;
        }

        tracing::warn!("the handover was not accepted, so this manager stays master");
        false
    }

    fn give_order(&mut self, to: Guid, order: Order, own_state: u8) -> bool {
        let Some(port) = self.subnet.find_port(to) else {
            return false;
        };

        let mut identity = self.mailbox.lock().identity;
        identity.state = own_state;
        let info = identity.sm_info(self.client.sent() as u32);

        let request = self.subnet.request(port, attribute::SM_INFO, order as u32);
        self.client.ask(request.setting(&info)).is_ok()
    }

    fn announce_to(&mut self, master: Guid) {
        let own = &self.subnet[self.subnet.own_port()];
        let own_lid = Lid::assigned(own.get(port_info::LID));

        let master_port = self.subnet.find_port(master);
        let master_lid =
            master_port.and_then(|port| Lid::assigned(self.subnet[port].get(port_info::LID)));

        if let (Some(own_lid), Some(master_lid)) = (own_lid, master_lid) {
            let capabilities = own.get(port_info::CAPABILITIES);
            self.mailbox
                .lock()
                .announce_priority(own_lid, capabilities, master_lid);
        }
    }

    /// Does what another manager has ordered.
    pub(super) fn obey(&mut self, order: Order, from: Guid) {
        match order {
            Order::Handover => {
                tracing::info!("{} has handed over", self.name_of(from));
                self.take_post(Post::Master);

                // The specification has this sent while the new master still stands by.
                self.give_order(from, Order::Acknowledge, SmInfo::STANDBY);
            }
            Order::Disable => self.take_post(Post::NotActive),
            Order::Standby | Order::Discover => self.take_post(Post::Discovering),
            Order::Acknowledge => {}
        }
    }

    /// Asks the manager for which it stands by whether that still works.
    pub(super) fn poll_master(&mut self, mut watch: Watch) {
        let guid = watch.rival.manager.port_guid;
        let ports: Vec<_> = self.subnet.find_port(guid).into_iter().collect();
        let sm_key = self.config.options.sm_key;

        watch.misses += 1;
        if let Some(rival) = election::ask(&self.subnet, &mut self.client, &ports, sm_key).pop() {
            if rival.is_master() && rival.manager.activity != watch.rival.manager.activity {
                watch.misses = 0;
            }
            watch.rival = rival;
        }

        // The survey that follows tells a dead master from one that a broken route hides.
        if watch.misses >= self.config.missed_polls().max(1) {
            tracing::warn!("{} is no working master", self.name_of(guid));
            return self.take_post(Post::Discovering);
        }

        if watch.rival.is_trusted && watch.rival.manager.priority < self.config.options.sm_priority
        {
            self.announce_to(guid);
        }

        self.post = Post::Standby(watch);
        self.show_identity();
    }
}
