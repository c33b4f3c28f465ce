//! What can be wrong with a segment.

use std::io;

/// Why a segment cannot be read. Each message is worded to follow the segment's path.
#[derive(Debug, thiserror::Error)]
pub enum SegmentError {
    /// The file could not be opened.
    #[error("cannot be opened: {0}")]
    Open(io::Error),
    /// Something else has a segment's name.
    #[error("is not a plain file")]
    NotPlainFile,
    /// The file was removed or replaced after it was found, as it is when its process ends.
    #[error("has been removed")]
    Removed,
    /// A read failed, or reached the end of the file.
    #[error("is cut short or cannot be read ({0})")]
    Read(io::Error),
    /// It is named as ours are, but does not begin as they do.
    #[error("is corrupt: it has no counter segment's header")]
    NoHeader,
    /// It is named as libdazzle's are, but does not begin as they do.
    #[error("is corrupt: it has no libdazzle header")]
    NoDazzleHeader,
    /// Its format has this number, which is not known.
    #[error("is of format {0}; read it with a newer fabtop")]
    NewerFormat(u32),
    /// The header's count is beyond the format's limit.
    #[error("is corrupt: it claims more counters than a segment holds")]
    TooManyCounters,
    /// A record claims this many rows, which is beyond the format's limit.
    #[error("is corrupt: a counter claims {0} CPUs")]
    TooManyRows(usize),
    /// libdazzle has registered more counters than its file holds.
    #[error("is overrun: it claims {claimed} counters and has room for {room}")]
    Overrun {
        /// The count in the header.
        claimed: usize,
        /// How many the file holds.
        room: usize,
    },
    /// The libdazzle record with this index points outside its own group.
    #[error("is corrupt at counter {0}")]
    MisplacedCounter(usize),
}
