//! What people read in a terminal: the report, tables, and the full-screen view of `top`.

pub mod probe;
pub mod report;
mod table;
#[cfg(test)]
mod testing;
pub mod top;

pub use table::Table;
