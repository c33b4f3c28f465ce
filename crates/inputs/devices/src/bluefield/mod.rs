//! BlueField's `mlxbf-pmc` blocks, as the mainline and the vendor driver show them.
//!
//! Only `control` ever writes to a block.

mod block;
mod control;
mod error;
mod meters;
pub mod presets;

pub use block::{Block, Event, EventList, Kind, blocks};
pub use control::Programming;
pub use error::ControlError;
pub(crate) use meters::Meters;
