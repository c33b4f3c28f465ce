//! The counter table, and TofuD's `get_port_stat`: a row for each port and reading.

use super::header::{self, Header, Names};
use super::ports::PortFinder;
use crate::part::Part;
use crate::read::reader::Outcome;
use crate::readings::Column;
use crate::text::numbers::{decimal, exact_count, is_rounded, number};
use crate::text::times::{TimeError, parse_time};
use crate::text::words::column_key;
use fabtop_model::text::printable;
use fabtop_model::{Counter, Nanos, Role, SeriesKind, Unit, tofu};
use std::borrow::Cow;

/// The columns that only describe a row. Every other column is kept as a counter.
const REMARKS: Names = &[
    "nodedesc",
    "description",
    "name",
    "nodename",
    "host",
    "hostname",
    "lid",
    "portguid",
    "comment",
    "note",
    "notes",
    "rank",
    "simulated",
    "portname",
    "interface",
];

/// What collectors write where they have no value.
const ABSENT: [&str; 8] = ["", "-", "-1", "na", "n/a", "nan", "null", "none"];

/// What the cells of a column hold.
#[derive(Clone, Copy, PartialEq)]
enum Values {
    Counts,
    /// A floating-point gauge that lies between 0 and 1.
    Ratios,
    /// Any other floating-point gauge.
    Levels,
}

impl Values {
    fn of(counter: &Counter) -> Values {
        match counter.kind {
            SeriesKind::FloatGauge if counter.unit == Unit::Ratio => Values::Ratios,
            SeriesKind::FloatGauge => Values::Levels,
            SeriesKind::Count | SeriesKind::IntegerGauge => Values::Counts,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Values::Counts => "count",
            Values::Ratios => "ratio from 0 to 1",
            Values::Levels => "number",
        }
    }
}

/// A cell of each row that holds a counter.
struct CounterCell {
    index: usize,
    column: Column,
    values: Values,
}

impl CounterCell {
    /// Adds the cell's value to the current row. Returns `None` if it holds none.
    fn add_value(&self, cell: &str, part: &mut Part) -> Option<()> {
        match self.values {
            Values::Counts => part.readings.add(self.column, exact_count(cell)?),
            Values::Levels => part.readings.add_level(self.column, decimal(cell)?),
            Values::Ratios => {
                let ratio = decimal(cell).filter(|ratio| (0.0..=1.0).contains(ratio))?;
                part.readings.add_level(self.column, ratio);
            }
        }

        Some(())
    }
}

/// A time with its text. The rows of one reading share it, so it is parsed once.
struct ParsedTime {
    text: String,
    time: Nanos,
}

/// Reads the rows of one table of counters.
pub struct CounterRows {
    time_index: Option<usize>,
    node_index: Option<usize>,
    port_index: usize,
    counters: Vec<CounterCell>,
    ports: PortFinder,
    last_time: Option<ParsedTime>,
}

impl CounterRows {
    /// Defines the header's counters in `part`. Returns `None` if it has no column of ports.
    pub fn new(header: &Header, part: &mut Part) -> Option<CounterRows> {
        let mut rows = CounterRows {
            time_index: header.find(header::TIME),
            node_index: header.find(header::NODE).or(header.find(&["rank"])),
            port_index: header.find(header::PORT)?,
            counters: Vec::new(),
            ports: PortFinder::default(),
            last_time: None,
        };
        let place_and_time = [rows.time_index, rows.node_index, Some(rows.port_index)];

        for (index, name) in header.names.iter().enumerate() {
            let key = header.keys[index].as_str();
            if place_and_time.contains(&Some(index)) || key.is_empty() || REMARKS.contains(&key) {
                continue;
            }

            let column = match tofu_slot(name).or_else(|| bine_trees_counter(name)) {
                Some(counter) => part.readings.define(counter),
                None => part.readings.column(name),
            };
            rows.counters.push(CounterCell {
                index,
                column,
                values: Values::of(part.readings.counter(column)),
            });
        }

        Some(rows)
    }

    /// Reads a row, which has a cell for each column.
    pub fn read(&mut self, header: &Header, row: &[Cow<str>], part: &mut Part) -> Outcome {
        if let Some(index) = self.rounded_cell(row) {
            return Outcome::Ambiguous(format!(
                "{} is {}, which a spreadsheet has rounded; save that column as text, or use the \
                 original file",
                header.names[index], row[index]
            ));
        }

        let time = match self.read_time(row) {
            Ok(time) => time,
            Err(error @ TimeError::Ambiguous(_)) => return Outcome::Ambiguous(error.to_string()),
            Err(error @ TimeError::Unknown(_)) => return Outcome::Invalid(error.to_string()),
        };

        let node_cell = self.node_index.map(|index| row[index].as_ref());
        match self.ports.find(node_cell, &row[self.port_index], part) {
            Ok(port) => part.readings.start_row(port, time),
            Err(error) => return Outcome::Invalid(error.to_string()),
        }

        for counter in &self.counters {
            let cell = &row[counter.index];
            let added = counter.add_value(cell, part);

            if added.is_none() && !is_absent(cell) {
                part.complain(format!(
                    "{} is \"{}\", which is no {}, and was passed over",
                    header.names[counter.index],
                    printable(cell),
                    counter.values.noun()
                ));
            }
        }

        Outcome::Taken
    }

    /// The first cell that has lost digits. A gauge needs none of those.
    fn rounded_cell(&self, row: &[Cow<str>]) -> Option<usize> {
        let is_gauge = |index| {
            let counter = self.counters.iter().find(|cell| cell.index == index);
            counter.is_some_and(|cell| cell.values != Values::Counts)
        };

        (0..row.len()).find(|&index| is_rounded(&row[index]) && !is_gauge(index))
    }

    fn read_time(&mut self, row: &[Cow<str>]) -> Result<Option<Nanos>, TimeError> {
        let Some(index) = self.time_index else {
            return Ok(None);
        };
        let text = row[index].as_ref();

        if let Some(last) = &self.last_time
            && last.text == text
        {
            return Ok(Some(last.time));
        }

        let time = parse_time(text)?;
        let text = text.to_owned();
        self.last_time = Some(ParsedTime { text, time });
        Ok(Some(time))
    }
}

fn is_absent(cell: &str) -> bool {
    ABSENT.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// `get_port_stat` names a counter by its slot in the driver's array, as in `pa[6]`.
fn tofu_slot(name: &str) -> Option<Counter> {
    let name = name.to_lowercase();
    let slot: usize = number(name.strip_prefix("pa[")?.strip_suffix(']')?)?;

    let index = tofu::SLOTS.iter().position(|&known| known == slot)?;
    tofu::counters().into_iter().nth(index)
}

/// The Bine Trees benchmark has its own names for TofuD's counters, and counts data in bytes.
fn bine_trees_counter(name: &str) -> Option<Counter> {
    let role = match column_key(name).as_str() {
        "sentpkts" => Role::SentPackets,
        "sentbytes" => Role::SentBytes,
        "recvdpkts" => Role::ReceivedPackets,
        "recvdbytes" => Role::ReceivedBytes,
        _ => return None,
    };

    let mut counter = tofu::counters().into_iter().find(|own| own.role == role)?;
    if counter.unit == Unit::Bytes {
        counter.name = name.into();
        counter.scale = 1.0;
    }

    Some(counter)
}
