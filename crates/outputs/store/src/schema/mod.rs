//! The store's own description of nodes, ports and series, which is written as JSON documents.
//!
//! These types are the file format, and the model's are not. A field may be added if it has a
//! default, and none may be renamed or given another meaning. Format 2 kept the names of format 1.

mod attachment;
pub mod inventory;
mod netdev;
pub mod node;
mod physical;
pub mod port;
pub mod probe;
mod real;
pub mod series;
mod words;
