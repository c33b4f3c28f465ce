//! pcap and pcapng files.

use super::Packet;
use fabtop_model::Nanos;
use pcap_file::pcapng::Block;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption;
use pcap_file::{TsResolution, pcap::PcapReader, pcapng::PcapNgReader};
use std::io::BufRead;

const ETHERNET: u32 = 1;
const LINUX_COOKED: u32 = 113;
pub const ERF: u32 = 197;
const INFINIBAND: u32 = 247;
pub const ERF_INFINIBAND: u8 = 21;
pub const ERF_HEADER_BYTES: usize = 16;

pub struct Record<'a> {
    pub time: Nanos,
    /// `None` for traffic that is not RDMA, or is cut within its headers.
    pub packet: Option<Packet<'a>>,
}

fn packet(link: u32, data: &[u8]) -> Result<Option<Packet<'_>>, String> {
    let erf = || {
        // The top bit of the type, and then of each extension, says that an extension follows.
        let (mut start, mut extended) = (ERF_HEADER_BYTES, data.get(8)? & 0x80 != 0);
        while extended {
            (extended, start) = (data.get(start)? & 0x80 != 0, start + 8);
        }
        match data[8] & 0x7f {
            ERF_INFINIBAND => Packet::infiniband(data.get(start..)?),
            2 => Packet::ethernet(data.get(start + 14..)?),
            _ => None,
        }
    };
    Ok(match link {
        ERF => erf(),
        INFINIBAND => Packet::infiniband(data),
        ETHERNET => data.get(12..).and_then(Packet::ethernet),
        LINUX_COOKED => data.get(14..).and_then(Packet::ethernet),
        _ => {
            return Err(format!(
                "its link type {link} is none of ERF (197), InfiniBand (247), Ethernet (1) and Linux cooked (113)"
            ));
        }
    })
}

/// Gives `each` the records in turn, while it returns true. `Ok(Some(..))` says why the file ended early.
pub fn read(
    mut input: impl BufRead,
    mut each: impl FnMut(Record) -> bool,
) -> Result<Option<String>, String> {
    let unknown = |_| "it is neither pcap nor pcapng; capture with ibdump or tcpdump".to_owned();
    let cut = |error| {
        Ok(Some(format!(
            "it is cut or damaged ({error}); the packets before that were read"
        )))
    };
    if !input
        .fill_buf()
        .map_err(|error| error.to_string())?
        .starts_with(&[0x0a, 0x0d, 0x0d, 0x0a])
    {
        let mut reader = PcapReader::new(input).map_err(unknown)?;
        let (link, unit) = (
            reader.header().datalink.into(),
            if reader.header().ts_resolution == TsResolution::MicroSecond {
                1000
            } else {
                1
            },
        );
        while let Some(raw) = reader.next_raw_packet() {
            match raw {
                Ok(raw)
                    if each(Record {
                        time: i64::from(raw.ts_sec) * 1_000_000_000 + i64::from(raw.ts_frac) * unit,
                        packet: packet(link, &raw.data)?,
                    }) => {}
                Ok(_) => break,
                Err(error) => return cut(error),
            }
        }
        return Ok(None);
    }
    let (mut reader, mut interfaces) = (
        PcapNgReader::new(input).map_err(unknown)?,
        Vec::<(u32, u128)>::new(),
    );
    while let Some(block) = reader.next_block() {
        let (interface, ticks, data) = match block {
            Ok(Block::EnhancedPacket(block)) => (
                block.interface_id as usize,
                block.timestamp.as_nanos(),
                block.data,
            ),
            Ok(Block::SimplePacket(block)) => (0, 0, block.data),
            Ok(Block::InterfaceDescription(block)) => {
                let exponent = block
                    .options
                    .iter()
                    .find_map(|option| {
                        if let InterfaceDescriptionOption::IfTsResol(exponent) = option {
                            Some(*exponent)
                        } else {
                            None
                        }
                    })
                    .unwrap_or(6);
                interfaces.push((
                    block.linktype.into(),
                    if exponent < 128 { 10u128 } else { 2 }.saturating_pow((exponent & 127).into()),
                ));
                continue;
            }
            Ok(other) => {
                interfaces.retain(|_| !matches!(other, Block::SectionHeader(_)));
                continue;
            }
            Err(error) => return cut(error),
        };
        let decoded = interfaces.get(interface).map(|&(link, per_second)| Record {
            time: (ticks * 1_000_000_000 / per_second) as Nanos,
            packet: packet(link, &data).ok().flatten(),
        });
        if !each(decoded.unwrap_or(Record {
            time: 0,
            packet: None,
        })) {
            break;
        }
    }
    Ok(None)
}
