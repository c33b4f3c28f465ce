//! Link widths and speeds.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Speed {
    Unknown,
    Sdr,
    Ddr,
    Qdr,
    Fdr10,
    Fdr,
    Edr,
    Hdr,
    Ndr,
    Xdr,
    Tofu,
}

/// Name, then signalling and data rate of one lane in Gb/s.
const SPEEDS: [(Speed, &str, f64, f64); 11] = [
    (Speed::Unknown, "unknown", 0.0, 0.0),
    (Speed::Sdr, "SDR", 2.5, 2.0),
    (Speed::Ddr, "DDR", 5.0, 4.0),
    (Speed::Qdr, "QDR", 10.0, 8.0),
    (Speed::Fdr10, "FDR10", 10.3125, 10.0),
    (Speed::Fdr, "FDR", 14.0625, 14.0625 * 64.0 / 66.0),
    (Speed::Edr, "EDR", 25.78125, 25.0),
    (Speed::Hdr, "HDR", 53.125, 50.0),
    (Speed::Ndr, "NDR", 106.25, 100.0),
    (Speed::Xdr, "XDR", 212.5, 200.0),
    (Speed::Tofu, "TofuD", 28.05, 27.2),
];

impl Speed {
    pub fn name(self) -> &'static str {
        SPEEDS[self as usize].1
    }

    pub fn named(name: &str) -> Speed {
        SPEEDS.iter().find(|row| row.1.eq_ignore_ascii_case(name)).map_or(Speed::Unknown, |row| row.0)
    }

    /// From a lane's rate in Gb/s, rounded or not, as `iblinkinfo` and OpenSM print it.
    pub fn of_lane(gbps: f64) -> Speed {
        let near = |rate: f64| (rate - gbps).abs() < 0.01 * gbps;
        let infiniband = &SPEEDS[1..Speed::Tofu as usize];
        infiniband.iter().find(|row| near(row.2) || near(row.3)).map_or(Speed::Unknown, |row| row.0)
    }

    /// The best speed in PortInfo's masks: the original one, the extended one and the second extended one.
    pub fn from_masks(legacy: u64, extended: u64, second: u64) -> Speed {
        use Speed::*;
        let bits = [
            (second & 2, Xdr),
            (extended & 8, Ndr),
            (extended & 4, Hdr),
            (extended & 2, Edr),
            (extended & 1, Fdr),
            (legacy & 4, Qdr),
            (legacy & 2, Ddr),
            (legacy & 1, Sdr),
        ];
        bits.into_iter().find(|(set, _)| *set != 0).map_or(Unknown, |(_, speed)| speed)
    }

    /// Whether links of this speed usually run with forward error correction.
    pub fn corrects_errors(self) -> bool {
        (Speed::Edr..=Speed::Xdr).contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rate {
    pub width: u8,
    pub speed: Speed,
}

impl Rate {
    /// `4xHDR`, `4X HDR` and the like. A speed that is not known is kept as unknown.
    pub fn parse(text: &str) -> Option<Rate> {
        let at = text.bytes().position(|byte| byte | 0x20 == b'x')?;
        let width = text[..at].trim_ascii().parse().ok().filter(|width| [1, 2, 4, 8, 12].contains(width))?;
        Some(Rate { width, speed: Speed::named(text[at + 1..].trim_ascii()) })
    }

    /// The most lanes in one of PortInfo's width masks.
    pub fn width_from_mask(mask: u64) -> Option<u8> {
        [(8, 12), (4, 8), (2, 4), (16, 2), (1, 1)].into_iter().find(|(bit, _)| mask & bit != 0).map(|row| row.1)
    }

    pub fn bytes_per_second(self) -> Option<f64> {
        (self.speed != Speed::Unknown).then(|| SPEEDS[self.speed as usize].3 * f64::from(self.width) * 1e9 / 8.0)
    }

    pub fn signalled_bits_per_second(self) -> Option<f64> {
        (self.speed != Speed::Unknown).then(|| SPEEDS[self.speed as usize].2 * f64::from(self.width) * 1e9)
    }

    /// False when either speed is unknown.
    pub fn slower_than(self, other: Rate) -> bool {
        self.bytes_per_second().zip(other.bytes_per_second()).is_some_and(|(ours, theirs)| ours < theirs)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.speed {
            Speed::Tofu => f.write_str("TofuD"),
            Speed::Unknown => write!(f, "{}x???", self.width),
            speed => write!(f, "{}x{}", self.width, speed.name()),
        }
    }
}
