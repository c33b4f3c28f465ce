//! SONiC's `show pfc counters`, which counts pause frames and gives no durations.
//!
//! ```text
//!   Port Rx    PFC0    PFC1    PFC2    PFC3    PFC4    PFC5    PFC6    PFC7
//! ---------  ------  ------  ------  ------  ------  ------  ------  ------
//! Ethernet0       0       0       0   1,200       0       0       0       0
//! ```

use crate::part::{Part, Place};
use crate::read::UNKNOWN_HOST;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::number;
use fabtop_model::catalogue::PRIORITIES;
use fabtop_model::text::printable;
use fabtop_model::{NodeKind, PortId};
use fabtop_topology::kind_of_interface;
use rustc_hash::FxHashSet;

/// Whether the line is the header of the frames that were received, or of those that were sent.
pub fn opens(line: &str) -> bool {
    direction(line).is_some()
}

/// How the names of the table's counters begin.
fn direction(line: &str) -> Option<&'static str> {
    let mut words = line.strip_prefix("Port")?.split_ascii_whitespace();

    match (words.next()?, words.next()?) {
        ("Rx", "PFC0") => Some("rx"),
        ("Tx", "PFC0") => Some("tx"),
        _ => None,
    }
}

/// Reads the tables of any number of switches.
#[derive(Default)]
pub struct PfcReader {
    direction: &'static str,
    seen: FxHashSet<(PortId, &'static str)>,
}

impl Reader for PfcReader {
    fn read_line(&mut self, line: &str, part: &mut Part) -> Outcome {
        if let Some(direction) = direction(line) {
            self.direction = direction;
            return Outcome::Taken;
        }
        if line.starts_with("Last cached time") {
            return Outcome::Taken;
        }

        let mut words = line.split_ascii_whitespace();
        let is_port = |name: &&str| kind_of_interface(name) == Some(NodeKind::Switch);
        let Some(interface) = words.next().filter(is_port) else {
            return Outcome::Foreign;
        };

        match words.map(count).collect::<Option<Vec<_>>>() {
            Some(counts) if counts.len() == usize::from(PRIORITIES) => {
                self.add(interface, &counts, part)
            }
            _ => {
                let name = printable(interface);
                let message = format!("the row of {name} is cut or damaged; paste the whole table");
                part.report_loss(part.line, message);
            }
        }

        Outcome::Taken
    }

    fn follows_commands(&self) -> bool {
        true
    }
}

/// A cell's count, which a port may lack. Returns `None` for a damaged cell.
fn count(cell: &str) -> Option<Option<u64>> {
    match cell {
        "N/A" => Some(None),
        _ => number(&cell.replace(',', "")).map(Some),
    }
}

impl PfcReader {
    fn add(&mut self, interface: &str, counts: &[Option<u64>], part: &mut Part) {
        let switch = part.named_host().unwrap_or(UNKNOWN_HOST).to_owned();
        let port = part.topology.switch_interface(&switch, interface);

        if !self.seen.insert((port, self.direction)) {
            part.report_repeat(&printable(interface));
            return;
        }

        part.readings.start_row(Place::Port(port), None);
        for (priority, count) in counts.iter().enumerate() {
            if let Some(count) = *count {
                let name = format!("{}_prio{priority}_pause", self.direction);
                let column = part.readings.column(&name);
                part.readings.add(column, count);
            }
        }
    }
}
