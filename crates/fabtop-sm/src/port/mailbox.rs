//! The SMPs that come unasked: what is answered at once, and what is left for the manager.

use fabtop_infiniband::wire::{
    DATA, MAD_BYTES, Mad, SMP_DATA_BYTES, attribute, class, header, method, notice, sm_info,
};
use fabtop_model::{Guid, Lid, Manager};
use fabtop_opensm::Key;
use fabtop_subnet::Attribute;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Any host can send traps, so only this many wait. A sweep of all switches makes up for the rest.
const MAX_TRAPS: usize = 1024;

/// The statuses of a reply.
const UNSUPPORTED_ATTRIBUTE: u64 = 0x0c;
const INVALID_VALUE: u64 = 0x1c;

const TRAP_LOCAL_CHANGES: u64 = 144;
const NOTICE_INFORMATIONAL: u64 = 4;
const PRODUCER_ADAPTER: u64 = 1;
const PRIORITY_HAS_CHANGED: u64 = 1 << 3;

/// What one manager tells another with a Set of SMInfo, by its attribute modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Handover = 1,
    Acknowledge = 2,
    Disable = 3,
    Standby = 4,
    Discover = 5,
}

impl Order {
    const ALL: [Order; 5] = [
        Order::Handover,
        Order::Acknowledge,
        Order::Disable,
        Order::Standby,
        Order::Discover,
    ];

    /// Whether a manager in the state `sender` may give it to one in the state `receiver`.
    fn is_legal(self, sender: u8, receiver: u8) -> bool {
        let is_from_master = sender == Manager::MASTER;

        match self {
            Order::Handover => is_from_master && receiver != Manager::NOT_ACTIVE,
            Order::Acknowledge => receiver == Manager::STANDBY,
            Order::Disable => is_from_master && receiver == Manager::STANDBY,
            Order::Standby => is_from_master && receiver == Manager::NOT_ACTIVE,
            Order::Discover => is_from_master && receiver == Manager::STANDBY,
        }
    }
}

/// This manager, as others get to know it.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    pub guid: u64,
    pub priority: u8,
    /// One of the states of [`Manager`].
    pub state: u8,
    /// Whether other managers are told that it is not active, so that none hands over to it.
    pub declines_handover: bool,
    pub sm_key: Key,
    pub m_key: Key,
    /// Whether the port says yet that this manager runs on it. Until then it answers nobody.
    pub is_flagged: bool,
}

impl Identity {
    /// What the model knows of a manager.
    pub fn manager(&self) -> Manager {
        Manager {
            port_guid: Guid(self.guid),
            priority: self.priority,
            state: self.state,
            activity: None,
            stalled: false,
        }
    }

    /// Its SMInfo, with the key.
    pub fn sm_info(&self, activity: u32) -> Attribute {
        let mut info = [0; SMP_DATA_BYTES];

        sm_info::GUID.set(&mut info, self.guid);
        sm_info::SM_KEY.set(&mut info, self.sm_key.0);
        sm_info::ACTIVITY.set(&mut info, activity.into());
        sm_info::PRIORITY.set(&mut info, self.priority.into());
        sm_info::STATE.set(&mut info, self.state.into());
        info
    }
}

/// What passes between the manager and its transport.
#[derive(Default)]
pub struct Mailbox {
    pub identity: Identity,
    /// The latest order, and who gave it.
    pub order: Option<(Order, Guid)>,
    /// The notices of traps, each with its sender's real LID in it.
    pub traps: Vec<Attribute>,
    pub has_dropped_traps: bool,
    /// A trap for the master, and its LID.
    pub outgoing_trap: Option<(Mad, Lid)>,
}

/// The mailbox, as both hold it.
#[derive(Clone, Default)]
pub struct SharedMailbox(Arc<Mutex<Mailbox>>);

impl SharedMailbox {
    pub fn lock(&self) -> MutexGuard<'_, Mailbox> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Mailbox {
    /// The reply to a request, if it gets one.
    pub(super) fn answer(&mut self, request: &Mad, from: u16, activity: u32) -> Option<Mad> {
        if !self.identity.is_flagged {
            return None;
        }

        let method = header::METHOD.get(request) as u8;
        let attribute = header::ATTRIBUTE.get(request) as u16;

        let is_directed = header::CLASS.get(request) == u64::from(class::DIRECTED);
        let mut reply = *request;
        header::METHOD.set(&mut reply, method::RESPONSE.into());
        header::DIRECTION.set(&mut reply, is_directed.into());

        match (method, attribute) {
            (method::TRAP, attribute::NOTICE) => return self.take_trap(request, from),
            (method::GET, attribute::SM_INFO) => {}
            (method::SET, attribute::SM_INFO) if self.has_m_key(request) => {
                if !self.take_order(request) {
                    header::STATUS.set(&mut reply, INVALID_VALUE);
                }
            }
            (method::GET, _) => {
                header::STATUS.set(&mut reply, UNSUPPORTED_ATTRIBUTE);
                return Some(reply);
            }
            _ => return None,
        }

        let mut shown = self.identity;
        if !self.has_m_key(request) {
            shown.sm_key = Key(0);
        }

        // Managers ask by directed route, and people mostly by LID.
        if shown.declines_handover && is_directed {
            shown.state = Manager::NOT_ACTIVE;
        }

        reply[DATA..][..SMP_DATA_BYTES].copy_from_slice(&shown.sm_info(activity));
        Some(reply)
    }

    fn has_m_key(&self, request: &Mad) -> bool {
        self.identity.m_key == Key(0) || self.identity.m_key.0 == header::M_KEY.get(request)
    }

