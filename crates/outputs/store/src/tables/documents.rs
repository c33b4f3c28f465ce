//! Tables that have a JSON document in each row: the inventory, and the list of series.

use crate::error::FileError;
use crate::files::name::FileName;
use crate::parquet_file::reader::TableReader;
use crate::parquet_file::writer::{Column, Packing, TableWriter};
use crate::tables::arrays::texts;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;

const DOCUMENT: &str = "document";

/// A row group ends at about this much JSON, since one forwarding table can be 200 kB of it.
const ROW_GROUP_BYTES: usize = 1 << 20;

/// The column that holds the documents.
pub fn column() -> Column {
    Column::new(DOCUMENT, DataType::Utf8, Packing::Document)
}

/// Writes a table of documents, and returns its full name.
pub fn write(
    recording: &Path,
    name: FileName,
    documents: impl IntoIterator<Item = impl Serialize>,
) -> Result<FileName, FileError> {
    let mut table = TableWriter::create(recording, name, vec![column()])?;
    let mut rows = Vec::new();
    let mut bytes = 0;

    for document in documents {
        let json = serde_json::to_string(&document)?;
        bytes += json.len();
        rows.push(Some(json));

        if bytes >= ROW_GROUP_BYTES {
            table.write(vec![texts(rows.drain(..))])?;
            table.end_row_group()?;
            bytes = 0;
        }
    }

    table.write(vec![texts(rows.into_iter())])?;
    table.finish()
}

/// Gives `take` each document of a table in turn.
pub fn read<T: DeserializeOwned>(
    recording: &Path,
    name: &FileName,
    mut take: impl FnMut(T) -> Result<(), FileError>,
) -> Result<(), FileError> {
    let table = TableReader::open(recording, name)?;
    let column = table.column(DOCUMENT)?;

    for number in table.row_groups() {
        let group = table.row_group(number)?;
        let batch = group.read(&[column], group.all_rows())?;
        let documents = batch.column(0).as_string_opt::<i32>();
        let documents = documents.ok_or_else(|| FileError::MissingColumn(DOCUMENT.into()))?;

        for json in documents {
            take(serde_json::from_str(json.unwrap_or_default())?)?;
        }
    }
    Ok(())
}
