//! The columns in which amBER and UFM Telemetry give the physical layer.

use super::header::{Header, Names};
use crate::part::{Part, Place};
use crate::read::physical::values;
use crate::text::numbers::number;
use crate::text::words::column_key;
use fabtop_model::{Measure, Module, ModuleFaults, Physical, Rate, Speed};
use std::borrow::Cow;

/// Turns a cell into a level in its measure's unit. A placeholder gives none.
pub type Conversion = fn(&str) -> Option<f64>;

const LANES: u8 = 8;

/// The collectors' own names for measures.
const MEASURES: [(&str, Measure); 6] = [
    ("effectiveerrors", Measure::EffectiveErrors),
    ("symbolerrors", Measure::SymbolErrors),
    ("timesincelastclearmin", Measure::SecondsCounted),
    ("modulevoltage", Measure::ModuleVoltage),
    ("cabletemperature", Measure::ModuleTemperature),
    ("diagsupplyvoltage", Measure::ModuleVoltage),
];

/// The columns that describe a port, and are no series.
const DESCRIPTIONS: Names = &[
    "nodedescription",
    "phymanagerstate",
    "activefec",
    "linkspeedactive",
    "linkwidthactive",
    "advancedstatusopcode",
    "statusmessage",
    "cabletype",
    "vendorname",
    "cablevendor",
    "cablepn",
    "cablesn",
    "cablelength",
    "modulefwversion",
    "temperaturelowth",
    "temperaturehighth",
    "voltagelowth",
    "voltagehighth",
    "rxpowerlowth",
    "rxpowerhighth",
    "txpowerlowth",
    "txpowerhighth",
    "txbiaslowth",
    "txbiashighth",
    "modfwfault",
    "dpfwfault",
    "txfault",
    "txlos",
    "rxlos",
];

/// The codes of the states of a port without a link: disabled, opening, polling and closing.
const DOWN_CODES: [&str; 4] = [DISABLED_CODE, "1", "2", "4"];
const DISABLED_CODE: &str = "0";

/// Whether `mlxlink --amber_collect` wrote the table.
pub fn is_amber(header: &Header) -> bool {
    header.find(&["amberversion"]).is_some()
}

/// Whether the column with this key describes the port.
pub fn is_description(key: &str) -> bool {
    DESCRIPTIONS.contains(&key)
}

/// The measure that a collector means by a column's key.
pub fn measure(key: &str) -> Option<Measure> {
    if let Some(&(_, measure)) = MEASURES.iter().find(|(name, _)| *name == key) {
        return Some(measure);
    }

    let (stem, lane) = key.split_once("lane")?;
    let lane = number(lane).filter(|&lane| lane < LANES)?;
    match stem {
        "rxpower" => Some(Measure::ReceivedLight(lane)),
        "txpower" => Some(Measure::SentLight(lane)),
        "txbias" => Some(Measure::Bias(lane)),
        _ => None,
    }
}

/// How the cells of a column of levels are read, if they are not plain numbers.
pub fn conversion(header: &Header, name: &str) -> Option<Conversion> {
    let key = column_key(name);
    if key == "moduletemperature" {
        return Some(values::temperature);
    }

    Some(match measure(&key)? {
        Measure::SecondsCounted => |minutes| Some(values::quantity(minutes)? * 60.0),
        Measure::ModuleTemperature => values::temperature,
        Measure::ModuleVoltage => values::volts,
        Measure::Bias(_) => values::positive,
        Measure::ReceivedLight(_) | Measure::SentLight(_) if is_amber(header) => amber_light,
        Measure::ReceivedLight(_) | Measure::SentLight(_) => values::bare_light,
        _ => return None,
    })
}

/// amBER gives dBm, and exactly 0 for a lane that the module lacks.
fn amber_light(cell: &str) -> Option<f64> {
    values::milliwatts(cell).filter(|_| values::quantity(cell) != Some(0.0))
}

