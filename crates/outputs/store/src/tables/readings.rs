//! Turning a journal of frames into the tables of ports and of other values.
//!
//! Rows run series by series and then in order of time. So each value follows the same counter's
//! last one, which makes the differences small, and one port's rows lie together.

use crate::error::FileError;
use crate::files::name::{FileName, Kind};
use crate::journal::frames::{Excerpt, FrameJournal};
use crate::parquet_file::writer::{Column, Packing, ROW_GROUP_ROWS, TableWriter};
use crate::tables::arrays::{
    integer_column, integers, port_number, text_column, texts, time_column, times,
};
use crate::tables::port_columns::{CounterColumn, PortColumns};
use crate::tables::quiet::{TimeGrid, all_equal};
use arrow_array::{ArrayRef, Float64Array, UInt64Array};
use arrow_schema::DataType;
use fabtop_model::{Layout, Nanos, Owner, PortId, SeriesKind, Subject};
use std::io;
use std::iter::repeat_n;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// About this many values are read from the journal at a time, which bounds the memory.
const VALUES_IN_MEMORY: usize = 1 << 17;

/// About this many ports are looked at to tell whether a part is quiet.
const SAMPLED_PORTS: usize = 16;

/// Quiet rows are so small that the fixed cost of the usual row groups would be a fifth of all.
const QUIET_ROW_GROUP_ROWS: usize = 4 * ROW_GROUP_ROWS;

/// Writes the tables that a journal calls for: none, one or both.
pub fn write(recording: &Path, name: &FileName, journal: &FrameJournal) -> Result<(), FileError> {
    let layout = &*journal.layout;
    let port_columns = PortColumns::of(layout);
    let grid = TimeGrid::of(journal);
    let is_quiet = is_mostly_quiet(journal, grid)?;
    let schema = || ports_schema(&port_columns, journal, is_quiet);

    let mut ports = LazyTable::new(recording, name.with_kind(Kind::Ports));
    let mut values = LazyTable::new(recording, name.with_kind(Kind::Values));
    if is_quiet {
        ports.group_rows = QUIET_ROW_GROUP_ROWS;
    }

    for owners in owner_batches(layout, journal.records.len()) {
        let excerpts = read_excerpts(journal, owners.clone())?;

        for owner in owners {
            let readings = OwnerReadings::new(layout, owner, &excerpts);

            if let Some(port) = readings.owner.port() {
                ports.write(readings.port_arrays(port, &port_columns, grid), schema)?;
                continue;
            }
            for slot in readings.owner.slots() {
                values.write(readings.value_arrays(slot), values_schema)?;
            }
        }
    }

    ports.finish()?;
    values.finish()
}

/// What each of the journal's frames holds for these owners.
fn read_excerpts(journal: &FrameJournal, owners: Range<usize>) -> io::Result<Vec<Excerpt>> {
    let read = |&record| journal.read_owners(record, owners.clone());
    journal.records.iter().map(read).collect()
}

/// Splits the owners into runs whose values fit in memory. A run has at least one owner.
fn owner_batches(layout: &Layout, frames: usize) -> Vec<Range<usize>> {
    let max_slots = VALUES_IN_MEMORY / frames.max(1);
    let mut batches: Vec<Range<usize>> = Vec::new();

    for (number, owner) in layout.owners.iter().enumerate() {
        if let Some(batch) = batches.last_mut()
            && owner.slots().end - layout.owners[batch.start].first <= max_slots
        {
            batch.end = number + 1;
        } else {
            batches.push(number..number + 1);
        }
    }
    batches
}

/// Whether the frames are evenly spaced to the nanosecond, as those of a real clock never are.
fn is_evenly_spaced(journal: &FrameJournal) -> bool {
    let pairs = journal.records.windows(2);
    all_equal(pairs.map(|pair| pair[1].time.wrapping_sub(pair[0].time)))
}

