//! Loading the wanted rows of a table of readings. It serves formats 1 and 2.

use crate::error::FileError;
use crate::files::name::Kind;
use crate::parquet_file::reader::{RowGroup, TableReader};
use crate::read::playback::Playback;
use crate::read::view::View;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampNanosecondType, UInt64Type};
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::DataType;
use fabtop_model::Span;
use std::ops::Range;

/// The numbers of the columns with which both tables begin.
const FRAME_TIME: usize = 0;
const TIME: usize = 1;
const SERIES: usize = 2;

/// The number of the one column of readings in the table of other values.
const RAW: usize = 3;

/// Some rows of one column of readings.
enum Cells {
    /// The statistics say that all have this value, so none had to be decoded.
    Constant(i64),
    /// The 64 bits of each.
    Decoded(Int64Array),
}

/// Some rows of one row group, decoded.
struct Rows {
    frame_times: Int64Array,
    times: Int64Array,
    series: Int64Array,
    readings: Vec<Cells>,
}

/// Loads one table of ports or of other values.
pub struct RowLoader<'a> {
    /// The table.
    pub table: &'a TableReader,
    /// Which of the two it is.
    pub kind: Kind,
    /// The owners that are wanted.
    pub view: &'a View,
    /// The times that are wanted, with both ends.
    pub span: Span,
}

impl RowLoader<'_> {
    /// Adds one row group's wanted readings to `playback`.
    pub fn load(&self, number: usize, playback: &mut Playback) -> Result<(), FileError> {
        if self.reading_columns().end > self.table.column_count() {
            return Err(FileError::Inconsistent("columns"));
        }
        if !self.may_be_wanted(number) {
            return Ok(());
        }

        let group = self.table.row_group(number)?;
        let wanted_rows = self.wanted_rows(&group)?;
        if wanted_rows.is_empty() {
            return Ok(());
        }

        let rows = self.decode(number, &group, wanted_rows)?;
        for run in rows.runs() {
            self.add_run(&rows, rows.within(run, self.span), playback)?;
        }
        Ok(())
    }

    fn reading_columns(&self) -> Range<usize> {
        if self.kind == Kind::Values {
            return RAW..RAW + 1;
        }

        let port_columns = &self.view.port_columns;
        port_columns.first..port_columns.first + port_columns.columns.len()
    }

    /// Judges a row group by its statistics.
    fn may_be_wanted(&self, group: usize) -> bool {
        match self.table.value_range(group, SERIES) {
            Some(owners) if self.view.is_narrowed() => {
                let first = *owners.start() as usize;
                self.view.shows_any(first, *owners.end() as usize)
            }
            _ => true,
        }
    }

    /// The rows from the first wanted one to the last.
    fn wanted_rows(&self, group: &RowGroup) -> Result<Range<usize>, FileError> {
        let Some(owners) = self.view.owner_range() else {
            return Ok(0..0);
        };
        if !self.view.is_narrowed() {
            return Ok(group.all_rows());
        }

        let batch = group.read(&[SERIES], group.all_rows())?;
        let series = key_bits(batch.column(0))?;
        let first_row_of = |owner: usize| {
            let series = series.values();
            series.partition_point(|&series| series < owner as i64)
        };
        Ok(first_row_of(owners.start)..first_row_of(owners.end))
    }

    fn decode(
        &self,
        number: usize,
        group: &RowGroup,
        rows: Range<usize>,
    ) -> Result<Rows, FileError> {
        // Most error counters are zero throughout, and are half of all columns.
        let constant = |column| {
            let values = self.table.value_range(number, column)?;
            (values.start() == values.end()).then_some(*values.start())
        };

        let mut columns = vec![FRAME_TIME, TIME, SERIES];
        let mut next_decoded = columns.len();
        let changing = |&column: &usize| constant(column).is_none();
        columns.extend(self.reading_columns().filter(changing));
        let batch = group.read(&columns, rows)?;

        let mut readings = Vec::new();
        for column in self.reading_columns() {
            if let Some(value) = constant(column) {
                readings.push(Cells::Constant(value));
            } else {
                readings.push(Cells::Decoded(bits(batch.column(next_decoded))?));
                next_decoded += 1;
            }
        }

        Ok(Rows {
            frame_times: key_bits(batch.column(FRAME_TIME))?,
            times: key_bits(batch.column(TIME))?,
            series: key_bits(batch.column(SERIES))?,
            readings,
        })
    }

    /// Adds rows that belong to one series.
    fn add_run(
        &self,
        rows: &Rows,
        run: Range<usize>,
        playback: &mut Playback,
    ) -> Result<(), FileError> {
        if run.is_empty() {
            return Ok(());
        }

        let series = rows.series.value(run.start) as usize;
        let stored_owner = self.owner_of(series)?;
        let Some(owner) = self.view.shown_owner(stored_owner) else {
            return Ok(());
        };

        let frame_times = &rows.frame_times.values()[run.clone()];
        let schedule = playback.schedule(frame_times);
        schedule.add_times(owner, &rows.times.values()[run.clone()]);

        let mut with_gaps = Vec::new();
        for (column, cells) in rows.readings.iter().enumerate() {
            let Some(counter) = self.counter_in(column, stored_owner, series) else {
                continue;
            };

            let slot = self.view.shown.owners[owner].first + counter;
            match cells {
                Cells::Constant(value) => schedule.add_constant(slot, *value),
                Cells::Decoded(values) => {
                    let values = values.slice(run.start, run.len());
                    if values.null_count() == 0 {
                        schedule.add_values(slot, values.values());
                    } else {
                        with_gaps.push((slot, values));
                    }
                }
            }
        }

        for (slot, values) in with_gaps {
            add_with_gaps(playback, frame_times, slot, &values);
        }
        Ok(())
    }

    /// The `series` of a port's row is its owner's number, and that of any other row its slot.
    fn owner_of(&self, series: usize) -> Result<usize, FileError> {
        let owners = &self.view.stored.owners;
        let owner = if self.kind == Kind::Ports {
            series
        } else {
            owners.partition_point(|owner| owner.slots().end <= series)
        };

        if owner >= owners.len() {
            return Err(FileError::Inconsistent("series"));
        }
        Ok(owner)
    }

    /// The index, within the owner's set, of the counter in one of the columns of readings.
    fn counter_in(&self, column: usize, owner: usize, series: usize) -> Option<usize> {
        if self.kind == Kind::Ports {
            self.view.port_columns.counter(owner, column)
        } else {
            Some(series - self.view.stored.owners[owner].first)
        }
    }
}

