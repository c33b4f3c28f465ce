//! The 64-bit PortXmitWait of one of this node's own ports, which sysfs lacks.

use crate::client::{Client, Failure, Request, Settings};
use crate::performance::{PmaCapabilities, XMIT_WAIT};
use crate::umad::Umad;
use crate::wire::{attribute, class};
use fabtop_model::Lid;

/// A local port that answers for itself, so that nothing goes on the wire.
pub struct OwnPort {
    client: Client,
    request: Request,
}

impl OwnPort {
    /// Opens the port. Returns `None` without permission, or if it has no 64-bit wait.
    pub fn open(device: &str, number: u8, lid: Lid) -> Option<OwnPort> {
        let umad = Umad::open_for(device, number, &[class::PERFORMANCE])
            .inspect_err(|error| tracing::debug!(%error, "the 64-bit wait cannot be read"))
            .ok()?;

        let settings = Settings {
            attempts: 2,
            ..Settings::default()
        };
        OwnPort::over(Client::new(Box::new(umad), settings), number, lid)
    }

    /// Reads the port through `client`. Returns `None` if it has no 64-bit wait.
    pub fn over(mut client: Client, number: u8, lid: Lid) -> Option<OwnPort> {
        let request = Request::performance(lid, attribute::CLASS_PORT_INFO, 0);
        let info = client.ask(request).ok()?;

        if !PmaCapabilities::of(&info).wide_errors_and_wait {
            return None;
        }

        let request = Request::performance(lid, attribute::COUNTERS_EXTENDED, number);
        Some(OwnPort { client, request })
    }

    /// Reads PortXmitWait, in ticks.
    pub fn wait(&mut self) -> Result<u64, Failure> {
        let counters = self.client.ask(self.request.clone())?;
        Ok(XMIT_WAIT.wide.get(&counters))
    }
}
