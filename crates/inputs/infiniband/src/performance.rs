//! Which attribute holds which counter, given what a device's ClassPortInfo offers.

use crate::wire::{Field, attribute, class_port_info};
use fabtop_model::{CounterSet, catalogue};
use std::sync::Arc;

/// Each counter's field in PortCounters, and its first bit in PortCountersExtended.
pub const FIELDS: [(&str, Option<Field>, u16); 22] = [
    ("PortXmitData", Some(Field(192, 32)), 64),
    ("PortRcvData", Some(Field(224, 32)), 128),
    ("PortXmitPkts", Some(Field(256, 32)), 192),
    ("PortRcvPkts", Some(Field(288, 32)), 256),
    ("PortXmitWait", Some(Field(320, 32)), 1344),
    ("SymbolErrorCounter", Some(Field(32, 16)), 576),
    ("LinkErrorRecoveryCounter", Some(Field(48, 8)), 640),
    ("LinkDownedCounter", Some(Field(56, 8)), 704),
    ("PortRcvErrors", Some(Field(64, 16)), 768),
    ("PortRcvRemotePhysicalErrors", Some(Field(80, 16)), 832),
    ("PortRcvSwitchRelayErrors", Some(Field(96, 16)), 896),
    ("PortXmitDiscards", Some(Field(112, 16)), 960),
    ("PortXmitConstraintErrors", Some(Field(128, 8)), 1024),
    ("PortRcvConstraintErrors", Some(Field(136, 8)), 1088),
    ("LocalLinkIntegrityErrors", Some(Field(152, 4)), 1152),
    ("ExcessiveBufferOverrunErrors", Some(Field(156, 4)), 1216),
    ("VL15Dropped", Some(Field(176, 16)), 1280),
    ("QP1Dropped", Some(Field(160, 16)), 1408),
    ("PortUnicastXmitPkts", None, 320),
    ("PortUnicastRcvPkts", None, 384),
    ("PortMulticastXmitPkts", None, 448),
    ("PortMulticastRcvPkts", None, 512),
];
pub const WAIT: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offer {
    pub wide_traffic: bool,
    pub unicast_and_multicast: bool,
    pub wide_errors_and_wait: bool,
    pub wait: bool,
    /// How many lanes' waits are read.
    pub lanes: u8,
}

impl Offer {
    pub fn of(info: &[u8]) -> Offer {
        let mask = class_port_info::CAPABILITIES.get(info);
        let wide_traffic = mask & 0x600 != 0;
        let wide_errors_and_wait =
            wide_traffic && class_port_info::CAPABILITIES2.get(info) & 2 != 0;
        Offer {
            wide_traffic,
            unicast_and_multicast: mask & 0x200 != 0,
            wide_errors_and_wait,
            wait: mask & 0x1000 != 0 || wide_errors_and_wait,
            lanes: 0,
        }
    }
}

/// How to read one port.
pub struct Recipe {
    pub set: Arc<CounterSet>,
    /// The attributes to ask for, each with its fields and their places in the set. Traffic is in the first.
    pub reads: Vec<(u16, Vec<(usize, Field)>)>,
}

impl Recipe {
    pub fn new(offer: Offer) -> Recipe {
        let (mut counters, mut reads) = (Vec::new(), Vec::<(u16, Vec<_>)>::new());
        let mut add = |counter, attribute, field| {
            let at = reads
                .iter()
                .position(|read| read.0 == attribute)
                .unwrap_or_else(|| {
                    reads.push((attribute, Vec::new()));
                    reads.len() - 1
                });
            reads[at].1.push((counters.len(), field));
            counters.push(counter);
        };
        for (at, (name, narrow, start)) in FIELDS.into_iter().enumerate() {
            let wide = match narrow {
                None => offer.unicast_and_multicast,
                Some(_) if at < WAIT => offer.wide_traffic,
                Some(_) => offer.wide_errors_and_wait,
            };
            match narrow {
                _ if wide => add(
                    catalogue::counter(name).wide(),
                    attribute::COUNTERS_EXTENDED,
                    Field(start, 64),
                ),
                Some(field) if at != WAIT || offer.wait => {
                    add(catalogue::counter(name), attribute::COUNTERS, field)
                }
                _ => {}
            }
        }
        for lane in 0..u16::from(offer.lanes) {
            add(
                catalogue::counter(&format!("PortVLXmitWait{lane}")),
                attribute::LANE_WAIT,
                Field(32 + 16 * lane, 16),
            );
        }
        Recipe {
            set: CounterSet::new(counters),
            reads,
        }
    }
}
