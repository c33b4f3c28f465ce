//! The subnet management interface: the manager's own SMPs, and those of others between them.

use super::{Address, Endpoint, Registration, SharedMailbox};
use anyhow::Result;
use fabtop_infiniband::client::{Received, Transport};
use fabtop_infiniband::umad::LocalPort;
use fabtop_infiniband::wire::{Mad, class, header, method};
use std::io;
use std::time::Duration;

/// The transport of the manager's client, which answers other managers and traps while it waits.
pub struct Smi {
    endpoint: Endpoint,
    mailbox: SharedMailbox,
    /// SMInfo's ActCount.
    activity: u32,
}

impl Smi {
    /// Opens the port. Unless it `takes_requests`, another manager may go on running there.
    pub fn open(port: &LocalPort, mailbox: SharedMailbox, takes_requests: bool) -> Result<Smi> {
        let registration = |class, methods: &'static [u8]| Registration {
            class,
            version: 1,
            has_rmpp: false,
            methods: if takes_requests { methods } else { &[] },
        };

        let registrations = [
            registration(class::DIRECTED, &[method::GET, method::SET]),
            registration(class::SUBNET, &[method::GET, method::SET, method::TRAP]),
        ];

        Ok(Smi {
            endpoint: Endpoint::open(port, &registrations)?,
            mailbox,
            activity: 0,
        })
    }

    fn send_unawaited(&mut self, mad: &Mad, to: &Address) {
        self.activity = self.activity.wrapping_add(1);

        if let Err(error) = self.endpoint.send(mad, to, None) {
            tracing::debug!(%error, lid = to.lid(), "an SMP could not be sent");
        }
    }
}

impl Transport for Smi {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> io::Result<()> {
        self.activity = self.activity.wrapping_add(1);
        self.endpoint
            .send(mad, &Address::of_smi(lid), Some(timeout))
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        let outgoing = self.mailbox.lock().outgoing_trap.take();
        if let Some((trap, lid)) = outgoing {
            self.send_unawaited(&trap, &Address::of_smi(lid.0));
        }

        let Some(arrival) = self.endpoint.receive(wait) else {
            return Received::Nothing;
        };
        let from = arrival.from;
        mad.copy_from_slice(arrival.mad);

        if arrival.is_lost {
            return Received::Lost;
        }
        if header::METHOD.get(mad) == u64::from(method::RESPONSE) {
            return Received::Reply;
        }

        let reply = self.mailbox.lock().answer(mad, from.lid(), self.activity);
        if let Some(reply) = reply {
            self.send_unawaited(&reply, &from);
        }
        Received::Nothing
    }
}
