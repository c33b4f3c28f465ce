//! Remote write 1.0.
//!
//! What is pushed is parsed from the text that is scraped, so the two cannot differ. Batches go in
//! order from a bounded queue, and a series that ends gets a stale marker.

pub(crate) mod protocol;
mod queue;
mod sender;
mod staleness;
mod writer;

pub use writer::RemoteWriter;
