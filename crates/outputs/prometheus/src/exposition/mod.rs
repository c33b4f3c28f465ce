//! A reading as metrics.
//!
//! A large fabric gives hundreds of megabytes of text, so the text is never held whole. All that
//! depends only on the layout is worked out once, as a [`Plan`]. A [`Scrape`] is a plan and a
//! frame, both shared, and each reader turns it into text one chunk at a time.

mod allowance;
mod block;
mod exporter;
mod inventory;
mod netdev;
mod plan;
mod scrape;
#[cfg(test)]
mod tests;

pub use exporter::Exporter;
pub use plan::Plan;
pub use scrape::{Chunks, Scrape};
