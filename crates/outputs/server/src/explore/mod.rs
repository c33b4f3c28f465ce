//! The documents with which the page explores a fabric. Each is a function of a [`Scene`].

pub mod changes;
pub mod finding;
pub(crate) mod layout;
pub(crate) mod loads;
mod marks;
pub(crate) mod memory;
pub mod overview;
mod paging;
pub mod probe;
pub mod ranks;
mod scene;
mod series;
mod status;
mod summaries;
pub mod things;
mod timeline;
mod victims;

pub use paging::{Paged, Paging};
pub use scene::{Figures, Scene, When, find_port, has_gaps, port_refs};
pub use series::{MAX_SERIES_PORTS, SeriesDocument, parse_port_list};
pub use status::Status;
pub use summaries::{EventSummary, FindingSummary};
pub use timeline::{Interval, TimelineDocument};
