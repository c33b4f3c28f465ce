//! Reading pcap and pcapng files.

use crate::copies::Copies;
use crate::erf;
use crate::link::Framing;
use crate::packet::Packet;
use crate::pause::{MAC_CONTROL, Pause};
use fabtop_model::Nanos;
use fabtop_model::time::SECOND;
use pcap_file::pcap::PcapReader;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};
use pcap_file::pcapng::{Block, PcapNgReader};
use pcap_file::{DataLink, PcapError, TsResolution};
use std::io::{self, BufRead};
use std::ops::ControlFlow;

const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];

/// An interface that states no resolution counts microseconds.
const DEFAULT_TICKS_PER_SECOND: u128 = 1_000_000;

/// This bit of a resolution says that the rest is a power of two, and not of ten.
const BINARY_RESOLUTION: u8 = 0x80;

/// Why a file cannot be read at all.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Reading its first bytes failed.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// It is no capture.
    #[error("it is neither pcap nor pcapng; capture with ibdump or tcpdump")]
    UnknownFormat,

    /// It was captured on a kind of link that carries no RDMA.
    #[error(
        "its link type {0} is none of ERF (197), InfiniBand (247), Ethernet (1) \
         and Linux cooked (113, 276)"
    )]
    UnknownLink(u32),
}

/// Why a file could not be read to its end.
#[derive(Debug, thiserror::Error)]
#[error("it is cut or damaged ({0}); the packets before that were read")]
pub struct Damage(PcapError);

/// One entry of a capture.
#[derive(Default)]
pub struct Record<'a> {
    /// When it was captured.
    pub time: Nanos,
    /// It is `None` for traffic that is not RDMA, or is cut within its headers.
    pub packet: Option<Packet<'a>>,
    /// What it asks for, if it is one of Ethernet's pause frames.
    pub pause: Option<Pause>,
    /// An earlier record holds the same packet, as another interface saw it.
    pub is_copy: bool,
}

/// Gives `on_record` each record in turn, until it breaks. Returns the damage, if there is any.
pub fn read(
    mut input: impl BufRead,
    on_record: impl FnMut(Record) -> ControlFlow<()>,
) -> Result<Option<Damage>, ReadError> {
    if input.fill_buf()?.starts_with(&PCAPNG_MAGIC) {
        read_pcapng(input, on_record)
    } else {
        read_pcap(input, on_record)
    }
}

fn read_pcap(
    input: impl BufRead,
    mut on_record: impl FnMut(Record) -> ControlFlow<()>,
) -> Result<Option<Damage>, ReadError> {
    let mut reader = PcapReader::new(input).map_err(|_| ReadError::UnknownFormat)?;
    let header = reader.header();
    tracing::info!(link = ?header.datalink, "recognised a pcap file");

    let nanos_per_tick = match header.ts_resolution {
        TsResolution::MicroSecond => 1000,
        TsResolution::NanoSecond => 1,
    };

    let mut copies = Copies::default();
    while let Some(raw) = reader.next_raw_packet() {
        let raw = match raw {
            Ok(raw) => raw,
            Err(error) => return Ok(Some(Damage(error))),
        };

        let mut record = decode(header.datalink, &raw.data, None, &mut copies)?;
        record.time = Nanos::from(raw.ts_sec) * SECOND + Nanos::from(raw.ts_frac) * nanos_per_tick;

        if on_record(record).is_break() {
            break;
        }
    }

    Ok(None)
}

fn read_pcapng(
    input: impl BufRead,
    mut on_record: impl FnMut(Record) -> ControlFlow<()>,
) -> Result<Option<Damage>, ReadError> {
    let mut reader = PcapNgReader::new(input).map_err(|_| ReadError::UnknownFormat)?;
    let mut interfaces = Interfaces::default();
    tracing::info!("recognised a pcapng file");

    while let Some(block) = reader.next_block() {
        let block = match block {
            Ok(block) => block,
            Err(error) => return Ok(Some(Damage(error))),
        };

        if let Some(record) = interfaces.read_block(&block)
            && on_record(record).is_break()
        {
            break;
        }
    }

    Ok(None)
}

