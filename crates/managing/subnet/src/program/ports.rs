//! Setting each port's PortInfo, and taking its link from Init through Armed to Active.

use super::port_settings::{self, Setting};
use super::{Programmer, Smp};
use crate::model::{Attribute, PortAt, Subnet, capability};
use fabtop_infiniband::client::Failure;
use fabtop_infiniband::wire::{Field, SMP_DATA_BYTES, attribute, port_info};
use fabtop_model::{Lid, PortState};
use rustc_hash::FxHasher;
use std::hash::Hasher;

/// The bit of the modifier by which a manager says that it knows the speeds from FDR on.
const KNOWS_EXTENDED_SPEEDS: u32 = 1 << 31;

/// The codes of states in PortInfo.
const ARMED: u64 = 3;
const ACTIVE: u64 = 4;

/// The fields in which 0 asks for no change. So widths and speeds stay as the site has set them.
const LEFT_ALONE: [Field; 7] = [
    port_info::STATE,
    port_info::PHYSICAL_STATE,
    port_info::WIDTH_ENABLED,
    port_info::SPEED_ENABLED,
    port_info::EXTENDED_SPEED_ENABLED,
    port_info::EXTENDED_SPEED_2_ENABLED,
    port_info::CLIENT_REREGISTER,
];

/// The data of a Set that changes only these settings.
fn encode(subnet: &Subnet, port: PortAt, settings: &[Setting]) -> Attribute {
    let mut info = subnet[port].info.unwrap_or([0; SMP_DATA_BYTES]);

    for field in LEFT_ALONE {
        field.set(&mut info, 0);
    }
    for setting in settings {
        setting.field.set(&mut info, setting.value);
    }

    info
}

/// A port may ignore a setting. This tells whether it is still as it was after the last attempt.
fn digest(subnet: &Subnet, port: PortAt, settings: &[Setting]) -> u64 {
    let mut hasher = FxHasher::default();

    for setting in settings {
        hasher.write_u64(setting.value);
        hasher.write_u64(subnet[port].get(setting.field));
    }
    hasher.finish()
}

fn smp(subnet: &Subnet, port: PortAt, data: Option<Attribute>) -> Smp {
    let mut modifier = u32::from(port.number);
    if subnet.is_capable(port, capability::EXTENDED_SPEEDS) {
        modifier |= KNOWS_EXTENDED_SPEEDS;
    }

    Smp {
        port,
        attribute: attribute::PORT_INFO,
        modifier,
        data,
    }
}

/// The Set that arms a port carries all its settings, and timeouts matter only once it sends.
fn can_wait_for_arming(subnet: &Subnet, port: PortAt, names: &[&str]) -> bool {
    subnet[port].state() == Some(PortState::Init)
        && subnet[port].peer.is_some()
        && names.iter().all(|&name| name == port_settings::TIMEOUTS)
}

fn count_failed_activations(subnet: &mut Subnet) {
    for node in subnet.node_ids() {
        for port in subnet.ports_of(node) {
            let is_waiting = |peer: PortAt| !subnet[port].is_active() || !subnet[peer].is_active();

            subnet[port].failed_activations = if subnet[port].peer.is_some_and(is_waiting) {
                subnet[port].failed_activations.saturating_add(1)
            } else {
                0
            };
        }
    }
}

