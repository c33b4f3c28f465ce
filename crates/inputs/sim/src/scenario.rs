//! What to simulate, as TOML describes it.

use serde::Deserialize;

/// Name, what it shows, and its TOML. All but the last four run over [`BACKGROUND`].
pub const BUILT_IN: [(&str, &str, &str); 11] = [
    ("healthy", "Background traffic alone", ""),
    (
        "incast",
        "Many hosts send to one",
        "[[traffic]]\npattern = 'incast'\ncount = 8",
    ),
    (
        "slow-receiver",
        "A host takes in less than it is sent",
        "[[fault]]\nkind = 'slow-receiver'",
    ),
    (
        "narrow-link",
        "A link runs on one lane of four",
        "[[fault]]\nkind = 'narrow-link'",
    ),
    (
        "collision",
        "Routes share one uplink",
        "[[fault]]\nkind = 'collision'",
    ),
    (
        "bad-cable",
        "A cable damages packets",
        "[[fault]]\nkind = 'bad-cable'",
    ),
    (
        "burst",
        "An incast that lasts two seconds of ten",
        "readings = 11\n[[traffic]]\npattern = 'incast'\nstart = 4\nend = 6",
    ),
    (
        "slow-sender",
        "An all-reduce on GPU rails with one slow adapter (use --nodes 'gpu[001-016]')",
        "topology = 'rails'\n[[traffic]]\npattern = 'ring'\nrate = 0.8\n[[fault]]\nkind = 'slow-sender'",
    ),
    (
        "deadlock",
        "A credit loop on a ring under minhop",
        "topology = 'ring:8,2'\nengine = 'minhop'\n[[traffic]]\npattern = 'shift'\ncount = 6",
    ),
    (
        "qos",
        "A lane of low weight yields to one of high weight",
        "topology = 'fat-tree:1,4,1'\nlane_weights = [1, 8]\n[[traffic]]\npattern = 'incast'\nhosts = 'node001'\nto = 'node003'\n[[traffic]]\npattern = 'incast'\nhosts = 'node002'\nto = 'node003'\nrate = 0.6\nlevel = 1",
    ),
    (
        "tofu",
        "Routes that share a TofuD link",
        "topology = 'tofu'\n[[traffic]]\npattern = 'uniform'\nrate = 0.05\n[[fault]]\nkind = 'collision'",
    ),
];
const WITH_BACKGROUND: usize = 7;
const BACKGROUND: &str = "[[traffic]]\npattern = 'uniform'\nrate = 0.15";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub topology: Option<String>,
    /// `None` keeps the topology's routes, or takes the first engine that fits.
    pub engine: Option<String>,
    pub adaptive: bool,
    pub seed: u64,
    pub readings: u32,
    /// Packet times simulated between two readings.
    pub slots: u32,
    pub buffer_packets: u16,
    pub lane_weights: Vec<u16>,
    pub fifo_inputs: bool,
    pub timeout_slots: Option<u32>,
    /// Each port is read up to this share of an interval earlier than its time says.
    pub jitter: f64,
    /// The share of ports that cannot be read.
    pub missing: f64,
    /// The true tick over the estimated one.
    pub tick_error: f64,
    pub traffic: Vec<Traffic>,
    #[serde(rename = "fault")]
    pub faults: Vec<Fault>,
}

