//! Writing Arrow record batches to a file of a recording.

use crate::error::FileError;
use crate::files::manifest::FORMAT;
use crate::files::name::FileName;
use crate::files::unfinished::UnfinishedFile;
use crate::parquet_file::notes;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{
    DeltaBinaryPackedEncoderOptions, EnabledStatistics, WriterProperties,
};
use parquet::schema::types::ColumnPath;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A row group ends once it has this many rows, unless the table asks for another size.
///
/// It is the least that is read for one port's history. Each group costs about 130 bytes for each
/// column, which smaller groups would make the bulk of an idle fabric's recording.
pub const ROW_GROUP_ROWS: usize = 16_384;

/// The differences in one block share a base. The step from one port to the next widens its whole
/// block, so blocks are the smallest that Parquet allows.
const DELTA_BLOCK_VALUES: usize = 128;
const DELTA_MINI_BLOCKS: usize = 4;

/// How a column's values are laid out before they are compressed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    /// As differences, for numbers that follow from the row before.
    Differences,
    /// As indices into a dictionary, for long runs of few values.
    Dictionary,
    /// As they are, for floats, and for sequences that repeat as a whole.
    Plain,
    /// As they are, and without statistics, for long text.
    Document,
}

/// One column of a table.
pub struct Column {
    field: Field,
    packing: Packing,
}

impl Column {
    /// Describes a column. As in format 1, every column may hold nulls.
    pub fn new(name: &str, data_type: DataType, packing: Packing) -> Column {
        Column {
            field: Field::new(name, data_type, true),
            packing,
        }
    }
}

/// A table that is being written. It holds one row group in memory, already encoded.
pub struct TableWriter {
    recording: PathBuf,
    name: FileName,
    schema: SchemaRef,
    encoder: ArrowWriter<Vec<u8>>,
    file: UnfinishedFile,
    checksums: Vec<u32>,
    /// How many rows end a row group.
    pub group_rows: usize,
}

impl TableWriter {
    /// Begins the file that is to have this name, but for its checksum.
    pub fn create(
        recording: &Path,
        name: FileName,
        columns: Vec<Column>,
    ) -> Result<TableWriter, FileError> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties(&columns)?)
            .with_skip_arrow_metadata(true);
        let fields: Vec<Field> = columns.into_iter().map(|column| column.field).collect();
        let schema = Arc::new(Schema::new(fields));

        Ok(TableWriter {
            encoder: ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?,
            file: UnfinishedFile::create(&recording.join(name.kind.folder()), &name.host)?,
            recording: recording.into(),
            name,
            schema,
            checksums: Vec::new(),
            group_rows: ROW_GROUP_ROWS,
        })
    }

    /// Appends rows, given as one array for each column. They all go into one row group.
    pub fn write(&mut self, arrays: Vec<ArrayRef>) -> Result<(), FileError> {
        let batch = RecordBatch::try_new(self.schema.clone(), arrays)?;
        self.encoder.write(&batch)?;
        drop(batch);

        if self.encoder.in_progress_rows() >= self.group_rows {
            self.end_row_group()?;
        }
        Ok(())
    }

    /// Sends the rows so far to the file.
    pub fn end_row_group(&mut self) -> Result<(), FileError> {
        if self.encoder.in_progress_rows() == 0 {
            return Ok(());
        }

        self.encoder.flush()?;
        self.encoder.sync()?;

        let bytes = self.encoder.inner_mut();
        self.checksums.push(crc32fast::hash(bytes));
        self.file.write(bytes)?;
        bytes.clear();
        Ok(())
    }

    /// Completes the file, and returns the name under which it appeared.
    pub fn finish(mut self) -> Result<FileName, FileError> {
        self.end_row_group()?;

        let checksums = serde_json::to_string(&self.checksums)?;
        let note = KeyValue::new(notes::CHECKSUMS.into(), checksums);
        self.encoder.append_key_value_metadata(note);

        // In a table without rows, the file's opening bytes have not yet been written.
        self.encoder.sync()?;
        let opening = std::mem::take(self.encoder.inner_mut());
        self.file.write(&opening)?;

        let footer = self.encoder.into_inner()?;
        self.file.write(&footer)?;

        let name = self.name.sealed(&footer);
        let path = name.path(&self.recording);
        self.file.publish(&path)?;
        tracing::info!(?path, "wrote a file of the recording");
        Ok(name)
    }
}

fn properties(columns: &[Column]) -> Result<WriterProperties, FileError> {
    let format = KeyValue::new(notes::FORMAT.into(), FORMAT.to_string());
    let blocks = DeltaBinaryPackedEncoderOptions::try_new(DELTA_BLOCK_VALUES, DELTA_MINI_BLOCKS)?;

    // With one page to a column, only one compressor exists at a time.
    let mut builder = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_row_count(None)
        .set_data_page_row_count_limit(usize::MAX)
        .set_delta_binary_packed_encoder_options(blocks)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![format]));

    for column in columns {
        let path = ColumnPath::new(vec![column.field.name().clone()]);

        builder = match column.packing {
            Packing::Differences => {
                builder.set_column_encoding(path, Encoding::DELTA_BINARY_PACKED)
            }
            Packing::Dictionary => builder.set_column_dictionary_enabled(path, true),
            Packing::Plain => builder,
            Packing::Document => {
                builder.set_column_statistics_enabled(path, EnabledStatistics::None)
            }
        };
    }

    Ok(builder.build())
}
