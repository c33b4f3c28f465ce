//! `ibswinfo`: the inventory and the health of an unmanaged switch.
//!
//! ```text
//! =================================================
//! leaf01
//! =================================================
//! part number        | MQM8790-HS2F
//! GUID               | 0x0002c90300000a00
//! PSU0 status        | OK
//!      DC power      | ERROR
//! ```

use super::debris::is_debris;
use super::physical::{Observation, values};
use super::reader::{Outcome, Reader};
use crate::part::Part;
use crate::text::numbers::number;
use fabtop_model::{Guid, Measure, NodeKind};
use std::mem;

/// The catalogue has a series for this many fans.
const FANS: u8 = 16;

/// Whether the line is the first value of a switch.
pub fn opens(line: &str) -> bool {
    line.starts_with("part number ") && line.matches('|').count() == 1
}

#[derive(Default)]
struct Switch {
    first_line: usize,
    description: Option<String>,
    guid: Option<Guid>,
    firmware: Option<String>,
    board: Option<String>,
    /// Whether each power supply has failed.
    supplies: Vec<bool>,
    /// The lines are those of the last power supply, whose fan is not one of the switch's.
    is_in_supply: bool,
    observation: Observation,
}

/// Reads any number of switches.
#[derive(Default)]
pub struct IbswinfoReader {
    switch: Option<Switch>,
    follows_double_rule: bool,
    next_description: Option<String>,
}

impl Reader for IbswinfoReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        let is_title = mem::replace(&mut self.follows_double_rule, line.starts_with("==="));

        if opens(line) {
            self.finish(part);
            self.switch = Some(Switch {
                first_line: part.line,
                description: self.next_description.take().or(part.take_heading()),
                ..Switch::default()
            });
        } else if let Some((name, value)) = line.split_once('|')
            && let Some(switch) = &mut self.switch
        {
            switch.read_value(name.trim(), value.trim());
        } else if is_title && !is_debris(line) {
            self.next_description = Some(line.into());
        } else {
            return Outcome::Foreign;
        }

        Outcome::Taken
    }

    fn finish(&mut self, part: &mut Part) {
        if let Some(switch) = self.switch.take() {
            switch.add_to(part);
        }
    }
}

impl Switch {
    fn read_value(&mut self, name: &str, value: &str) {
        let has_failed = value == "ERROR";

        match name {
            "GUID" => self.guid = Guid::parse(value),
            "PSID" => self.board = values::text(value),
            "firmware version" => self.firmware = values::text(value),
            "uptime (d-h:m:s)" => self.observation.set_level(Measure::Uptime, uptime(value)),
            "temperature (C)" => {
                self.is_in_supply = false;
                let degrees = values::temperature(value);
                self.observation
                    .set_level(Measure::ChipTemperature, degrees);
            }
            "DC power" | "fan status" if self.is_in_supply => {
                if let Some(failed) = self.supplies.last_mut() {
                    *failed |= has_failed;
                }
            }
            // It does not say how many have failed.
            "fan status" => self
                .observation
                .tally(Measure::FailedFans, has_failed.into()),
            _ if name.starts_with("PSU") => {
                self.is_in_supply = true;
                self.supplies.push(has_failed);
            }
            _ => {
                if let Some(fan @ ..FANS) = fan_number(name) {
                    let speed = values::quantity(value);
                    self.observation.set_level(Measure::FanSpeed(fan), speed);
                }
            }
        }
    }

    fn add_to(mut self, part: &mut Part) {
        let Some(guid) = self.guid else {
            let message = "this output of ibswinfo has no GUID; run it again without -o";
            part.report_loss(self.first_line, message);
            return;
        };

        let port = part.port_by_guid(NodeKind::Switch, guid, 0);
        let node = part.topology[port].node;
        part.describe(node, &self.description.unwrap_or_default());
        part.topology[node].firmware = self.firmware;
        part.topology[node].board = self.board;

        for has_failed in self.supplies {
            self.observation.tally(Measure::PowerSupplies, 1);
            self.observation
                .tally(Measure::FailedPowerSupplies, has_failed.into());
        }
        self.observation.add_to(port, part);
    }
}

/// Reads `fan#3 (rpm)`.
fn fan_number(name: &str) -> Option<u8> {
    number(name.strip_prefix("fan#")?.strip_suffix(" (rpm)")?)
}

/// The seconds of `67d-04:19:16`.
fn uptime(value: &str) -> Option<f64> {
    let (days, clock) = value.split_once("d-")?;
    let clock: jiff::civil::Time = clock.parse().ok()?;
    let since_midnight = clock.duration_since(jiff::civil::Time::midnight());

    Some(values::quantity(days)? * 86_400.0 + since_midnight.as_secs_f64())
}
