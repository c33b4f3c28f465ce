//! The files in a recording's folder: their names, their listing and their safe creation.

pub mod listing;
pub mod manifest;
pub mod name;
pub mod unfinished;
