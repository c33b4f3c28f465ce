//! The counter table, and TofuD's `get_port_stat`: a row for each port and reading.

use super::cells::refuse_rounded;
use super::clock::Clock;
use super::columns;
use super::header::Header;
use super::physical::Descriptions;
use super::port_cells::{NodeCells, PortCells};
use super::ports::{PortFinder, RateColumn};
use crate::part::{Part, Place};
use crate::read::reader::Outcome;
use crate::text::times::TimeError;
use fabtop_model::text::printable;
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Rows go to the spool whenever they and their values are this many.
const RUN_LENGTH: usize = 1 << 18;

/// A table with fewer values than this stays in memory.
const MAX_HELD_VALUES: usize = 1 << 12;

/// What became of the rows and the cells of a file's tables.
#[derive(Default)]
pub struct Tally {
    taken: usize,
    refused: usize,
    first_refusal: Option<String>,
    /// For each known counter, by how many its values outnumber its other cells.
    surplus: BTreeMap<String, isize>,
}

impl Tally {
    /// Ends the reading of the tables, and says what of them is of no use.
    pub fn conclude(self, part: &mut Part) {
        if part.readings.value_count() > MAX_HELD_VALUES
            && let Err(loss) = spool(part)
        {
            part.table_losses.push(loss);
        }

        let rows = self.taken + self.refused;
        let unread = self.surplus.iter().find(|&(_, &surplus)| surplus < 0);

        if let Some(cause) = self.first_refusal.filter(|_| self.refused > self.taken) {
            part.table_losses.push(format!(
                "{} of its {rows} rows cannot be read; {cause}",
                self.refused
            ));
        } else if let Some((name, _)) = unread {
            part.table_losses.push(format!(
                "most cells of {name} cannot be read; the table must hold counters as they were \
                 read, and not rates"
            ));
        } else if part.readings.is_empty() {
            part.table_losses
                .push("it has the header of a counter table, but no values".into());
        }
    }
}

/// Reads the rows of one table of counters.
pub struct CounterRows {
    clock: Option<Clock>,
    groups: Vec<PortCells>,
    descriptions: Option<Descriptions>,
    ports: PortFinder,
    rate: Option<RateColumn>,
    /// The ports that have had a row, in a table without times.
    seen: FxHashSet<Place>,
    /// How many rows and values may be held. Those without a time cannot leave memory.
    spool_at: usize,
    tally: Tally,
}

impl CounterRows {
    /// Defines the header's counters in `part`. Returns `None` if it names no ports.
    pub fn new(header: &Header, part: &mut Part) -> Option<CounterRows> {
        let clock = Clock::find(header);
        let is_tofu = header.find(&["portname", "rank"]).is_some();
        let mut groups: Vec<PortCells> = Vec::new();

        for (index, name) in header.names.iter().enumerate() {
            let is_time = clock
                .as_ref()
                .is_some_and(|clock| clock.indices.contains(&index));
            if is_time || columns::is_remark(&header.keys[index]) {
                continue;
            }
            let Some(new) = PortCells::of_column(header, name) else {
                continue;
            };

            let known = groups
                .iter()
                .position(|old| old.node == new.node && old.port == new.port);
            let position = known.unwrap_or(groups.len());
            if known.is_none() {
                groups.push(new);
            }
            groups[position].add_counter(header, index, is_tofu, part);
        }

        if !groups.is_empty()
            && let Some(name) = columns::derived_without_counter(header)
        {
            part.table_losses.push(format!(
                "{} cannot be judged; the table must hold counters as they were read, and not \
                 their changes or rates",
                printable(name)
            ));
        }

        (!groups.is_empty()).then(|| CounterRows {
            clock,
            groups,
            descriptions: Descriptions::find(header),
            ports: PortFinder::default(),
            rate: RateColumn::find(header),
            seen: FxHashSet::default(),
            spool_at: RUN_LENGTH,
            tally: Tally::default(),
        })
    }

    /// Reads a row, which has a cell for each column.
    pub fn read(&mut self, header: &Header, row: &[Cow<str>], part: &mut Part) -> Outcome {
        let outcome = self
            .read_cells(header, row, part)
            .unwrap_or_else(Outcome::Ambiguous);

        self.count(&outcome, part);
        outcome
    }

    /// Takes note of what became of the current row.
    pub fn count(&mut self, outcome: &Outcome, part: &Part) {
        match outcome {
            Outcome::Taken => self.tally.taken += 1,
            Outcome::Invalid(reason) => {
                let cause = || format!("in line {}, {reason}", part.line);
                self.tally.first_refusal.get_or_insert_with(cause);
                self.tally.refused += 1;
            }
            _ => {}
        }
    }

    /// Adds what became of this table to what became of those before it.
    pub fn add_to(self, total: &mut Tally) {
        total.taken += self.tally.taken;
        total.refused += self.tally.refused;
        total.first_refusal = total.first_refusal.take().or(self.tally.first_refusal);

        for cell in self.groups.into_iter().flat_map(|group| group.counters) {
            if cell.is_known {
                *total.surplus.entry(cell.name).or_default() +=
                    cell.taken as isize - cell.refused as isize;
            }
        }
    }

    /// An error says why nothing of the file can be used.
    fn read_cells(
        &mut self,
        header: &Header,
        row: &[Cow<str>],
        part: &mut Part,
    ) -> Result<Outcome, String> {
        let mut time = None;
        if let Some(clock) = &mut self.clock {
            refuse_rounded(&header.names[clock.index()], &row[clock.index()])?;

            match clock.read(row) {
                Ok(read) => time = Some(read),
                Err(error @ TimeError::Unknown(_)) => {
                    return Ok(Outcome::Invalid(error.to_string()));
                }
                Err(error) => return Err(error.to_string()),
            }
        }

        for group in &mut self.groups {
            if let NodeCells::Own(index) = group.node {
                refuse_rounded(&header.names[index], &row[index])?;
            }

            let node = group.node.name(row);
            let port = match self.ports.find(node.as_deref(), group.port.text(row), part) {
                Ok(port) => port,
                Err(error) => return Ok(Outcome::Invalid(error.to_string())),
            };
            if time.is_none() && !self.seen.insert(port) {
                return Err(
                    "a port has several rows, but no column gives their time; name that \
                            column timestamp"
                        .into(),
                );
            }

            if let Some(rate) = &self.rate {
                rate.read(row, port, part);
            }

            let mut is_down = false;
            if let Some(descriptions) = &self.descriptions {
                descriptions.read(row, port, part);
                is_down = descriptions.is_down(row);
            }

            part.readings.start_row(port, time);
            for counter in &mut group.counters {
                if !(is_down && counter.needs_link) {
                    counter.read(&row[counter.index], part)?;
                }
            }
        }

        let held = part.readings.value_count() + part.readings.rows().len();
        if time.is_some() && held >= self.spool_at {
            spool(part)?;
            self.spool_at = RUN_LENGTH + 2 * part.readings.value_count();
        }

        Ok(Outcome::Taken)
    }
}

fn spool(part: &mut Part) -> Result<(), String> {
    part.readings.spool().map_err(|error| {
        format!("a long table needs a temporary file: {error}; set TMPDIR to a folder with room")
    })
}
