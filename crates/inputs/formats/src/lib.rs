//! Other tools' files, in and out.
//!
//! [`parse`] recognises a file line by line, so a terminal log that holds the output of several
//! commands is read whole. Each output becomes a part with a topology of its own. [`Files::merge`]
//! then joins the parts of all files, so it does not matter how they were ordered or concatenated.

mod content;
mod flows;
mod labels;
mod merge;
mod part;
mod read;
mod readings;
mod source;
mod spool;
mod subnet_map;
#[cfg(test)]
mod testing;
mod text;
mod workbook;
pub mod write;

pub use content::Content;
pub use flows::{FlowRow, FlowTable};
pub use merge::{Files, adopt_plans};
pub use read::parse;
pub use source::{Entry, Found, Input, open, read_path, read_stream};
pub use text::times::{TimeError, parse_time};
pub use workbook::workbook;
