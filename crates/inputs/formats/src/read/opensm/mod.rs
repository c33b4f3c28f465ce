//! OpenSM's settings and its log.

pub mod log;
mod messages;
pub mod settings;
#[cfg(test)]
mod tests;
