//! One packet, from its link layer to its MAD.

use super::headers::{self, AETH, BTH, DETH, GRH, Header, LRH, MAD};
use crate::wire::{self, Field, class, header};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const ROCE_V1: u64 = 0x8915;
const ROCE_V2_PORT: u64 = 4791;
static VCRC: crc::Crc<u16, crc::Table<16>> =
    crc::Crc::<u16, crc::Table<16>>::new(&crc::Algorithm {
        width: 16,
        poly: 0x100b,
        init: 0xffff,
        refin: true,
        refout: true,
        xorout: 0xffff,
        check: 0x0a3d,
        residue: 0,
    });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    Lid(u16),
    /// A GID reads as an IPv6 address.
    Ip(IpAddr),
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Address::Lid(lid) => write!(f, "lid {lid}"),
            Address::Ip(address) => address.fmt(f),
        }
    }
}

pub struct Packet<'a> {
    pub link: &'static str,
    pub source: Address,
    pub destination: Address,
    /// Each with its bytes and all that follows.
    pub headers: Vec<(&'static Header, &'a [u8])>,
    pub payload_bytes: usize,
    /// `None` where the capture does not hold the whole packet, or the link has no such check.
    pub icrc_good: Option<bool>,
    pub vcrc_good: Option<bool>,
    /// IP's "congestion experienced".
    pub marked: bool,
}

fn ipv6(bytes: &[u8], at: usize) -> Option<Address> {
    Some(Address::Ip(
        Ipv6Addr::from(<[u8; 16]>::try_from(bytes.get(at..at + 16)?).ok()?).into(),
    ))
}

/// The CRC of all that does not change on the way: the local header, and the bytes at `variant`, count as ones.
fn icrc(local: [u8; 8], body: &[u8], variant: &[(usize, u8)]) -> u32 {
    let (mut hasher, mut masked, length) =
        (crc32fast::Hasher::new(), [0; 128], body.len().min(128));
    masked[..length].copy_from_slice(&body[..length]);
    variant.iter().for_each(|&(at, ones)| masked[at] |= ones);
    [&local[..], &masked[..length], &body[length..]]
        .into_iter()
        .for_each(|part| hasher.update(part));
    hasher.finalize()
}

/// Traffic class, flow label and hop limit; then the base transport header's congestion bits.
const GLOBAL_VARIANT: [(usize, u8); 6] = [
    (0, 0x0f),
    (1, 0xff),
    (2, 0xff),
    (3, 0xff),
    (7, 0xff),
    (44, 0xff),
];

/// Of an InfiniBand packet without its two checks.
fn link_icrc(packet: &[u8]) -> Option<u32> {
    let (local, body) = packet.split_first_chunk::<8>()?;
    Some(match local[1] & 3 {
        3 => icrc([0xff; 8], body, &GLOBAL_VARIANT),
        _ => icrc(
            (u64::from_be_bytes(*local) | 0xf << 60).to_be_bytes(),
            body,
            &[(4, 0xff)],
        ),
    })
}

/// Appends both checks to an InfiniBand packet.
pub fn seal(packet: &mut Vec<u8>) {
    packet.extend(link_icrc(packet).unwrap_or(0).to_le_bytes());
    packet.extend(VCRC.checksum(packet).to_le_bytes());
}

