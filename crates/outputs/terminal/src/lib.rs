//! Text, terminal and HTML rendering.

pub mod report;
mod table;
pub mod top;

pub use fabtop_engine::RecentHistory;
pub use table::Table;
