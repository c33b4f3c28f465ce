//! Reading a file of a recording, one checked row group at a time.

use crate::error::FileError;
use crate::files::name::FileName;
use crate::parquet_file::notes;
use arrow_array::RecordBatch;
use bytes::{Buf, Bytes};
use fabtop_model::limits;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;
use std::fs::File;
use std::ops::{Range, RangeInclusive};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// A Parquet file ends with the length of its metadata and the letters `PAR1`.
const TRAILER_BYTES: u64 = 8;

/// An open table whose footer has passed its checksum.
pub struct TableReader {
    metadata: ArrowReaderMetadata,
    contents: Contents,
}

enum Contents {
    /// A file of format 1 was read and checked as a whole.
    Whole(Bytes),
    /// A file of format 2 has a checksum for each row group.
    ByRowGroup { file: File, checksums: Vec<u32> },
}

impl TableReader {
    /// Opens the file with this name.
    pub fn open(recording: &Path, name: &FileName) -> Result<TableReader, FileError> {
        let file = File::open(name.path(recording))?;

        if name.is_format_1() {
            let bytes = read_checked(&file, 0..file.metadata()?.len(), name.checksum)?;
            let metadata = parse_metadata(&bytes)?;
            return TableReader::new(metadata, Contents::Whole(bytes));
        }

        let footer = read_footer(&file)?;
        if !name.matches(&footer) {
            return Err(FileError::Checksum);
        }

        let metadata = parse_metadata(&footer)?;
        let checksums = find_note(&metadata, notes::CHECKSUMS).unwrap_or_default();
        let checksums: Vec<u32> = serde_json::from_str(checksums)?;
        if checksums.len() != metadata.num_row_groups() {
            return Err(FileError::Inconsistent("checksums"));
        }

        TableReader::new(metadata, Contents::ByRowGroup { file, checksums })
    }

    fn new(metadata: ParquetMetaData, contents: Contents) -> Result<TableReader, FileError> {
        let metadata = ArrowReaderMetadata::try_new(Arc::new(metadata), ArrowReaderOptions::new())?;
        Ok(TableReader { metadata, contents })
    }

    /// The value under a key of the footer's metadata.
    pub fn note(&self, key: &str) -> Option<&str> {
        find_note(self.metadata.metadata(), key)
    }

    /// How many columns there are.
    pub fn column_count(&self) -> usize {
        self.metadata.parquet_schema().num_columns()
    }

    /// The number of the first column with this name.
    pub fn column(&self, name: &str) -> Result<usize, FileError> {
        let columns = self.metadata.parquet_schema().columns();
        let number = columns.iter().position(|column| column.name() == name);
        number.ok_or_else(|| FileError::MissingColumn(name.into()))
    }

    /// The numbers of the row groups.
    pub fn row_groups(&self) -> Range<usize> {
        0..self.metadata.metadata().num_row_groups()
    }

    /// The lowest and highest value of a column of integers in one row group, unless it has nulls.
    pub fn value_range(&self, group: usize, column: usize) -> Option<RangeInclusive<i64>> {
        let chunks = self.metadata.metadata().row_group(group).columns();
        let Statistics::Int64(statistics) = chunks.get(column)?.statistics()? else {
            return None;
        };

        if statistics.null_count_opt() != Some(0) {
            return None;
        }
        Some(*statistics.min_opt()?..=*statistics.max_opt()?)
    }

    /// Reads one row group's bytes, and checks them.
    pub fn row_group(&self, number: usize) -> Result<RowGroup, FileError> {
        let rows = self.metadata.metadata().row_group(number).num_rows();
        let rows = usize::try_from(rows).unwrap_or(usize::MAX);
        if rows > limits::SERIES {
            return Err(FileError::Inconsistent("rows"));
        }

        let excerpt = match &self.contents {
            Contents::Whole(bytes) => Excerpt {
                offset: 0,
                bytes: bytes.clone(),
            },
            Contents::ByRowGroup { file, checksums } => {
                let previous = number.checked_sub(1);
                let offset = previous.map_or(0, |previous| self.end_of(previous));
                let bytes = read_checked(file, offset..self.end_of(number), checksums[number])?;
                Excerpt { offset, bytes }
            }
        };

        Ok(RowGroup {
            metadata: self.metadata.clone(),
            number,
            rows,
            excerpt,
        })
    }