/// Makes a record without a time. `interface` is given where the file has several.
#[inline]
fn decode<'a>(
    link: DataLink,
    data: &'a [u8],
    interface: Option<u32>,
    copies: &mut Copies,
) -> Result<Record<'a>, ReadError> {
    let mut record = Record::default();

    let Some(framing) = Framing::of(link) else {
        record.packet = match link {
            DataLink::ERF => erf::decode(data),
            DataLink::INFINIBAND => Packet::infiniband(data),
            other => return Err(ReadError::UnknownLink(other.into())),
        };
        return Ok(record);
    };

    match framing.payload(data) {
        Some((MAC_CONTROL, body)) => {
            let source = framing.source(data);
            record.pause = source.and_then(|source| Pause::decode(source, body));
        }
        Some((ether_type, body)) => record.packet = Packet::roce(ether_type, body),
        None => {}
    }

    if let Some(place) = framing.place(data, interface) {
        if let Some(packet) = &record.packet {
            record.is_copy = copies.is_copy(packet.identity(), place);
        } else if let Some(pause) = &record.pause {
            record.is_copy = copies.is_copy(pause, place);
        }
    }

    Ok(record)
}

struct Interface {
    link: DataLink,
    ticks_per_second: u128,
}

/// The interfaces of the current section of a pcapng file.
#[derive(Default)]
struct Interfaces {
    by_id: Vec<Interface>,
    copies: Copies,
}

impl Interfaces {
    /// Takes note of a block, and returns its record if it holds a packet.
    fn read_block<'a>(&mut self, block: &'a Block) -> Option<Record<'a>> {
        match block {
            Block::EnhancedPacket(packet) => {
                // The library passes the ticks off as nanoseconds, whatever their length.
                let ticks = packet.timestamp.as_nanos();
                return Some(self.record(packet.interface_id, ticks, &packet.data));
            }
            Block::SimplePacket(packet) => return Some(self.record(0, 0, &packet.data)),
            Block::InterfaceDescription(description) => self.by_id.push(Interface {
                link: description.linktype,
                ticks_per_second: ticks_per_second(description),
            }),
            Block::SectionHeader(_) => *self = Interfaces::default(),
            _ => {}
        }

        None
    }

    fn record<'a>(&mut self, id: u32, ticks: u128, data: &'a [u8]) -> Record<'a> {
        let Some(interface) = self.by_id.get(id as usize) else {
            return Record::default();
        };
        let among_several = (self.by_id.len() > 1).then_some(id);

        // An unknown link costs only its own packets, since other interfaces may carry RDMA.
        let decoded = decode(interface.link, data, among_several, &mut self.copies);
        let mut record = decoded.unwrap_or_default();
        record.time = (ticks * SECOND as u128 / interface.ticks_per_second) as Nanos;
        record
    }
}

fn ticks_per_second(description: &InterfaceDescriptionBlock) -> u128 {
    for option in &description.options {
        if let InterfaceDescriptionOption::IfTsResol(resolution) = *option {
            let is_binary = resolution & BINARY_RESOLUTION != 0;
            let base: u128 = if is_binary { 2 } else { 10 };
            let exponent = resolution & !BINARY_RESOLUTION;

            return base.saturating_pow(exponent.into());
        }
    }

    DEFAULT_TICKS_PER_SECOND
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::erf::Writer;
    use crate::testing::{RC_SEND_ONLY, sealed_packet};

    /// Three packets, 1.5 seconds apart.
    fn capture() -> Vec<u8> {
        let mut file = Vec::new();
        let mut writer = Writer::new(&mut file).unwrap();

        for number in 0..3 {
            let time = Nanos::from(number) * SECOND * 3 / 2;
            let packet = sealed_packet(RC_SEND_ONLY, number);
            writer.write(time, &packet).unwrap();
        }

        file
    }

    fn read_times(file: &[u8], times: &mut Vec<Nanos>) -> Result<Option<Damage>, ReadError> {
        read(file, |record| {
            assert!(record.packet.is_some());
            times.push(record.time);
            ControlFlow::Continue(())
        })
    }

    #[test]
    fn what_was_written_is_read_back() {
        let mut times = Vec::new();

        let damage = read_times(&capture(), &mut times).unwrap();

        assert!(damage.is_none());
        assert_eq!(times, [0, 1_500_000_000, 3_000_000_000]);
    }

    #[test]
    fn a_cut_file_gives_the_packets_before_the_cut() {
        let file = capture();
        let mut times = Vec::new();

        let damage = read_times(&file[..file.len() - 5], &mut times).unwrap();

        assert!(damage.is_some());
        assert_eq!(times.len(), 2);
    }

    #[test]
    fn an_unknown_link_type_is_named() {
        const LINK_TYPE_BYTE: usize = 20;
        let mut file = capture();
        file[LINK_TYPE_BYTE] = 105;

        let result = read_times(&file, &mut Vec::new());

        assert!(matches!(result, Err(ReadError::UnknownLink(105))));
    }

    #[test]
    fn text_is_no_capture() {
        let result = read_times(b"Switch 36 \"S-0002c90300001234\"", &mut Vec::new());

        assert!(matches!(result, Err(ReadError::UnknownFormat)));
    }
}