/// The columns of one table that describe its ports.
pub struct Descriptions {
    columns: Vec<(&'static str, usize)>,
}

impl Descriptions {
    /// Returns `None` if the table has no such column.
    pub fn find(header: &Header) -> Option<Descriptions> {
        let mut columns = Vec::new();
        for &key in DESCRIPTIONS {
            if let Some(index) = header.keys.iter().position(|own| own == key) {
                columns.push((key, index));
            }
        }

        (!columns.is_empty()).then_some(Descriptions { columns })
    }

    fn cell<'a>(&self, row: &'a [Cow<str>], key: &str) -> &'a str {
        let found = self.columns.iter().find(|(own, _)| *own == key);
        found.map_or("", |&(_, index)| &row[index])
    }

    /// Whether the row is of a port without a link, whose ratios and light mean nothing.
    pub fn is_down(&self, row: &[Cow<str>]) -> bool {
        let state = self.cell(row, "phymanagerstate");

        DOWN_CODES.contains(&state) || values::is_down(state)
    }

    /// Gives the port what the row says of it, in place of what earlier rows said.
    pub fn read(&self, row: &[Cow<str>], place: Place, part: &mut Part) {
        let Place::Port(port) = place else {
            return;
        };
        let cell = |key| self.cell(row, key);

        if let Some(name) = values::text(cell("nodedescription")) {
            part.describe(part.topology[port].node, &name);
        }

        let port = &mut part.topology[port];

        let speed = Speed::named(cell("linkspeedactive").trim_start_matches("IB-"));
        if let Some(rate) = Rate::parse(cell("linkwidthactive"))
            && speed != Speed::Unknown
        {
            port.rate = Some(Rate { speed, ..rate });
        }

        let module = self.module(row);
        let physical = Physical {
            fec: values::fec(cell("activefec")),
            module: (module != Module::default()).then_some(module),
            trouble: values::trouble(cell("advancedstatusopcode"), cell("statusmessage")),
            last_drop: None,
        };
        if physical != Physical::default() {
            port.physical = Some(Box::new(physical));
        }
    }

    fn module(&self, row: &[Cow<str>]) -> Module {
        let cell = |key| self.cell(row, key);
        let limits =
            |low, high, read: Conversion| values::limits(read(cell(low)), read(cell(high)));

        Module {
            medium: values::medium(cell("cabletype")),
            vendor: values::text(cell("vendorname")).or(values::text(cell("cablevendor"))),
            part: values::text(cell("cablepn")),
            serial: values::text(cell("cablesn")),
            firmware: values::text(cell("modulefwversion")),
            metres: values::positive(cell("cablelength")),
            temperature: limits("temperaturelowth", "temperaturehighth", values::celsius),
            voltage: limits("voltagelowth", "voltagehighth", values::volts),
            received_light: values::bare_light_limits(cell("rxpowerlowth"), cell("rxpowerhighth")),
            sent_light: values::bare_light_limits(cell("txpowerlowth"), cell("txpowerhighth")),
            bias: limits("txbiaslowth", "txbiashighth", values::positive),
            faults: self.faults(row),
        }
    }

    /// A table gives its ports no state. So the lanes' flags are kept only where they can tell of
    /// the present, which is while the port tries to get a link.
    fn faults(&self, row: &[Cow<str>]) -> ModuleFaults {
        let cell = |key| self.cell(row, key);
        let firmware = values::flag(cell("modfwfault")) || values::flag(cell("dpfwfault"));

        let state = cell("phymanagerstate");
        let is_disabled = state == DISABLED_CODE || column_key(state).contains("disable");
        if is_disabled || !self.is_down(row) {
            return ModuleFaults {
                firmware,
                ..ModuleFaults::default()
            };
        }

        ModuleFaults {
            firmware,
            transmitter: values::lane_flags(cell("txfault")),
            no_signal_from_port: values::lane_flags(cell("txlos")),
            no_light: values::lane_flags(cell("rxlos")),
        }
    }
}