    /// Checks every row group without decoding it.
    pub fn verify(&self) -> Result<(), FileError> {
        for number in self.row_groups() {
            self.row_group(number)?;
        }
        Ok(())
    }

    /// The offset of the first byte after a row group.
    fn end_of(&self, group: usize) -> u64 {
        let chunks = self.metadata.metadata().row_group(group).columns();
        let Some(last) = chunks.last() else {
            return 0;
        };

        let first_page = last.dictionary_page_offset();
        let start = first_page.unwrap_or(last.data_page_offset());
        let end = start.saturating_add(last.compressed_size());
        u64::try_from(end).unwrap_or(0)
    }
}

/// The checked bytes of one row group.
pub struct RowGroup {
    metadata: ArrowReaderMetadata,
    number: usize,
    rows: usize,
    excerpt: Excerpt,
}

impl RowGroup {
    /// The numbers of all its rows.
    pub fn all_rows(&self) -> Range<usize> {
        0..self.rows
    }

    /// Decodes some rows of some columns. The batch has the columns in the order of the file.
    pub fn read(&self, columns: &[usize], rows: Range<usize>) -> Result<RecordBatch, FileError> {
        let schema = self.metadata.parquet_schema();
        let projection = ProjectionMask::leaves(schema, columns.iter().copied());

        let excerpt = self.excerpt.clone();
        let metadata = self.metadata.clone();
        let mut batches = ParquetRecordBatchReaderBuilder::new_with_metadata(excerpt, metadata)
            .with_row_groups(vec![self.number])
            .with_projection(projection)
            .with_offset(rows.start)
            .with_limit(rows.len())
            .with_batch_size(rows.len())
            .build()?;

        match batches.next().transpose()? {
            Some(batch) if batch.num_rows() == rows.len() => Ok(batch),
            _ => Err(FileError::Inconsistent("rows")),
        }
    }
}

/// Some bytes of a file, which the Parquet decoder asks for by their offsets in the whole.
#[derive(Clone)]
struct Excerpt {
    offset: u64,
    bytes: Bytes,
}

impl Excerpt {
    fn starting_at(&self, start: u64) -> Result<Bytes, ParquetError> {
        if !(self.offset..=Length::len(self)).contains(&start) {
            return Err(ParquetError::EOF("a page lies outside its group".into()));
        }

        Ok(self.bytes.slice((start - self.offset) as usize..))
    }
}

impl Length for Excerpt {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Excerpt {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.starting_at(start)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.starting_at(start)?.get_bytes(0, length)
    }
}

/// Parsing footers is much of the cost of one port's history, so what is never used is skipped.
fn parse_metadata(end_of_file: &Bytes) -> Result<ParquetMetaData, ParquetError> {
    let options = ParquetMetaDataOptions::new()
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);

    ParquetMetaDataReader::new()
        .with_metadata_options(Some(options))
        .parse_and_finish(end_of_file)
}

fn find_note<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let notes = metadata.file_metadata().key_value_metadata()?;
    let note = notes.iter().find(|note| note.key == key)?;
    note.value.as_deref()
}

fn read_footer(file: &File) -> Result<Bytes, FileError> {
    let length = file.metadata()?.len();
    let trailer = length.checked_sub(TRAILER_BYTES);
    let trailer = trailer.ok_or(FileError::Checksum)?;

    let metadata_length = read_range(file, trailer..length)?.get_u32_le();
    let start = trailer.checked_sub(metadata_length.into());
    read_range(file, start.ok_or(FileError::Checksum)?..length)
}

fn read_checked(file: &File, range: Range<u64>, checksum: u32) -> Result<Bytes, FileError> {
    if range.start > range.end || range.end > file.metadata()?.len() {
        return Err(FileError::Checksum);
    }

    let bytes = read_range(file, range)?;
    if crc32fast::hash(&bytes) != checksum {
        return Err(FileError::Checksum);
    }
    Ok(bytes)
}

fn read_range(file: &File, range: Range<u64>) -> Result<Bytes, FileError> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}