impl Programmer<'_> {
    pub(super) fn configure_ports(&mut self, subnet: &mut Subnet) {
        // A switch's new M_Key holds at once for all its ports, so those wait for port 0.
        let (end_ports, others): (Vec<PortAt>, Vec<PortAt>) = subnet
            .ports()
            .partition(|&port| subnet[port].guid.is_some());

        for ports in [end_ports, others] {
            let needed_set = |&port: &PortAt| self.needed_set(subnet, port);
            let smps: Vec<Smp> = ports.iter().filter_map(needed_set).collect();

            for (smp, reply) in smps.iter().zip(self.exchange(subnet, &smps)) {
                match reply {
                    Ok(info) => self.learn_reply(subnet, smp.port, info),
                    Err(failure) => self.note_failure(subnet, smp.port, failure, "its PortInfo"),
                }
            }
        }
    }

    fn needed_set(&mut self, subnet: &Subnet, port: PortAt) -> Option<Smp> {
        let settings = port_settings::wanted(subnet, port, &self.settings);

        let mut names = Vec::new();
        if subnet[port].last_set != Some(digest(subnet, port, &settings)) {
            let differs = |setting: &&Setting| subnet[port].get(setting.field) != setting.value;
            names.extend(settings.iter().filter(differs).map(|setting| setting.name));
        }

        let reregisters = self.must_reregister(subnet, port);
        if names.is_empty() && !reregisters {
            return None;
        }

        let waits_for_arming = !reregisters && can_wait_for_arming(subnet, port, &names);
        self.count_settings(subnet, port, names);
        if waits_for_arming {
            return None;
        }

        let mut info = encode(subnet, port, &settings);
        port_info::CLIENT_REREGISTER.set(&mut info, reregisters.into());
        Some(smp(subnet, port, Some(info)))
    }

    fn must_reregister(&self, subnet: &Subnet, port: PortAt) -> bool {
        let sm_lid = Lid::assigned(subnet[port].get(port_info::SM_LID));
        let obeyed_other = sm_lid != subnet[subnet.own_port()].lid;

        subnet[port].guid.is_some()
            && (self.settings.is_new_master || obeyed_other)
            && !self.settings.options.no_clients_rereg
            && subnet.is_capable(port, capability::CLIENT_REREGISTRATION)
    }

    fn count_settings(&mut self, subnet: &Subnet, port: PortAt, mut names: Vec<&'static str>) {
        names.sort_unstable();
        names.dedup();

        for name in names {
            let old_lid = Lid::assigned(subnet[port].get(port_info::LID));

            match (name, old_lid, subnet[port].lid) {
                (port_settings::LID, Some(old), Some(new)) => {
                    let moved = format!("{} from LID {old} to {new}", subnet.port_name(port));
                    self.changes.moved_lids.push(moved);
                }
                (port_settings::LID, ..) => self.changes.new_lids += 1,
                _ => *self.changes.port_settings.entry(name).or_default() += 1,
            }
        }
    }

    fn learn_reply(&self, subnet: &mut Subnet, port: PortAt, info: Attribute) {
        // The reply of a dry run is the request, and its port has changed in nothing.
        if self.settings.is_dry_run {
            return;
        }

        subnet[port].info = Some(info);
        subnet[port].m_key = self.settings.options.m_key.0;

        let settings = port_settings::wanted(subnet, port, &self.settings);
        subnet[port].last_set = Some(digest(subnet, port, &settings));
    }

    /// Lets every link carry traffic, unless something at one of its ends could not be set.
    pub fn activate(&mut self, subnet: &mut Subnet) {
        self.activate_ports(subnet, subnet.ports().collect());

        if !self.settings.is_dry_run {
            count_failed_activations(subnet);
        }
    }

    /// Whether all that the port needs could be set.
    pub(super) fn is_sound(&self, subnet: &Subnet, port: PortAt) -> bool {
        let ends = [port, subnet.end_port(port)];
        !ends.iter().any(|end| self.problems.contains_key(end))
    }

    pub(super) fn activate_ports(&mut self, subnet: &mut Subnet, mut ports: Vec<PortAt>) {
        let is_sound = |port: PortAt| self.is_sound(subnet, port);

        let is_ready = |&port: &PortAt| match subnet[port].peer {
            Some(peer) => is_sound(port) && is_sound(peer),
            None => port.number == 0 && subnet.is_physical(port) && is_sound(port),
        };
        let is_waiting = |&port: &PortAt| {
            matches!(
                subnet[port].state(),
                Some(PortState::Init | PortState::Armed)
            )
        };

        ports.retain(|port| is_waiting(port) && is_ready(port));
        if self.settings.is_dry_run {
            self.changes.activated_ports += ports.len();
            return;
        }

        self.raise(subnet, &ports, ARMED);
        self.raise(subnet, &ports, ACTIVE);

        let active = ports.iter().filter(|&&port| subnet[port].is_active());
        self.changes.activated_ports += active.count();
    }

    /// Takes those of the ports that are one step below `state` up to it.
    fn raise(&mut self, subnet: &mut Subnet, ports: &[PortAt], state: u64) {
        let mut sets = Vec::new();

        for &port in ports {
            if subnet[port].get(port_info::STATE) + 1 == state {
                let settings = port_settings::wanted(subnet, port, &self.settings);
                let mut info = encode(subnet, port, &settings);

                port_info::STATE.set(&mut info, state);
                sets.push(smp(subnet, port, Some(info)));
            }
        }

        let mut doubts = Vec::new();
        let mut failures = Vec::new();
        for (set, reply) in sets.iter().zip(self.exchange(subnet, &sets)) {
            match reply {
                Ok(info) => self.learn_reply(subnet, set.port, info),
                Err(failure) => {
                    doubts.push(smp(subnet, set.port, None));
                    failures.push(failure);
                }
            }
        }

        // A port refuses the state that it has, which it may have from a Set whose reply was lost.
        let replies = self.exchange(subnet, &doubts);
        for ((doubt, reply), failure) in doubts.iter().zip(replies).zip(failures) {
            self.settle(subnet, doubt.port, reply.ok(), state, failure);
        }
    }

    fn settle(
        &mut self,
        subnet: &mut Subnet,
        port: PortAt,
        info: Option<Attribute>,
        state: u64,
        failure: Failure,
    ) {
        match info {
            Some(info) if port_info::STATE.get(&info) >= state => {
                self.learn_reply(subnet, port, info)
            }
            _ => self.note_failure(subnet, port, failure, "its state"),
        }
    }
}