    /// Notes an order from a manager that is trusted, if it fits both managers' states.
    fn take_order(&mut self, request: &Mad) -> bool {
        let sender = &request[DATA..];
        let sm_key = self.identity.sm_key;
        let is_trusted = sm_key == Key(0) || sm_key.0 == sm_info::SM_KEY.get(sender);

        let is_meant = |&order: &Order| order as u64 == header::MODIFIER.get(request);
        let Some(order) = Order::ALL.into_iter().find(is_meant) else {
            return false;
        };

        let sender_state = sm_info::STATE.get(sender) as u8;
        if !is_trusted || !order.is_legal(sender_state, self.identity.state) {
            return false;
        }

        if order != Order::Acknowledge {
            self.order = Some((order, Guid(sm_info::GUID.get(sender))));
        }
        true
    }

    fn take_trap(&mut self, request: &Mad, from: u16) -> Option<Mad> {
        // The repress holds the M_Key, and only the master has any business with traps.
        if self.identity.state != Manager::MASTER {
            return None;
        }

        let mut notice: Attribute = std::array::from_fn(|index| request[DATA + index]);

        // A trap of the manager's own port comes without a LID.
        if Lid::assigned(from.into()).is_some() {
            notice::ISSUER_LID.set(&mut notice, from.into());
        }

        if self.traps.len() < MAX_TRAPS {
            self.traps.push(notice);
        } else {
            self.has_dropped_traps = true;
        }

        let mut repress = *request;
        header::METHOD.set(&mut repress, method::TRAP_REPRESS.into());
        header::M_KEY.set(&mut repress, self.identity.m_key.0);
        Some(repress)
    }

    /// Has the master told that this port has a manager which outranks it.
    pub fn announce_priority(&mut self, own_lid: Lid, capabilities: u64, master: Lid) {
        let mut trap = [0; MAD_BYTES];
        header::BASE_VERSION.set(&mut trap, 1);
        header::CLASS.set(&mut trap, class::SUBNET.into());
        header::CLASS_VERSION.set(&mut trap, 1);
        header::METHOD.set(&mut trap, method::TRAP.into());
        header::ATTRIBUTE.set(&mut trap, attribute::NOTICE.into());

        let data = &mut trap[DATA..];
        notice::IS_GENERIC.set(data, 1);
        notice::TYPE.set(data, NOTICE_INFORMATIONAL);
        notice::PRODUCER.set(data, PRODUCER_ADAPTER);
        notice::TRAP_NUMBER.set(data, TRAP_LOCAL_CHANGES);
        notice::ISSUER_LID.set(data, own_lid.0.into());
        notice::CHANGED_LID.set(data, own_lid.0.into());
        notice::OTHER_LOCAL_CHANGES.set(data, 1);
        notice::CAPABILITIES.set(data, capabilities);
        notice::CHANGE_FLAGS.set(data, PRIORITY_HAS_CHANGED);

        self.outgoing_trap = Some((trap, master));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mailbox(state: u8) -> Mailbox {
        let identity = Identity {
            guid: 7,
            state,
            sm_key: Key(1),
            m_key: Key(9),
            is_flagged: true,
            ..Identity::default()
        };

        Mailbox {
            identity,
            ..Mailbox::default()
        }
    }

    fn request(method: u8, attribute: u16, m_key: u64) -> Mad {
        let mut mad = [0; MAD_BYTES];
        header::CLASS.set(&mut mad, class::SUBNET.into());
        header::METHOD.set(&mut mad, method.into());
        header::ATTRIBUTE.set(&mut mad, attribute.into());
        header::M_KEY.set(&mut mad, m_key);
        mad
    }

    fn handover(m_key: u64, sm_key: u64, sender_state: u8) -> Mad {
        let mut mad = request(method::SET, attribute::SM_INFO, m_key);
        header::MODIFIER.set(&mut mad, Order::Handover as u64);
        sm_info::SM_KEY.set(&mut mad[DATA..], sm_key);
        sm_info::STATE.set(&mut mad[DATA..], sender_state.into());
        mad
    }

    #[test]
    fn only_a_master_with_both_keys_can_hand_over() {
        let is_taken = |request: Mad| {
            let mut standby = mailbox(Manager::STANDBY);
            standby.answer(&request, 4, 0);
            standby.order.is_some()
        };

        assert!(is_taken(handover(9, 1, Manager::MASTER)));
        assert!(!is_taken(handover(8, 1, Manager::MASTER)));
        assert!(!is_taken(handover(9, 2, Manager::MASTER)));
        assert!(!is_taken(handover(9, 1, Manager::STANDBY)));
    }

    #[test]
    fn the_sm_key_is_shown_only_to_who_has_the_m_key() {
        let shown_key = |m_key| {
            let request = request(method::GET, attribute::SM_INFO, m_key);
            let reply = mailbox(Manager::MASTER).answer(&request, 4, 0).unwrap();
            sm_info::SM_KEY.get(&reply[DATA..])
        };

        assert_eq!([shown_key(9), shown_key(0)], [1, 0]);
    }

    #[test]
    fn a_flood_of_traps_is_bounded_and_cannot_speak_for_another_port() {
        let mut master = mailbox(Manager::MASTER);
        let mut trap = request(method::TRAP, attribute::NOTICE, 0);
        notice::ISSUER_LID.set(&mut trap[DATA..], 99);

        for _ in 0..=MAX_TRAPS {
            let reply = master.answer(&trap, 4, 0).unwrap();
            assert_eq!(header::METHOD.get(&reply), u64::from(method::TRAP_REPRESS));
        }

        assert!(master.has_dropped_traps);
        assert_eq!(master.traps.len(), MAX_TRAPS);
        assert_eq!(notice::ISSUER_LID.get(&master.traps[0]), 4);
    }
}