impl Default for Scenario {
    fn default() -> Self {
        let (topology, engine, lane_weights, timeout_slots, traffic, faults) = Default::default();
        Scenario {
            topology,
            engine,
            adaptive: false,
            seed: 1,
            readings: 4,
            slots: 2000,
            buffer_packets: 16,
            lane_weights,
            fifo_inputs: false,
            timeout_slots,
            jitter: 0.0,
            missing: 0.0,
            tick_error: 1.0,
            traffic,
            faults,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    #[default]
    Uniform,
    Permutation,
    Shift,
    AllToAll,
    /// Each adapter streams to the next of its rail.
    Ring,
    /// A ring in which each passes on only what it has received.
    AllReduce,
    Incast,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traffic {
    pub pattern: Pattern,
    pub rate: f64,
    /// A host list. `None` means all.
    pub hosts: Option<String>,
    pub to: Option<String>,
    /// An incast's senders, or a shift's distance.
    pub count: usize,
    pub duty: f64,
    pub level: u8,
    /// Seconds from the first reading.
    pub start: u32,
    pub end: u32,
}

fn is_share(share: f64) -> bool {
    share > 0.0 && share <= 1.0
}

impl Traffic {
    fn validate(&self) -> Result<(), &'static str> {
        if !is_share(self.rate) || !is_share(self.duty) {
            Err("rate and duty must be above 0 and at most 1")
        } else if self.level > 15 {
            Err("level must be from 0 to 15")
        } else {
            Ok(())
        }
    }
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
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    SlowReceiver,
    SlowSender,
    NarrowLink,
    Collision,
    BadCable,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub kind: FaultKind,
    /// Without it, the place is drawn from the seed, and flows are added that cross it.
    pub at: Option<String>,
    /// The share of its rate that a slow host keeps, or of packets that a bad cable damages.
    pub share: Option<f64>,
}

impl Scenario {
    /// Built-in scenarios joined by `+`.
    pub fn named(names: &str) -> Result<Scenario, String> {
        let mut mixed: Option<Scenario> = None;
        for name in names.split('+') {
            let unknown = || {
                format!(
                    "no scenario or file is called \"{name}\"; the scenarios are {}, and + mixes them",
                    BUILT_IN.map(|row| row.0).join(", ")
                )
            };
            let at = BUILT_IN
                .iter()
                .position(|row| row.0 == name)
                .ok_or_else(unknown)?;
            let background = if mixed.is_none() && at < WITH_BACKGROUND {
                BACKGROUND
            } else {
                ""
            };
            let part = Scenario::parse(&format!("{}\n{background}", BUILT_IN[at].2))?;
            match &mut mixed {
                None => mixed = Some(part),
                Some(mixed) => {
                    mixed.readings = mixed.readings.max(part.readings);
                    mixed.traffic.extend(part.traffic);
                    mixed.faults.extend(part.faults);
                }
            }
        }
        Ok(mixed.unwrap_or_default())
    }

    pub fn parse(text: &str) -> Result<Scenario, String> {
        let scenario: Scenario = toml::from_str(text).map_err(|error| error.to_string())?;
        scenario.validate().map(|()| scenario)
    }

    /// From a table with the columns `from` and `to`, and perhaps `rate`, `start`, `end` and `level`.
    pub fn of_flows(
        header: &[String],
        rows: impl IntoIterator<Item = (usize, Vec<String>)>,
    ) -> Result<Scenario, String> {
        let mut scenario = Scenario::default();
        for (line, row) in rows {
            let cell = |name: &str| {
                row.get(
                    header
                        .iter()
                        .position(|column| column.eq_ignore_ascii_case(name))?,
                )
                .filter(|cell| !cell.is_empty())
            };
            let number = |name, usual: f64| {
                cell(name).map_or(Ok(usual), |cell| {
                    cell.replace(',', ".")
                        .parse()
                        .map_err(|_| format!("line {line}: {name} \"{cell}\" is not a number"))
                })
            };
            let (from, to) = cell("from")
                .zip(cell("to"))
                .ok_or_else(|| format!("line {line}: a flow needs the columns from and to"))?;
            let (start, end, level) = (
                number("start", 0.0)? as u32,
                number("end", f64::MAX)? as u32,
                number("level", 0.0)? as u8,
            );
            scenario.traffic.push(Traffic {
                pattern: Pattern::Incast,
                hosts: Some(from.clone()),
                to: Some(to.clone()),
                count: usize::MAX,
                rate: number("rate", 1.0)?,
                start,
                end,
                level,
                duty: 1.0,
            });
            scenario
                .traffic
                .last()
                .map_or(Ok(()), Traffic::validate)
                .map_err(|rule| format!("line {line}: {rule}"))?;
        }
        Ok(scenario)
    }

    fn validate(&self) -> Result<(), String> {
        self.traffic.iter().try_for_each(Traffic::validate)?;
        let rules = [
            (
                self.faults
                    .iter()
                    .filter_map(|fault| fault.share)
                    .all(is_share),
                "share must be above 0 and at most 1",
            ),
            (
                [self.jitter, self.missing]
                    .iter()
                    .all(|share| (0.0..1.0).contains(share)),
                "jitter and missing must be from 0 to below 1",
            ),
            (
                (2..=100_000).contains(&self.readings) && (100..=20_000).contains(&self.slots),
                "readings must be from 2 to 100000, and slots from 100 to 20000",
            ),
            (
                (2..=128).contains(&self.buffer_packets),
                "buffer_packets must be from 2 to 128",
            ),
            (self.lane_weights.len() <= 15, "there are at most 15 lanes"),
            (
                (0.001..=1000.0).contains(&self.tick_error),
                "tick_error must be from 0.001 to 1000",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, rule)| Err(rule.into()))
    }
}
