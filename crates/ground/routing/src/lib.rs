//! Following, checking and computing routes. Nothing here touches a fabric.

mod audit;
mod cycles;
pub mod engine;
mod graph;
mod score;
mod walk;

pub use audit::{Audit, Break, Loop};
pub use cycles::cycles;
pub use score::Score;
pub use walk::{End, Exits, Path, crossing, path};
