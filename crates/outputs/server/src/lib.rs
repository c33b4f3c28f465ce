//! The HTTP server, its API and the page.

mod map;
pub mod page;
