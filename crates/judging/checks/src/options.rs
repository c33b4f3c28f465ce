//! What the user may set. The names in [`Config`] are those of the TOML file.

use fabtop_model::text::matches;
use fabtop_model::{Cable, Check, Finding};
use serde::Deserialize;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A port that waits for this share of the time is stalled.
    pub stall: f64,
    pub critical_stall: f64,
    /// A link that carries this share of its rate is full.
    pub full: f64,
    pub bit_error_ratio: f64,
    pub critical_bit_error_ratio: f64,
    /// Drops that make a link flapping, and the most seconds of quiet that it needs to settle.
    pub flaps: u64,
    pub settle_seconds: f64,
    /// An adapter that sends less than this share of what its peers do is slow.
    pub slow_host: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Thresholds {
            stall: 0.05,
            critical_stall: 0.5,
            full: 0.9,
            bit_error_ratio: 1e-13,
            critical_bit_error_ratio: 1e-9,
            flaps: 2,
            settle_seconds: 600.0,
            slow_host: 0.5,
        }
    }
}

/// Hides the findings that fit all of its fields. `*` stands for anything.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Silence {
    pub id: Option<String>,
    pub check: Option<Check>,
    pub location: Option<String>,
    /// For the file's next reader.
    pub reason: Option<String>,
}

impl Silence {
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        let fits = |pattern: &Option<String>, text| {
            pattern
                .as_ref()
                .is_none_or(|pattern| matches(pattern, text))
        };
        fits(&self.id, &finding.id)
            && fits(&self.location, &finding.location)
            && self.check.is_none_or(|check| check == finding.check)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub thresholds: Thresholds,
    pub silence: Vec<Silence>,
}

impl Config {
    pub fn validate(&self) -> Result<(), &'static str> {
        let Thresholds {
            stall,
            critical_stall,
            full,
            bit_error_ratio,
            critical_bit_error_ratio,
            slow_host,
            settle_seconds,
            flaps,
        } = self.thresholds;
        if ![
            stall,
            critical_stall,
            full,
            bit_error_ratio,
            critical_bit_error_ratio,
            slow_host,
        ]
        .iter()
        .all(|&share| share > 0.0 && share <= 1.0)
        {
            Err("shares and ratios must be above 0 and at most 1; write 5% as 0.05")
        } else if flaps == 0 || !settle_seconds.is_normal() || settle_seconds < 0.0 {
            Err("flaps and settle_seconds must be above 0")
        } else if self.silence.iter().any(|silence| {
            silence.id.is_none() && silence.check.is_none() && silence.location.is_none()
        }) {
            Err("each [[silence]] needs an id, a check or a location")
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub config: Config,
    /// Seconds in a tick of PortXmitWait, in place of the estimate.
    pub tick: Option<f64>,
    pub only: Vec<Check>,
    pub skip: Vec<Check>,
    /// A job's hosts.
    pub hosts: Option<BTreeSet<String>>,
    pub expected: Option<Vec<Cable>>,
}

impl Options {
    pub fn wants(&self, check: Check) -> bool {
        (self.only.is_empty() || self.only.contains(&check)) && !self.skip.contains(&check)
    }
}
