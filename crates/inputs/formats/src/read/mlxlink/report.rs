//! The sections of one output of `mlxlink`, which are the same in text and in JSON.

use crate::part::{Part, Place};
use crate::read::physical::{Observation, values};
use crate::text::numbers::number;
use crate::text::words::word_after;
use fabtop_model::{
    Identity, Limits, LinkLayer, Measure, Module, ModuleFaults, NodeKind, Port, PortId, PortState,
    Rate, Speed,
};
use std::collections::BTreeMap;

const OPERATION: &str = "Operational Info";
const TROUBLE: &str = "Troubleshooting Info";
const COUNTERS: &str = "Physical Counters and BER Info";
const MODULE: &str = "Module Info";
const HISTOGRAM: &str = "Histogram of FEC Errors";

/// The titles of the sections that are read.
pub const SECTIONS: [&str; 5] = [OPERATION, TROUBLE, COUNTERS, MODULE, HISTOGRAM];

const RATIOS: [(&str, Measure); 3] = [
    ("Raw Physical BER", Measure::RawBer),
    ("Effective Physical BER", Measure::EffectiveBer),
    ("Symbol BER", Measure::SymbolBer),
];

const COUNTS: [(&str, Measure); 2] = [
    ("Effective Physical Errors", Measure::EffectiveErrors),
    ("Symbol Errors", Measure::SymbolErrors),
];

/// The counters that PortCounters has too, with their names there.
const PORT_COUNTERS: [(&str, &str); 2] = [
    ("Link Down Counter", "LinkDownedCounter"),
    ("Link Error Recovery Counter", "LinkErrorRecoveryCounter"),
];

/// The codes of PortPhysicalState that tell why a port is down.
const POLLING: u8 = 2;
const DISABLED: u8 = 3;

const LANES: u8 = 8;
const MAX_CORRECTED_SYMBOLS: u8 = 15;

/// The values of one output, by section and name.
#[derive(Default)]
pub struct Report {
    sections: BTreeMap<String, BTreeMap<String, String>>,
}

impl Report {
    /// Whether the section has had a value.
    pub fn has(&self, section: &str) -> bool {
        self.sections.contains_key(section)
    }

    /// Takes note of a value.
    pub fn insert(&mut self, section: &str, name: &str, value: &str) {
        let fields = self.sections.entry(section.into()).or_default();
        fields.insert(name.trim().into(), value.trim().into());
    }

    fn get(&self, section: &str, name: &str) -> &str {
        let value = self.sections.get(section).and_then(|all| all.get(name));
        value.map_or("", String::as_str)
    }

    /// Adds the port whose output began in this line.
    pub fn add_to(&self, first_line: usize, part: &mut Part) {
        let port = add_port(first_line, part);
        self.read_link(&mut part.topology[port]);

        let mut observation = Observation::default();
        observation.physical.fec = values::fec(self.get(OPERATION, "FEC"));
        observation.physical.trouble = values::trouble(
            self.get(TROUBLE, "Status Opcode"),
            self.get(TROUBLE, "Recommendation"),
        );
        self.read_errors(&mut observation);
        self.read_histogram(&mut observation);
        self.read_module(&mut observation);
        observation.add_to(port, part);

        part.readings.start_row(Place::Port(port), part.time);
        for (name, counter) in PORT_COUNTERS {
            if let Some(count) = number(self.get(COUNTERS, name)) {
                let column = part.readings.column(counter);
                part.readings.add(column, count);
            }
        }
    }

    fn read_link(&self, port: &mut Port) {
        let state = self.get(OPERATION, "State");
        if values::is_down(state) {
            let drops = number::<u64>(self.get(COUNTERS, "Link Down Counter"));
            let states = [state, self.get(OPERATION, "Physical state")];

            port.state = Some(PortState::Down);
            port.has_dropped = drops.map(|drops| drops > 0);
            if states.contains(&"Polling") {
                port.physical_state = Some(POLLING);
            } else if states.iter().any(|name| name.starts_with("Disable")) {
                port.physical_state = Some(DISABLED);
            }
            return;
        }
        port.state = PortState::named(state);

        let speed = self.get(OPERATION, "Speed");
        if let Some(name) = speed.strip_prefix("IB-") {
            let speed = Speed::named(name);
            let width = Rate::parse(self.get(OPERATION, "Width"));
            port.rate = width.map(|rate| Rate { speed, ..rate });
        } else if let Some(gbps) = values::positive(speed) {
            port.link_layer = LinkLayer::Ethernet;
            port.stated_gbps = Some(gbps as f32);
        }
    }

    fn read_errors(&self, observation: &mut Observation) {
        for (name, measure) in RATIOS {
            observation.set_level(measure, values::ratio(self.get(COUNTERS, name)));
        }
        for (name, measure) in COUNTS {
            observation.set_count(measure, number(self.get(COUNTERS, name)));
        }

        let minutes = values::quantity(self.get(COUNTERS, "Time Since Last Clear [Min]"));
        let seconds = minutes.map(|minutes| minutes * 60.0);
        observation.set_level(Measure::SecondsCounted, seconds);
    }

