//! Text, terminal and HTML rendering.

pub mod report;
mod table;

pub use table::Table;
