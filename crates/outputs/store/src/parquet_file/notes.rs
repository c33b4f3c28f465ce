//! The keys of what the store puts in a Parquet footer.

/// The format's number.
pub const FORMAT: &str = "fabtop.format";

/// A JSON list with the CRC-32 of each row group. The first includes the file's opening bytes.
pub const CHECKSUMS: &str = "fabtop.checksums";
