//! The files of a job that uses NCCL: its log, and the logs of NCCL Inspector.
//!
//! Most of a job's log is the program's own output, which may look like any other format. So these
//! readers see each line before the parser does, and from NCCL's first line on the file is theirs.

mod heading;
mod information;
mod inspector;
mod launcher;
mod log;
#[cfg(test)]
mod tests;
mod warning;

use super::ibnetdiscover;
use super::registry::FORMATS;
use crate::content::Content;
use crate::part::Part;
use fabtop_model::Problem;
use inspector::InspectorReader;
use log::LogReader;

/// Takes the lines of one file that are a job's.
pub struct JobReader {
    log: LogReader,
    inspector: InspectorReader,
    /// A line of no known form is the job's own output.
    is_within_job: bool,
}

impl JobReader {
    /// A reader for the file with this name.
    pub fn new(name: &str) -> JobReader {
        JobReader {
            log: LogReader::new(name),
            inspector: InspectorReader::default(),
            is_within_job: false,
        }
    }

    /// Whether the file is a job's.
    pub fn has_read_any(&self) -> bool {
        self.log.has_read_any() || self.inspector.has_read_any()
    }

    /// Reads the line if it is the job's, and returns whether it is.
    pub fn takes(&mut self, number: usize, line: &str) -> bool {
        if self.inspector.takes(number, line) || self.log.takes(number, line) {
            self.is_within_job = true;
        } else if self.is_within_job && ibnetdiscover::opens(line) {
            // This is `cat job.log topology.txt`.
            self.is_within_job = false;
        }

        self.is_within_job
    }

    /// Adds the job's part to what the parser made of the other lines.
    pub fn finish(self, others: Content) -> Content {
        let mut content = without_program_output(others);
        let mut part = Part {
            file: content.name.clone(),
            rank: FORMATS.len(),
            ..Part::default()
        };

        if self.log.has_read_any() {
            content.formats.push("a job's log with NCCL's messages");
            part.topology.nccl.logs = self.log.finish(&mut content.problems);
        }
        if self.inspector.has_read_any() {
            content.formats.push("NCCL Inspector");
            let timings = self.inspector.finish(&content.name, &mut content.problems);
            part.topology.nccl.timings.push(timings);
        }

        content.add(part);
        content
    }
}

/// Keeps what came beside a job's log only if it has cables or counters, which no program prints.
fn without_program_output(others: Content) -> Content {
    let is_of_fabric =
        |part: &Part| part.topology.links().next().is_some() || !part.readings.is_empty();
    if others.parts.iter().any(is_of_fabric) {
        return others;
    }

    let mut problems = Vec::new();
    let has_nodes = |part: &&Part| !part.topology.nodes().is_empty();
    if let Some(part) = others.parts.iter().find(has_nodes) {
        let message = format!(
            "is read as a job's log; give the output of {} in a file of its own",
            FORMATS[part.rank].name
        );
        problems.push(Problem::new(&others.name, message));
    }

    Content {
        name: others.name,
        problems,
        ..Content::default()
    }
}
