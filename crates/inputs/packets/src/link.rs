//! The headers that a capture's kind of link puts before each packet.

use crate::copies::Place;
use crate::pause::Mac;
use pcap_file::DataLink;

/// The type that Linux gives to a packet that the host itself sends.
const OUTGOING: u8 = 4;

/// Where one kind of link keeps what Ethernet's header says. All are offsets in bytes.
pub struct Framing {
    source: usize,
    ether_type: usize,
    body: usize,
    packet_type: Option<usize>,
    interface: Option<usize>,
}

const ETHERNET: Framing = Framing {
    source: 6,
    ether_type: 12,
    body: 14,
    packet_type: None,
    interface: None,
};

const LINUX_COOKED: Framing = Framing {
    source: 6,
    ether_type: 14,
    body: 16,
    packet_type: Some(1),
    interface: None,
};

const LINUX_COOKED_V2: Framing = Framing {
    source: 12,
    ether_type: 0,
    body: 20,
    packet_type: Some(10),
    interface: Some(4),
};

impl Framing {
    /// The framing of a link that carries Ethernet's payloads.
    #[inline]
    pub fn of(link: DataLink) -> Option<&'static Framing> {
        match link {
            DataLink::ETHERNET => Some(&ETHERNET),
            DataLink::LINUX_SLL => Some(&LINUX_COOKED),
            DataLink::LINUX_SLL2 => Some(&LINUX_COOKED_V2),
            _ => None,
        }
    }

    /// The EtherType after any VLAN tags, and what follows it.
    #[inline]
    pub fn payload<'a>(&self, frame: &'a [u8]) -> Option<(u16, &'a [u8])> {
        let ether_type = *frame.get(self.ether_type..)?.first_chunk()?;
        untagged(u16::from_be_bytes(ether_type), frame.get(self.body..)?)
    }

    pub fn source(&self, frame: &[u8]) -> Option<Mac> {
        Some(Mac(*frame.get(self.source..)?.first_chunk()?))
    }

    /// Where the frame was seen, if this link merges several places.
    ///
    /// `interface` is the file's own id for that, in a file that has several.
    #[inline]
    pub fn place(&self, frame: &[u8], interface: Option<u32>) -> Option<Place> {
        if self.packet_type.is_none() && interface.is_none() {
            return None;
        }

        let packet_type = self.packet_type.and_then(|start| frame.get(start));
        let index = self
            .interface
            .and_then(|start| frame.get(start..)?.first_chunk().copied());

        Some(Place {
            interface: index.map(u32::from_be_bytes).or(interface).unwrap_or(0),
            is_outgoing: packet_type == Some(&OUTGOING),
        })
    }
}

/// Passes over VLAN tags, and returns the EtherType after them with what follows it.
#[inline]
pub fn untagged(mut ether_type: u16, mut body: &[u8]) -> Option<(u16, &[u8])> {
    const VLAN: u16 = 0x8100;
    const STACKED_VLAN: u16 = 0x88a8;

    while matches!(ether_type, VLAN | STACKED_VLAN) {
        let (&[_, _, high, low], rest) = body.split_first_chunk()?;
        ether_type = u16::from_be_bytes([high, low]);
        body = rest;
    }

    Some((ether_type, body))
}
