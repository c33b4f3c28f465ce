//! What traps make the manager do.

use super::Manager;
use fabtop_infiniband::wire::notice;
use fabtop_model::Lid;
use fabtop_subnet::{Attribute, PortAt};
use std::collections::BTreeSet;

const LINK_STATE_CHANGE: u64 = 128;
const LOCAL_CHANGES: u64 = 144;
const SYSTEM_GUID_CHANGE: u64 = 145;

/// OpenSM makes itself known by a trap, and answers only once it has found its own port.
const SILENT_RECHECKS: u8 = 3;

/// The traps that only tell of a fault, and whether each names a port.
const FAULTS: [(u64, &str, bool); 7] = [
    (129, "has too many physical errors on its link", true),
    (130, "has too many buffer overruns", true),
    (131, "has had no flow control update from its peer", true),
    (256, "was sent a wrong M_Key", false),
    (257, "was sent a wrong P_Key", false),
    (258, "was sent a wrong Q_Key", false),
    (259, "has dropped a packet for its P_Key", false),
];

/// What traps have asked for, and has not been done yet.
#[derive(Default)]
pub struct Suspects {
    /// The switches at which a link has come or gone.
    pub switches: BTreeSet<Lid>,
    /// The ports whose capabilities or description have changed.
    pub ports: BTreeSet<Lid>,
    /// How often managers that gave no answer are yet to be asked again, before the next sweep.
    pub silent_rechecks: u8,
    /// Whether a trap was dropped, or came from a LID that nobody has.
    pub are_unknown: bool,
    /// The faults that have been logged lately, so that a port which repeats one adds no lines.
    pub logged: BTreeSet<(Lid, u64, u8)>,
}

impl Manager {
    /// Takes the traps out of the mailbox.
    pub(super) fn take_traps(&mut self, suspects: &mut Suspects) {
        let mut mailbox = self.mailbox.lock();
        let traps = std::mem::take(&mut mailbox.traps);
        suspects.are_unknown |= std::mem::take(&mut mailbox.has_dropped_traps);
        drop(mailbox);

        for trap in traps {
            self.take_trap(&trap, suspects);
        }
    }

    fn take_trap(&mut self, trap: &Attribute, suspects: &mut Suspects) {
        let lid = Lid(notice::ISSUER_LID.get(trap) as u16);
        let Some(issuer) = self.subnet.find_lid(lid) else {
            suspects.are_unknown = true;
            return;
        };

        let is_generic = notice::IS_GENERIC.get(trap) != 0;
        let number = if is_generic {
            notice::TRAP_NUMBER.get(trap)
        } else {
            0
        };
        let mut name = number.to_string();

        match number {
            LINK_STATE_CHANGE if self.subnet[issuer.node].is_switch() => {
                suspects.switches.insert(lid);
            }
            LOCAL_CHANGES | SYSTEM_GUID_CHANGE => {
                suspects.ports.extend(self.subnet[issuer].lid);
                suspects.silent_rechecks = SILENT_RECHECKS;
            }
            _ if self.log_fault(trap, number, issuer, suspects) => {}
            _ => name = "other".to_owned(),
        }

        *self.status.lock().traps.entry(name).or_default() += 1;
        if let Some(administrator) = &self.administrator {
            administrator.forward_trap(trap);
        }
    }

    /// Logs a trap that tells of a fault, and returns whether it is one.
    fn log_fault(
        &self,
        trap: &Attribute,
        number: u64,
        issuer: PortAt,
        suspects: &mut Suspects,
    ) -> bool {
        let Some(&(_, fault, names_port)) = FAULTS.iter().find(|fault| fault.0 == number) else {
            return false;
        };

        let mut port = issuer;
        if names_port && self.subnet[issuer.node].is_switch() {
            port.number = notice::ERROR_PORT.get(trap) as u8;
        }

        if let Some(lid) = self.subnet[issuer].lid
            && suspects.logged.insert((lid, number, port.number))
        {
            tracing::warn!("trap {number}: {} {fault}", self.subnet.port_name(port));
        }
        true
    }
}
