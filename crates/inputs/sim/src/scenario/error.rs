//! Why a scenario is refused.

use fabtop_model::text::printable;

/// A value that the simulator cannot work with. The text states the rule that it breaks.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct OutOfRange(pub(super) &'static str);

/// Why a name, a TOML text or a table gives no scenario.
#[derive(Debug, thiserror::Error)]
pub enum ScenarioError {
    /// No built-in scenario has the name.
    #[error(
        "no scenario or file is called \"{name}\"; the scenarios are {}, and + mixes them",
        known.join(", ")
    )]
    UnknownName {
        /// What the user gave.
        name: String,
        /// The names that there are.
        known: Vec<&'static str>,
    },
    /// The text is not TOML, or has a wrong key or type.
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    /// A value in the TOML is out of range.
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
    /// A row of a table lacks its sender or its receiver.
    #[error("line {line}: a flow needs the columns from and to")]
    MissingHost {
        /// The row's line in its file.
        line: usize,
    },
    /// A cell of a table should hold a number.
    #[error("line {line}: {column} \"{}\" is not a number", printable(cell))]
    NotANumber {
        /// The row's line in its file.
        line: usize,
        /// The column's name.
        column: &'static str,
        /// What the cell holds.
        cell: String,
    },
    /// A value in a row of a table is out of range.
    #[error("line {line}: {rule}")]
    RowOutOfRange {
        /// The row's line in its file.
        line: usize,
        /// The rule that it breaks.
        rule: OutOfRange,
    },
}
