//! RDMA over Converged Ethernet: version 1 follows a GRH, and version 2 follows IP and UDP.

use crate::checksums::{self, BTH_VARIANT, GRH_VARIANT, ICRC_BYTES, MASKED_LRH, Variant};
use crate::headers::{GRH, grh};
use crate::link;
use crate::packet::{Address, Packet};
use fabtop_infiniband::wire::Field;
use std::net::Ipv4Addr;

// EtherTypes.
const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
const ROCE_V1: u16 = 0x8915;

/// The value of IP's ECN bits that means "congestion experienced".
const CONGESTION_EXPERIENCED: u64 = 3;

mod ipv4 {
    use fabtop_infiniband::wire::Field;

    pub const HEADER_WORDS: Field = Field::new(4, 4);
    pub const TYPE_OF_SERVICE: Field = Field::new(8, 8);
    pub const ECN: Field = Field::new(14, 2);
    pub const TOTAL_LENGTH: Field = Field::new(16, 16);
    pub const FRAGMENT_OFFSET: Field = Field::new(51, 13);
    pub const TIME_TO_LIVE: Field = Field::new(64, 8);
    pub const PROTOCOL: Field = Field::new(72, 8);
    pub const CHECKSUM: Field = Field::new(80, 16);
    pub const SOURCE: Field = Field::new(96, 32);
    pub const DESTINATION: Field = Field::new(128, 32);

    /// The fields that may change on the way.
    pub const VARIANT: &[Field] = &[TYPE_OF_SERVICE, TIME_TO_LIVE, CHECKSUM];
}

mod udp {
    use fabtop_infiniband::wire::Field;

    pub const PROTOCOL_NUMBER: u64 = 17;
    pub const HEADER_BYTES: usize = 8;
    pub const ROCE_PORT: u64 = 4791;

    pub const DESTINATION_PORT: Field = Field::new(16, 16);
    pub const CHECKSUM: Field = Field::new(48, 16);

    /// The fields that may change on the way.
    pub const VARIANT: &[Field] = &[CHECKSUM];
}

/// What an IP header or a GRH says.
struct NetworkHeader {
    source: Address,
    destination: Address,
    header_bytes: usize,
    /// The length of the header and all that it carries, up to the end of the ICRC.
    total_bytes: usize,
    carries_udp: bool,
    marked: bool,
    variant: &'static [Field],
}

impl NetworkHeader {
    /// Reads an IPv6 header, or a GRH.
    fn ipv6(bytes: &[u8]) -> Option<NetworkHeader> {
        Some(NetworkHeader {
            source: Address::ipv6(bytes, grh::SOURCE)?,
            destination: Address::ipv6(bytes, grh::DESTINATION)?,
            header_bytes: GRH.bytes,
            total_bytes: GRH.bytes + grh::PAYLOAD_LENGTH.get(bytes) as usize,
            carries_udp: grh::NEXT_HEADER.get(bytes) == udp::PROTOCOL_NUMBER,
            marked: grh::ECN.get(bytes) == CONGESTION_EXPERIENCED,
            variant: GRH_VARIANT,
        })
    }

    fn ipv4(bytes: &[u8]) -> NetworkHeader {
        let address = |field: Field| Address::Ip(Ipv4Addr::from(field.get(bytes) as u32).into());
        let is_first_fragment = ipv4::FRAGMENT_OFFSET.get(bytes) == 0;

        NetworkHeader {
            source: address(ipv4::SOURCE),
            destination: address(ipv4::DESTINATION),
            header_bytes: 4 * ipv4::HEADER_WORDS.get(bytes) as usize,
            total_bytes: ipv4::TOTAL_LENGTH.get(bytes) as usize,
            carries_udp: is_first_fragment && ipv4::PROTOCOL.get(bytes) == udp::PROTOCOL_NUMBER,
            marked: ipv4::ECN.get(bytes) == CONGESTION_EXPERIENCED,
            variant: ipv4::VARIANT,
        }
    }
}

impl<'a> Packet<'a> {
    /// Decodes an Ethernet frame from its EtherType on.
    ///
    /// Returns `None` if it is not RoCE, or is cut within its headers.
    pub fn ethernet(bytes: &'a [u8]) -> Option<Packet<'a>> {
        let (&ether_type, body) = bytes.split_first_chunk()?;
        let (ether_type, body) = link::untagged(u16::from_be_bytes(ether_type), body)?;

        Packet::roce(ether_type, body)
    }

    /// Decodes what follows an EtherType.
    pub(crate) fn roce(ether_type: u16, body: &'a [u8]) -> Option<Packet<'a>> {
        match ether_type {
            ROCE_V1 => version_1(body, &NetworkHeader::ipv6(body)?),
            IPV6 => version_2(body, &NetworkHeader::ipv6(body)?),
            IPV4 => version_2(body, &NetworkHeader::ipv4(body)),
            _ => None,
        }
    }
}

fn version_1<'a>(body: &'a [u8], network: &NetworkHeader) -> Option<Packet<'a>> {
    let mut packet = Packet::new("roce-v1", network.source, network.destination);
    packet.marked = network.marked;