/// Whether most times get rounded, judged by a sample of the ports.
fn is_mostly_quiet(journal: &FrameJournal, grid: TimeGrid) -> io::Result<bool> {
    let layout = &*journal.layout;
    // An odd stride does not meet the same port of every switch.
    let stride = (layout.ports().count() / SAMPLED_PORTS) | 1;
    let mut rows = 0;
    let mut rounded = 0;

    for (number, _) in layout.ports().step_by(stride) {
        let excerpts = read_excerpts(journal, number..number + 1)?;
        let readings = OwnerReadings::new(layout, number, &excerpts);
        let frames = readings.frames_with(readings.owner.slots());
        let stored = grid.times(number, readings.owner, &frames);

        for (&time, frame) in stored.iter().zip(frames) {
            rows += 1;
            rounded += usize::from(time != frame.time(number));
        }
    }

    Ok(rounded > rows / 2)
}

fn ports_schema(port_columns: &PortColumns, journal: &FrameJournal, is_quiet: bool) -> Vec<Column> {
    // Every port repeats the frames' times, and the compressor finds them again if they are plain.
    let frame_time_packing = if is_evenly_spaced(journal) {
        Packing::Differences
    } else {
        Packing::Plain
    };

    // Rounded times repeat from port to port too, but exact ones are smaller as differences.
    let time_packing = if is_quiet {
        Packing::Plain
    } else {
        Packing::Differences
    };

    let mut columns = vec![
        time_column("frame_time", frame_time_packing),
        time_column("time", time_packing),
        integer_column("series"),
        text_column("node"),
        integer_column("port"),
        text_column("interface"),
    ];

    for CounterColumn { name, kind } in &port_columns.columns {
        columns.push(match kind {
            SeriesKind::Count => Column::new(name, DataType::UInt64, Packing::Differences),
            SeriesKind::IntegerGauge => integer_column(name),
            SeriesKind::FloatGauge => Column::new(name, DataType::Float64, Packing::Plain),
        });
    }
    columns
}

fn values_schema() -> Vec<Column> {
    vec![
        time_column("frame_time", Packing::Plain),
        // All series of one owner have the same times, which the compressor then finds again.
        time_column("time", Packing::Plain),
        integer_column("series"),
        integer_column("raw"),
        text_column("source"),
        text_column("owner"),
        integer_column("pid"),
        text_column("name"),
        Column::new("float", DataType::Float64, Packing::Plain),
        text_column("host"),
        text_column("job"),
        integer_column("rank"),
    ]
}

/// All that a journal holds of one owner.
struct OwnerReadings<'a> {
    layout: &'a Layout,
    number: usize,
    owner: &'a Owner,
    excerpts: &'a [Excerpt],
}

