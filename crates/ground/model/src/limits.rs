//! Sizes past which input is refused. Each is well above a full subnet of 48,000 LIDs.

/// The most nodes in a topology, and the most hosts in a host list.
pub const NODES: usize = 1_000_000;

/// The most ports in a topology.
pub const PORTS: usize = 4_000_000;

/// The most values in one frame.
pub const SERIES: usize = 100_000_000;

/// The most bytes in one text file, also after decompression.
pub const FILE_BYTES: u64 = 4 << 30;

/// The most bytes in one line of a text file.
pub const LINE_BYTES: usize = 1 << 20;

/// The most problems that are listed for one file. The rest are counted.
pub const LISTED_PROBLEMS: usize = 20;
