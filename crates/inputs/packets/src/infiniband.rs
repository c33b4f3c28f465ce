//! Packets on an InfiniBand link.

use crate::checksums::{self, ICRC_BYTES, VCRC_BYTES};
use crate::headers::{GRH, LRH, grh, lrh};
use crate::packet::{Address, Packet};

impl<'a> Packet<'a> {
    /// Decodes a packet from its local route header on.
    ///
    /// Returns `None` if it is cut within its headers, or is raw and so has no transport header.
    pub fn infiniband(bytes: &'a [u8]) -> Option<Packet<'a>> {
        let source = Address::Lid(lrh::SLID.get(bytes) as u16);
        let destination = Address::Lid(lrh::DLID.get(bytes) as u16);
        let mut packet = Packet::new("infiniband", source, destination);

        let after_lrh = packet.add_layer(&LRH, bytes)?;
        let transport = match lrh::NEXT_HEADER.get(bytes) {
            lrh::NEXT_IS_BTH => after_lrh,
            lrh::NEXT_IS_GRH => {
                packet.source = Address::ipv6(after_lrh, grh::SOURCE)?;
                packet.destination = Address::ipv6(after_lrh, grh::DESTINATION)?;
                packet.add_layer(&GRH, after_lrh)?
            }
            _ => return None,
        };

        let icrc_end = 4 * lrh::LENGTH_WORDS.get(bytes) as usize;
        let transport_start = bytes.len() - transport.len();
        packet.add_transport(transport, icrc_end.checked_sub(transport_start)?)?;

        let icrc_start = icrc_end - ICRC_BYTES;
        if let Some(stored) = bytes.get(icrc_start..icrc_end) {
            let computed = checksums::infiniband_icrc(&bytes[..icrc_start])?;
            packet.icrc_good = Some(stored == computed);
        }
        if let Some(stored) = bytes.get(icrc_end..icrc_end + VCRC_BYTES) {
            packet.vcrc_good = Some(stored == checksums::vcrc(&bytes[..icrc_end]));
        }

        Some(packet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{RC_SEND_ONLY, sealed_packet};

    #[test]
    fn a_whole_packet_has_addresses_a_payload_and_good_checks() {
        let bytes = sealed_packet(RC_SEND_ONLY, 77);

        let packet = Packet::infiniband(&bytes).unwrap();

        assert_eq!(packet.source.to_string(), "lid 6");
        assert_eq!(packet.destination.to_string(), "lid 5");
        assert_eq!(packet.sequence(), 77);
        assert_eq!(packet.payload_bytes, 32);
        assert_eq!([packet.icrc_good, packet.vcrc_good], [Some(true); 2]);
    }

    #[test]
    fn a_flipped_bit_fails_both_checks() {
        let mut bytes = sealed_packet(RC_SEND_ONLY, 0);
        bytes[30] ^= 1;

        let packet = Packet::infiniband(&bytes).unwrap();

        assert_eq!([packet.icrc_good, packet.vcrc_good], [Some(false); 2]);
    }

    #[test]
    fn a_packet_cut_in_its_payload_keeps_its_length_and_is_not_checked() {
        let bytes = sealed_packet(RC_SEND_ONLY, 0);

        let packet = Packet::infiniband(&bytes[..24]).unwrap();

        assert_eq!(packet.payload_bytes, 32);
        assert_eq!(packet.icrc_good, None);
    }

    #[test]
    fn a_packet_cut_in_its_headers_is_not_decoded() {
        let bytes = sealed_packet(RC_SEND_ONLY, 0);

        for length in 0..20 {
            assert!(Packet::infiniband(&bytes[..length]).is_none(), "{length}");
        }
    }
}
