//! A module that is outside its own alarm limits.

use super::{key, location, one_repair, serial};
use crate::measured::{Measured, is_in_use};
use fabtop_engine::{Context, Description, Detection, Evidence, Verdict, View, require};
use fabtop_model::{
    Confidence, Frame, Limits, Measure, Medium, Module, PortId, Severity, Topology,
};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Modules are rated to 70 °C, and most raise their alarm at 75 or 80 °C.
const FALLBACK_CELSIUS: f64 = 75.0;

/// A lane without light reads -40 dBm or nothing, and a laser that is off draws no current.
const DARK: f64 = 1.5e-4;

/// A link has this many of a module's lanes, and begins at a multiple of that number.
const WIDTHS: [u8; 4] = [1, 2, 4, 8];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Quantity {
    Temperature,
    Voltage,
    ReceivedLight,
    SentLight,
    Bias,
}

struct Level {
    quantity: Quantity,
    lane: Option<u8>,
    value: f64,
}

#[derive(Serialize)]
struct Alarm {
    quantity: Quantity,
    #[serde(skip)]
    port: PortId,
    lane: Option<u8>,
    value: f64,
    limit: f64,
    /// It is false where the module's limit is not known, and ours stands in.
    own_limit: bool,
}

/// There is at least one alarm.
#[derive(Default)]
struct SickModule {
    ports: Vec<PortId>,
    alarms: Vec<Alarm>,
}

pub(super) fn judge(view: &View, last: &Frame) -> Verdict {
    let topology = view.topology;
    let mut has_limits = false;
    let mut modules: BTreeMap<String, SickModule> = BTreeMap::new();

    for measured in Measured::ports(last) {
        let port = measured.port;
        let module = topology[port].module();
        let is_passive = module.is_some_and(|module| module.medium == Some(Medium::Passive));
        if is_passive || !is_in_use(topology, port) {
            continue;
        }

        for level in levels(topology, measured) {
            let limits = level.quantity.limits(module);
            has_limits |= limits != Limits::default() || level.quantity == Quantity::Temperature;

            if let Some(alarm) = level.alarm(port, limits) {
                modules.entry(key(topology, port)).or_default().add(alarm);
            }
        }
    }
    require(has_limits, "the input has no readings of modules")?;

    let mut detections = Vec::new();
    for (key, module) in modules {
        let is_certain = module.alarms.iter().any(|alarm| alarm.own_limit);
        let confidence = if is_certain {
            Confidence::High
        } else {
            Confidence::Medium
        };

        let ports = module.ports.clone();
        let detection = Detection::new(topology, key, Severity::Warning, module);
        detections.push(detection.blaming(ports).with_confidence(confidence));
    }

    Ok(detections.into())
}

/// What the module has really measured, without the lanes that the link does not use.
fn levels(topology: &Topology, measured: Measured) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut lanes = Vec::new();

    for (measure, value) in measured.values() {
        let level = |quantity, lane| Level {
            quantity,
            lane,
            value,
        };

        match measure {
            // A module without a sensor gives zero.
            Measure::ModuleTemperature if value != 0.0 => {
                levels.push(level(Quantity::Temperature, None))
            }
            Measure::ModuleVoltage if value > 0.0 => levels.push(level(Quantity::Voltage, None)),
            Measure::ReceivedLight(lane) => lanes.push(level(Quantity::ReceivedLight, Some(lane))),
            Measure::SentLight(lane) => lanes.push(level(Quantity::SentLight, Some(lane))),
            Measure::Bias(lane) => lanes.push(level(Quantity::Bias, Some(lane))),
            _ => {}
        }
    }

    let width = topology
        .link_rate(measured.port)
        .map(|rate| usize::from(rate.width));
    for quantity in [Quantity::ReceivedLight, Quantity::SentLight, Quantity::Bias] {
        let is_wanted = |level: &mut Level| level.quantity == quantity;
        let mut own: Vec<Level> = lanes.extract_if(.., is_wanted).collect();

        // A link cannot be up in the dark, so then the module does not measure this.
        let Some(lit) = lit_group(&own) else {
            continue;
        };

        if let Some(width) = width {
            own.sort_by(|a, b| b.value.total_cmp(&a.value));
            own.truncate(width);
        } else {
            own.retain(|level| level.lane.is_some_and(|lane| lit.contains(&lane)));
        }
        own.sort_by_key(|level| level.lane);
        levels.append(&mut own);
    }

    levels
}

/// The narrowest group of lanes that a link could use, and that has all those which are lit.
fn lit_group(levels: &[Level]) -> Option<RangeInclusive<u8>> {
    let lit = levels.iter().filter(|level| level.value > DARK);
    let lanes = lit.filter_map(|level| level.lane);
    let first = lanes.clone().min()?;
    let last = lanes.max()?;

    let width = WIDTHS
        .into_iter()
        .find(|width| first / width == last / width)?;
    let start = first - first % width;
    Some(start..=start + (width - 1))
}

