//! Saving our own MADs as `ibdump` would. The headers around each are made up, since the driver adds the real ones.

use super::file::{ERF, ERF_HEADER_BYTES, ERF_INFINIBAND};
use crate::client::{Received, Transport};
use crate::wire::{self, Mad, class};
use fabtop_model::{Nanos, time};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};
use std::io::{self, Write};
use std::time::Duration;

pub struct Writer<W: Write>(PcapWriter<W>);

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Writer<W>> {
        PcapWriter::with_header(
            out,
            PcapHeader {
                datalink: ERF.into(),
                endianness: pcap_file::Endianness::Little,
                ..PcapHeader::default()
            },
        )
        .map(Writer)
        .map_err(io::Error::other)
    }

    pub fn write(&mut self, time: Nanos, packet: &[u8]) -> io::Result<()> {
        let (time, length) = (Duration::from_nanos(time as u64), packet.len() as u16);
        let stamp =
            (time.as_secs() << 32) | ((u64::from(time.subsec_nanos()) << 32) / 1_000_000_000);
        let record = [
            &stamp.to_le_bytes()[..],
            &[ERF_INFINIBAND, 4],
            &(length + ERF_HEADER_BYTES as u16).to_be_bytes(),
            &[0, 0],
            &length.to_be_bytes(),
            packet,
        ]
        .concat();
        self.0
            .write_packet(&PcapPacket::new(time, record.len() as u32, &record))
            .map(drop)
            .map_err(io::Error::other)
    }
}

/// A transport that saves what passes, without its keys.
pub struct Tap {
    inner: Box<dyn Transport>,
    /// `None` once writing has failed.
    writer: Option<Writer<std::fs::File>>,
    failed: fn(io::Error),
    /// The LID that each recent transaction went to, since a reply does not say where it came from.
    asked: Vec<u16>,
}

impl Tap {
    pub fn new(
        inner: Box<dyn Transport>,
        file: std::fs::File,
        failed: fn(io::Error),
    ) -> io::Result<Tap> {
        Ok(Tap {
            inner,
            writer: Some(Writer::new(file)?),
            failed,
            asked: vec![0; 1 << 16],
        })
    }

    fn asked(&mut self, mad: &Mad) -> &mut u16 {
        &mut self.asked[usize::from((wire::header::OWN_TRANSACTION.get(mad) >> 4) as u16)]
    }

    fn save(&mut self, mut mad: Mad, source: u16, destination: u16) {
        wire::redact(&mut mad);
        let (lane, pair, key) = if mad[1] == class::PERFORMANCE {
            (0, 1, wire::GSI_QKEY)
        } else {
            (0xf0, 0, 0)
        };
        let local = [
            [lane, 2],
            destination.to_be_bytes(),
            [0, 72],
            source.to_be_bytes(),
        ]
        .concat();
        let mut packet = [
            &local[..],
            &[0x64, 0, 0xff, 0xff, 0, 0, 0, pair, 0, 0, 0, 0],
            &key.to_be_bytes(),
            &[0, 0, 0, pair],
            &mad,
        ]
        .concat();
        super::seal(&mut packet);
        if let Some(Err(error)) = self
            .writer
            .as_mut()
            .map(|writer| writer.write(time::now(), &packet))
        {
            self.writer = None;
            (self.failed)(error);
        }
    }
}

impl Transport for Tap {
    fn send(&mut self, mad: &Mad, lid: u16, timeout: Duration) -> io::Result<()> {
        *self.asked(mad) = lid;
        self.save(*mad, wire::PERMISSIVE_LID, lid);
        self.inner.send(mad, lid, timeout)
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        let received = self.inner.receive(mad, wait);
        if let Received::Reply = received {
            let source = *self.asked(mad);
            self.save(*mad, source, wire::PERMISSIVE_LID);
        }
        received
    }
}
