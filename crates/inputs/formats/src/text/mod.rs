//! From bytes to lines, and from lines to words, numbers and times.

pub mod lines;
pub mod numbers;
pub mod times;
pub mod words;