impl<'a> OwnerReadings<'a> {
    fn new(layout: &'a Layout, number: usize, excerpts: &'a [Excerpt]) -> OwnerReadings<'a> {
        OwnerReadings {
            layout,
            number,
            owner: &layout.owners[number],
            excerpts,
        }
    }

    /// The frames in which any of these slots was read.
    fn frames_with(&self, slots: Range<usize>) -> Vec<&Excerpt> {
        let has_value = |frame: &&Excerpt| slots.clone().any(|slot| frame.get(slot).is_some());
        self.excerpts.iter().filter(has_value).collect()
    }

    /// The port's rows, in the columns of [`ports_schema`].
    fn port_arrays(
        &self,
        port: PortId,
        port_columns: &PortColumns,
        grid: TimeGrid,
    ) -> Vec<ArrayRef> {
        let frames = self.frames_with(self.owner.slots());
        let rows = frames.len();
        let node = self.layout.topology.node_of(port).id.to_string();
        let port = &self.layout.topology[port];

        let read_times = grid.times(self.number, self.owner, &frames);
        let mut arrays = key_arrays(&frames, read_times.into_iter(), self.number);
        arrays.push(texts(repeat_n(Some(&node), rows)));
        arrays.push(integers(repeat_n(port_number(&port.key()), rows)));
        arrays.push(texts(repeat_n(port.interface.as_deref(), rows)));

        for (index, column) in port_columns.columns.iter().enumerate() {
            let counter = port_columns.counter(self.number, index);
            let slot = counter.map(|counter| self.owner.first + counter);
            let raw_values = frames.iter().map(|frame| frame.get(slot?));
            arrays.push(counter_array(column.kind, raw_values));
        }
        arrays
    }

    /// One series' rows, in the columns of [`values_schema`].
    fn value_arrays(&self, slot: usize) -> Vec<ArrayRef> {
        let frames = self.frames_with(slot..slot + 1);
        let rows = frames.len();
        let counter = &self.owner.set.counters[slot - self.owner.first];
        let label = self.layout.label(self.owner);
        let (host, process) = match &self.owner.subject {
            Subject::Process(process) => (Some(&process.host), Some(process)),
            Subject::Device { host, .. } | Subject::Block { host, .. } => (Some(host), None),
            Subject::Port(_) => (None, None),
        };
        let pid = process.map(|process| i64::from(process.pid));
        let job = process.and_then(|process| process.job.as_ref());
        let rank = process.and_then(|process| process.rank).map(i64::from);

        let raw_values = || frames.iter().map(|frame| frame.get(slot));
        let is_float = counter.kind == SeriesKind::FloatGauge;
        let floats = raw_values().map(|raw| raw.filter(|_| is_float));

        let read_times = frames.iter().map(|frame| frame.time(self.number));
        let mut arrays = key_arrays(&frames, read_times, slot);
        arrays.push(counter_array(SeriesKind::IntegerGauge, raw_values()));
        arrays.push(texts(repeat_n(Some(self.layout.source(self.owner)), rows)));
        arrays.push(texts(repeat_n(Some(&label), rows)));
        arrays.push(integers(repeat_n(pid, rows)));
        arrays.push(texts(repeat_n(Some(&counter.name), rows)));
        arrays.push(counter_array(SeriesKind::FloatGauge, floats));
        arrays.push(texts(repeat_n(host, rows)));
        arrays.push(texts(repeat_n(job, rows)));
        arrays.push(integers(repeat_n(rank, rows)));
        arrays
    }
}

/// The three columns with which both tables begin.
fn key_arrays(
    frames: &[&Excerpt],
    read_times: impl Iterator<Item = Nanos>,
    series: usize,
) -> Vec<ArrayRef> {
    vec![
        times(frames.iter().map(|frame| frame.frame_time)),
        times(read_times),
        integers(repeat_n(Some(series as i64), frames.len())),
    ]
}

/// The same 64 bits, as the type by which SQL reads them rightly.
fn counter_array(kind: SeriesKind, raw_values: impl Iterator<Item = Option<u64>>) -> ArrayRef {
    match kind {
        SeriesKind::Count => Arc::new(raw_values.collect::<UInt64Array>()),
        SeriesKind::IntegerGauge => integers(raw_values.map(|raw| raw.map(u64::cast_signed))),
        SeriesKind::FloatGauge => {
            let floats = raw_values.map(|raw| raw.map(f64::from_bits));
            Arc::new(floats.collect::<Float64Array>())
        }
    }
}

/// A table that gets a file only if it gets a row.
struct LazyTable<'a> {
    recording: &'a Path,
    name: FileName,
    group_rows: usize,
    writer: Option<TableWriter>,
}

impl<'a> LazyTable<'a> {
    fn new(recording: &'a Path, name: FileName) -> LazyTable<'a> {
        LazyTable {
            recording,
            name,
            group_rows: ROW_GROUP_ROWS,
            writer: None,
        }
    }

    fn write(
        &mut self,
        arrays: Vec<ArrayRef>,
        schema: impl FnOnce() -> Vec<Column>,
    ) -> Result<(), FileError> {
        if arrays.iter().all(|array| array.is_empty()) {
            return Ok(());
        }

        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let name = self.name.clone();
                let mut writer = TableWriter::create(self.recording, name, schema())?;
                writer.group_rows = self.group_rows;
                self.writer.insert(writer)
            }
        };
        writer.write(arrays)
    }

    fn finish(self) -> Result<(), FileError> {
        if let Some(writer) = self.writer {
            writer.finish()?;
        }
        Ok(())
    }
}