impl Rows {
    /// Splits the rows into runs of one series whose times rise.
    fn runs(&self) -> Vec<Range<usize>> {
        let series = self.series.values();
        let frame_times = self.frame_times.values();

        let mut runs = Vec::new();
        let mut start = 0;
        for row in 1..series.len() {
            // In format 1, the clock may step back within a part.
            if series[row] != series[row - 1] || frame_times[row] <= frame_times[row - 1] {
                runs.push(start..row);
                start = row;
            }
        }

        runs.push(start..series.len());
        runs
    }

    /// The rows of a run whose frames lie in the span.
    fn within(&self, run: Range<usize>, span: Span) -> Range<usize> {
        let frame_times = &self.frame_times.values()[run.clone()];
        let too_early = frame_times.partition_point(|&time| time < span.start);
        let not_too_late = frame_times.partition_point(|&time| time <= span.end);

        run.start + too_early..run.start + not_too_late
    }
}

/// A counter that was missed in some of its port's frames has a schedule of its own.
fn add_with_gaps(playback: &mut Playback, frame_times: &[i64], slot: usize, cells: &Int64Array) {
    let mut own_times = Vec::new();
    let mut values = Vec::new();

    for (&time, cell) in frame_times.iter().zip(cells) {
        if let Some(value) = cell {
            own_times.push(time);
            values.push(value);
        }
    }

    playback.schedule(&own_times).add_values(slot, &values);
}

/// The 64 bits of each cell, whatever they mean. Nothing is copied.
fn bits(array: &ArrayRef) -> Result<Int64Array, FileError> {
    if let Some(times) = array.as_primitive_opt::<TimestampNanosecondType>() {
        return Ok(times.reinterpret_cast());
    }

    let buffer = match array.data_type() {
        DataType::Int64 => array.as_primitive::<Int64Type>().values().inner(),
        DataType::UInt64 => array.as_primitive::<UInt64Type>().values().inner(),
        DataType::Float64 => array.as_primitive::<Float64Type>().values().inner(),
        _ => return Err(FileError::Inconsistent("columns")),
    };

    let nulls = array.nulls().cloned();
    Ok(Int64Array::try_new(buffer.clone().into(), nulls)?)
}

/// The same for a column in which no cell may be empty.
fn key_bits(array: &ArrayRef) -> Result<Int64Array, FileError> {
    if array.null_count() > 0 {
        return Err(FileError::Inconsistent("rows"));
    }

    bits(array)
}
