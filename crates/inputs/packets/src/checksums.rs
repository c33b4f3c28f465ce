//! A packet's two checks (InfiniBand specification, volume 1, section 7.8).
//!
//! The invariant CRC (ICRC) holds from end to end, so it takes every field that may change on the
//! way as all ones. The variant CRC (VCRC) covers everything, and is computed anew on each link.

use crate::headers::{GRH, LRH, bth, grh, lrh};
use crc::{Algorithm, Crc, Table};
use fabtop_infiniband::wire::Field;

pub const ICRC_BYTES: usize = 4;
pub const VCRC_BYTES: usize = 2;

/// The fields of a GRH or an IPv6 header that may change on the way.
pub const GRH_VARIANT: &[Field] = &[grh::TRAFFIC_CLASS, grh::FLOW_LABEL, grh::HOP_LIMIT];

/// Those of a base transport header.
pub const BTH_VARIANT: &[Field] = &[bth::CONGESTION_BYTE];

/// Stands for a local route header that is absent, or that routers replace.
pub const MASKED_LRH: [u8; 8] = [0xff; 8];

/// No field that may change lies beyond this many bytes after the local route header.
const MAX_MASKED_BYTES: usize = 128;

static VCRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&Algorithm {
    width: 16,
    poly: 0x100b,
    init: 0xffff,
    refin: true,
    refout: true,
    xorout: 0xffff,
    check: 0x0a3d,
    residue: 0,
});

/// The fields of one header that may change on the way.
pub struct Variant {
    /// The byte at which the header starts.
    pub start: usize,
    /// The fields.
    pub fields: &'static [Field],
}

impl Variant {
    pub fn new(start: usize, fields: &'static [Field]) -> Variant {
        Variant { start, fields }
    }
}

/// The ICRC as it is sent. `body` runs from after the local route header to before the ICRC.
pub fn icrc(local_header: [u8; 8], body: &[u8], variants: &[Variant]) -> [u8; ICRC_BYTES] {
    let (headers, rest) = body.split_at(body.len().min(MAX_MASKED_BYTES));
    let mut masked = [0; MAX_MASKED_BYTES];
    masked[..headers.len()].copy_from_slice(headers);

    for variant in variants {
        for field in variant.fields {
            field.set(&mut masked[variant.start..], u64::MAX);
        }
    }

    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&local_header);
    hasher.update(&masked[..headers.len()]);
    hasher.update(rest);
    hasher.finalize().to_le_bytes()
}

/// The ICRC of an InfiniBand packet that is given without its two checks.
pub fn infiniband_icrc(packet: &[u8]) -> Option<[u8; ICRC_BYTES]> {
    let mut local_header = *packet.first_chunk()?;
    let body = &packet[LRH.bytes..];

    if lrh::NEXT_HEADER.get(packet) == lrh::NEXT_IS_GRH {
        let variants = [
            Variant::new(0, GRH_VARIANT),
            Variant::new(GRH.bytes, BTH_VARIANT),
        ];
        return Some(icrc(MASKED_LRH, body, &variants));
    }

    lrh::VL.set(&mut local_header, u64::MAX);
    Some(icrc(local_header, body, &[Variant::new(0, BTH_VARIANT)]))
}

/// The VCRC, as it is sent, of an InfiniBand packet that is given up to the end of its ICRC.
pub fn vcrc(packet: &[u8]) -> [u8; VCRC_BYTES] {
    VCRC.checksum(packet).to_le_bytes()
}

/// Appends both checks to an InfiniBand packet.
pub fn seal(packet: &mut Vec<u8>) {
    packet.extend(infiniband_icrc(packet).unwrap_or_default());
    packet.extend(vcrc(packet));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example_of_the_specification() -> Vec<u8> {
        let words: [u32; 13] = [
            0x7012375c, 0x000e17d2, 0x0a202487, 0x0087b1b3, 0x000dec2a, 0x01710a1c, 0x015d4002,
            0x38f27a05, 0x0000000e, 0xbb884d85, 0xfd5cfba4, 0x728bc069, 0x0ed40000,
        ];
        words.iter().flat_map(|word| word.to_be_bytes()).collect()
    }

    #[test]
    fn the_checks_are_those_of_the_specifications_example() {
        let mut packet = example_of_the_specification();

        seal(&mut packet);

        assert_eq!(packet[52..], [0x96, 0x25, 0xb7, 0x5a, 0x45, 0xfa]);
    }

    #[test]
    fn a_change_of_lane_alters_only_the_vcrc() {
        let before = example_of_the_specification();
        let mut after = before.clone();

        lrh::VL.set(&mut after, 2);

        assert_eq!(infiniband_icrc(&after), infiniband_icrc(&before));
        assert_ne!(vcrc(&after), vcrc(&before));
    }
}
