//! Sizes past which input is refused. Each is well above a full subnet of 48,000 LIDs.

pub const NODES: usize = 1_000_000;
pub const PORTS: usize = 4_000_000;
pub const SERIES: usize = 100_000_000;
/// Of one text file, also after decompression.
pub const FILE_BYTES: u64 = 4 << 30;
pub const LINE_BYTES: usize = 1 << 20;
/// Problems listed for one file; the rest are counted.
pub const LISTED_PROBLEMS: usize = 20;
