//! What the user may set. The names in [`Config`] are those of the TOML file.

use crate::expected_ports::ExpectedPorts;
use crate::silence::Silence;
use fabtop_model::text::printable;
use fabtop_model::{Cable, Finding, Severity, time};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// The limits at which checks fire.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// A port that waits for this share of the time is stalled.
    pub stall: f64,
    /// Congestion is critical when a port waits for this share of the time.
    pub critical_stall: f64,
    /// A link that carries this share of its rate is full.
    pub full: f64,
    /// Waiting that has no root is a warning if it costs the senders this share of their capacity.
    pub fabric_load: f64,
    /// Symbol errors are a warning from this bit error ratio.
    pub bit_error_ratio: f64,
    /// They are critical from this one.
    pub critical_bit_error_ratio: f64,
    /// A link that drops this many times is flapping.
    pub flaps: u64,
    /// A flapping link has settled at the latest after this many seconds without a drop.
    pub settle_seconds: f64,
    /// What the file says of [`Thresholds::slow_host`].
    pub slow_host: Option<f64>,
    /// What it says of [`Thresholds::steady_slow_host`].
    pub steady_slow_host: Option<f64>,
    /// A port that resends or turns away this share of its packets has a fault.
    pub resends: f64,
    /// A port is congested if this share of its packets is marked with ECN.
    pub marks: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Thresholds {
            stall: 0.05,
            critical_stall: 0.5,
            full: 0.9,
            fabric_load: 0.25,
            bit_error_ratio: 1e-13,
            critical_bit_error_ratio: 1e-9,
            flaps: 2,
            settle_seconds: 600.0,
            slow_host: None,
            steady_slow_host: None,
            resends: 0.001,
            marks: 0.2,
        }
    }
}

impl Thresholds {
    /// An adapter that sends less than this share of what its peers do is slow.
    pub fn slow_host(&self) -> f64 {
        self.slow_host.unwrap_or(0.5)
    }

    /// So is one that steadily sends less than this share, where its peers all agree.
    ///
    /// A file that sets only `slow_host` has said what is slow, so that holds for both.
    pub fn steady_slow_host(&self) -> f64 {
        self.steady_slow_host.or(self.slow_host).unwrap_or(0.88)
    }
}

/// The configuration file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The limits at which checks fire.
    pub thresholds: Thresholds,
    /// By the name of a check, the severity that all its findings are to have.
    pub severity: BTreeMap<String, Severity>,
    /// The findings to hide.
    pub silence: Vec<Silence>,
}

/// A name that no check has.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("no check is called \"{}\"; the checks are {}", printable(name), known.join(", "))]
pub struct UnknownCheck {
    name: String,
    known: Vec<&'static str>,
}

/// What is wrong with a configuration.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ConfigError {
    /// A share or a ratio is out of range.
    #[error("shares and ratios must be above 0 and at most 1; write 5% as 0.05")]
    ShareOutOfRange,
    /// A count or a time is out of range.
    #[error("flaps and settle_seconds must be above 0")]
    NotPositive,
    /// A silence would hide everything.
    #[error("each [[silence]] needs an id, a check or a location")]
    EmptySilence,
    /// A silence or a severity names no known check.
    #[error(transparent)]
    UnknownCheck(#[from] UnknownCheck),
}

/// Finds a name that the user gave among the names of the checks.
pub fn check_name(name: &str, known: &[&'static str]) -> Result<&'static str, UnknownCheck> {
    match known.iter().find(|&&known| known == name) {
        Some(known) => Ok(known),
        None => Err(UnknownCheck {
            name: name.into(),
            known: known.to_vec(),
        }),
    }
}

impl Config {
    /// Refuses values that make no sense, and names of checks other than `check_names`.
    pub fn validate(&self, check_names: &[&'static str]) -> Result<(), ConfigError> {
        let thresholds = &self.thresholds;

        let shares = [
            thresholds.stall,
            thresholds.critical_stall,
            thresholds.full,
            thresholds.fabric_load,
            thresholds.bit_error_ratio,
            thresholds.critical_bit_error_ratio,
            thresholds.slow_host(),
            thresholds.steady_slow_host(),
            thresholds.resends,
            thresholds.marks,
        ];
        if !shares.iter().all(|&share| share > 0.0 && share <= 1.0) {
            return Err(ConfigError::ShareOutOfRange);
        }

        let settles = thresholds.settle_seconds.is_finite() && thresholds.settle_seconds > 0.0;
        if thresholds.flaps == 0 || !settles {
            return Err(ConfigError::NotPositive);
        }

        for name in self.severity.keys() {
            check_name(name, check_names)?;
        }

        for silence in &self.silence {
            if let Some(name) = &silence.check {
                check_name(name, check_names)?;
            } else if silence.id.is_none() && silence.location.is_none() {
                return Err(ConfigError::EmptySilence);
            }
        }

        Ok(())
    }

    /// Whether a silence hides the finding. Silences expire by this host's clock.
    pub fn silences(&self, finding: &Finding) -> bool {
        let mut silences = self.silence.iter();
        silences.any(|silence| silence.hides(finding, time::now()))
    }
}

/// All that the user set, by flag or by file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The configuration file.
    pub config: Config,
    /// The seconds in a tick of PortXmitWait, in place of the estimate.
    pub tick: Option<f64>,
    /// The readings were stored, perhaps by another tool, so their units and times may be wrong.
    pub is_stored: bool,
    /// The input shows its links at one moment only, however many readings it has.
    pub has_one_topology: bool,
    /// The only checks to run, or none for all.
    pub only: Vec<&'static str>,
    /// The checks to leave out.
    pub skip: Vec<&'static str>,
    /// A job's hosts. Findings that do not concern them are left out.
    pub hosts: Option<BTreeSet<String>>,
    /// The cables that the fabric should have.
    pub expected: Option<Vec<Cable>>,
    /// The active ports that each host must have, where it is seen from inside.
    pub expected_ports: Vec<ExpectedPorts>,
}

impl Options {
    /// Whether the check with this name is to run.
    pub fn wants(&self, check: &str) -> bool {
        let is_chosen = self.only.is_empty() || self.only.contains(&check);
        is_chosen && !self.skip.contains(&check)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn validate_silence(silence: Silence) -> Result<(), ConfigError> {
        let config = Config {
            silence: vec![silence],
            ..Config::default()
        };
        config.validate(&["link-errors"])
    }

    #[test]
    fn a_percentage_is_not_taken_for_a_share() {
        let mut config = Config::default();
        assert_eq!(config.validate(&[]), Ok(()));

        config.thresholds.stall = 5.0;

        assert_eq!(config.validate(&[]), Err(ConfigError::ShareOutOfRange));
    }

    #[test]
    fn a_silence_must_not_hide_everything() {
        assert_eq!(
            validate_silence(Silence::default()),
            Err(ConfigError::EmptySilence)
        );
    }

    #[test]
    fn a_misspelt_check_is_refused_with_the_list_of_checks() {
        let error = validate_silence(Silence {
            check: Some("link-error".into()),
            ..Silence::default()
        });

        assert_eq!(
            error.unwrap_err().to_string(),
            "no check is called \"link-error\"; the checks are link-errors"
        );
    }
}
