//! Other tools' files, in and out.
//!
//! A file is recognised line by line, so a terminal log that holds several commands' output is read whole.

mod content;
mod files;
mod lines;
mod read;
mod readings;
pub mod write;

pub use content::Content;
pub use files::Files;
pub use lines::{Input, open};
pub use read::{known_formats, parse, parse_time};
