//! Names and numbers by which nodes and ports are known.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// The IEEE number of Mellanox, which NVIDIA's devices still give as their vendor.
pub const MELLANOX_VENDOR_ID: u32 = 0x02c9;

/// The globally unique identifier that is burnt into a node or a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guid(pub u64);

impl Guid {
    /// Reads up to 16 hexadecimal digits, with or without `0x` and colons.
    pub fn parse(text: &str) -> Option<Guid> {
        let text = text.trim();
        let digits = text
            .strip_prefix("0x")
            .or(text.strip_prefix("0X"))
            .unwrap_or(text);

        let mut value = 0;
        let mut digit_count = 0;
        for digit in digits.chars().filter(|&digit| digit != ':') {
            value = value << 4 | u64::from(digit.to_digit(16)?);
            digit_count += 1;
        }

        (1..=16).contains(&digit_count).then_some(Guid(value))
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

/// The address that a subnet manager gives a port. It is unique only within one subnet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Lid(pub u16);

impl Lid {
    /// The highest LID that names one port. Those above it are multicast groups.
    pub const LAST_UNICAST: u16 = 0xbfff;

    /// Returns `None` for 0 and 65535, which mean unassigned, and for multicast LIDs.
    pub fn assigned(number: u64) -> Option<Lid> {
        let unicast = 1..=u64::from(Self::LAST_UNICAST);
        unicast.contains(&number).then_some(Lid(number as u16))
    }
}

impl fmt::Display for Lid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An index into one topology's nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The node's place in a list that has one entry for each node.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into one topology's ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct PortId(pub u32);

impl PortId {
    /// The port's place in a list that has one entry for each port.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What names a node across inputs and runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Identity {
    /// The node's GUID.
    Guid(Guid),
    /// A name for a node that has no known GUID, such as `host/device` or `lid:N`.
    Named(String),
}

impl Identity {
    /// The GUID, if the node is known by one.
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

/// What tells a port from the other ports of its node. In JSON it is a number or a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PortKey {
    /// The port's number. On a switch, 0 is the management port.
    Number(u8),
    /// The name of an interface, such as `Ethernet12`.
    Interface(Arc<str>),
}

impl PortKey {
    /// Reads what [`Display`](fmt::Display) wrote: a number if it is one, and else a name.
    pub fn parse(text: &str) -> PortKey {
        match text.parse() {
            Ok(number) => PortKey::Number(number),
            Err(_) => PortKey::Interface(text.into()),
        }
    }
}

impl From<u8> for PortKey {
    fn from(number: u8) -> Self {
        PortKey::Number(number)
    }
}

impl fmt::Display for PortKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PortKey::Number(number) => number.fmt(f),
            PortKey::Interface(name) => name.fmt(f),
        }
    }
}

/// A port as output names it. Unlike a [`PortId`], it outlives a change of topology.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PortRef {
    /// The node that has the port.
    pub node: Identity,
    /// Which of the node's ports it is.
    pub port: PortKey,
}

impl fmt::Display for PortRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guids_are_read_in_each_usual_spelling() {
        let expected = Some(Guid(0x0002_c903_0000_0b00));

        assert_eq!(Guid::parse("0x0002c90300000b00"), expected);
        assert_eq!(Guid::parse("0002:c903:0000:0b00"), expected);
        assert_eq!(Guid::parse(" 2C90300000B00 "), expected);
    }

    #[test]
    fn text_that_is_no_guid_is_refused() {
        for text in ["", "0x", "leaf01", "0x10002c90300000b00"] {
            assert_eq!(Guid::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_unicast_lids_are_assigned() {
        assert_eq!(Lid::assigned(0xbfff), Some(Lid(0xbfff)));
        for number in [0, 0xc000, 0xffff, 0x10001] {
            assert_eq!(Lid::assigned(number), None);
        }
    }

    #[test]
    fn a_name_of_hexadecimal_letters_is_not_taken_for_a_guid() {
        assert_eq!(Identity::from("cafe01".to_owned()).guid(), None);
    }

    #[test]
    fn a_port_is_a_number_or_a_name_in_json() {
        for (text, json) in [("3", "3"), ("Ethernet12", "\"Ethernet12\"")] {
            let key = PortKey::parse(text);

            assert_eq!(serde_json::to_string(&key).unwrap(), json);
            assert_eq!(serde_json::from_str::<PortKey>(json).unwrap(), key);
        }
    }
}
