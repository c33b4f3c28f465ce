//! The tables of a recording, and the columns of each.

pub mod arrays;
pub mod documents;
pub mod events;
pub mod port_columns;
pub mod quiet;
pub mod readings;
pub mod topology;
