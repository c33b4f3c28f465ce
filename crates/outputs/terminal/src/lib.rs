//! Text, terminal and HTML rendering.

mod board;
mod map;
pub mod page;
pub mod report;
mod table;
pub mod top;

pub use board::RecentHistory;
pub use table::Table;
