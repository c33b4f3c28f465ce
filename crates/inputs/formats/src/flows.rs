//! A table of flows, which the simulator interprets.

/// The header and the rows of a table of flows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlowTable {
    /// The columns' names in lower case. The two ends are always called `from` and `to`.
    pub columns: Vec<String>,
    /// A row for each flow.
    pub rows: Vec<FlowRow>,
}

/// One flow, as its file gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct FlowRow {
    /// The number of its line.
    pub line: usize,
    /// A cell for each column.
    pub cells: Vec<String>,
}
