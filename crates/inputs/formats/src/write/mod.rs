//! Files for other tools.

mod dot;
mod dumps;
mod slurm;
mod table;

pub use dot::dot;
pub use dumps::{ibnetdiscover, lanes, levels, lfts};
pub use slurm::slurm;
pub use table::CounterTable;
