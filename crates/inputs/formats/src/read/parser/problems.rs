//! Passing over the lines that no reader takes, and reporting what is lost.

use super::{MAX_LEADING_LINES, Parser, Refusal};
use crate::part::{Complaint, ForeignLine};
use crate::read::Command;
use crate::read::comments::Comment;
use crate::read::debris::{is_debris, is_listing_failure, is_prompt, is_shell_failure};
use crate::read::ethernet::ethtool::is_interface_heading;
use fabtop_model::text::printable;
use fabtop_model::{Problem, limits};

/// How much of a damaged line a problem quotes.
const QUOTED_CHARACTERS: usize = 40;

/// The next reader is given this many of the unrecognised lines before its first.
const MAX_KEPT_LINES: usize = 32;

impl Parser {
    /// Handles a line that is of no format.
    pub(super) fn pass_over_foreign(&mut self, line: &str) -> Result<(), Refusal> {
        if !self.has_recognised_any() && self.line > MAX_LEADING_LINES {
            return Err(Refusal::Unrecognised);
        }

        if is_listing_failure(line) {
            let cause = printable(line);
            let message =
                format!("the command gave up, so the list of devices is incomplete: {cause}");
            self.report_loss(self.line, message);
            return Ok(());
        }
        if is_shell_failure(line) {
            // The line names its own host, and is not part of the output under which it stands.
            let message = format!("a host's output is missing or cut: {}", printable(line));
            self.add_loss(self.line, message);
            return Ok(());
        }

        if let Some(command) = Command::parse(self.line, line) {
            self.command = Some(command.into());

            if !is_debris(line) {
                return Ok(());
            }
        }

        if !is_debris(line) || is_interface_heading(line) {
            let foreign_lines = &mut self.stream.foreign_lines;
            if foreign_lines.len() == MAX_KEPT_LINES {
                foreign_lines.pop_front();
            }
            foreign_lines.push_back(ForeignLine {
                number: self.line,
                text: line.into(),
            });
        }

        if self.has_recognised_any() && !is_debris(line) && !is_interface_heading(line) {
            self.pass_over_damaged(line);
            return Ok(());
        }

        if is_prompt(line) {
            self.end_command();
        }
        if let Some(comment) = Comment::parse(line) {
            self.stream.comments.push(comment);
        }

        Ok(())
    }

    pub(super) fn pass_over_damaged(&mut self, line: &str) {
        let mut start: String = line.chars().take(QUOTED_CHARACTERS).collect();

        // The value of a manager's key follows its name.
        if let Some(at) = start.to_ascii_lowercase().find("_key") {
            start.truncate(at + "_key".len());
        }

        let start = start.replace('\t', " ");
        let start = printable(&start);

        self.pass_over(&format!("\"{start}\" is damaged or not understood"));
    }

    pub(super) fn pass_over(&mut self, reason: &str) {
        self.complain(format!("{reason}, and was passed over"));

        if let Some(open) = &mut self.stream.open_parts[self.stream.current] {
            open.reader.note_lost_line(&mut open.part);
        }
    }

    pub(super) fn complain(&mut self, message: String) {
        let line = self.line;
        self.report([Complaint { line, message }]);
    }

    /// Reports a loss in the current host's output that could hide a fault.
    pub fn report_loss(&mut self, line: usize, mut message: String) {
        if let Some(host) = &self.stream.host {
            message = format!("on {}, {message}", printable(host));
        }

        self.add_loss(line, message);
    }

    /// The first loss is listed however many problems there are.
    fn add_loss(&mut self, line: usize, message: String) {
        let problems = &mut self.content.problems;
        let is_full = problems.len() >= limits::LISTED_PROBLEMS;
        if is_full && problems.iter().any(|problem| problem.voids_verdict) {
            self.unlisted_problems += 1;
            return;
        }

        let subject = format!("{}:{line}", self.content.name);
        problems.push(Problem::unusable(subject, message));
    }

    pub(super) fn report(&mut self, complaints: impl IntoIterator<Item = Complaint>) {
        for Complaint { line, message } in complaints {
            if self.content.problems.len() < limits::LISTED_PROBLEMS {
                let subject = format!("{}:{line}", self.content.name);
                self.content.problems.push(Problem::new(subject, message));
            } else {
                self.unlisted_problems += 1;
            }
        }
    }
}
