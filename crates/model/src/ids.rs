//! Names and numbers by which nodes and ports are known.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guid(pub u64);

impl Guid {
    /// Up to 16 hexadecimal digits, with or without `0x` and colons.
    pub fn parse(text: &str) -> Option<Guid> {
        let text = text.trim();
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let (mut value, mut count) = (0, 0);
        for digit in digits.chars().filter(|&c| c != ':') {
            value = value << 4 | u64::from(digit.to_digit(16)?);
            count += 1;
        }
        (1..=16).contains(&count).then_some(Guid(value))
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lid(pub u16);

impl Lid {
    pub const LAST_UNICAST: u16 = 0xbfff;

    /// `None` for 0 and 65535, which mean unassigned, and for multicast LIDs.
    pub fn assigned(number: u64) -> Option<Lid> {
        (1..=Self::LAST_UNICAST.into()).contains(&number).then_some(Lid(number as u16))
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An index into one topology's nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(pub u32);

/// An index into one topology's ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PortId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl PortId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What names a node across inputs and runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Identity {
    Guid(Guid),
    /// `host/device`, `tofu:x.y.z.a.b.c` or `lid:N`.
    Named(String),
}

impl Identity {
    pub fn guid(&self) -> Option<Guid> {
        match self {
            Identity::Guid(guid) => Some(*guid),
            Identity::Named(_) => None,
        }
    }
}

impl Default for Identity {
    fn default() -> Self {
        Identity::Named(String::new())
    }
}

impl From<Guid> for Identity {
    fn from(guid: Guid) -> Self {
        Identity::Guid(guid)
    }
}

impl From<String> for Identity {
    fn from(text: String) -> Self {
        match Guid::parse(&text) {
            Some(guid) if text.starts_with("0x") => Identity::Guid(guid),
            _ => Identity::Named(text),
        }
    }
}

impl From<Identity> for String {
    fn from(identity: Identity) -> Self {
        identity.to_string()
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Identity::Guid(guid) => guid.fmt(f),
            Identity::Named(name) => name.fmt(f),
        }
    }
}

/// A port as output names it. Unlike a [`PortId`], it outlives a change of topology.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PortRef {
    pub node: Identity,
    pub port: u8,
}

impl fmt::Display for PortRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.port)
    }
}
