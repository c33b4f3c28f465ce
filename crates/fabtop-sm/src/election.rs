//! Who among several managers is master: the highest priority, and among equals the lowest GUID.

use crate::port::Identity;
use fabtop_infiniband::client::{Client, Job};
use fabtop_infiniband::wire::{attribute, port_info, sm_info};
use fabtop_model::{Guid, Manager};
use fabtop_opensm::Key;
use fabtop_subnet::{PortAt, Subnet, capability};
use std::cmp::Reverse;

/// A manager that is not heard would be overrun, so one that is silent is asked this often.
const SURVEY_ROUNDS: usize = 3;

/// Another manager.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub manager: Manager,
    /// Whether it has our SM_Key.
    pub is_trusted: bool,
}

impl Rival {
    fn rank(&self) -> (u8, Reverse<Guid>) {
        (self.manager.priority, Reverse(self.manager.port_guid))
    }

    /// Whether it would win an election against us.
    pub fn outranks(&self, own: &Identity) -> bool {
        self.rank() > (own.priority, Reverse(Guid(own.guid)))
    }

    pub fn is_master(&self) -> bool {
        self.manager.state == Manager::MASTER
    }
}

/// What a manager does, once it knows the others.
#[derive(Debug, PartialEq)]
pub enum Role<'a> {
    /// It programs the subnet.
    Lead,
    /// It stands by, and polls this one.
    StandBy(&'a Rival),
    /// It gives the subnet to this one, and stands by.
    HandOver(&'a Rival),
    /// It stays master, and programs nothing until this other master has handed over.
    AwaitHandover(&'a Rival),
}

/// The role of a manager that is not master.
pub fn of_newcomer<'a>(own: &Identity, rivals: &'a [Rival]) -> Role<'a> {
    // A master is left alone even if its key differs, since two would undo each other's work.
    let masters = rivals.iter().filter(|rival| rival.is_master());

    let favourites = rivals.iter().filter(|rival| {
        rival.is_trusted && rival.manager.state != Manager::NOT_ACTIVE && rival.outranks(own)
    });

    match highest(masters).or(highest(favourites)) {
        Some(rival) => Role::StandBy(rival),
        None => Role::Lead,
    }
}

/// The role of a master. Only trusted managers count, so that no host can depose it.
pub fn of_master<'a>(own: &Identity, rivals: &'a [Rival]) -> Role<'a> {
    let trusted = || rivals.iter().filter(|rival| rival.is_trusted);

    let can_take_over =
        |rival: &&Rival| rival.is_master() || rival.manager.state == Manager::STANDBY;
    let best = highest(trusted().filter(can_take_over));

    if let Some(rival) = best.filter(|rival| rival.outranks(own)) {
        return Role::HandOver(rival);
    }

    match highest(trusted().filter(|rival| rival.is_master())) {
        Some(rival) => Role::AwaitHandover(rival),
        None => Role::Lead,
    }
}

fn highest<'a>(rivals: impl Iterator<Item = &'a Rival>) -> Option<&'a Rival> {
    rivals.max_by_key(|rival| rival.rank())
}

/// The ports that say that a manager runs on them.
pub fn manager_ports(subnet: &Subnet) -> impl Iterator<Item = PortAt> {
    let ends = subnet.end_ports();
    ends.filter(|&port| subnet.is_capable(port, capability::IS_SM))
}

/// Reads again whether managers run on these ports.
pub fn read_flags(subnet: &mut Subnet, client: &mut Client, ports: &[PortAt]) {
    let job = |&port: &PortAt| {
        let request = subnet.request(port, attribute::PORT_INFO, port.number.into());
        Job::new(port.node, request, port)
    };

    let mut masks = Vec::new();
    client.run(ports.iter().map(job), |port, reply| {
        if let Ok(info) = reply {
            masks.push((port, port_info::CAPABILITIES.get(info)));
        }
    });

    for (port, mask) in masks {
        if let Some(info) = &mut subnet[port].info {
            port_info::CAPABILITIES.set(info, mask);
        }
    }
}

/// Asks the managers on these ports, several times if need be, and returns those that answer.
pub fn survey(
    subnet: &Subnet,
    client: &mut Client,
    mut ports: Vec<PortAt>,
    sm_key: Key,
) -> Vec<Rival> {
    let mut rivals: Vec<Rival> = Vec::new();

    for _ in 0..SURVEY_ROUNDS {
        rivals.extend(ask(subnet, client, &ports, sm_key));

        let has_answered = |guid| {
            rivals
                .iter()
                .any(|rival| Some(rival.manager.port_guid) == guid)
        };
        ports.retain(|&port| !has_answered(subnet[port].guid));
    }

    rivals
}

/// Asks the managers on these ports once, and returns those that answer.
pub fn ask(subnet: &Subnet, client: &mut Client, ports: &[PortAt], sm_key: Key) -> Vec<Rival> {
    let job =
        |&port: &PortAt| Job::new(port.node, subnet.request(port, attribute::SM_INFO, 0), port);
    let mut rivals = Vec::new();

    client.run(ports.iter().map(job), |port, reply| {
        // The GUID is the port's own, whichever the answer claims.
        let (Ok(info), Some(port_guid)) = (reply, subnet[port].guid) else {
            return;
        };

        rivals.push(Rival {
            manager: Manager {
                port_guid,
                priority: sm_info::PRIORITY.get(info) as u8,
                state: sm_info::STATE.get(info) as u8,
                activity: Some(sm_info::ACTIVITY.get(info) as u32),
                stalled: false,
            },
            is_trusted: sm_key == Key(0) || sm_key.0 == sm_info::SM_KEY.get(info),
        });
    });

    rivals
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own() -> Identity {
        Identity {
            guid: 5,
            priority: 3,
            ..Identity::default()
        }
    }

    fn rival(priority: u8, guid: u64, state: u8) -> Rival {
        let manager = Manager {
            port_guid: Guid(guid),
            priority,
            state,
            activity: None,
            stalled: false,
        };

        Rival {
            manager,
            is_trusted: true,
        }
    }

    #[test]
    fn without_a_master_priority_wins_and_then_the_lower_guid() {
        let wins = |priority, guid| {
            let rivals = [rival(priority, guid, Manager::DISCOVERING)];
            of_newcomer(&own(), &rivals) == Role::Lead
        };

        assert!(wins(2, 1) && wins(3, 6));
        assert!(!wins(4, 9) && !wins(3, 4));
    }

    #[test]
    fn a_newcomer_stands_by_for_any_master() {
        let mut rivals = [rival(0, 9, Manager::MASTER), rival(9, 1, Manager::STANDBY)];
        rivals[0].is_trusted = false;

        assert_eq!(of_newcomer(&own(), &rivals), Role::StandBy(&rivals[0]));
    }

    #[test]
    fn a_master_hands_over_only_to_a_trusted_manager_that_is_ready() {
        let mut rivals = [
            rival(9, 1, Manager::STANDBY),
            rival(8, 2, Manager::NOT_ACTIVE),
            rival(7, 3, Manager::DISCOVERING),
            rival(4, 9, Manager::STANDBY),
        ];
        rivals[0].is_trusted = false;

        assert_eq!(of_master(&own(), &rivals), Role::HandOver(&rivals[3]));
        assert_eq!(of_master(&own(), &rivals[..3]), Role::Lead);
    }

    #[test]
    fn of_two_masters_the_higher_waits_for_the_other() {
        let rivals = [rival(1, 1, Manager::MASTER)];

        assert_eq!(of_master(&own(), &rivals), Role::AwaitHandover(&rivals[0]));
    }
}
