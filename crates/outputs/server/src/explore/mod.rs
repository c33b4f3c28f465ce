//! The documents with which the page explores a fabric. Each is a function of a [`Scene`].

mod paging;
mod scene;
mod series;
mod timeline;

pub use paging::{Paged, Paging};
pub use scene::{Figures, Scene, When, find_port};
pub use series::{MAX_SERIES_PORTS, SeriesDocument};
pub use timeline::{Interval, TimelineDocument};
