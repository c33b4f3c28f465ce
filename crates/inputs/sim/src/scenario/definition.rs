//! The keys of a scenario's TOML, with their defaults and ranges.

use super::error::{OutOfRange, ScenarioError};
use serde::Deserialize;

/// A fabric, its traffic and its faults.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The form of the topology to generate. Without one it is a small fat-tree.
    pub topology: Option<String>,
    /// The kind of fabric. A given topology of Ethernet is simulated as such in any case.
    pub fabric: Fabric,
    /// When the buffers of Ethernet pause their senders.
    pub pfc: Option<Pfc>,
    /// The routing engine. Without one, given routes are kept, or else the first that fits is used.
    pub engine: Option<String>,
    /// Whether packets climb by the least busy uplink.
    pub adaptive: bool,
    /// Whether each packet climbs by a random uplink.
    pub sprayed: bool,
    /// The seed of all random choices.
    pub seed: u64,
    /// How many readings are taken, a second apart.
    pub readings: u32,
    /// How many packet times are simulated between two readings.
    pub slots: u32,
    /// How many packets the buffer of each lane of each input holds.
    pub buffer_packets: u16,
    /// The arbitration weight of each lane.
    pub lane_weights: Vec<u16>,
    /// Whether only the oldest packet of an input may move.
    pub fifo_inputs: bool,
    /// The slots after which a packet that is stuck at the head of a queue is discarded.
    pub timeout_slots: Option<u32>,
    /// Each port is read up to this share of an interval earlier than its time says.
    pub jitter: f64,
    /// The share of ports that cannot be read.
    pub missing: f64,
    /// The true length of a wait counter's tick, divided by fabtop's estimate.
    pub tick_error: f64,
    /// How the hosts that take no part in a planted cause stream to each other, if they do.
    pub bystanders: Option<Bystanders>,
    /// What the hosts send.
    pub traffic: Vec<Traffic>,
    /// What is wrong with the fabric.
    #[serde(rename = "fault")]
    pub faults: Vec<Fault>,
}

impl Default for Scenario {
    fn default() -> Self {
        Scenario {
            topology: None,
            fabric: Fabric::default(),
            pfc: None,
            engine: None,
            adaptive: false,
            sprayed: false,
            seed: 1,
            readings: 4,
            slots: 2000,
            buffer_packets: 16,
            lane_weights: Vec::new(),
            fifo_inputs: false,
            timeout_slots: None,
            jitter: 0.0,
            missing: 0.0,
            tick_error: 1.0,
            bystanders: None,
            traffic: Vec::new(),
            faults: Vec::new(),
        }
    }
}

/// How the switches control the flow and choose their routes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fabric {
    /// With credits and forwarding tables. A topology of TofuD keeps its own ways.
    #[default]
    Infiniband,
    /// With PFC and ECMP.
    Ethernet,
}

/// The thresholds of priority flow control, within a buffer of `buffer_packets`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pfc {
    /// The fill at which a buffer pauses its sender. Without one, the headroom is just enough.
    pub xoff_packets: Option<u16>,
    /// The fill at which it lets the sender resume. Without one, it is two thirds of XOFF.
    pub xon_packets: Option<u16>,
    /// The packet times that pass until a sender obeys.
    pub delay_slots: u16,
}

impl Default for Pfc {
    fn default() -> Self {
        Pfc {
            xoff_packets: None,
            xon_packets: None,
            delay_slots: 3,
        }
    }
}

/// To whom each bystander sends its one stream, at nearly the rate of its link.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bystanders {
    /// It sends to the next bystander, so that few streams meet.
    Ring,
    /// It sends to a random bystander, and no two send to the same.
    Permutation,
}

/// Who sends to whom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// Each packet goes to a random host.
    #[default]
    Uniform,
    /// Each host streams to one random other, and no two to the same.
    Permutation,
    /// Each host streams to the one that is `count` places after it.
    Shift,
    /// Each host sends to all others in turn.
    AllToAll,
    /// Each adapter streams to the next of its rail.
    Ring,
    /// A ring in which each adapter passes on only what it has received.
    AllReduce,
    /// `count` random hosts stream to one.
    Incast,
}