    /// A bin reads `[3] 1200`, or `[2:3] 1200` if it spans several numbers of symbols.
    fn read_histogram(&self, observation: &mut Observation) {
        for bin in self
            .sections
            .get(HISTOGRAM)
            .into_iter()
            .flat_map(BTreeMap::values)
        {
            let Some((range, count)) = bin.split_once(']') else {
                continue;
            };

            let highest = range.rsplit(['[', ':']).next().and_then(number);
            if let Some(symbols @ ..=MAX_CORRECTED_SYMBOLS) = highest {
                let count = number(count.trim_matches([' ', '\t', ',']));
                observation.set_count(Measure::CorrectedSymbols(symbols), count);
            }
        }
    }

    fn read_module(&self, observation: &mut Observation) {
        let field = |name| self.get(MODULE, name);
        let temperature = Sensor::parse(field("Temperature [C]"));
        let voltage = Sensor::parse(field("Voltage [mV]"));
        let bias = Sensor::parse(field("Bias Current [mA]"));
        let received = Sensor::parse(field("Rx Power Current [dBm]"));
        let sent = Sensor::parse(field("Tx Power Current [dBm]"));

        observation.set_module(Module {
            medium: values::medium(field("Cable Type")),
            vendor: values::text(field("Vendor Name")),
            part: values::text(field("Vendor Part Number")),
            serial: values::text(field("Vendor Serial Number")),
            firmware: values::text(field("FW Version")),
            metres: values::positive(field("Transfer Distance [m]")),
            temperature: temperature.limits(values::celsius),
            voltage: voltage.limits(values::volts),
            received_light: received.limits(values::milliwatts),
            sent_light: sent.limits(values::milliwatts),
            bias: bias.limits(values::quantity),
            faults: ModuleFaults {
                firmware: values::flag(field("Module FW Fault"))
                    || values::flag(field("DataPath FW Fault")),
                transmitter: values::lane_flags(field("Tx Fault [per lane]")),
                no_signal_from_port: values::lane_flags(field("Tx LOS [per lane]")),
                no_light: values::lane_flags(field("Rx LOS [per lane]")),
            },
        });

        let degrees = values::temperature(temperature.levels);
        observation.set_level(Measure::ModuleTemperature, degrees);
        observation.set_level(Measure::ModuleVoltage, values::volts(voltage.levels));

        for (lane, level) in received.lanes() {
            observation.set_level(Measure::ReceivedLight(lane), values::milliwatts(level));
        }
        for (lane, level) in sent.lanes() {
            observation.set_level(Measure::SentLight(lane), values::milliwatts(level));
        }
        for (lane, level) in bias.lanes() {
            observation.set_level(Measure::Bias(lane), values::positive(level));
        }
    }
}

/// The output names no device. So each is a node of its own, called by whatever else is known.
fn add_port(first_line: usize, part: &mut Part) -> PortId {
    let place = format!("{}:{first_line}", part.file);
    let host = part.host.as_deref();
    let command = part.mlxlink_command.as_deref().unwrap_or("");

    let mut words: Vec<&str> = host.into_iter().collect();
    words.extend(word_after(command, " -d ").or(word_after(command, " --device ")));
    if words.is_empty() {
        words.push(&place);
    }
    if let Some(label) = word_after(command, " -p ").or(word_after(command, " --port ")) {
        words.extend(["port", label]);
    }

    let identity = Identity::Named(format!("{place}/{}", host.unwrap_or("mlxlink")));
    let node = part.topology.node(identity, NodeKind::Adapter);
    part.topology[node].description = words.join(" ");
    part.topology.port(node, 1)
}

/// A value such as `3.5,3.2 [-9.9..7]`: each lane's level, and then the limits.
struct Sensor<'a> {
    levels: &'a str,
    low: &'a str,
    high: &'a str,
}

impl<'a> Sensor<'a> {
    fn parse(value: &'a str) -> Sensor<'a> {
        let (levels, range) = value.split_once('[').unwrap_or((value, ""));
        let ends = range
            .strip_suffix(']')
            .and_then(|ends| ends.split_once(".."));
        let (low, high) = ends.unwrap_or_default();

        Sensor { levels, low, high }
    }

    fn limits(&self, read: fn(&str) -> Option<f64>) -> Limits {
        values::limits(read(self.low), read(self.high))
    }

    /// A module that measures nothing shows 0 for every lane.
    fn lanes(&self) -> impl Iterator<Item = (u8, &'a str)> {
        let levels = self.levels.split(',');
        let is_blank = levels
            .clone()
            .all(|level| values::quantity(level) == Some(0.0));

        (0..LANES).zip(levels).filter(move |_| !is_blank)
    }
}
