//! What a user can ask of one port.

use super::collector::Fabric;
use crate::client::{Failure, Request};
use crate::error::PortError;
use crate::wire::attribute;
use crate::wire::port_counters::{COUNTER_SELECT, COUNTER_SELECT_2, EXTENDED_COUNTER_SELECT_2};
use fabtop_model::{Lid, PortId};
use std::time::{Duration, Instant};

// The bits that select every counter which a sweep reads.
const ALL_SIXTEEN: u64 = 0xffff;
const NARROW_WAIT: u64 = 0x01;
const WIDE_TRAFFIC: u64 = 0xff;
const WIDE_ERRORS_AND_WAIT: u64 = 0x3fff;

impl Fabric {
    /// Times one round trip. It goes by LID, so that it takes the routes that traffic takes.
    pub fn ping(&mut self, port: PortId) -> Result<Duration, PortError> {
        let request = Request::routed(self.lid(port)?, attribute::NODE_INFO, 0);

        // A retry would hide the very loss that a ping is to show.
        let usual_attempts = self.client.settings.attempts;
        self.client.settings.attempts = 1;

        let started = Instant::now();
        let reply = self.client.ask(request);
        let round_trip = started.elapsed();

        self.client.settings.attempts = usual_attempts;
        reply?;
        Ok(round_trip)
    }

    /// Clears a port's counters. It is the only call in this crate that writes to a device.
    pub fn reset(&mut self, port: PortId) -> Result<(), PortError> {
        let lid = self.lid(port)?;
        let number = self.inventory.topology[port].number;
        let request = |attribute| Request::performance(lid, attribute, number);

        let narrow = request(attribute::COUNTERS)
            .clearing(COUNTER_SELECT, ALL_SIXTEEN)
            .clearing(COUNTER_SELECT_2, NARROW_WAIT);
        let wide = request(attribute::COUNTERS_EXTENDED)
            .clearing(COUNTER_SELECT, WIDE_TRAFFIC)
            .clearing(EXTENDED_COUNTER_SELECT_2, WIDE_ERRORS_AND_WAIT);
        let lanes = request(attribute::LANE_WAIT).clearing(COUNTER_SELECT, ALL_SIXTEEN);

        self.client.ask(narrow)?;

        // A device refuses an optional attribute that it does not have.
        for optional in [wide, lanes] {
            match self.client.ask(optional) {
                Ok(_) | Err(Failure::Refused(_)) => {}
                Err(failure) => return Err(failure.into()),
            }
        }

        Ok(())
    }

    fn lid(&self, port: PortId) -> Result<Lid, PortError> {
        self.inventory.topology.lid(port).ok_or(PortError::NoLid)
    }
}