/// One pattern of traffic among some hosts.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traffic {
    /// Who sends to whom.
    pub pattern: Pattern,
    /// The share of its link that each sender offers while it is on.
    pub rate: f64,
    /// The hosts that take part, as a host list. Without one, all do.
    pub hosts: Option<String>,
    /// The receiver of an incast. Without one, it is drawn from the seed.
    pub to: Option<String>,
    /// The number of an incast's senders, or the distance of a shift.
    pub count: usize,
    /// The share of the time that the senders are on.
    pub duty: f64,
    /// The service level.
    pub level: u8,
    /// When it starts, in seconds from the first reading.
    pub start: u32,
    /// When it ends, in seconds from the first reading.
    pub end: u32,
    /// Whether the senders of an all-reduce are the ranks of a job, with counters of MPI.
    pub ranks: bool,
}

impl Default for Traffic {
    fn default() -> Self {
        Traffic {
            pattern: Pattern::Uniform,
            rate: 1.0,
            hosts: None,
            to: None,
            count: 6,
            duty: 1.0,
            level: 0,
            start: 0,
            end: u32::MAX,
            ranks: false,
        }
    }
}

/// What can be wrong with a fabric.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// A host takes in less than its link can bring.
    SlowReceiver,
    /// A host sends less than its traffic asks for.
    SlowSender,
    /// A link runs at a width of one.
    NarrowLink,
    /// The routes of several flows share one link.
    Collision,
    /// A cable damages packets.
    BadCable,
}

/// One fault, and where it is.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// What is wrong.
    pub kind: FaultKind,
    /// The host or the port. Without one, the seed picks a place and flows are sent across it.
    pub at: Option<String>,
    /// The share of its rate that a slow host keeps, or of its packets that a bad cable damages.
    pub share: Option<f64>,
}

impl Scenario {
    /// Reads TOML, and checks the range of each value.
    pub fn parse(text: &str) -> Result<Scenario, ScenarioError> {
        let scenario: Scenario = toml::from_str(text)?;
        scenario.validate()?;
        Ok(scenario)
    }

    fn validate(&self) -> Result<(), OutOfRange> {
        for traffic in &self.traffic {
            traffic.validate()?;
        }

        let mut fault_shares = self.faults.iter().filter_map(|fault| fault.share);
        require(
            fault_shares.all(is_share),
            "share must be above 0 and at most 1",
        )?;
        require(
            (0.0..1.0).contains(&self.jitter) && (0.0..1.0).contains(&self.missing),
            "jitter and missing must be from 0 to below 1",
        )?;
        require(
            (2..=100_000).contains(&self.readings) && (100..=20_000).contains(&self.slots),
            "readings must be from 2 to 100000, and slots from 100 to 20000",
        )?;
        require(
            (2..=128).contains(&self.buffer_packets),
            "buffer_packets must be from 2 to 128",
        )?;
        require(
            !(self.adaptive && self.sprayed),
            "adaptive and sprayed cannot both be true",
        )?;
        require(self.lane_weights.len() <= 15, "there are at most 15 lanes")?;
        require(
            (0.001..=1000.0).contains(&self.tick_error),
            "tick_error must be from 0.001 to 1000",
        )
    }
}

impl Traffic {
    pub(super) fn validate(&self) -> Result<(), OutOfRange> {
        require(
            is_share(self.rate) && is_share(self.duty),
            "rate and duty must be above 0 and at most 1",
        )?;
        require(
            !self.ranks || self.pattern == Pattern::AllReduce,
            "ranks must be left out, unless the pattern is all-reduce",
        )?;
        require(self.level <= 15, "level must be from 0 to 15")
    }
}

fn is_share(value: f64) -> bool {
    value > 0.0 && value <= 1.0
}

fn require(holds: bool, rule: &'static str) -> Result<(), OutOfRange> {
    if holds { Ok(()) } else { Err(OutOfRange(rule)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Scenario::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_misspelt_key_is_refused_with_its_line() {
        let message = refusal("[[traffic]]\npatern = 'shift'");

        assert!(message.contains("line 2"), "{message}");
    }

    #[test]
    fn a_value_out_of_range_is_refused_with_its_rule() {
        let cases = [
            ("[[traffic]]\nrate = nan", "rate and duty"),
            ("[[traffic]]\nlevel = 16", "level"),
            ("[[fault]]\nkind = 'bad-cable'\nshare = 0.0", "share"),
            ("[[traffic]]\nranks = true", "ranks"),
            ("missing = 1.0", "jitter and missing"),
            ("readings = 1", "readings"),
            ("buffer_packets = 129", "buffer_packets"),
            ("tick_error = 0.0", "tick_error"),
        ];

        for (text, keys) in cases {
            let message = refusal(text);
            assert!(message.starts_with(&format!("{keys} must be")), "{message}");
        }
    }
}
