//! `iblinkinfo`, plain and with `-l`.

mod join;
mod reader;
mod row;

pub use reader::{IblinkinfoReader, opens};
