//! What one end must know of the other, and the path that both derive from it.
//!
//! The ends never negotiate, so each choice here must come out the same from either side.

use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::net::Ipv6Addr;

const FULL_MEMBER: u16 = 0x8000;

/// The families of GID, the most preferred first. Two ends must use the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum GidKind {
    /// A subnet prefix and a port's GUID.
    Infiniband,
    /// RoCE v2 over IPv4.
    Ipv4,
    /// RoCE v2 over routable IPv6.
    Ipv6,
    /// RoCE v2 over link-local IPv6.
    LinkLocal,
    /// RoCE v2 over an IPv4 address that an interface gave itself.
    LinkLocalIpv4,
    /// RoCE v1, named by an IPv4 address.
    RoceV1Ipv4,
    /// RoCE v1, named by an IPv6 address.
    RoceV1,
}

impl GidKind {
    pub(super) fn of_roce(value: Ipv6Addr, is_v2: bool) -> GidKind {
        match value.to_ipv4_mapped() {
            Some(_) if !is_v2 => GidKind::RoceV1Ipv4,
            None if !is_v2 => GidKind::RoceV1,
            Some(address) if address.is_link_local() => GidKind::LinkLocalIpv4,
            Some(_) => GidKind::Ipv4,
            None if value.is_unicast_link_local() => GidKind::LinkLocal,
            None => GidKind::Ipv6,
        }
    }
}

/// One entry of a port's table of GIDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gid {
    /// Its place in the table.
    pub index: u8,
    /// Its family.
    pub kind: GidKind,
    /// The GID. On InfiniBand, the upper half is the subnet's prefix.
    pub value: Ipv6Addr,
}

/// All that a peer needs to connect to one endpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub(super) gids: Vec<Gid>,
    pub(super) lid: u16,
    pub(super) pkeys: Vec<u16>,
    pub(super) needs_grh: bool,
    pub(super) mtu: u32,
    /// How many reads it can serve at once.
    pub(super) max_reads: u8,
    /// The number of the queue pair for each lane.
    pub(super) queue_pairs: [u32; 3],
    /// A random number, which gives the first packet's sequence number and the data's pattern.
    pub(super) seed: u64,
    pub(super) rkey: u32,
    /// Where the data that it sends lies.
    pub(super) source: u64,
    /// Where the data that it receives lands.
    pub(super) landing: u64,
    /// The bytes in each of those two buffers.
    pub(super) capacity: u32,
}

/// How one end reaches the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Route {
    pub own_gid: Gid,
    pub peer_gid: Gid,
    pub is_global: bool,
    pub pkey_index: u16,
    pub mtu: u32,
}

impl Address {
    pub(super) fn first_psn(&self) -> u32 {
        self.seed as u32 & 0xff_ffff
    }

    pub(super) fn route_to(&self, peer: &Address) -> Result<Route, &'static str> {
        let (own_gid, peer_gid) = self
            .shared_gids(peer)
            .ok_or("the ports have no kind of GID in common")?;
        let pkey_index = self
            .shared_partition(peer)
            .ok_or("the ports share no partition in which one is a full member")?;

        let is_other_subnet = own_gid.value.segments()[..4] != peer_gid.value.segments()[..4];
        Ok(Route {
            own_gid,
            peer_gid,
            is_global: self.needs_grh || peer.needs_grh || is_other_subnet,
            pkey_index,
            mtu: self.mtu.min(peer.mtu).clamp(256, 4096),
        })
    }

    /// Of the best family that both have, the two that are likeliest to be in one subnet.
    fn shared_gids(&self, peer: &Address) -> Option<(Gid, Gid)> {
        let pairs = self
            .gids
            .iter()
            .flat_map(|&own| peer.gids.iter().map(move |&far| (own, far)));

        pairs
            .filter(|(own, far)| own.kind == far.kind)
            .min_by_key(|(own, far)| {
                let common_bits = (own.value.to_bits() ^ far.value.to_bits()).leading_zeros();
                (
                    own.kind,
                    Reverse(common_bits),
                    own.value.min(far.value),
                    own.value.max(far.value),
                )
            })
    }

    /// The index of a P_Key that the peer accepts. Jobs use the first that works, so this does too.
    fn shared_partition(&self, peer: &Address) -> Option<u16> {
        if self.pkeys.is_empty() && peer.pkeys.is_empty() {
            return Some(0);
        }

        let mut choices = Vec::new();
        for (own_index, own) in self.pkeys.iter().enumerate() {
            for (peer_index, far) in peer.pkeys.iter().enumerate() {
                let partition = own & !FULL_MEMBER;
                let can_talk = partition == far & !FULL_MEMBER && (own | far) & FULL_MEMBER != 0;

                if partition != 0 && can_talk {
                    let has_limited_member = own & far & FULL_MEMBER == 0;
                    choices.push((
                        has_limited_member,
                        own_index + peer_index,
                        partition,
                        own_index,
                    ));
                }
            }
        }

        choices.into_iter().min().map(|(.., index)| index as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roce(gids: &[&str], mtu: u32) -> Address {
        let gids = gids.iter().zip(0..).map(|(text, index)| {
            let value = text.parse().unwrap();
            Gid {
                index,
                kind: GidKind::of_roce(value, true),
                value,
            }
        });
        Address {
            gids: gids.collect(),
            mtu,
            ..Address::default()
        }
    }

    #[test]
    fn both_ends_choose_the_same_gids_and_the_lesser_mtu() {
        let one = roce(
            &["fe80::1", "::ffff:198.51.100.1", "::ffff:192.0.2.1"],
            4096,
        );
        let other = roce(&["fe80::2", "::ffff:192.0.2.2"], 1024);

        let there = one.route_to(&other).unwrap();
        let back = other.route_to(&one).unwrap();
        assert_eq!(
            (there.own_gid.index, there.peer_gid.index, there.mtu),
            (2, 1, 1024)
        );
        assert_eq!(
            (back.own_gid.index, back.peer_gid.index, back.mtu),
            (1, 2, 1024)
        );

        let unnumbered = roce(&["fe80::3"], 1024);
        assert_eq!(one.route_to(&unnumbered).unwrap().own_gid.index, 0);
        assert!(unnumbered.route_to(&roce(&["2001:db8::1"], 1024)).is_err());
    }

    #[test]
    fn two_limited_members_cannot_talk() {
        let index = |own: &[u16], far: &[u16]| {
            let with = |pkeys: &[u16]| Address {
                pkeys: pkeys.to_vec(),
                ..Address::default()
            };
            with(own).shared_partition(&with(far))
        };

        assert_eq!(index(&[0xffff], &[0xffff]), Some(0));
        assert_eq!(index(&[0x7fff], &[0xffff]), Some(0));
        assert_eq!(index(&[0x7fff, 0, 0x8012], &[0x8012, 0x7fff]), Some(2));
        assert_eq!(index(&[0x7fff, 0x8000], &[0x7fff, 0x8000]), None);
    }
}
