//! ibdm's `.topo`: a heading for each system, and under it a line for each of its cables.
//!
//! ```text
//! MQM9700 leaf0
//!    P1 -4x-100G-> HCA_2 gpu01 mlx5_0/P1
//! ```

use crate::part::Part;
use crate::read::debris::is_debris;
use crate::read::reader::{Outcome, Reader};
use fabtop_model::{Cable, CableEnd, Rate, Speed};

/// Whether the line is a cable. Any two words may be a heading, so none opens the format.
pub fn opens(line: &str) -> bool {
    line.contains("->") && CableLine::parse(line).is_some()
}

struct CableLine<'a> {
    port: &'a str,
    /// What the arrow holds, such as `4x-25G`.
    rate: &'a str,
    far_system: &'a str,
    far_port: &'a str,
}

impl CableLine<'_> {
    fn parse(line: &str) -> Option<CableLine<'_>> {
        let words = words(line);
        let [port, arrow, _far_type, far_system, far_port, ref rest @ ..] = words[..] else {
            return None;
        };

        let rate = arrow.strip_suffix("->")?;
        let is_port = |port: &str| port.ends_with(|last: char| last.is_ascii_digit());
        let is_cable = is_port(port) && is_port(far_port) && is_configuration(rest);

        (is_cable && (rate.is_empty() || rate.starts_with('-'))).then_some(CableLine {
            port,
            rate: rate.trim_start_matches('-'),
            far_system,
            far_port,
        })
    }

    /// A width without a speed is not enough for a rate.
    fn rate(&self, part: &mut Part) -> Option<Rate> {
        let (width, speed) = self.rate.split_once('-')?;
        let speed = match speed.trim_end_matches(['G', 'g']).parse() {
            Ok(gbps) => Speed::of_lane(gbps),
            Err(_) => Speed::named(speed),
        };

        let rate = Rate::parse(width).filter(|_| speed != Speed::Unknown);
        if rate.is_none() {
            part.complain("the rate is not one such as -4x-50G->, and is not checked");
        }
        Some(Rate { speed, ..rate? })
    }
}

fn words(line: &str) -> Vec<&str> {
    let words = line.split_whitespace();
    words.take_while(|word| !word.starts_with('#')).collect()
}

fn is_configuration(words: &[&str]) -> bool {
    words.first().is_none_or(|word| word.starts_with("CFG"))
}

fn system_of(heading: &str) -> Option<String> {
    let words = words(heading);
    let [_system_type, name, ref rest @ ..] = words[..] else {
        return None;
    };

    let is_heading = is_configuration(rest) && !name.starts_with('-') && !is_debris(heading);
    is_heading.then(|| name.to_owned())
}

/// Reads a `.topo` file.
#[derive(Default)]
pub struct TopoReader {
    system: Option<String>,
}

impl Reader for TopoReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if let Some(heading) = part.take_heading() {
            self.system = system_of(&heading);
        }

        let Some(cable) = CableLine::parse(line) else {
            let Some(system) = system_of(line) else {
                return Outcome::Foreign;
            };
            self.system = Some(system);
            return Outcome::Taken;
        };
        let Some(system) = &self.system else {
            return Outcome::Invalid("the cable has no system's heading above it".into());
        };

        let rate = cable.rate(part);
        part.planned_cables.push(Cable {
            ends: [
                CableEnd::new(system, cable.port),
                CableEnd::new(cable.far_system, cable.far_port),
            ],
            rate,
            ..Cable::default()
        });
        Outcome::Taken
    }

    fn is_unsure_of(&self, line: &str) -> bool {
        !line.contains("->")
    }

    /// The lost line may have been a heading, whose cables must not go to the system before.
    fn note_lost_line(&mut self, part: &mut Part) {
        self.system = None;
        part.lost_plan_lines += 1;
    }
}
