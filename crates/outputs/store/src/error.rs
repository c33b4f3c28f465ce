//! Why one file of a recording cannot be used.

use std::io;

/// What is wrong with one file. The messages follow the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The system could not read or write it.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    /// It does not match its checksum.
    #[error("is cut or damaged, or was renamed, and was passed over; restore it from a copy")]
    Checksum,
    /// It passed its checksum, and is no valid Parquet.
    #[error("is not a valid table: {0}")]
    Parquet(#[from] parquet::errors::ParquetError),
    /// Its columns could not be decoded.
    #[error("is not a valid table: {0}")]
    Arrow(#[from] arrow_schema::ArrowError),
    /// A document in it is not what the schema describes.
    #[error("holds a damaged description: {0}")]
    Json(#[from] serde_json::Error),
    /// It lacks a column, or has it with another type.
    #[error("lacks the column {0:?}")]
    MissingColumn(String),
    /// Its contents contradict each other, or are past the model's limits.
    #[error("is inconsistent or too large in its {0}")]
    Inconsistent(&'static str),
    /// The file that says what its contents mean is not in the folder.
    #[error(
        "was passed over, since its {0} is not in this recording; if it belongs to another, \
         move it back"
    )]
    Orphaned(&'static str),
}

impl FileError {
    /// Whether the file was removed after its folder had been listed.
    pub fn is_not_found(&self) -> bool {
        matches!(self, FileError::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

impl From<FileError> for io::Error {
    fn from(error: FileError) -> io::Error {
        match error {
            FileError::Io(error) => error,
            other => io::Error::other(other),
        }
    }
}
