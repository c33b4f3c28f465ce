//! The multicast groups that a partition starts with.

use super::FULL_MEMBER;
use crate::number::within;
use std::net::Ipv6Addr;

const LINK_LOCAL_SCOPE: u8 = 2;

/// IPoIB's broadcast group, before its scope and P_Key are filled in (RFC 4391).
const BROADCAST: Ipv6Addr = Ipv6Addr::new(0xff10, 0x401b, 0, 0, 0, 0, 0xffff, 0xffff);

/// The second word of the MGIDs that carry IPv4 and IPv6.
const IP_SIGNATURES: [u16; 2] = [0x401b, 0x601b];
const IP_Q_KEY: u32 = 0x0b1b;

/// The codes of 2,048 bytes and of 10 Gb/s, which nearly any port can take.
const DEFAULT_MTU: u8 = 4;
const DEFAULT_RATE: u8 = 3;

/// A multicast group that exists even without members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// Its address.
    pub mgid: Ipv6Addr,
    /// The code of its MTU.
    pub mtu: u8,
    /// The code of its rate.
    pub rate: u8,
    /// Its service level, where `qos` is on.
    pub sl: u8,
    /// Its Q_Key.
    pub q_key: u32,
    /// Its traffic class.
    pub traffic_class: u8,
    /// Its flow label.
    pub flow_label: u32,
    /// The line that defines it, or 0 if it is implied.
    pub line: usize,
}

/// The flags of a definition, which its groups inherit.
#[derive(Clone, Default)]
pub(super) struct GroupFlags {
    pub sl: u8,
    mtu: Option<u8>,
    rate: Option<u8>,
    q_key: u32,
    traffic_class: u8,
    flow_label: u32,
    scopes: Vec<u8>,
}

impl GroupFlags {
    /// Takes a flag, and tells whether it is a group's. The error says what value is expected.
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
        match name {
            "mtu" => {
                let code = within(value, 1..=5);
                self.mtu = Some(code.map_err(|_| "a code from 1 for 256 bytes to 5 for 4,096")?);
            }
            "rate" => {
                let code = within(value, 2..=26);
                self.rate = Some(code.map_err(|_| "a code from 2 to 26, such as 16 for 100 Gb/s")?);
            }
            "sl" => self.sl = within(value, 0..=15)?,
            "Q_Key" => self.q_key = within(value, 0..=u32::MAX.into())?,
            "TClass" => self.traffic_class = within(value, 0..=255)?,
            "FlowLabel" => self.flow_label = within(value, 0..=0xf_ffff)?,
            "scope" => {
                let scope = within(value, 1..=15)?;
                if !self.scopes.contains(&scope) {
                    self.scopes.push(scope);
                }
            }
            _ => return Ok(false),
        }

        Ok(true)
    }

    /// IPoIB's broadcast group of a partition, once for each scope.
    pub fn broadcast_groups(&self, pkey: u16, line: usize) -> Vec<Group> {
        self.groups(BROADCAST, pkey, line)
    }

    /// The group with this address, once for each scope.
    pub fn groups(&self, mgid: Ipv6Addr, pkey: u16, line: usize) -> Vec<Group> {
        let mut words = mgid.segments();
        let mut q_key = self.q_key;

        if IP_SIGNATURES.contains(&words[1]) {
            words[2] = pkey | FULL_MEMBER;
            if q_key == 0 {
                q_key = IP_Q_KEY;
            }
        }

        let scopes = match self.scopes.as_slice() {
            [] => &[LINK_LOCAL_SCOPE],
            stated => stated,
        };

        let mut groups = Vec::new();
        for &scope in scopes {
            words[0] = (words[0] & !0xf) | u16::from(scope);

            groups.push(Group {
                mgid: words.into(),
                mtu: self.mtu.unwrap_or(DEFAULT_MTU),
                rate: self.rate.unwrap_or(DEFAULT_RATE),
                sl: self.sl,
                q_key,
                traffic_class: self.traffic_class,
                flow_label: self.flow_label,
                line,
            });
        }

        groups
    }
}

/// Whether the address is that of an IP group, and holds the key of some other partition.
pub(super) fn names_other_partition(mgid: Ipv6Addr, pkey: u16) -> bool {
    let words = mgid.segments();
    let named = words[2] & !FULL_MEMBER;

    IP_SIGNATURES.contains(&words[1]) && named != 0 && named != pkey
}
