//! Columns and Arrow arrays of the few types that the tables use.

use crate::parquet_file::writer::{Column, Packing};
use arrow_array::{ArrayRef, Int64Array, StringArray, TimestampNanosecondArray};
use arrow_schema::{DataType, TimeUnit};
use fabtop_model::{Nanos, PortKey};
use std::sync::Arc;

const TIME_ZONE: &str = "UTC";

/// A column of instants.
pub fn time_column(name: &str, packing: Packing) -> Column {
    let data_type = DataType::Timestamp(TimeUnit::Nanosecond, Some(TIME_ZONE.into()));
    Column::new(name, data_type, packing)
}

/// A column of signed integers.
pub fn integer_column(name: &str) -> Column {
    Column::new(name, DataType::Int64, Packing::Differences)
}

/// A column of short text that repeats.
pub fn text_column(name: &str) -> Column {
    Column::new(name, DataType::Utf8, Packing::Dictionary)
}

/// The array for a [`time_column`].
pub fn times(values: impl Iterator<Item = Nanos>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(values).with_timezone(TIME_ZONE))
}

/// The array for an [`integer_column`].
pub fn integers(values: impl Iterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(values.collect::<Int64Array>())
}

/// The array for a column of text.
pub fn texts(values: impl Iterator<Item = Option<impl AsRef<str>>>) -> ArrayRef {
    Arc::new(values.collect::<StringArray>())
}

/// What a `port` column holds. It is null for a port that has an interface's name.
pub fn port_number(key: &PortKey) -> Option<i64> {
    match key {
        PortKey::Number(number) => Some(i64::from(*number)),
        PortKey::Interface(_) => None,
    }
}
