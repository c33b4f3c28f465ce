//! The 64-bit PortXmitWait of one of this node's own ports. Nothing goes on the wire.

use crate::client::{Client, Failure, Request, Settings};
use crate::performance::{FIELDS, Offer, WAIT};
use crate::umad::{LocalPort, Umad};
use crate::wire::{Field, attribute, class};
use fabtop_model::{Lid, LinkLayer};

pub struct OwnPort {
    client: Client,
    request: Request,
}

impl OwnPort {
    /// `None` without permission, or if the device has no such counter.
    pub fn open(device: &str, number: u8, lid: Lid) -> Option<OwnPort> {
        let port = LocalPort {
            device: device.into(),
            number,
            link_layer: LinkLayer::Infiniband,
            state: None,
            link_up: true,
            manager_lid: None,
        };
        OwnPort::over(
            Client::new(
                Box::new(Umad::open_for(&port, &[class::PERFORMANCE]).ok()?),
                Settings {
                    attempts: 2,
                    ..Settings::default()
                },
            ),
            number,
            lid,
        )
    }

    pub fn over(mut client: Client, number: u8, lid: Lid) -> Option<OwnPort> {
        let offer = Offer::of(
            &client
                .ask(Request::performance(lid, attribute::CLASS_PORT_INFO, 0))
                .ok()?,
        );
        offer.wide_errors_and_wait.then(|| OwnPort {
            client,
            request: Request::performance(lid, attribute::COUNTERS_EXTENDED, number),
        })
    }

    pub fn wait(&mut self) -> Result<u64, Failure> {
        Ok(Field(FIELDS[WAIT].2, 64).get(&self.client.ask(self.request.clone())?))
    }
}
