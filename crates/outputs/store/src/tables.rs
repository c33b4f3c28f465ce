//! Flat Parquet tables, a column at a time.

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::reader::ColumnReader;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Time,
    Signed,
    Unsigned,
}

pub enum Cells {
    Numbers(Vec<Option<i64>>),
    Texts(Vec<Option<ByteArray>>),
}

pub fn text(text: impl ToString) -> ByteArray {
    text.to_string().into_bytes().into()
}

fn field((name, kind): &(String, Kind)) -> Result<Arc<Type>> {
    let (physical, logical) = match kind {
        Kind::Text => (Physical::BYTE_ARRAY, LogicalType::String),
        Kind::Time => (
            Physical::INT64,
            LogicalType::timestamp(true, TimeUnit::NANOS),
        ),
        _ => (
            Physical::INT64,
            LogicalType::integer(64, *kind == Kind::Signed),
        ),
    };
    Type::primitive_type_builder(name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(Some(logical))
        .build()
        .map(Arc::new)
}

fn levels_and_values<T>(cells: Vec<Option<T>>) -> (Vec<i16>, Vec<T>) {
    (
        cells.iter().map(|cell| cell.is_some().into()).collect(),
        cells.into_iter().flatten().collect(),
    )
}

/// `cells` is asked for each column in turn. Numbers are stored as differences, which is what makes counters small.
pub fn write(
    columns: &[(String, Kind)],
    notes: Vec<(&str, String)>,
    mut cells: impl FnMut(usize) -> Cells,
) -> Result<Vec<u8>> {
    let schema = Type::group_type_builder("fabtop")
        .with_fields(columns.iter().map(field).collect::<Result<_>>()?)
        .build()?;
    let notes = notes
        .into_iter()
        .chain([("fabtop.format", crate::FORMAT.to_string())])
        .map(|(key, value)| KeyValue::new(key.into(), value));
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_key_value_metadata(Some(notes.collect()));
    for (name, _) in columns
        .iter()
        .filter(|(name, kind)| *kind != Kind::Text && name != "frame_time")
    {
        properties = properties
            .set_column_dictionary_enabled(name.as_str().into(), false)
            .set_column_encoding(name.as_str().into(), Encoding::DELTA_BINARY_PACKED);
    }
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.build().into())?;
    let (mut group, mut at) = (file.next_row_group()?, 0);
    while let Some(mut column) = group.next_column()? {
        match cells(at) {
            Cells::Numbers(cells) => {
                let (levels, values) = levels_and_values(cells);
                column
                    .typed::<Int64Type>()
                    .write_batch(&values, Some(&levels), None)?
            }
            Cells::Texts(cells) => {
                let (levels, values) = levels_and_values(cells);
                column
                    .typed::<ByteArrayType>()
                    .write_batch(&values, Some(&levels), None)?
            }
        };
        column.close()?;
        at += 1;
    }
    group.close()?;
    file.into_inner()
}

/// A column that was read.
#[derive(Default)]
pub struct Numbers {
    /// Zero where a row has none.
    pub values: Vec<i64>,
    /// Whether every row has one.
    pub whole: bool,
    levels: Vec<i16>,
}

impl Numbers {
    #[inline]
    pub fn get(&self, row: usize) -> Option<i64> {
        (self.whole || self.levels[row] > 0).then(|| self.values[row])
    }
}

pub struct Table(SerializedFileReader<bytes::Bytes>);

impl Table {
    pub fn open(bytes: Vec<u8>) -> Result<Table> {
        SerializedFileReader::new(bytes.into()).map(Table)
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        self.0
            .metadata()
            .file_metadata()
            .key_value_metadata()?
            .iter()
            .find(|note| note.key == key)?
            .value
            .as_deref()
    }

    pub fn read(
        &self,
        column: usize,
        Numbers {
            values,
            whole,
            levels,
        }: &mut Numbers,
    ) -> Result<()> {
        let (odd, metadata) = (
            || ParquetError::General("it lacks a column, or is too long".into()),
            self.0.metadata(),
        );
        let group = metadata
            .row_groups()
            .first()
            .filter(|group| column < group.num_columns())
            .ok_or_else(odd)?;
        let rows = usize::try_from(group.num_rows())
            .ok()
            .filter(|&rows| rows <= fabtop_model::limits::SERIES)
            .ok_or_else(odd)?;
        let ColumnReader::Int64ColumnReader(mut reader) =
            self.0.get_row_group(0)?.get_column_reader(column)?
        else {
            return Err(odd());
        };
        values.clear();
        levels.clear();
        reader.read_records(rows, Some(levels), None, values)?;
        *whole = values.len() == levels.len();
        if !*whole {
            let mut given = std::mem::take(values).into_iter();
            values.extend(levels.iter().map(|&level| {
                if level > 0 {
                    given.next().unwrap_or(0)
                } else {
                    0
                }
            }));
        }
        Ok(())
    }
}