impl<'a> Packet<'a> {
    fn new(link: &'static str, source: Address, destination: Address) -> Packet<'a> {
        Packet {
            link,
            source,
            destination,
            headers: Vec::with_capacity(7),
            payload_bytes: 0,
            icrc_good: None,
            vcrc_good: None,
            marked: false,
        }
    }

    /// `None` if it is cut within its headers, or is a raw packet, which has no transport header.
    pub fn infiniband(bytes: &'a [u8]) -> Option<Packet<'a>> {
        let (global, length) = (
            Field(14, 2).get(bytes).checked_sub(2)? == 1,
            4 * Field(37, 11).get(bytes) as usize,
        );
        let mut packet = Packet::new(
            "infiniband",
            Address::Lid(Field(48, 16).get(bytes) as u16),
            Address::Lid(Field(16, 16).get(bytes) as u16),
        );
        let mut rest = packet.take(&LRH, bytes)?;
        if global {
            (packet.source, packet.destination) = (ipv6(rest, 8)?, ipv6(rest, 24)?);
            rest = packet.take(&GRH, rest)?;
        }
        packet.transport(rest, length.checked_sub(bytes.len() - rest.len())?)?;
        packet.icrc_good = bytes.get(length - 4..length).map(|stored| {
            link_icrc(&bytes[..length - 4]).is_some_and(|crc| stored == crc.to_le_bytes())
        });
        packet.vcrc_good = bytes
            .get(length..length + 2)
            .map(|stored| stored == VCRC.checksum(&bytes[..length]).to_le_bytes());
        Some(packet)
    }

    /// RoCE, from the EtherType on. `None` for any other traffic.
    pub fn ethernet(mut bytes: &'a [u8]) -> Option<Packet<'a>> {
        while [0x8100, 0x88a8].contains(&Field(0, 16).get(bytes)) {
            bytes = bytes.get(4..)?;
        }
        let (kind, body) = (Field(0, 16).get(bytes), bytes.get(2..)?);
        let ipv4 = |at| Address::Ip(Ipv4Addr::from(Field(at, 32).get(body) as u32).into());
        let (mut packet, start, length, variant) = match kind {
            ROCE_V1 => (
                Packet::new("roce-v1", ipv6(body, 8)?, ipv6(body, 24)?),
                40,
                40 + Field(32, 16).get(body),
                GLOBAL_VARIANT.to_vec(),
            ),
            0x86dd if Field(48, 8).get(body) == 17 => (
                Packet::new("roce-v2", ipv6(body, 8)?, ipv6(body, 24)?),
                48,
                40 + Field(32, 16).get(body),
                GLOBAL_VARIANT[..5].to_vec(),
            ),
            0x0800 if Field(72, 8).get(body) == 17 && Field(51, 13).get(body) == 0 => (
                Packet::new("roce-v2", ipv4(96), ipv4(128)),
                4 * Field(4, 4).get(body) as usize + 8,
                Field(16, 16).get(body),
                [1, 8, 10, 11].map(|at| (at, 0xff)).to_vec(),
            ),
            _ => return None,
        };
        let (mut variant, length) = (variant, length as usize);
        if kind == ROCE_V1 {
            packet.take(&GRH, body)?;
        } else if Field(16, 16).get(body.get(start - 8..)?) == ROCE_V2_PORT {
            variant.extend([start - 2, start - 1, start + 4].map(|at| (at, 0xff)));
        } else {
            return None;
        }
        packet.marked = Field(if kind == 0x0800 { 14 } else { 10 }, 2).get(body) == 3;
        packet.transport(body.get(start..)?, length.checked_sub(start)?)?;
        packet.icrc_good = body
            .get(length - 4..length)
            .map(|stored| stored == icrc([0xff; 8], &body[..length - 4], &variant).to_le_bytes());
        Some(packet)
    }

    fn take(&mut self, header: &'static Header, bytes: &'a [u8]) -> Option<&'a [u8]> {
        self.headers.push((header, bytes));
        bytes.get(header.bytes..)
    }

    /// `length` runs from the base transport header to the end of the ICRC.
    fn transport(&mut self, bytes: &'a [u8], length: usize) -> Option<()> {
        let after_base = self.take(&BTH, bytes)?;
        let rest = headers::extended(bytes[0])
            .try_fold(after_base, |rest, header| self.take(header, rest))?;
        self.payload_bytes =
            length.checked_sub(bytes.len() - rest.len() + 4 + Field(10, 2).get(bytes) as usize)?;
        if bytes[0] >> 5 == headers::DATAGRAM
            && self.queue_pair() < 2
            && rest.len().min(self.payload_bytes) >= MAD.bytes
        {
            self.take(&MAD, rest);
        }
        Some(())
    }

    fn find(&self, wanted: &'static Header) -> Option<&'a [u8]> {
        self.headers
            .iter()
            .find(|(header, _)| std::ptr::eq(*header, wanted))
            .map(|&(_, bytes)| bytes)
    }

    fn base(&self, field: Field) -> u64 {
        field.get(self.find(&BTH).unwrap_or(&[]))
    }

    pub fn opcode(&self) -> u8 {
        self.base(Field(0, 8)) as u8
    }

    pub fn queue_pair(&self) -> u32 {
        self.base(Field(40, 24)) as u32
    }

    pub fn source_queue_pair(&self) -> Option<u32> {
        Some(Field(40, 24).get(self.find(&DETH)?) as u32)
    }

    pub fn sequence(&self) -> u32 {
        self.base(Field(72, 24)) as u32
    }

    /// FECN, BECN, an IP mark or a congestion notification.
    pub fn tells_of_congestion(&self) -> bool {
        self.marked || self.base(Field(32, 2)) != 0 || headers::is_notification(self.opcode())
    }

    pub fn is_nak(&self) -> bool {
        self.find(&AETH)
            .is_some_and(|acknowledgement| acknowledgement[0] & 0x20 != 0)
    }

    /// A directed route's hop pointer, and the ports of its initial path.
    pub fn directed_route(&self) -> Option<(u8, &'a [u8])> {
        let mad = self.find(&MAD).filter(|mad| mad[1] == class::DIRECTED)?;
        Some((
            header::HOP_POINTER.get(mad) as u8,
            mad.get(wire::INITIAL_PATH + 1..)?
                .get(..(header::HOP_COUNT.get(mad) as usize).min(63))?,
        ))
    }

    /// As in `Subn Get NodeInfo`.
    pub fn mad_name(&self) -> Option<String> {
        let (mad, name) = (self.find(&MAD)?, |names: &str, number: u64| {
            let named = names
                .split(' ')
                .filter_map(|entry| entry.split_once('='))
                .find(|(code, _)| u64::from_str_radix(code, 16) == Ok(number));
            named.map_or(format!("{number:#x}"), |(_, name)| name.into())
        });
        let attributes = match mad[1] {
            class::SUBNET | class::DIRECTED => {
                "2=Notice 10=NodeDescription 11=NodeInfo 12=SwitchInfo 14=GUIDInfo 15=PortInfo 16=P_KeyTable 17=SLtoVLMappingTable 18=VLArbitrationTable 19=LinearForwardingTable 1b=MulticastForwardingTable 20=SMInfo ff90=MlnxExtPortInfo"
            }
            class::PERFORMANCE => {
                "1=ClassPortInfo 10=PortSamplesControl 12=PortCounters 1c=PortVLXmitWaitCounters 1d=PortCountersExtended"
            }
            3 => {
                "1=ClassPortInfo 3=InformInfo 11=NodeRecord 12=PortInfoRecord 31=ServiceRecord 35=PathRecord 38=MCMemberRecord"
            }
            7 => "10=REQ 11=MRA 12=REJ 13=REP 14=RTU 15=DREQ 16=DREP",
            _ => "1=ClassPortInfo",
        };
        let class = name(
            "1=Subn 81=Subn 3=SubnAdm 4=Perf 5=BM 6=DevMgt 7=ComMgt 21=CongestionControl",
            mad[1].into(),
        );
        let method = name(
            "1=Get 2=Set 3=Send 5=Trap 6=Report 7=TrapRepress 12=GetTable 15=Delete 81=GetResp 86=ReportResp 92=GetTableResp",
            mad[3].into(),
        );
        Some(format!(
            "{class} {method} {}",
            name(attributes, header::ATTRIBUTE.get(mad))
        ))
    }
}
