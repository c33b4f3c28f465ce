//! Chooses the pairs that a probe measures, and finds what explains the slow ones.

pub mod matrix;
