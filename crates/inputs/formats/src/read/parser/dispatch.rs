//! Giving each line of a file to the reader of its format.
//!
//! A line goes to the reader that took the one before. Only if that reader cannot use it are the
//! other formats asked, so a file in one format costs little more than its own reader does.

use super::Parser;
use crate::part::Part;
use crate::read::comments::Annotator;
use crate::read::reader::{Outcome, Reader};
use crate::read::registry::{self, FORMATS};
use std::mem;

/// A part that is still being read.
pub(super) struct OpenPart {
    pub reader: Box<dyn Reader>,
    keeps_tabs: bool,
    pub annotator: Annotator,
    pub part: Part,
}

impl OpenPart {
    fn new(file: &str, host: Option<String>, rank: usize) -> OpenPart {
        let reader = (FORMATS[rank].new_reader)();

        OpenPart {
            keeps_tabs: reader.keeps_tabs(),
            annotator: Annotator::default(),
            part: Part {
                file: file.into(),
                host,
                rank,
                follows_commands: reader.follows_commands(),
                ..Part::default()
            },
            reader,
        }
    }
}

/// A line in the two forms that readers take.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub with_tabs: &'a str,
    pub trimmed: &'a str,
}

impl Parser {
    /// Finds the line's reader, and returns what that made of it.
    pub(super) fn dispatch(&mut self, line: Line) -> Outcome {
        let Some(open) = &self.stream.open_parts[self.stream.current] else {
            return self.open_format(line);
        };

        if open.reader.is_unsure_of(line.trimmed)
            && let Some(rank) = self.other_format(line)
        {
            return self.give(rank, line);
        }

        match self.give(self.stream.current, line) {
            Outcome::Taken => Outcome::Taken,
            Outcome::Foreign => self.open_format(line),
            failure => match self.other_format(line) {
                Some(rank) => self.give(rank, line),
                None => failure,
            },
        }
    }

    fn open_format(&mut self, line: Line) -> Outcome {
        match registry::opened_by(line.trimmed) {
            Some(rank) => self.give(rank, line),
            None => Outcome::Foreign,
        }
    }

    fn other_format(&self, line: Line) -> Option<usize> {
        registry::surely_opened_by(line.trimmed).filter(|&rank| rank != self.stream.current)
    }

    /// Gives the line to the format with this rank, which becomes the current one.
    fn give(&mut self, rank: usize, line: Line) -> Outcome {
        let earlier = mem::replace(&mut self.stream.current, rank);

        let Some(open) = &mut self.stream.open_parts[rank] else {
            self.open_part(rank);
            return self.give(rank, line);
        };

        let text = if open.keeps_tabs {
            line.with_tabs
        } else {
            line.trimmed
        };
        open.part.line = self.line;
        if open.part.follows_commands {
            open.part.command.clone_from(&self.command);

            // A loop may run several commands in turn, with a heading for each round.
            if earlier != rank {
                open.part.lines_before = mem::take(&mut self.stream.foreign_lines).into();
            }
        }

        let outcome = open.reader.read_line(text, &mut open.part);

        if !open.part.complaints.is_empty() {
            let complaints = mem::take(&mut open.part.complaints);
            self.report(complaints);
        }

        if matches!(outcome, Outcome::NextRun) {
            self.close_part(rank);
            return self.give(rank, line);
        }
        outcome
    }

    fn open_part(&mut self, rank: usize) {
        let format = FORMATS[rank].name;
        if !self.content.formats.contains(&format) {
            self.content.formats.push(format);
        }

        tracing::debug!(file = ?self.content.name, line = self.line, format, "output begins");
        let mut open = OpenPart::new(&self.content.name, self.stream.host.clone(), rank);
        open.part.lines_before = mem::take(&mut self.stream.foreign_lines).into();
        self.stream.open_parts[rank] = Some(Box::new(open));
        self.stream.has_output = true;
        self.has_plain_output |= self.stream.host.is_none();
    }

    pub(super) fn close_part(&mut self, rank: usize) {
        let Some(mut open) = self.stream.open_parts[rank].take() else {
            return;
        };

        open.part.line = self.line;
        open.reader.finish(&mut open.part);
        open.annotator.finish(&mut open.part);

        self.report(mem::take(&mut open.part.complaints));
        for loss in mem::take(&mut open.part.losses) {
            self.report_loss(loss.line, loss.message);
        }

        self.closed_values += open.part.readings.value_count();
        self.content.add(open.part);
    }
}
