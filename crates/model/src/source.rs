//! Where frames come from.

use crate::{Frame, Topology, Window};
use serde::Serialize;
use std::fmt;
use std::sync::Arc;

/// Something that could not be read. It costs only itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Problem {
    /// The file and line, or the device.
    pub subject: String,
    pub message: String,
}

impl Problem {
    pub fn new(subject: impl fmt::Display, message: impl fmt::Display) -> Problem {
        Problem { subject: subject.to_string(), message: message.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.message)
    }
}

impl std::error::Error for Problem {}

pub trait Source: Send {
    /// The topology as last seen.
    fn topology(&self) -> Arc<Topology>;

    /// Overwrites `frame` with the next reading: a fresh one if the source is live. False at the end.
    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool;

    /// A window that the source holds as differences, for when it has too few readings to make one.
    fn differences(&mut self) -> Option<Window> {
        None
    }

    /// Looks again at what a diagnosis compares between the start and the end of its watch.
    fn conclude(&mut self) {}
}

/// A topology alone is a source with no readings.
impl Source for Arc<Topology> {
    fn topology(&self) -> Arc<Topology> {
        self.clone()
    }

    fn read(&mut self, _: &mut Frame, _: &mut Vec<Problem>) -> bool {
        false
    }
}