impl Level {
    fn alarm(&self, port: PortId, limits: Limits) -> Option<Alarm> {
        let too_low = limits.low.filter(|&low| self.value < low);
        let too_high = limits.high.filter(|&high| self.value > high);
        let own_limit = too_low.or(too_high);

        let needs_fallback = self.quantity == Quantity::Temperature && limits.high.is_none();
        let fallback =
            (needs_fallback && self.value > FALLBACK_CELSIUS).then_some(FALLBACK_CELSIUS);

        Some(Alarm {
            quantity: self.quantity,
            port,
            lane: self.lane,
            value: self.value,
            limit: own_limit.or(fallback)?,
            own_limit: own_limit.is_some(),
        })
    }
}

impl Quantity {
    fn limits(self, module: Option<&Module>) -> Limits {
        let Some(module) = module else {
            return Limits::default();
        };
        let limits = match self {
            Quantity::Temperature => module.temperature,
            Quantity::Voltage => module.voltage,
            Quantity::ReceivedLight => module.received_light,
            Quantity::SentLight => module.sent_light,
            Quantity::Bias => module.bias,
        };

        // A module without limits leaves them all at one value.
        let is_blank = limits
            .high
            .is_some_and(|high| high <= DARK || limits.low >= Some(high));
        if is_blank { Limits::default() } else { limits }
    }

    fn name(self) -> &'static str {
        match self {
            Quantity::Temperature => "temperature",
            Quantity::Voltage => "supply",
            Quantity::ReceivedLight => "received light",
            Quantity::SentLight => "sent light",
            Quantity::Bias => "laser bias",
        }
    }

    fn amount(self, value: f64) -> String {
        match self {
            Quantity::Temperature => format!("{} °C", (value * 10.0).round() / 10.0),
            Quantity::Voltage => format!("{value:.2} V"),
            Quantity::Bias => format!("{value:.1} mA"),
            _ if value <= DARK => "nothing".into(),
            _ => format!("{:.1} dBm", 10.0 * value.log10()),
        }
    }
}

impl Alarm {
    fn sentence(&self, topology: &Topology) -> String {
        let mut subject = String::from(self.quantity.name());
        if let Some(lane) = self.lane {
            subject += &format!(" on lane {lane} of {}", topology.label(self.port));
        }

        format!(
            "The {subject} is {}, {} {} limit of {}.",
            self.quantity.amount(self.value),
            if self.value > self.limit {
                "above"
            } else {
                "below"
            },
            if self.own_limit {
                "the module's alarm"
            } else {
                "the usual"
            },
            self.quantity.amount(self.limit)
        )
    }

    fn advice(&self) -> &'static str {
        match self.quantity {
            Quantity::Temperature => {
                "check the airflow and the fans there, and replace the module if its neighbours are well."
            }
            Quantity::Voltage => {
                "reseat the module, and try another; if that fares no better, the port is at fault."
            }
            Quantity::ReceivedLight if self.value < self.limit => {
                "clean the fibre's ends and look for a sharp bend; then replace the fibre or the far module."
            }
            Quantity::ReceivedLight => {
                "see whether the far module is of the right kind for this length."
            }
            Quantity::SentLight | Quantity::Bias => {
                "replace the module, since its laser is failing."
            }
        }
    }
}

impl SickModule {
    fn add(&mut self, alarm: Alarm) {
        if !self.ports.contains(&alarm.port) {
            self.ports.push(alarm.port);
        }

        // Each port of a twin module repeats its temperature and its supply.
        let is_repeated = alarm.lane.is_none()
            && self
                .alarms
                .iter()
                .any(|known| known.quantity == alarm.quantity);
        if !is_repeated {
            self.alarms.push(alarm);
        }
    }
}

impl Evidence for SickModule {
    fn describe(&self, context: &Context) -> Description {
        let topology = context.topology;
        let location = location(topology, &self.ports);

        let mut sentences = self.alarms.iter().map(|alarm| alarm.sentence(topology));
        let summary = sentences.next().unwrap_or_default();

        let mut description = Description::new(location, summary, self.alarms[0].advice());
        description.details = sentences.collect();

        // The light that is received tells of each port's own fibre.
        let is_of_fibre = |alarm: &Alarm| alarm.quantity == Quantity::ReceivedLight;
        if !self.alarms.iter().any(is_of_fibre) {
            description.repairs = one_repair(topology, &self.ports, &description.summary);
        }

        description
            .with("serial", serial(topology, self.ports[0]))
            .with("alarms", &self.alarms)
    }
}
