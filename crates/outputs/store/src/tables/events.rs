//! The table of events. fabtop reads only its documents, and the other columns are for SQL.

use crate::error::FileError;
use crate::files::name::FileName;
use crate::journal::events::{EventRecord, EventRecords};
use crate::parquet_file::writer::{Column, Packing, TableWriter};
use crate::tables::arrays::{text_column, texts, time_column, times};
use crate::tables::documents;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::DataType;
use std::path::Path;
use std::sync::Arc;

/// How many events are turned into arrays at a time.
const BATCH_ROWS: usize = 256;

/// Writes a table of events.
pub fn write(recording: &Path, name: FileName, records: &[EventRecord]) -> Result<(), FileError> {
    let columns = vec![
        time_column("time", Packing::Differences),
        text_column("kind"),
        text_column("location"),
        text_column("finding"),
        text_column("severity"),
        Column::new("carried", DataType::Boolean, Packing::Plain),
        documents::column(),
    ];

    let mut table = TableWriter::create(recording, name, columns)?;
    for batch in records.chunks(BATCH_ROWS) {
        table.write(arrays(batch)?)?;
    }
    table.finish()?;
    Ok(())
}

fn arrays(records: &[EventRecord]) -> Result<Vec<ArrayRef>, FileError> {
    let events = || records.iter().map(|record| &record.event);
    let findings = || events().map(|event| event.finding.as_deref());
    let carried: BooleanArray = records.iter().map(|record| Some(record.carried)).collect();

    let mut documents = Vec::new();
    for record in records {
        documents.push(Some(serde_json::to_string(record)?));
    }

    Ok(vec![
        times(events().map(|event| event.time)),
        texts(events().map(|event| Some(event.kind.name()))),
        texts(events().map(|event| Some(&event.location))),
        texts(findings().map(|finding| Some(&finding?.id))),
        texts(findings().map(|finding| Some(finding?.severity.name()))),
        Arc::new(carried),
        texts(documents.into_iter()),
    ])
}

/// Reads a table of events.
pub fn read(recording: &Path, name: &FileName) -> Result<EventRecords, FileError> {
    let mut contents = EventRecords::default();

    documents::read(recording, name, |record| {
        contents.records.push(record);
        Ok(())
    })?;
    Ok(contents)
}