    let transport = packet.add_layer(&GRH, body)?;
    packet.add_transport(transport, network.total_bytes - GRH.bytes)?;

    let variants = [
        Variant::new(0, network.variant),
        Variant::new(GRH.bytes, BTH_VARIANT),
    ];
    packet.icrc_good = check_icrc(body, network, &variants);

    Some(packet)
}

fn version_2<'a>(body: &'a [u8], network: &NetworkHeader) -> Option<Packet<'a>> {
    let datagram = body.get(network.header_bytes..)?;
    if !network.carries_udp || udp::DESTINATION_PORT.get(datagram) != udp::ROCE_PORT {
        return None;
    }

    let mut packet = Packet::new("roce-v2", network.source, network.destination);
    packet.marked = network.marked;

    let transport_start = network.header_bytes + udp::HEADER_BYTES;
    let transport_bytes = network.total_bytes.checked_sub(transport_start)?;
    packet.add_transport(body.get(transport_start..)?, transport_bytes)?;

    let variants = [
        Variant::new(0, network.variant),
        Variant::new(network.header_bytes, udp::VARIANT),
        Variant::new(transport_start, BTH_VARIANT),
    ];
    packet.icrc_good = check_icrc(body, network, &variants);

    Some(packet)
}

/// Whether the ICRC is right, or `None` if it was not captured.
fn check_icrc(body: &[u8], network: &NetworkHeader, variants: &[Variant]) -> Option<bool> {
    let whole = body.get(..network.total_bytes)?;
    let (covered, stored) = whole.split_last_chunk::<ICRC_BYTES>()?;

    Some(*stored == checksums::icrc(MASKED_LRH, covered, variants))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::headers::bth;
    use crate::testing::{RC_SEND_ONLY, transport};

    const ETHER_TYPE: [u8; 2] = IPV4.to_be_bytes();

    /// From 192.0.2.1 to 192.0.2.2, with every field that may change on the way all ones.
    const IP_HEADER: [u8; 20] = [
        0x45, 0xff, 0, 76, 0, 0, 0x40, 0, 0xff, 17, 0xff, 0xff, 192, 0, 2, 1, 192, 0, 2, 2,
    ];
    const UDP_HEADER: [u8; 8] = [0xc0, 1, 0x12, 0xb7, 0, 56, 0xff, 0xff];

    /// A frame whose ICRC is computed without the code under test.
    fn frame() -> Vec<u8> {
        let mut transport = transport(RC_SEND_ONLY, 9);
        bth::CONGESTION_BYTE.set(&mut transport, u64::MAX);
        let body = [&IP_HEADER[..], &UDP_HEADER, &transport].concat();

        let icrc = crc32fast::hash(&[&[0xff; 8], &body[..]].concat());
        [&ETHER_TYPE[..], &body, &icrc.to_le_bytes()].concat()
    }

    #[test]
    fn a_packet_over_ipv4_has_addresses_and_a_mark() {
        let frame = frame();

        let packet = Packet::ethernet(&frame).unwrap();

        assert_eq!(packet.link, "roce-v2");
        assert_eq!(packet.destination.to_string(), "192.0.2.2");
        assert_eq!(packet.payload_bytes, 32);
        assert!(packet.marked);
    }

    #[test]
    fn the_icrc_survives_a_router_but_not_a_new_address() {
        let mut frame = frame();

        for field in ipv4::VARIANT {
            field.set(&mut frame[ETHER_TYPE.len()..], 4);
        }
        assert_eq!(Packet::ethernet(&frame).unwrap().icrc_good, Some(true));

        ipv4::SOURCE.set(&mut frame[ETHER_TYPE.len()..], 4);
        assert_eq!(Packet::ethernet(&frame).unwrap().icrc_good, Some(false));
    }

    #[test]
    fn vlan_tags_are_passed_over() {
        let tags = [0x88, 0xa8, 0, 1, 0x81, 0x00, 0, 2];
        let frame = [&tags[..], &frame()].concat();

        assert_eq!(Packet::ethernet(&frame).unwrap().sequence(), 9);
    }

    #[test]
    fn udp_to_another_port_is_not_roce() {
        let mut frame = frame();
        let udp_start = ETHER_TYPE.len() + IP_HEADER.len();

        udp::DESTINATION_PORT.set(&mut frame[udp_start..], 53);

        assert!(Packet::ethernet(&frame).is_none());
    }
}
