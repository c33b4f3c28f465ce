//! One decoded packet, and the transport layer that all links share.

use crate::checksums::ICRC_BYTES;
use crate::headers::{AETH, BTH, DETH, Header, MAD, aeth, bth, deth};
use crate::mad_names;
use crate::opcode::Opcode;
use fabtop_infiniband::wire::{self, Field, class, header};
use std::fmt;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};

/// No packet has more headers than this.
const MAX_LAYERS: usize = 7;

/// Queue pairs 0 and 1 carry MADs.
const LAST_MANAGEMENT_QP: u32 = 1;

/// The sender or the receiver of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    /// A port within an InfiniBand subnet.
    Lid(u16),
    /// An IP address, or a GID, which reads as an IPv6 address.
    Ip(IpAddr),
}

impl Address {
    /// Reads the GID or the IPv6 address that begins at byte `start`.
    pub(crate) fn ipv6(bytes: &[u8], start: usize) -> Option<Address> {
        let octets: [u8; 16] = *bytes.get(start..)?.first_chunk()?;
        Some(Address::Ip(Ipv6Addr::from(octets).into()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Address::Lid(lid) => write!(f, "lid {lid}"),
            Address::Ip(address) => address.fmt(f),
        }
    }
}

/// One header of a packet.
pub struct Layer<'a> {
    /// The kind of header.
    pub header: &'static Header,
    /// Its bytes, and all that follow them.
    pub bytes: &'a [u8],
}

/// The route that a subnet management packet carries.
#[derive(Debug, PartialEq)]
pub struct DirectedRoute<'a> {
    /// How far it has been followed.
    pub hop_pointer: u8,
    /// The port by which to leave each node.
    pub path: &'a [u8],
}

/// An InfiniBand or RoCE packet, of which at least the headers were captured.
pub struct Packet<'a> {
    /// It is `infiniband`, `roce-v1` or `roce-v2`.
    pub link: &'static str,
    /// Its sender.
    pub source: Address,
    /// Its receiver.
    pub destination: Address,
    /// Its headers, from the outermost on.
    pub layers: Vec<Layer<'a>>,
    /// The length of its payload, however much of that was captured.
    pub payload_bytes: usize,
    /// Whether the ICRC is right, or `None` if the capture does not hold the whole packet.
    pub icrc_good: Option<bool>,
    /// Likewise for the VCRC, which RoCE does not have.
    pub vcrc_good: Option<bool>,
    /// Whether IP's header says "congestion experienced".
    pub marked: bool,
}

/// Decoding.
impl<'a> Packet<'a> {
    pub(crate) fn new(link: &'static str, source: Address, destination: Address) -> Packet<'a> {
        Packet {
            link,
            source,
            destination,
            layers: Vec::with_capacity(MAX_LAYERS),
            payload_bytes: 0,
            icrc_good: None,
            vcrc_good: None,
            marked: false,
        }
    }

    /// Enters the header with which `bytes` begin, and returns what follows, unless it is cut.
    pub(crate) fn add_layer(
        &mut self,
        header: &'static Header,
        bytes: &'a [u8],
    ) -> Option<&'a [u8]> {
        self.layers.push(Layer { header, bytes });
        bytes.get(header.bytes..)
    }

    /// Decodes from the base transport header on. `length` runs from there to the ICRC's end.
    ///
    /// Returns `None` if the headers are cut, or if `length` has no room for them.
    pub(crate) fn add_transport(&mut self, bytes: &'a [u8], length: usize) -> Option<()> {
        let opcode = Opcode(bth::OPCODE.get(bytes) as u8);

        let mut payload = self.add_layer(&BTH, bytes)?;
        for header in opcode.extended_headers() {
            payload = self.add_layer(header, payload)?;
        }

        let header_bytes = bytes.len() - payload.len();
        let padding = bth::PAD.get(bytes) as usize;
        self.payload_bytes = length.checked_sub(header_bytes + padding + ICRC_BYTES)?;

        if opcode.is_unreliable_datagram()
            && self.queue_pair() <= LAST_MANAGEMENT_QP
            && payload.len().min(self.payload_bytes) >= MAD.bytes
        {
            self.add_layer(&MAD, payload);
        }

        Some(())
    }
}

/// What the headers say.
impl<'a> Packet<'a> {
    fn find(&self, header: &'static Header) -> Option<&'a [u8]> {
        let mut layers = self.layers.iter();
        let layer = layers.find(|layer| std::ptr::eq(layer.header, header))?;
        Some(layer.bytes)
    }

    fn bth_field(&self, field: Field) -> u64 {
        field.get(self.find(&BTH).unwrap_or_default())
    }

    /// What the packet does.
    pub fn opcode(&self) -> Opcode {
        Opcode(self.bth_field(bth::OPCODE) as u8)
    }

    /// The receiver's queue pair.
    pub fn queue_pair(&self) -> u32 {
        self.bth_field(bth::DEST_QP) as u32
    }

    /// The sender's queue pair, which only datagrams name.
    pub fn source_queue_pair(&self) -> Option<u32> {
        Some(deth::SOURCE_QP.get(self.find(&DETH)?) as u32)
    }

    /// The packet sequence number (PSN).
    pub fn sequence(&self) -> u32 {
        self.bth_field(bth::PSN) as u32
    }

    /// What stays the same wherever the packet is seen, and tells it from its neighbours.
    pub(crate) fn identity(&self) -> impl Hash {
        let flow = (self.source, self.destination, self.queue_pair());
        let content = (self.opcode().0, self.payload_bytes, self.is_nak());

        (flow, self.source_queue_pair(), self.sequence(), content)
    }

    /// Whether it has a FECN, a BECN or an IP mark, or is a congestion notification.
    pub fn tells_of_congestion(&self) -> bool {
        let base = self.find(&BTH).unwrap_or_default();

        self.marked
            || bth::FECN.get(base) == 1
            || bth::BECN.get(base) == 1
            || self.opcode().is_congestion_notification()
    }

    /// Whether it is a negative acknowledgement.
    pub fn is_nak(&self) -> bool {
        let acknowledgement = self.find(&AETH);
        acknowledgement.is_some_and(|bytes| aeth::IS_NAK.get(bytes) == 1)
    }

    /// The route, if it is a MAD that has one.
    pub fn directed_route(&self) -> Option<DirectedRoute<'a>> {
        let mad = self.find(&MAD)?;
        if header::CLASS.get(mad) != u64::from(class::DIRECTED) {
            return None;
        }

        let hops = (header::HOP_COUNT.get(mad) as usize).min(wire::MAX_HOPS);
        let first_hop = wire::INITIAL_PATH + 1;

        Some(DirectedRoute {
            hop_pointer: header::HOP_POINTER.get(mad) as u8,
            path: mad.get(first_hop..first_hop + hops)?,
        })
    }

    /// The class, method and attribute of a MAD, as in `Subn Get NodeInfo`.
    pub fn mad_name(&self) -> Option<String> {
        self.find(&MAD).map(mad_names::describe)
    }
}
