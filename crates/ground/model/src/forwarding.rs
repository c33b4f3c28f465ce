//! The tables by which a switch chooses a packet's output port and virtual lane.

use crate::Lid;
use std::collections::BTreeMap;

/// A forwarding table's entry for a LID that has no route.
pub const NO_ROUTE: u8 = 255;

/// The lane that carries subnet management, and never data.
const MANAGEMENT_VL: u8 = 15;

/// A switch's linear forwarding table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lft {
    /// The output port for each LID.
    pub ports: Vec<u8>,
    /// Part of it could not be read, so a missing entry says nothing of the fabric.
    pub damaged: bool,
}

impl Lft {
    /// The output port for `lid`, or [`NO_ROUTE`].
    #[inline]
    pub fn get(&self, lid: Lid) -> u8 {
        let entry = self.ports.get(usize::from(lid.0));
        entry.copied().unwrap_or(NO_ROUTE)
    }

    /// Sends packets for `lid` out of `port`.
    #[inline]
    pub fn set(&mut self, lid: Lid, port: u8) {
        let index = usize::from(lid.0);
        if self.ports.len() <= index {
            self.ports.resize(index + 1, NO_ROUTE);
        }

        self.ports[index] = port;
    }
}

/// A switch's multicast forwarding table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mft {
    /// The output ports of each multicast LID that has any.
    pub groups: BTreeMap<u16, Vec<u8>>,
    /// Part of it could not be read, so a missing entry says nothing of the fabric.
    pub damaged: bool,
    /// It is from a dump of a whole subnet, which leaves out the switches that have no entry.
    pub is_from_whole_subnet: bool,
}

impl Mft {
    /// The lowest multicast LID.
    pub const FIRST_LID: u16 = 0xc000;
}

/// A node's SL2VL tables, which give each service level its virtual lane.
///
/// They are indexed by output port and then by input port. An entry packs sixteen lanes of four
/// bits, with that of service level 0 lowest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sl2Vl(pub Vec<Vec<u64>>);

impl Sl2Vl {
    /// The lane on which a packet of service level `sl` leaves. It is 0 where no table is known.
    #[inline]
    pub fn lane(&self, input: u8, output: u8, sl: u8) -> u8 {
        let by_input = self.0.get(usize::from(output));

        match by_input.and_then(|row| row.get(usize::from(input))) {
            Some(&packed) => unpack(packed, sl),
            None => 0,
        }
    }

    /// One more than the highest data lane in use.
    pub fn lanes(&self) -> usize {
        let mut highest = 0;

        for &packed in self.0.iter().flatten() {
            for sl in 0..16 {
                let lane = unpack(packed, sl);
                if lane != MANAGEMENT_VL {
                    highest = highest.max(lane);
                }
            }
        }

        usize::from(highest) + 1
    }

    /// Sets the lane of each service level, for packets from `input` to `output`.
    pub fn set(&mut self, input: u8, output: u8, lanes: [u8; 16]) {
        let input = usize::from(input);
        let output = usize::from(output);

        if self.0.len() <= output {
            self.0.resize(output + 1, Vec::new());
        }
        let row = &mut self.0[output];
        if row.len() <= input {
            row.resize(input + 1, 0);
        }

        let mut packed = 0;
        for (sl, lane) in lanes.into_iter().enumerate() {
            packed |= u64::from(lane & 0xf) << (4 * sl);
        }
        row[input] = packed;
    }
}

#[inline]
fn unpack(packed: u64, sl: u8) -> u8 {
    let shift = 4 * (sl & 0xf);
    (packed >> shift & 0xf) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lids_that_were_never_set_have_no_route() {
        let mut lft = Lft::default();

        lft.set(Lid(5), 2);

        assert_eq!(lft.get(Lid(5)), 2);
        assert_eq!(lft.get(Lid(4)), NO_ROUTE);
        assert_eq!(lft.get(Lid(6)), NO_ROUTE);
    }

    #[test]
    fn the_management_lane_is_not_counted_as_a_data_lane() {
        let mut lanes = [MANAGEMENT_VL; 16];
        lanes[1] = 3;
        let mut sl2vl = Sl2Vl::default();

        sl2vl.set(2, 7, lanes);

        assert_eq!(sl2vl.lane(2, 7, 1), 3);
        assert_eq!(sl2vl.lane(7, 2, 1), 0);
        assert_eq!(sl2vl.lanes(), 4);
    }
}
